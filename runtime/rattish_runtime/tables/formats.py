"""Which format a table has."""

from pathlib import Path

from rattish_compiler.text_lines import DataError

# The archive's comment in a workbook that we wrote. A spreadsheet program that saves it again drops the comment.
ALL_DATA = b"Rattish: every row under the header is data."


def table_format(path: Path) -> str:
    extension = path.suffix.lower()
    if extension not in (".csv", ".tsv", ".jsonl", ".xlsx"):
        raise DataError("a table's name must end in .csv, .tsv, .jsonl or .xlsx, which says its format.")
    return extension[1:]
