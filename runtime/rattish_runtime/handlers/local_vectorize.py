from collections.abc import Callable, Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import Final, Literal

from rattish_compiler.contracts.retrieval import LocalVectorize, LocalVectorizeOutput
from rattish_compiler.text_lines import DataError
from rattish_runtime.extras import missing_extra
from rattish_runtime.files.foresight import foresee
from rattish_runtime.files.globs import selection
from rattish_runtime.files.reading import missing, naming, read_text
from rattish_runtime.job import Job, Preflight, resolve_path
from rattish_runtime.outcomes import NodeError
from rattish_runtime.retrieval import loading
from rattish_runtime.retrieval.index import VERSION, Entry, Index, Recipe, Stamp, Vector, read_index, write_index
from rattish_runtime.retrieval.words import word_vector
from rattish_runtime.steps import SLOW, Steps, run_steps

type Embed = Callable[[Sequence[str]], Sequence[Vector]]
type Chunk = tuple[str, int, str, Stamp]  # its file, its number there, its text

_BATCH: Final = 32


def preflight(check: Preflight) -> Iterator[NodeError]:
    if check.literal("embedding-strategy") == "model":
        yield from missing_extra(*loading.EXTRA)
    yield from foresee(check, lambda source_path: _source(check.root, source_path), source_path=None)


async def run(config: LocalVectorize, job: Job) -> LocalVectorizeOutput:
    if config.chunk_overlap >= config.chunk_size:
        message = f"chunk-overlap ({config.chunk_overlap}) must be less than chunk-size ({config.chunk_size})."
        raise NodeError("configuration", message)
    if (config.embedding_strategy == "model") != bool(config.embedding_model):
        raise NodeError("configuration", "`embedding-strategy: model` and `embedding-model` go together.")
    source, index_path = _source(job.site.root, config.source_path), resolve_path(job.site.root, config.index_path)
    name = config.embedding_model and loading.model_name(job.site, config.embedding_model)
    model = await loading.embedder(job.site, name) if name else None
    recipe = Recipe(
        source_root=str(source),
        glob=config.glob,
        recursive=config.recursive,
        chunk_size=config.chunk_size,
        chunk_overlap=config.chunk_overlap,
        encoding=config.encoding,
        embedding_strategy=config.embedding_strategy,
        search_strategy=config.search_strategy,
        embedding_model=name,
        model_fingerprint=model.fingerprint if model else None,
    )
    embed: Embed = model.embed if model else lambda texts: [word_vector(text) for text in texts]
    notices: list[str] = []
    output = await run_steps(_update(index_path, recipe, config.mode, embed, notices))
    for notice in notices:
        job.notice(notice)
    return output


def _source(root: Path, written: str) -> Path:
    if not (source := resolve_path(root, written)).exists():
        raise missing(source, "file or folder")
    return source


def _update(path: Path, recipe: Recipe, mode: str, embed: Embed, notices: list[str]) -> Steps[LocalVectorizeOutput]:
    yield SLOW
    old = read_index(path) if path.exists() else None
    known = old.entries if old and old.metadata == recipe else None
    chunks = yield from _read_chunks(recipe, path, notices)
    current = known is not None and chunks == [(e.path, e.chunk, e.text, e.metadata) for e in known]

    status: Literal["current", "stale", "updated"] = "current" if current else "stale"
    if mode == "full" or (mode == "incremental" and not current):
        # Vectors are reused by their text, so a file that was renamed or saved again unchanged costs nothing.
        vectors = {entry.text: entry.vector for entry in known or () if mode != "full"}
        new_texts = sorted({text for _, _, text, _ in chunks} - vectors.keys(), key=lambda text: (len(text), text))
        for texts in batched(new_texts, _BATCH, strict=False):
            vectors.update(zip(texts, embed(texts), strict=True))
            yield None
        entries = [Entry(file, number, text, vectors[text], stamp) for file, number, text, stamp in chunks]
        write_index(path, Index(VERSION, recipe, entries))
        status = "updated"
    return {
        "source_path": recipe.source_root,
        "index_path": str(path),
        "mode": mode,
        "status": status,
        "current": current,
        "file_count": len({chunk[0] for chunk in chunks}),
        "chunk_count": len(chunks),
    }


def _read_chunks(recipe: Recipe, index_path: Path, notices: list[str]) -> Steps[list[Chunk]]:
    source = Path(recipe.source_root)
    pattern = f"**/{recipe.glob}" if recipe.recursive and not recipe.glob.startswith("**/") else recipe.glob
    names = selection(pattern, ("**/.git",)).walk(str(source)) if source.is_dir() else iter([""])
    chunks: list[Chunk] = []
    skipped: list[str] = []
    for name in names:
        yield None
        if name is None or (file := source / name) == index_path:
            continue
        status = file.stat()
        if (text := _text_of(file, recipe.encoding)) is None:
            if not name:
                raise NodeError("configuration", f"{file} is not a text file.")
            skipped.append(name)
            continue
        stamp = Stamp(status.st_size, status.st_mtime_ns)
        starts = range(0, len(text) or 1, recipe.chunk_size - recipe.chunk_overlap)
        chunks += [(str(file), n, text[start : start + recipe.chunk_size], stamp) for n, start in enumerate(starts)]
    if skipped:
        shown = ", ".join(skipped[:5]) + (f" and {len(skipped) - 5} more" if len(skipped) > 5 else "")
        notices.append(f"Not indexed, because they aren't text: {shown}.")
    if not chunks:
        notices.append(f"No text file in {source} matches {recipe.glob}, so the index is empty.")
    return chunks


def _text_of(file: Path, encoding: str) -> str | None:
    """None for a file that isn't text at all. Text in another encoding is an error, not a gap in the index."""
    with naming(file):
        try:
            text = read_text(file, encoding)
        except DataError:
            with file.open("rb") as content:
                start = content.read(8192)
            if b"\0" in start or start.startswith(b"%PDF"):
                return None
            raise
    return None if "\0" in text else text
