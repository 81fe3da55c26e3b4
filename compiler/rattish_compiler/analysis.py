"""The compiler's one entry point, for `check`, `run`, the editor and the REPL.

Invariant: no text makes `analyse` raise, it reads files only through the reader that it is handed, and it never runs
the user's code.
"""

import os
from copy import copy
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from rattish_compiler import types
from rattish_compiler.dedents import merge_dedents
from rattish_compiler.diagnostics.codes import declarations as codes
from rattish_compiler.diagnostics.codes.syntax import INVALID_UTF8
from rattish_compiler.diagnostics.model import Diagnostic, has_errors
from rattish_compiler.fixes import with_line_ends
from rattish_compiler.graph import FORMAT, Graph
from rattish_compiler.lowering.assembly import assemble
from rattish_compiler.lowering.calls import Interface, Unusable
from rattish_compiler.lowering.workflow import Drafts, Lowered, lower
from rattish_compiler.model import Model
from rattish_compiler.project import MOST_BYTES, Project, Reader, read_file
from rattish_grammar.parser import IncrementalParser
from rattish_grammar.spans import Span
from rattish_grammar.tree import Document

MAX_CHILD_NESTING = 32
TEST_SUFFIX = ".test.rattish"
_UNSAVED = "workflow.rattish"


class Cache:
    """Hand the same one to each analysis of a file, and the work on unchanged declarations is reused."""

    def __init__(self) -> None:
        self.parser = IncrementalParser()
        self.drafts: Drafts = {}
        self.children: dict[Path, Cache] = {}

    def for_trial(self) -> Cache:
        """A cache for a variant of the text, which knows as much as this one and takes nothing from it."""
        trial = copy(self)
        trial.parser, trial.drafts = copy(self.parser), dict(self.drafts)
        return trial


class Analysis:
    """What is known of one file. All of it but `graph` is there for broken text too."""

    def __init__(self, path: Path | None, lowered: Lowered, diagnostics: list[Diagnostic], children: _Children) -> None:
        self.path = path
        self.document: Document = lowered.document
        self.text = lowered.document.text
        self.diagnostics = diagnostics  # in source order, then the errors of child workflows
        self.folder = lowered.world.project.folder
        self.dependencies = lowered.world.project.dependencies  # the other files that were read or looked for
        self.model = Model(lowered)
        self.child_paths = children.paths  # of the workflows that it calls, directly or not, by their keys in the graph
        self._lowered, self._children = lowered, children

    @property
    def ok(self) -> bool:
        return not has_errors(self.diagnostics)

    @cached_property
    def graph(self) -> Graph | None:
        """None if there are errors."""
        if not self.ok:
            return None
        main = self.path.name if self.path else _UNSAVED
        workflows = {main: self._lowered} | dict(sorted(self._children.lowered.items()))
        return Graph(FORMAT, main, {key: assemble(lowered) for key, lowered in workflows.items()})

    def text_of(self, file: Path | None) -> str:
        """The text that the spans of a diagnostic with this `file` are in."""
        return self._children.texts.get(file, self.text) if file else self.text

    def child(self, key: str) -> Model:
        """The model of a child workflow, by its key in the graph."""
        return Model(self._children.lowered[key])


def is_test_file(path: Path) -> bool:
    return path.name.lower().endswith(TEST_SUFFIX)


def analyse(
    text: str,
    path: Path | None = None,
    *,
    read: Reader = read_file,
    portable: bool = False,
    cache: Cache | None = None,
) -> Analysis:
    """Analyse a text as it is, byte-order mark and line ends included. With no path, it lies in the current folder."""
    path = path and Path(os.path.abspath(path))
    if path and is_test_file(path):
        from rattish_compiler.testing.analysis import TestFileAnalysis

        return TestFileAnalysis(text, path, read, cache)
    cache = cache or Cache()
    project = Project(path.parent if path else Path.cwd(), read)
    children = _Children(project, path, cache)
    lowered = children.lower(text, cache)

    def check_mended(mended: str) -> list[Diagnostic]:
        return [*_Children(project, path, cache).lower(mended, cache.for_trial()).diagnostics()]

    diagnostics = merge_dedents([*lowered.diagnostics()], text, check_mended)
    if portable:
        from rattish_compiler.rules.portability import check_portability

        diagnostics += check_portability(lowered)
    diagnostics = with_line_ends(sorted(diagnostics, key=lambda each: each.span.start), text)
    return Analysis(path, lowered, diagnostics + children.errors, children)


def analyse_file(path: Path, *, read: Reader = read_file, portable: bool = False) -> Analysis:
    """Raises `OSError` if the file can't be read. One that isn't UTF-8 gets that error, and no other."""
    text, problem = decode(read(path, MOST_BYTES))
    analysis = analyse(text, path, read=read, portable=portable)
    if problem:
        analysis.diagnostics = [problem]
    return analysis


def decode(content: bytes) -> tuple[str, Diagnostic | None]:
    """A file's text. If it isn't UTF-8, the text is fit only for showing the error that comes with it."""
    try:
        return content.decode(), None
    except UnicodeDecodeError as error:
        if error.end == MOST_BYTES:
            # Cut off in the middle of a character: the parser refuses the file for its size.
            return content.decode(errors="replace"), None
        start = len(content[: error.start].decode())
        message = f"This file is not UTF-8 text: the byte 0x{content[error.start]:02X} can't be read."
        problem = INVALID_UTF8.at(Span(start, start + 1), message, hint="Save it with the encoding UTF-8.")
        return content.decode(errors="replace"), problem


class _Children:
    """Compiles each child workflow once, however many nodes call it."""

    def __init__(self, project: Project, top: Path | None, cache: Cache) -> None:
        self.lowered: dict[str, Lowered] = {}
        self.paths: dict[str, Path] = {}
        self.texts: dict[Path, str] = {}
        self.errors: list[Diagnostic] = []
        self._project, self._cache = project, cache
        self._callers = [os.path.realpath(top) if top else ""]
        self._interfaces: dict[str, Interface] = {}

    def lower(self, text: str, cache: Cache) -> Lowered:
        return lower(cache.parser.parse(text), self._project, self._load, cache.drafts)

    def _load(self, written: str) -> Interface | Unusable:
        if not written.lower().endswith((".rattish", ".rad")):
            return Unusable(codes.WORKFLOW_PATH_INVALID, "`workflow-path` must name a file that ends in `.rattish`.")
        path = self._project.locate(written)
        if is_test_file(path):
            return Unusable(codes.WORKFLOW_PATH_INVALID, f"`{written}` holds tests, not a workflow.")
        try:
            content = self._project.read(path)
        except OSError as error:
            return Unusable(codes.CHILD_WORKFLOW_UNRESOLVED, f"`{written}` can't be read: {error.strerror or error}.")
        identity = os.path.realpath(path)
        if identity in self._callers:
            return Unusable(codes.WORKFLOW_RECURSION, f"`{written}` would end up calling itself.")
        if identity not in self._interfaces:
            if len(self._callers) > MAX_CHILD_NESTING:
                message = f"Workflows call each other more than {MAX_CHILD_NESTING} deep here."
                return Unusable(codes.CHILD_WORKFLOW_UNRESOLVED, message)
            self._callers.append(identity)
            self._interfaces[identity] = self._compile(Path(os.path.normpath(written)).as_posix(), path, content)
            self._callers.pop()
        return self._interfaces[identity]

    def _compile(self, key: str, path: Path, content: bytes) -> Interface:
        self.paths[key] = path
        self.texts[path], problem = decode(content)
        cache = self._cache.children.setdefault(path, Cache())
        lowered = self.lowered[key] = self.lower(self.texts[path], cache)
        found = [problem] if problem else sorted(lowered.diagnostics(), key=lambda each: each.span.start)
        errors = [replace(each, file=path) for each in found if each.severity == "error"]
        self.errors += with_line_ends(errors, self.texts[path])
        header = lowered.world.header
        outputs = {
            name: types.Member(_anonymous(type_), declared=("output", key, name))
            for name, (_, type_) in lowered.outputs.items()
        }
        return Interface(
            key,
            not errors,
            header.settings.get("interface-version"),
            header.input_types,
            tuple(name for name, each in header.inputs.items() if each.required and not each.has_default),
            types.object_of(outputs),
        )


def _anonymous(type_: types.Type) -> types.Type:
    """A child's type, without the ties to its names and loops, which would be taken for the caller's."""
    return replace(
        type_,
        item=type_.item and _anonymous(type_.item),
        options=tuple(map(_anonymous, type_.options)),
        members={
            name: replace(each, type=_anonymous(each.type), declared=None) for name, each in type_.members.items()
        },
        table=type_.table and replace(type_.table, loop=""),
    )
