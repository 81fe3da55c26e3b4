"""Writes the reference pages into a folder."""

from pathlib import Path

import typer

from rattish.reference.pages import pages


def write_pages(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in pages().items():
        (folder / name).write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    typer.run(write_pages)
