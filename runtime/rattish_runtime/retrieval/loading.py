"""Getting an embedding model, once for the run. Nothing heavy is imported until one is wanted."""

import atexit
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Final

from rattish_runtime.extras import require_extra
from rattish_runtime.files.reading import require_folder
from rattish_runtime.job import Site, resolve_path
from rattish_runtime.threads import abandonable

if TYPE_CHECKING:
    from rattish_runtime.retrieval.embedding import Embedder

EXTRA: Final = ("embeddings", "sentence_transformers")


def model_name(site: Site, written: str) -> str:
    """A folder's absolute path, or else the name as written."""
    path = resolve_path(site.root, written)
    return str(path) if path.is_dir() or written.startswith(("/", ".", "~")) else written


async def embedder(site: Site, name: str) -> Embedder:
    require_extra(*EXTRA)
    if name.startswith("/"):
        require_folder(Path(name))

    def make() -> Embedder:
        # The command skips the collections at exit, and PyTorch's bindings would then print a page about leaks.
        atexit.register(gc.unfreeze)
        # The import alone takes seconds, which the rest of the run shouldn't wait for.
        from rattish_runtime.retrieval.embedding import Embedder

        return Embedder(name)

    @asynccontextmanager
    async def load() -> AsyncIterator[Embedder]:
        yield await abandonable(make)

    return await site.shared(("embedder", name), load)
