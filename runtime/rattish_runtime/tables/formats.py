"""Which format a table has."""

from pathlib import Path

from rattish_compiler.text_lines import DataError


def table_format(path: Path) -> str:
    extension = path.suffix.lower()
    if extension not in (".csv", ".tsv", ".jsonl", ".xlsx"):
        raise DataError("a table's name must end in .csv, .tsv, .jsonl or .xlsx, which says its format.")
    return extension[1:]
