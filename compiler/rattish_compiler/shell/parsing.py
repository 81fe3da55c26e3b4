"""Parses a skeleton with tree-sitter-bash, and steers around the valid bash that it misreads."""

import re
from collections.abc import Iterator
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from rattish_compiler.shell.places import MARK, Document, Word
from rattish_compiler.shell.plain import KEYWORDS
from rattish_compiler.shell.repairs import repaired

_OPERATOR = re.compile(r"""<<(-?)[ \t]*((?:[^\s;&|<>()'"\\]|\\.|'[^'\n]*'|"[^"\n]*")+)""")
_LINE_END = re.compile(r"""(?:[^\n\\'"#]|\\.|(?<!\s)#|'[^']*'|"(?:[^"\\]|\\.)*"|["'])*+(?:#[^\n]*)?\n""", re.DOTALL)
_BLANK_REST = re.compile(r"[ \t]*(?:#.*)?\n")
_STRAY = (KEYWORDS - {"time", "coproc"}) | {"}", "]]"}


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def descendants(node: Node) -> Iterator[Node]:
    """Outer nodes first, and in the order of the text."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.children)


class Parse:
    """A piece of a skeleton as a tree, in which each here-document is an ordinary `<` with no body."""

    def __init__(self, piece: Word) -> None:
        self.piece = piece
        self.documents: list[Document] = []
        self._text = repaired(piece.text)
        self.root = self._parse()
        self.trouble: Word | None = None  # the first thing that makes no sense
        self._line_ends: dict[int, int] = {}  # by operator
        for operator in re.finditer(r"(?<!<)<<(?![<=])", piece.text):
            if not self.trouble and self._is_redirection(operator.start()):
                self._lift_document(operator.start())
        self._end_bare_assignments()
        self.trouble = self.trouble or self._misplaced_body() or self._first_error()

    def word(self, node: Node) -> Word:
        return self.piece.part(node.start_byte, node.end_byte)

    def _parse(self) -> Node:
        return Parser(_language()).parse(self._text.encode() + b"\n").root_node

    def _is_redirection(self, position: int) -> bool:
        token = self.root.descendant_for_byte_range(position, position + 1)
        return bool(token and token.type == "<" and token.parent and token.parent.type != "binary_expression")

    def _lift_document(self, operator: int) -> None:
        text = self.piece.text
        self.trouble = self.piece.part(operator, operator + 2)
        opening = _OPERATOR.match(text, operator)
        line = opening and _LINE_END.match(text, opening.end())
        if not opening or not line or MARK in opening[2]:
            return
        delimiter = self.piece.part(*opening.span(2))
        # Several documents on one line have their bodies one after the other.
        start = max([line.end(), *(earlier.terminator.end - self.piece.start + 1 for earlier in self.documents[-1:])])
        tabs = r"\t*" if opening[1] else ""
        for closing in re.compile(rf"^{tabs}({re.escape(delimiter.plain)})$", re.MULTILINE).finditer(text, start):
            body = self.piece.part(start, closing.start())
            document = Document(self.piece.start + operator, delimiter, body, self.piece.part(*closing.span(1)))
            is_continued = (len(body.text) - 1 - len(body.text[:-1].rstrip("\\"))) % 2 and body.text
            if document.literal or not is_continued:
                break
        else:
            return
        self._overwrite(operator, "<" + "Z" * (len(opening[0]) - 1))
        self._overwrite(start, " " * (closing.end() - start))
        self.root = self._parse()
        self.documents.append(document)
        self._line_ends[operator] = line.end()
        self.trouble = None

    def _end_bare_assignments(self) -> None:
        """After a line such as `a=1 b=2`, the parser takes the next line for the command that they precede."""
        before = self._text
        for node in descendants(self.root):
            if node.type in ("variable_assignment", "file_redirect") and node.parent and node.parent.type == "command":
                rest = _BLANK_REST.match(self._text, node.end_byte)
                if rest and node.next_sibling:
                    self._overwrite(rest.start(), ";".ljust(len(rest[0])))
        if self._text != before:
            self.root = self._parse()

    def _misplaced_body(self) -> Word | None:
        """A document whose first line seemed to end, but inside something that began after the operator."""
        for operator, end in self._line_ends.items():
            around = self.root.descendant_for_byte_range(end - 1, end)
            if around and around.start_byte > operator and around.type not in ("pipeline", "list"):
                return self.piece.part(operator, operator + 2)
        return None

    def _overwrite(self, start: int, text: str) -> None:
        self._text = self._text[:start] + text + self._text[start + len(text) :]

    def _first_error(self) -> Word | None:
        for node in descendants(self.root):
            is_empty_name = node.type == "command_name" and node.start_byte == node.end_byte
            if is_empty_name and node.prev_sibling:
                continue  # `name=value > file` is a whole command
            if node.is_error or (node.is_missing and not (node.parent and node.parent.type == "command_name")):
                return self.word(node)
            if is_empty_name or (node.type == "command_name" and not node.prev_sibling and self._is_stray(node)):
                return self.word(node)
            if node.type == "subshell" and node.parent and node.parent.type == "command" and not self._is_timed(node):
                return self.word(node)
        return None

    def _is_stray(self, name: Node) -> bool:
        return self.word(name).text in _STRAY

    def _is_timed(self, subshell: Node) -> bool:
        return bool(subshell.prev_sibling and self.word(subshell.prev_sibling).text in ("time", "coproc", "-p"))
