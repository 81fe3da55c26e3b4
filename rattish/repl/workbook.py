"""The workflow that is being built. It is kept as text, so that comments and order survive."""

import re
from copy import copy
from functools import cached_property
from pathlib import Path

from rattish.loading import workflow_at
from rattish.paths import shown_path
from rattish_compiler.analysis import Analysis, Cache, analyse, decode
from rattish_compiler.diagnostics.codes import flow, references
from rattish_compiler.diagnostics.model import Diagnostic
from rattish_compiler.graph import Graph
from rattish_compiler.project import MOST_BYTES, read_file
from rattish_grammar.parser import parse_fragment
from rattish_grammar.spans import BYTE_ORDER_MARK, LINE_END, Span, line_end_of
from rattish_grammar.tree import Declaration, Version
from rattish_runtime.outcomes import Refusal

EMPTY = "Rattish: 1\n\nWorkflow:\n  name: Untitled\n"
# No child workflow can have this name.
_UNSAVED = "<repl>"
_TO_UNWRITTEN = (flow.UNRESOLVED_NODE.name, flow.INVALID_BREAK_TARGET.name)
_BETWEEN_NODES = frozenset(
    code.name
    for code in (
        flow.UNREACHABLE_REQUIREMENT,
        flow.INCOMPATIBLE_ACTIVATION_LINEAGE,
        flow.UNREACHABLE_BREAK,
        flow.UNBOUNDED_LOOP,
        flow.CYCLE_WITHOUT_START,
        flow.INVALID_LOOP_BODY,
        references.BINDING_DEFAULT_REQUIRED,
    )
)
_REST_OF_BLOCK = re.compile(r"[^\r\n]*(?:[\r\n]\s*?(?<=[ \t])#[^\r\n]*)*")


class Workbook:
    """One version of the workflow. An edit gives another."""

    def __init__(self, text: str = EMPTY, path: Path | None = None, saved: str = EMPTY, cache: Cache | None = None):
        self.text = text
        self.path = path
        self.saved = saved  # the file's text, as last read or written
        self._cache = cache or Cache()

    @classmethod
    def read(cls, path: Path) -> Workbook:
        file = workflow_at(path)
        try:
            text, problem = decode(read_file(file, MOST_BYTES))
        except (OSError, ValueError) as error:
            raise Refusal(f"Can't read {shown_path(file)}: {getattr(error, 'strerror', error)}.") from None
        if problem:
            raise Refusal(f"Can't read {shown_path(file)}. {problem.message} {problem.hint}")
        return cls(text if text.removeprefix(BYTE_ORDER_MARK).strip() else EMPTY, file, text)

    def with_text(self, text: str) -> Workbook:
        return Workbook(text, self.path, self.saved, self._cache)

    @property
    def is_changed(self) -> bool:
        return self.text not in (self.saved, EMPTY)

    @property
    def root(self) -> Path:
        return self.path.parent.resolve() if self.path else Path.cwd()

    @cached_property
    def analysis(self) -> Analysis:
        return analyse(self.text, self.path or Path(_UNSAVED), cache=self._cache)

    # Work in progress

    @cached_property
    def unwritten(self) -> dict[Span, str]:
        """Where nodes are named that are still to come."""
        analysis = self.analysis
        if analysis.ok:
            return {}
        model = analysis.model
        names = {
            use.span: use.key[2] for use in model.occurrences if use.key[0] == "node" and use.key[2] not in model.nodes
        }
        found = [each for each in analysis.diagnostics if not each.file and each.span in names]
        # While a route leads nowhere, any node may lie beyond it. Otherwise an unknown name is a slip.
        is_unfinished = any(each.code in _TO_UNWRITTEN for each in found)
        return {each.span: names[each.span] for each in found if is_unfinished or self.owner(each) == "Workflow"}

    def may_wait(self, diagnostic: Diagnostic) -> bool:
        """Whether adding or changing another node may be all that it takes."""
        return diagnostic.severity != "error" or diagnostic.code in _BETWEEN_NODES or diagnostic.span in self.unwritten

    @cached_property
    def header_errors(self) -> list[Diagnostic]:
        return [
            each for each in self.analysis.diagnostics if not self.may_wait(each) and self.owner(each) == "Workflow"
        ]

    @cached_property
    def sketch(self) -> Graph | None:
        """The graph, even with errors that may wait. Its routes may lead nowhere."""
        if self.analysis.ok or not all(map(self.may_wait, self.analysis.diagnostics)):
            return self.analysis.graph
        lenient = copy(self.analysis)
        lenient.diagnostics = []
        vars(lenient).pop("graph", None)
        return lenient.graph

    # Declarations, by name

    @cached_property
    def parts(self) -> dict[str, Version | Declaration]:
        document = self._cache.parser.parse(self.text)
        parts: list[Version | Declaration] = [*filter(None, [document.version]), *document.declarations]
        return {name_of(part): part for part in reversed(parts)}

    def owner(self, diagnostic: Diagnostic) -> str:
        """The declaration that it is in, or after."""
        before = (name for name, part in self.parts.items() if part.span.start <= diagnostic.span.start)
        return "" if diagnostic.file else next(before, "")

    def extent(self, name: str, *, with_comments_above: bool = True) -> Span:
        start, end = self.parts[name].span.start, self.parts[name].span.end
        while with_comments_above and start:
            line_end = start - (2 if self.text.endswith("\r\n", 0, start) else 1)
            line = max(self.text.rfind("\n", 0, line_end), self.text.rfind("\r", 0, line_end)) + 1
            if not self.text.startswith("#", line):
                break
            start = line
        rest = _REST_OF_BLOCK.match(self.text, end)
        return Span(start, rest.end() if rest else end)

    def source_of(self, name: str) -> str:
        span = self.extent(name)
        return LINE_END.sub("\n", self.text[span.start : span.end])

    def with_blocks(self, blocks: dict[str, str]) -> Workbook:
        """Each takes the place of its namesake, whose comments above stay unless it brings its own."""
        line_end = line_end_of(self.text)
        written = {name: block.replace("\n", line_end) for name, block in blocks.items()}
        places = {
            name: self.extent(name, with_comments_above=block.startswith("#"))
            for name, block in blocks.items()
            if name in self.parts
        }
        text = self.text
        for name in sorted(places, key=places.__getitem__, reverse=True):
            text = text[: places[name].start] + written.pop(name) + text[places[name].end :]
        edited = self.with_text(text)
        for name in ("Workflow", "Rattish"):
            if name in written:
                edited = edited._with_heading(name, written.pop(name) + line_end * 2)
        added = "".join(line_end + block + line_end for block in written.values())
        return self.with_text(edited.text.rstrip("\r\n") + line_end + added)

    def _with_heading(self, name: str, text: str) -> Workbook:
        later = [self.extent(each).start for each in self.parts if each != "Rattish"]
        start = min(later, default=len(self.text))
        return self.with_text(self.text[:start] + text + self.text[start:])

    def without(self, name: str) -> Workbook:
        span = self.extent(name)
        before, after = self.text[: span.start], self.text[span.end :].lstrip("\r\n")
        return self.with_text(before + after if after else before.rstrip("\r\n") + line_end_of(self.text))


def name_of(part: Version | Declaration) -> str:
    """A node's id, which is in lower case; else `Rattish`, `Workflow` or `Test`."""
    if isinstance(part, Version):
        return "Rattish"
    return part.name.key if part.kind == "node" and part.name else part.kind.capitalize()


def name_of_block(block: str) -> str:
    """Empty if not even its header can be read."""
    document = parse_fragment(block)
    part = document.version or next(iter(document.declarations), None)
    return name_of(part) if part else ""
