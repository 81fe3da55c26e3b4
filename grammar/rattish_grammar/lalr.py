"""lark's LALR parser, fed with our own tokens."""

import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

import lark
from lark.lexer import Lexer
from msgspec import Struct

_FOLDER = Path(__file__).parent


class Token(Struct, gc=False):
    """A terminal of a grammar, with the piece of the tree that it stands for. Far cheaper than lark's own."""

    type: str
    value: Any = None

    # lark copies these from the last token to the one that marks the end.
    start_pos: ClassVar[None] = None
    end_pos: ClassVar[None] = None
    line: ClassVar[None] = None
    end_line: ClassVar[None] = None
    column: ClassVar[None] = None
    end_column: ClassVar[None] = None


class _ReadyTokens(Lexer):
    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, tokens: list[Token]) -> Iterator[Token]:  # type: ignore[override]
        return iter(tokens)


class Grammar:
    """One grammar file. `builder` has a method for each rule, which makes our tree in place of lark's."""

    def __init__(self, name: str, builder: object, starts: list[str]) -> None:
        source = (_FOLDER / f"{name}.lark").read_text(encoding="utf-8")

        def load(cache: Path) -> lark.Lark:
            return lark.Lark(
                source, parser="lalr", lexer=_ReadyTokens, transformer=builder, start=starts, cache=str(cache)
            )

        # The tables are kept with the bytecode, which only those who could change our code can write to.
        # Where that is read-only, lark builds them at each start.
        tables = _FOLDER / "__pycache__" / f"{name}.{zlib.crc32(source.encode()):x}.lark-{lark.__version__}"
        if tables.exists():
            self._lark = load(tables)
        else:
            draft = tables.with_name(f"{tables.name}.{os.getpid()}")
            with suppress(OSError):
                tables.parent.mkdir(exist_ok=True)
            self._lark = load(draft)
            with suppress(OSError):
                draft.replace(tables)

    def fixed_terminals(self) -> dict[str, str]:
        """The terminal for each word and sign that the grammar spells out."""
        return {terminal.pattern.value: terminal.name for terminal in self._lark.terminals}

    def parse(self, tokens: list[Token], start: str) -> Any:
        """What the builder makes of the tokens. Raises lark's `UnexpectedToken`."""
        return self._lark.parse(tokens, start)
