"""The editor's completions, and those of the commands."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from prompt_toolkit import completion as toolkit
from prompt_toolkit.document import Document

from rattish.repl.dispatch import COMMANDS, command_named
from rattish.repl.entries import HEADER, ends_in_block, entries
from rattish.repl.session import Session
from rattish.repl.workbook import Workbook, name_of_block
from rattish_compiler.analysis import Analysis
from rattish_grammar.spans import LineIndex
from rattish_lsp.completion.complete import complete
from rattish_lsp.completion.expressions import Place, complete_expression
from rattish_lsp.completion.items import Completion

# A longer menu can't be read, and drawing it would hold up typing.
_MOST_OFFERS = 200
_READS_VALUES = re.compile(r"\{\{|\b(?:node|state|input)\.|\bloop:", re.IGNORECASE)


class SessionCompleter(toolkit.Completer):
    def __init__(self, session: Session) -> None:
        self._session = session
        self._paths = toolkit.PathCompleter(expanduser=True)
        self._edited: tuple[Workbook, str, Workbook] | None = None

    def get_completions(self, document: Document, event: toolkit.CompleteEvent) -> Iterator[toolkit.Completion]:
        line = document.current_line_before_cursor
        if self._session.question or not (event.completion_requested or re.search(r'(?:[\w.:{"/-]|: )$', line)):
            return
        command = re.fullmatch(r":(\S+)\s+(.*)", line)
        name = command_named(command[1]) if command else None
        if command and name and COMMANDS[name].completes == "file":
            yield from self._paths.get_completions(Document(command[2]), event)
            return
        offers = self._argument(name, command[2]) if command else self._offers(document, line)
        shown = 0
        for offer in offers:
            typed = line[len(line) - offer.replaces :]
            if offer.text != typed and _bare(offer.label).startswith(_bare(typed)):
                yield toolkit.Completion(offer.text, -offer.replaces, offer.label, offer.detail or offer.about)
                if (shown := shown + 1) == _MOST_OFFERS:
                    return

    def _offers(self, document: Document, line: str) -> Iterable[Completion]:
        if line.startswith(":"):
            return [Completion(f":{name}", "keyword", len(line), each.about) for name, each in COMMANDS.items()]
        if line[:1].isspace() and ends_in_block(document.text_before_cursor):
            return complete(self._analysis(document), LineIndex(document.text), document.cursor_position)
        if header := re.fullmatch(r"node\s+([\w-]*)", line, re.IGNORECASE):
            workbook = self._session.workbook
            names = dict.fromkeys([*workbook.unwritten.values(), *workbook.analysis.model.nodes])
            return [Completion(name, "node", len(header[1]), insert=f"{name}:") for name in names]
        if HEADER.match(line) or line.startswith("#"):
            return []
        return self._expression(line)

    def _analysis(self, document: Document) -> Analysis:
        """With the block that is being typed, where its place matters. Leaving out this line makes it once a line."""
        workbook = self._session.workbook
        if not _READS_VALUES.search(document.current_line_before_cursor):
            return workbook.analysis
        row = document.cursor_position_row
        after = [*takewhile(lambda line: line[:1] in " \t", document.lines[row + 1 :])]
        *_, blocks = entries(document.lines[:row] + after)
        block = blocks[-1]
        if self._edited is None or self._edited[:2] != (workbook, block):
            self._edited = workbook, block, workbook.with_blocks({name_of_block(block): block})
        return self._edited[2].analysis

    def _expression(self, typed: str, node: str | None = None) -> list[Completion]:
        place = Place(self._session.workbook.analysis.model, node) if node else self._session.place()
        if place is None:
            return []
        offers = complete_expression(place, typed)
        if place.node and (root := next((each for each in offers if each.label == "not"), None)):
            locals_ = place.model.locals(place.node).items()
            offers[:0] = [Completion(name, "variable", root.replaces, str(type_)) for name, type_ in locals_]
        return [each for each in offers if each.label != "secret"]

    def _argument(self, name: str | None, typed: str) -> Iterable[Completion]:
        model = self._session.workbook.analysis.model
        condition = re.fullmatch(r"(\S+)\s+when\s+(.*)", typed)
        match COMMANDS[name].completes if name else "":
            case "expression":
                return self._expression(typed)
            case "node" if condition and name == "break" and condition[1].lower() in model.nodes:
                return self._expression(condition[2], condition[1].lower())
            case "node" if name == "break" and (word := re.fullmatch(r"\S+\s+(\w*)", typed)):
                return [Completion("when", "keyword", len(word[1]), insert="when ")]
            case "node" | "loop" as kind:
                nodes = {node: model.node_type(node) for node in model.nodes}
                return [
                    Completion(id, "node", len(typed), type_) for id, type_ in nodes.items() if kind in ("node", type_)
                ]
            case "input":
                return [
                    Completion(id, "variable", len(typed), str(t), insert=f"{id}=") for id, t in model.inputs.items()
                ]
            case "choice":
                return [Completion(word, "value", len(typed)) for word in ("on", "all", "off")]
        return []


def _bare(text: str) -> str:
    """A member may be typed after a dot, and have to be put in brackets."""
    return text.lower().lstrip('.["')
