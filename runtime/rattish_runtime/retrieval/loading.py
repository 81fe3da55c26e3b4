"""Getting an embedding model, once for the run. Nothing heavy is imported until one is wanted."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Final

from rattish_runtime.extras import require_extra
from rattish_runtime.files.reading import require_folder
from rattish_runtime.job import Site, resolve_path
from rattish_runtime.threads import abandonable

if TYPE_CHECKING:
    from rattish_runtime.retrieval.embedding import Embedder

EXTRA: Final = ("embeddings", "onnxruntime", "tokenizers", "numpy", "huggingface_hub")


def model_name(site: Site, written: str) -> str:
    """A folder's absolute path, or else the name as written."""
    path = resolve_path(site.root, written)
    return str(path) if path.is_dir() or written.startswith(("/", ".", "~")) else written


async def embedder(site: Site, name: str) -> Embedder:
    require_extra(*EXTRA)
    from rattish_runtime.retrieval.embedding import Embedder, download

    @asynccontextmanager
    async def load() -> AsyncIterator[Embedder]:
        folder = resolve_path(site.root, name) if name.startswith("/") else await abandonable(lambda: download(name))
        require_folder(folder)
        yield await asyncio.to_thread(Embedder, name, folder)

    return await site.shared((Embedder, name), load)
