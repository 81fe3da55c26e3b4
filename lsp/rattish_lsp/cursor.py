"""Where the cursor stands, told from indentation alone.

The line being typed rarely parses, so completion doesn't ask the syntax tree. Only the cursor's own declaration is
read, which makes the cost independent of the size of the file.
"""

import re
from collections.abc import Iterator

from msgspec import Struct

from rattish_grammar.spans import BYTE_ORDER_MARK, LineIndex
from rattish_grammar.values import indentation_width

HEADER = re.compile(r"(workflow|node|test)\b[ \t]*([\w-]*)", re.IGNORECASE)
ENTRY = re.compile(r'([ \t]*)(?:(-)(?:[ \t]+|$)|([\w-]+|"(?:[^"\\]|\\.)*")[ \t]*:[ \t]*)?(.*)', re.DOTALL)
# A `#` inside quotes or brackets, or touching the text before it, opens no comment.
BEFORE_COMMENT = re.compile(r"""(?:"(?:[^"\\]|\\.)*"?|'[^']*'|\[[^\]]*\]?|\{[^}]*\}?|(?<=\S)#|[^#])*+""")
ITEM = "-"


class Entry(Struct, frozen=True):
    """A line: `key: value`, `- value` (whose key is `ITEM`), or a value with no key."""

    indent: int
    key: str | None
    value: str


class Cursor(Struct, frozen=True):
    """`path` holds the keys from the declaration down: to the value being typed, or to the map that gets a new key."""

    offset: int
    kind: str | None
    """`workflow`, `node` or `test`; None at the left margin."""
    name: str
    path: tuple[str, ...]
    in_value: bool
    typed: str
    """The key or value, up to the cursor. Of a value that spans lines, only this line."""
    rest: str
    """The line after the cursor."""
    entries: dict[tuple[str, ...], str]
    """The declaration's other lines: each one's value by its path."""
    in_block: bool = False

    @property
    def value(self) -> str:
        """The whole value on the cursor's line."""
        return _without_comment(self.typed + self.rest).rstrip()

    @property
    def is_in_last_word(self) -> bool:
        """Not "at the end": a fast typist's next letters can reach the server before the request does."""
        # The editor may have closed the quote that opens a key.
        return re.fullmatch(r'(?:[\w-]*|")\s*', self.rest) is not None

    def keys_under(self, path: tuple[str, ...]) -> list[str]:
        """Empty for an item of a list, since its path is also that of the other items."""
        return [] if ITEM in path else [other[-1] for other in self.entries if other[:-1] == path]

    def written(self, *path: str) -> str:
        """The value that another line of the declaration gives, without its quotes."""
        return self.entries.get(path, "").strip('"')

    def setting(self, *path: str) -> str:
        return self.written(*path).lower()


def locate(lines: LineIndex, offset: int) -> Cursor | None:
    """None in a comment, and in indented text that belongs to no declaration."""
    number, column = lines.position(offset)
    line = lines.line_text(number)
    before, rest = line[:column].removeprefix(BYTE_ORDER_MARK), line[column:]
    here = _entry(before)
    if not here.indent:
        return None if "#" in before else Cursor(offset, None, "", (), False, before, rest, {})

    first = next((earlier for earlier in range(number - 1, -1, -1) if HEADER.match(lines.line_text(earlier))), None)
    if first is None or not (header := HEADER.match(lines.line_text(first))):
        return None
    entries: dict[tuple[str, ...], str] = {}
    open_entries: list[Entry] = []
    parents: list[Entry] = []
    for current, entry in _body(lines, first, number, here):
        while open_entries and open_entries[-1].indent >= entry.indent:
            open_entries.pop()
        if current == number:
            parents = open_entries.copy()
            # The key isn't typed yet, but the lines under it are still its own.
            entry = entry if entry.key else Entry(entry.indent, "?", "")
        # What is indented under a value continues that value.
        if entry.key and not (open_entries and open_entries[-1].value):
            open_entries.append(entry)
            if current != number:
                entries[_path(open_entries)] = entry.value

    kind, name = header[1].lower(), header[2].lower()
    if parents and parents[-1].value:
        in_block = parents[-1].value == "|"
        return Cursor(offset, kind, name, _path(parents), True, before.lstrip(), rest, entries, in_block)
    if _without_comment(here.value) != here.value:
        return None
    if kind == "test" and here.key == ITEM and _path(parents)[:1] == ("mock",):
        # A mock's answer may stand on the line of its dash, as in `- fail: no route`.
        parents, here = [*parents, here], _entry(here.value)
    return Cursor(offset, kind, name, _path([*parents, here]), here.key is not None, here.value, rest, entries)


def _body(lines: LineIndex, header: int, cursor_line: int, here: Entry) -> Iterator[tuple[int, Entry]]:
    """The lines of a declaration that hold something, without their comments."""
    for number in range(header + 1, len(lines.starts)):
        line = lines.line_text(number)
        if number == cursor_line:
            yield number, here
        elif HEADER.match(line):
            return
        elif (entry := _entry(_without_comment(line).rstrip())).indent:
            yield number, entry


def _entry(line: str) -> Entry:
    match = ENTRY.match(line)
    assert match, "every part of the pattern is optional"
    indent, dash, key, value = match.groups()
    return Entry(indentation_width(indent), dash or (key and key.strip('"').lower()), value)


def _path(entries: list[Entry]) -> tuple[str, ...]:
    return tuple(entry.key for entry in entries if entry.key)


def _without_comment(text: str) -> str:
    match = BEFORE_COMMENT.match(text)
    return match[0] if match else text
