"""Turning the bytes of a user's data into text and lines, with the line number of whatever is wrong."""

import codecs
import io
from collections.abc import Iterable, Iterator
from itertools import chain

import webencodings

LONGEST_LINE = 64 * 2**20  # characters


class DataError(Exception):
    """Something is wrong with a file's content. Whoever knows the file's name reports it."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line

    def describe(self, name: str) -> str:
        unit = "row" if name.lower().endswith(".xlsx") else "line"
        return f"{name}, {unit} {self.line}: {self}" if self.line else f"{name}: {self}"


def text_encoding(name: str) -> webencodings.Encoding:
    try:
        "".encode(name)  # also refuses the codecs that aren't for text
    except LookupError, ValueError:
        raise DataError(f"{name!r} is not an encoding. Usual ones are utf-8, windows-1252 and utf-16-le.") from None
    return webencodings.Encoding(name, codecs.lookup(name))


def _text_before(decoder: webencodings.IncrementalDecoder, error: UnicodeDecodeError) -> str:
    assert decoder.encoding is not None
    return error.object[: error.start].decode(decoder.encoding.name, "replace")


def _undecodable(decoder: webencodings.IncrementalDecoder, line: int) -> DataError:
    assert decoder.encoding is not None
    return DataError(
        f"this is not {decoder.encoding.name} text. Save the file as UTF-8 or, where the node has an `encoding`, "
        "name the file's own, such as `encoding: windows-1252`.",
        line,
    )


def decode_text(data: bytes) -> str:
    return decode_chunks([data])


def decode_chunks(chunks: Iterable[bytes], encoding: str = "utf-8", errors: str = "strict") -> str:
    """The whole text, with LF line ends. A byte-order mark wins over `encoding`."""
    decoder = webencodings.IncrementalDecoder(text_encoding(encoding), errors)
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    pieces = []
    try:
        for chunk in chain(filter(None, chunks), [b""]):
            pieces.append(line_ends.decode(decoder.decode(chunk, final=not chunk), final=not chunk))
    except UnicodeDecodeError as error:
        pieces.append(line_ends.decode(_text_before(decoder, error), final=True))
        raise _undecodable(decoder, sum(piece.count("\n") for piece in pieces) + 1) from None
    return "".join(pieces)


class LineDecoder:
    """Takes bytes as they come and gives whole lines, each with its LF, CRLF or CR."""

    def __init__(self, encoding: str = "utf-8") -> None:
        self._decoder = webencodings.IncrementalDecoder(text_encoding(encoding), "strict")
        self._unfinished: list[str] = []
        self._unfinished_length = 0
        self._held_back = ""
        self._lines_given = 0

    def feed(self, chunk: bytes) -> Iterator[str]:
        """An empty chunk is the end. The lines before a fault are given before it is raised."""
        # The decoder holds back its first two bytes, in case they begin a byte-order mark. A whole line doesn't.
        short_first_line = self._decoder.encoding is None and len(chunk) < 3 and chunk.endswith(b"\n")
        try:
            text = self._decoder.decode(chunk, final=not chunk or short_first_line)
        except UnicodeDecodeError as error:
            yield from self._split(_text_before(self._decoder, error) + "?", final=False)
            raise _undecodable(self._decoder, self._lines_given + 1) from None
        yield from self._split(text, final=not chunk)

    def _split(self, text: str, final: bool) -> list[str]:
        text = self._held_back + text
        self._held_back = "\r" if text.endswith("\r") and not final else ""  # it may be half of a CRLF
        # Only the new text is split, as `StringIO` takes four bytes for each character.
        lines = io.StringIO(text.removesuffix(self._held_back), newline="").readlines()
        rest = lines.pop() if lines and not final and not lines[-1].endswith(("\n", "\r")) else ""
        if self._unfinished and (lines or final):
            lines[:1] = ["".join(self._unfinished + lines[:1])]
            self._unfinished, self._unfinished_length = [], 0
        if rest:
            self._unfinished.append(rest)
            self._unfinished_length += len(rest)
        if self._unfinished_length > LONGEST_LINE:
            raise DataError(f"a line may have at most {LONGEST_LINE:,} characters.", self._lines_given + 1)
        if not self._lines_given and lines and "\0" in lines[0][:2]:
            raise DataError(
                "this is binary, or UTF-16 with no byte-order mark. For that, set `encoding: utf-16-le`.", 1
            )
        self._lines_given += len(lines)
        return lines
