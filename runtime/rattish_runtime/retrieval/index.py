"""The index file: one JSON object."""

from pathlib import Path
from typing import Final

import msgspec
from msgspec import Struct

from rattish_compiler.atomic import replacing
from rattish_runtime.outcomes import NodeError
from rattish_runtime.retrieval.words import WordTable

VERSION: Final = 3


class Recipe(Struct, frozen=True, omit_defaults=True):
    """All that decides the chunks and their vectors, apart from the files."""

    source_root: str
    glob: str
    recursive: bool
    chunk_size: int
    chunk_overlap: int
    encoding: str
    embedding_strategy: str
    search_strategy: str
    embedding_model: str | None = None
    model_fingerprint: str | None = None


class Stamp(Struct, frozen=True, gc=False):
    size: int
    mtime_ns: int


class Entry(Struct, frozen=True, gc=False):
    path: str
    chunk: int
    text: str
    metadata: Stamp


class Index(Struct, frozen=True, omit_defaults=True):
    version: int
    metadata: Recipe
    entries: list[Entry]  # by path, then chunk
    words: WordTable | None = None
    vectors: list[bytes] = []  # a model's, one for each entry


class _AnyRecipe(Struct):
    source_root: str
    embedding_strategy: str


class _AnyVersion(Struct):
    """Enough to tell an index from other JSON, which must not be overwritten."""

    version: int
    metadata: _AnyRecipe
    entries: msgspec.Raw


def read_index(path: Path) -> Index | None:
    """None if it has to be built anew: it is empty, or an index of another version."""
    content = path.read_bytes()
    if not content:
        return None
    try:
        if msgspec.json.decode(content, type=_AnyVersion).version != VERSION:
            return None
        return msgspec.json.decode(content, type=Index)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        message = f"{path} is not a search index ({error}). Choose another index-path, or delete the file."
        raise NodeError("configuration", message) from None


def write_index(path: Path, index: Index) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_bytes(msgspec.json.encode(index))
