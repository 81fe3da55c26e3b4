"""The two kinds of finite source: rows that can be computed again, and rows that must be kept."""

import os
import weakref
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

import msgspec

from rattish_compiler.values import Json
from rattish_runtime.items import Row
from rattish_runtime.outcomes import Refusal
from rattish_runtime.steps import SLOW, Steps

_PAGE_BYTES = 128 * 1024
_encoder = msgspec.json.Encoder()
_decoder = msgspec.json.Decoder()


class Computed:
    def __init__(self, length: int, rows: Callable[[], Iterable[Row]]) -> None:
        self._length = length
        self._rows = rows

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Row]:
        return iter(self._rows())


class Spool:
    """JSON values in order. The last page is in memory, and any before it in a nameless file in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file: IO[bytes] | None = None
        self._page_sizes: list[int] = []
        self._page = bytearray()
        self._length = 0

    def fill(self, values: Iterable[Json]) -> Steps[Spool]:
        """Add `values`. `None` and `SLOW` among them are only chances to stop."""
        page = self._page
        for value in values:
            if value is None or value is SLOW:
                yield value
                continue
            _encoder.encode_into(value, page, -1)
            page += b"\n"
            self._length += 1
            if len(page) >= _PAGE_BYTES:
                self._turn_page()
                yield None
            elif not self._length % 256:
                yield None
        return self

    def _turn_page(self) -> None:
        try:
            if self._file is None:
                import tempfile

                # Unbuffered, so that closing it has nothing left to write to a full disk.
                self._file = tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            written = 0
            while written < len(self._page):
                written += self._file.write(self._page[written:])
        except OSError as error:
            # No fault of the source's, so `allow-fail` mustn't route it.
            message = f"Can't keep the loop's items in {self._folder}: {error.strerror}."
            raise Refusal(message, "RATTISH_JOURNAL_UNAVAILABLE", 1) from error
        self._page_sizes.append(len(self._page))
        self._page.clear()

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Json]:
        if self._file:
            offset = 0
            for size in self._page_sizes:
                yield from _decoder.decode_lines(os.pread(self._file.fileno(), size, offset))
                offset += size
        yield from _decoder.decode_lines(self._page)
