"""Knowing a secret's old value in a source after the secret has been renewed.

Else the value would be stored as it is, and its rows would count as new. So a secret that is found in a row leaves a
trace: the characters on either side, its length, and a salted hash that is slow to make.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import Final

from msgspec import Struct

from rattish_runtime.items import Listing, Row
from rattish_runtime.journal.codec import Codec, decode_as, encode
from rattish_runtime.journal.database import Database
from rattish_runtime.secrets import leaves

_EDGE: Final = "\0"  # stands for the start or the end of a cell


class _Print(Struct, frozen=True, array_like=True):
    reference: str
    length: int
    check: str  # one quick byte, which spares nearly all other cells the slow hash
    digest: str


type _Trace = tuple[_Print, str, str]


class Traces:
    def __init__(self, database: Database, codec: Codec, mark: str) -> None:
        self._database = database
        self._codec = codec
        self._salt = mark.encode()
        self._left: set[_Trace] = set()
        self._sought: dict[_Print, re.Pattern[str]] = {}

    def seek_renewed(self) -> None:
        neighbours: dict[_Print, list[tuple[str, str]]] = defaultdict(list)
        for (stored,) in self._database.rows("SELECT trace FROM traces"):
            old, before, after = decode_as(stored, tuple[_Print, str, str])
            neighbours[old].append((before, after))
        for old, pairs in neighbours.items():
            if not self._fits(old, self._codec.secrets.text_of(old.reference) or ""):
                before, after = (re.escape("".join(side)) for side in zip(*pairs, strict=True))
                self._sought[old] = re.compile(f"[{before}](?=([^{_EDGE}]{{{old.length}}})[{after}])")

    def sealed(self, rows: Listing) -> Iterable[Row]:
        # All are searched first, as an old value may also be in an earlier row, among other characters.
        for row in rows if self._sought else ():
            if not self._search(row):
                break
        return map(self._seal, rows) if self._codec.secrets else rows

    def _search(self, row: Row) -> bool:
        """Whether there is more to look for."""
        for cell in _cells(row):
            for old, pattern in list(self._sought.items()):
                if text := next((text for text in pattern.findall(cell) if self._fits(old, text)), None):
                    self._codec.secrets.add_former(old.reference, text, old.digest[:8])
                    del self._sought[old]
        return bool(self._sought)

    def _seal(self, row: Row) -> Row:
        sealed: Row = self._codec.seal(row)
        if sealed is not row:
            for cell in _cells(row):
                for start, end, reference in self._codec.secrets.spans(cell):
                    self._leave(reference, cell[start - 1], cell[end])
        return sealed

    def _leave(self, reference: str, before: str, after: str) -> None:
        if reference.startswith("was-") or not (text := self._codec.secrets.text_of(reference)):
            return
        trace = _Print(reference, len(text), self._check(text), _digest(text, self._salt)), before, after
        if trace not in self._left:
            self._database.run("INSERT OR IGNORE INTO traces VALUES (?)", (encode(trace),))
            self._left.add(trace)

    def _fits(self, old: _Print, text: str) -> bool:
        return self._check(text) == old.check and _digest(text, self._salt) == old.digest

    def _check(self, text: str) -> str:
        return hashlib.blake2b(text.encode(errors="surrogatepass"), salt=self._salt, digest_size=1).hexdigest()


@lru_cache
def _digest(text: str, salt: bytes) -> str:
    return hashlib.scrypt(text.encode(errors="surrogatepass"), salt=salt, n=2**14, r=8, p=1, dklen=16).hex()


def _cells(row: Row) -> list[str]:
    return [f"{_EDGE}{leaf}{_EDGE}" for leaf in leaves(row)]
