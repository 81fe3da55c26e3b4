"""`write-table`."""

from collections.abc import Iterator
from pathlib import Path

from rattish_compiler.contracts.files import WriteTable
from rattish_compiler.values import Json
from rattish_runtime.files.foresight import foresee
from rattish_runtime.files.reading import naming
from rattish_runtime.files.writing import check_writable, drafting
from rattish_runtime.job import Job, Preflight, resolve_path
from rattish_runtime.outcomes import NodeError
from rattish_runtime.steps import Steps, run_steps
from rattish_runtime.tables.formats import table_format
from rattish_runtime.tables.writing import blank_rows, write_table


async def run(config: WriteTable, job: Job) -> Json:
    path = resolve_path(job.site.root, config.path)
    _check(path, config.overwrite, config.create_dirs)
    columns = await run_steps(_write(path, config))
    if table_format(path) == "xlsx" and (blank := blank_rows(config.rows, columns)):
        job.notice(f"{config.path}: {blank:,} of its rows are blank, and a loop over the workbook will skip them.")
    return {"path": str(path), "rows_written": len(config.rows), "columns": columns}


def _check(path: Path, overwrite: bool, create_dirs: bool) -> None:
    with naming(path):
        table_format(path)
    check_writable(path, overwrite, create_dirs)


def _write(path: Path, config: WriteTable) -> Steps[list[str]]:
    with naming(path), drafting(path, config.overwrite) as draft:
        return (yield from write_table(draft, table_format(path), config.rows, config.columns))


def preflight(check: Preflight) -> Iterator[NodeError]:
    def test(path: str, overwrite: bool, create_dirs: bool) -> None:
        _check(resolve_path(check.root, path), overwrite, create_dirs)

    return foresee(check, test, path=None, overwrite=True, create_dirs=True)
