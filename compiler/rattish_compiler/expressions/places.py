"""Joining a template's pieces so that a value stays data in a URL, a path or a header.

A *base* is a leading placeholder with nothing after it, or a `/`, or in a URL a `?`. It is trusted, and goes in
unchanged. No other value can lead out of the folder, or to another host, than the text before it names.
"""

import re
from collections.abc import Callable, Sequence

from rattish_compiler.expressions.text import as_text
from rattish_compiler.terms import Place
from rattish_compiler.values import Json

# A template's text, with None where a value goes.
type Pieces = Sequence[str | None]
type Joiner = Callable[[Sequence[Json]], Json]

_HOST = re.compile(r"[\w.-]+(:[0-9]+)?|\[[0-9A-Fa-f:.]+\](:[0-9]+)?")
_NUMBER_OR_PORT = re.compile(r"(:?[0-9]+)?")
_IN_AUTHORITY = re.compile(r"[^/?#]*//([^/?#]*)")


class Misplaced(Exception):
    """The value of the placeholder at `index` can't stand there. The reason follows the words "is VALUE, which"."""

    def __init__(self, index: int, reason: str) -> None:
        self.index = index
        self.reason = reason


def joiner(pieces: Pieces, place: Place) -> Joiner:
    """A function from the values of the placeholders to the finished text."""
    join = {"url": _url_joiner, "path": _path_joiner, "header": _header_joiner}.get(place, _text_joiner)(pieces)
    if list(pieces) == [None] and place != "text":
        # A lone placeholder keeps its type, for the field to judge. In plain text, the compiler has asked for text.
        return lambda values: join(values) if type(values[0]) is str else values[0]
    return join


def has_base(pieces: Pieces, place: Place) -> bool:
    after = pieces[1] or "" if len(pieces) > 1 else "/"
    return pieces[0] is None and after.startswith(("/", "?") if place == "url" else "/")


def _filled(pieces: Pieces, texts: Sequence[str]) -> tuple[str, list[tuple[int, int]]]:
    """The whole text, and where each value starts and ends in it."""
    whole = ""
    extents: list[tuple[int, int]] = []
    for piece in pieces:
        if piece is None:
            piece = texts[len(extents)]
            extents.append((len(whole), len(whole) + len(piece)))
        whole += piece
    return whole, extents


def _text_joiner(pieces: Pieces) -> Joiner:
    fill = "".join("{}" if piece is None else piece.replace("{", "{{").replace("}", "}}") for piece in pieces).format
    return lambda values: fill(*map(as_text, values))


def _header_joiner(pieces: Pieces) -> Joiner:
    fill = _text_joiner(pieces)

    def join(values: Sequence[Json]) -> Json:
        for index, value in enumerate(values):
            if type(value) is str and ("\n" in value or "\r" in value or "\0" in value):
                raise Misplaced(index, "holds a line break or a NUL, and so can't go into a header")
        return fill(values)

    return join


def _segments(whole: str, start: int, end: int) -> list[str]:
    """The names between slashes that `whole[start:end]` has a part in."""
    after = whole.find("/", end)
    return whole[whole.rfind("/", 0, start) + 1 : after if after >= 0 else None].split("/")


def _path_joiner(pieces: Pieces) -> Joiner:
    based = has_base(pieces, "path")

    def join(values: Sequence[Json]) -> str:
        whole, extents = _filled(pieces, [as_text(value) for value in values])
        for index, (start, end) in enumerate(extents):
            if values[index] is None or "\0" in whole[start:end]:
                raise Misplaced(index, "can't be part of a path")
            if index or not based:
                _stay_in_folder(index, _segments(whole, start, end), last=not whole[end:].partition("/")[2].strip("/"))
            elif start == end:
                raise Misplaced(index, "is empty, and so names no file or folder")
        # Only the author, or a base, may mean the home folder.
        return f"./{whole}" if whole.startswith("~") and pieces[0] is None and not based else whole

    return join


def _stay_in_folder(index: int, names: list[str], *, last: bool) -> None:
    if names == [""]:
        raise Misplaced(index, "is empty, and so names no file or folder")
    depth = 0 if names[0] else -1
    for name in names:
        if depth >= 0:
            depth += -1 if name == ".." else name not in ("", ".")
    if depth < 0:
        raise Misplaced(index, "would leave the folder that the path names before it")
    if last and depth == 0:
        raise Misplaced(index, "would name the folder itself, and not something in it")


def _url_joiner(pieces: Pieces) -> Joiner:
    from urllib.parse import quote

    based = has_base(pieces, "url")
    outline, marks = _filled(pieces, ["\0"] * pieces.count(None))
    authority = None if based else _IN_AUTHORITY.match(outline)
    host_end = authority.end() if authority else 0
    host_start = max(authority.start(1), outline.rfind("@", 0, host_end) + 1) if authority else 0
    path_end = len(re.split(r"[?#]", outline)[0])

    def encoded(index: int, text: str) -> str:
        start, end = marks[index]
        if based and not index:
            return text
        if not host_start <= start < host_end:
            return quote(text, safe="", errors="surrogateescape")
        # After `example.com`, any more letters would name another site.
        last = outline[start - 1]
        ends_name = last == ":" or (last.isalnum() and "." not in outline[end:host_end])
        if not (_NUMBER_OR_PORT if ends_name else _HOST).fullmatch(text) and (text or start == host_start):
            raise Misplaced(index, "can't be this part of a host's name")
        return text

    def join(values: Sequence[Json]) -> str:
        whole, extents = _filled(pieces, [encoded(index, as_text(value)) for index, value in enumerate(values)])
        for index, (start, end) in enumerate(extents):
            if (index or not based) and host_end <= marks[index][0] < path_end:
                name = re.split(r"[?#]", _segments(whole, start, end)[0])[0]
                if name in (".", ".."):
                    raise Misplaced(index, "would leave the folder that the URL names before it")
        return whole

    return join
