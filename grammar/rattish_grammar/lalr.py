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
        # Building the tables takes as long as parsing hundreds of nodes. They are kept with the bytecode, which only
        # those who could change our code can write to. Where that is read-only, they are built at each start.
        tables = _FOLDER / "__pycache__" / f"{name}.{zlib.crc32(source.encode()):x}.lark-{lark.__version__}"
        try:
            with tables.open("rb") as file:
                self._lark = lark.Lark.load(file)
        except Exception:  # a damaged pickle can raise anything
            self._lark = lark.Lark(source, parser="lalr", lexer=_ReadyTokens, transformer=builder, start=starts)
            with suppress(OSError):
                self._save(tables)

    def _save(self, tables: Path) -> None:
        tables.parent.mkdir(exist_ok=True)
        draft = tables.with_name(f"{tables.name}.{os.urandom(4).hex()}")
        with draft.open("wb") as file:
            self._lark.save(file)
        draft.replace(tables)

    def fixed_terminals(self) -> dict[str, str]:
        """The terminal for each word and sign that the grammar spells out."""
        return {terminal.pattern.value: terminal.name for terminal in self._lark.terminals}

    def parse(self, tokens: list[Token], start: str) -> Any:
        """What the builder makes of the tokens. Raises lark's `UnexpectedToken`."""
        return self._lark.parse(tokens, start)
