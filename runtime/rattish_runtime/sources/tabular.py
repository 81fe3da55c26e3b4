"""The `tabular` source."""

from rattish_compiler.contracts.sources import TabularSource
from rattish_compiler.types import column_key
from rattish_runtime.files.reading import naming, require_file
from rattish_runtime.items import Listing
from rattish_runtime.job import Job, resolve_path
from rattish_runtime.sources.listings import Computed, Spool
from rattish_runtime.steps import run_steps
from rattish_runtime.tables.reading import TableReader


async def open_tabular(config: TabularSource, job: Job) -> Listing:
    assert job.node.loop is not None
    path = resolve_path(job.site.root, config.path)
    require_file(path)
    # Every item has an `index`, and a column that is only read with a default may be missing even if it is typed.
    optional = set(map(column_key, job.node.loop.optional_columns))
    needed = [name for name in job.node.loop.needed_columns if column_key(name) != "index"]
    needed += [name for name in config.columns if column_key(name) not in optional]
    with naming(config.path):
        reader = TableReader(path, config, needed)
        records = await run_steps(Spool(job.site.folder).fill(reader.records()))
    for notice in reader.notices:
        job.notice(f"{config.path}: {notice}")
    return Computed(len(records), lambda: map(reader.row, records))
