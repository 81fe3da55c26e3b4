"""Big values that change a little from pass to pass, such as a growing list, stored as their differences.

They have a table of their own, from which nothing is deleted, since a resume drops records that later ones build on.
`compression.zstd` is imported only when it is needed, as most runs have no such value.
"""

import re
from typing import TYPE_CHECKING, Final

from msgspec import Struct

from rattish_runtime.journal.database import Database

if TYPE_CHECKING:
    from compression.zstd import ZstdDict

SMALL: Final = 512  # bytes that aren't worth a version
_POINTER: Final = b"@"  # JSON and packed outcomes never start with it
_WIDEST_WINDOW: Final = 27  # bits; zstd by default refuses to read a wider one


class _Version(Struct):
    id: int
    data: bytes
    chain_size: int = 0  # of the differences since the last whole version


class Versions:
    """A *series* names the values that are likely to resemble each other. Only the latest of each stays in memory."""

    def __init__(self, database: Database, mark: str) -> None:
        self._database = database
        self._mark = mark
        self._written: dict[str, _Version] = {}
        self._read: dict[str, _Version] = {}

    def store(self, series: str, data: bytes) -> bytes:
        """Gives what is to be kept in place of `data`."""
        from compression.zstd import CompressionParameter, compress

        base = self._written.get(series)
        # Starting afresh now keeps a chain short, and at most doubles the space.
        if base and base.chain_size > len(data):
            base = None
        options: dict[int, int] = {
            CompressionParameter.compression_level: 1,
            CompressionParameter.enable_long_distance_matching: True,
            CompressionParameter.window_log: min(max(2 * len(data), 1024).bit_length(), _WIDEST_WINDOW),
        }
        difference = compress(data, options=options, zstd_dict=_prefix(base))
        row = series, base and base.id, difference
        id = self._database.run("INSERT INTO versions VALUES (NULL, ?, ?, ?)", row).lastrowid or 0
        self._written[series] = _Version(id, data, base.chain_size + len(difference) if base else 0)
        # The references to secrets stay in sight, for a resume to find out which it needs.
        references = set(re.findall(f"<{self._mark}[^>]*>".encode(), data))
        return b"%b%d %b" % (_POINTER, id, b"".join(references))

    def load(self, stored: bytes) -> bytes:
        """What `stored` stands for, which may be itself. It is quickest in the order of storing."""
        if not stored.startswith(_POINTER):
            return stored
        from compression.zstd import decompress

        id = int(stored[1:].partition(b" ")[0])
        series = self._database.value("SELECT series FROM versions WHERE id = ?", (id,))
        version = self._read.get(series)
        chain = []
        while id and not (version and version.id == id):
            base, difference = self._database.row("SELECT base, difference FROM versions WHERE id = ?", (id,))
            chain.append((id, base, difference))
            id = base
        for id, base, difference in reversed(chain):
            version = _Version(id, decompress(difference, _prefix(version if base else None)))
        assert version is not None
        self._read[series] = version
        return version.data


def _prefix(base: _Version | None) -> tuple[ZstdDict, int] | None:
    from compression.zstd import ZstdDict

    return ZstdDict(base.data, is_raw=True).as_prefix if base else None
