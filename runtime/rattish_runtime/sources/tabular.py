"""The `tabular` source."""

from collections.abc import Callable
from pathlib import Path

from rattish_compiler.contracts.sources import TabularSource
from rattish_compiler.graph import Node
from rattish_compiler.types import column_key
from rattish_runtime.files.reading import naming, require_file
from rattish_runtime.items import Listing
from rattish_runtime.job import Job, resolve_path
from rattish_runtime.sources.listings import Computed, Spool
from rattish_runtime.steps import Steps, run_steps
from rattish_runtime.tables.reading import TableReader


async def open_tabular(config: TabularSource, job: Job) -> Listing:
    notices: list[str] = []  # told afterwards, as the steps may move to another thread
    rows = await run_steps(read_table(config, job.node, job.site.root, job.site.folder, notices.append))
    for notice in notices:
        job.notice(notice)
    return rows


def read_table(
    config: TabularSource, node: Node, root: Path, spool: Path, tell: Callable[[str], None]
) -> Steps[Listing]:
    assert node.loop is not None
    path = resolve_path(root, config.path)
    require_file(path)
    # Every item has an `index`, and a column that is only read with a default may be missing even if it is typed.
    optional = set(map(column_key, node.loop.optional_columns))
    needed = [name for name in node.loop.needed_columns if column_key(name) != "index"]
    needed += [name for name in config.columns if column_key(name) not in optional]
    with naming(config.path):
        reader = TableReader(path, config, needed, node.loop.optional_columns)
        records = yield from Spool(spool).fill(reader.records())
    for notice in reader.notices:
        tell(f"{config.path}: {notice}")
    return Computed(len(records), lambda: map(reader.row, records))
