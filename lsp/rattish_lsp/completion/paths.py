"""Completion of paths, and of the functions in a Python file."""

import os
from collections.abc import Iterator
from itertools import islice

from rattish_compiler.project import Project
from rattish_compiler.signatures import function_names, source_files
from rattish_lsp.completion.items import Completion

MOST_ENTRIES = 500
# The files that a field can use.
SUFFIXES = {"workflow-path": ".rattish", "workflow": ".rattish", "function": ".py", "output-schema-path": ".json"}


def complete_path(project: Project, field: str, typed: str) -> Iterator[Completion]:
    """The entries of the folder that has been typed so far. Hidden ones need their dot typed."""
    folder, slash, start = typed.rpartition("/")
    try:
        with os.scandir(project.locate(folder + slash)) as entries:
            matching = (entry for entry in entries if entry.name.lower().startswith(start.lower()))
            found = sorted((not entry.is_dir(), entry.name) for entry in islice(matching, MOST_ENTRIES))
    except OSError, ValueError:
        return
    for is_file, name in found:
        if (name.startswith((".", "__pycache__")) and not start) or not name.isprintable():
            continue
        if not is_file:
            yield Completion(f"{name}/", "folder", len(start), continues=True)
        elif field == "function" and name.endswith(".py"):
            yield Completion(name, "file", len(start), insert=f"{name}:", continues=True)
        elif name.endswith(SUFFIXES.get(field, "")):
            yield Completion(name, "file", len(start))


def complete_function(project: Project, typed: str) -> Iterator[Completion]:
    """`tasks.py:name` or `package.module:name`."""
    module, colon, start = typed.rpartition(":")
    if not colon:
        yield from complete_path(project, "function", typed)
        return
    try:
        names = function_names(python_source(project, module))
    except OSError, SyntaxError:
        return
    yield from (Completion(name, "function", len(start)) for name in names)


def python_source(project: Project, module: str) -> str:
    """Raises `OSError`."""
    files = [project.locate(file) for file in source_files(module)]
    return project.read(next(filter(os.path.isfile, files), files[-1])).decode("utf-8-sig", "replace")
