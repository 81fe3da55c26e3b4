from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Final, Literal

from rattish_compiler.contracts.retrieval import LocalVectorize, LocalVectorizeOutput
from rattish_compiler.text_lines import DataError
from rattish_runtime.extras import missing_extra
from rattish_runtime.files.foresight import foresee_path
from rattish_runtime.files.globs import selection
from rattish_runtime.files.reading import missing, naming, read_text
from rattish_runtime.job import Job, Preflight, resolve_path
from rattish_runtime.outcomes import NodeError
from rattish_runtime.retrieval import loading
from rattish_runtime.retrieval.index import VERSION, Entry, Index, Recipe, Stamp, read_index, write_index
from rattish_runtime.retrieval.words import WordCounter
from rattish_runtime.steps import SLOW, Steps, run_steps

if TYPE_CHECKING:
    from rattish_runtime.retrieval.embedding import Embedder

_BATCH: Final = 32


def preflight(check: Preflight) -> Iterator[NodeError]:
    if check.literal("embedding-strategy") == "model":
        yield from missing_extra(*loading.EXTRA)
    yield from foresee_path(check, "source-path", _require_source)


async def run(config: LocalVectorize, job: Job) -> LocalVectorizeOutput:
    if config.chunk_overlap >= config.chunk_size:
        message = f"chunk-overlap ({config.chunk_overlap}) must be less than chunk-size ({config.chunk_size})."
        raise NodeError("configuration", message)
    if (config.embedding_strategy == "model") != bool(config.embedding_model):
        raise NodeError("configuration", "`embedding-strategy: model` and `embedding-model` go together.")
    source = resolve_path(job.site.root, config.source_path)
    _require_source(source)
    index_path = resolve_path(job.site.root, config.index_path)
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
    notices: list[str] = []
    output = await run_steps(_update(index_path, recipe, config.mode, model, notices))
    for notice in notices:
        job.notice(notice)
    return output


def _require_source(source: Path) -> None:
    if not source.exists():
        raise missing(source, "file or folder")


def _update(
    path: Path, recipe: Recipe, mode: str, model: Embedder | None, notices: list[str]
) -> Steps[LocalVectorizeOutput]:
    yield SLOW
    entries = yield from _read_chunks(recipe, path, notices)
    current, known = _compare(path, recipe, entries)

    status: Literal["current", "stale", "updated"] = "current" if current else "stale"
    if mode == "full" or (mode == "incremental" and not current):
        reused = {} if mode == "full" else known
        index = yield from (_by_model(recipe, entries, model, reused) if model else _by_words(recipe, entries))
        write_index(path, index)
        status = "updated"
    return {
        "source_path": recipe.source_root,
        "index_path": str(path),
        "mode": mode,
        "status": status,
        "current": current,
        "file_count": len({entry.path for entry in entries}),
        "chunk_count": len(entries),
    }


def _by_words(recipe: Recipe, entries: list[Entry]) -> Steps[Index]:
    counter = WordCounter()
    for entry in entries:
        counter.add(entry.text)
        yield None
    return Index(VERSION, recipe, entries, words=counter.table())


def _by_model(recipe: Recipe, entries: list[Entry], model: Embedder, known: dict[str, bytes]) -> Steps[Index]:
    # Like lengths together, so that little is spent on padding.
    new_texts = sorted({entry.text for entry in entries} - known.keys(), key=lambda text: (len(text), text))
    for texts in batched(new_texts, _BATCH, strict=False):
        known.update(zip(texts, model.embed(texts), strict=True))
        yield None
    return Index(VERSION, recipe, entries, vectors=[known[entry.text] for entry in entries])


def _compare(path: Path, recipe: Recipe, entries: list[Entry]) -> tuple[bool, dict[str, bytes]]:
    """Whether the index that is there is current, and its vectors by text: a renamed file then costs nothing."""
    old = read_index(path) if path.exists() else None
    if old is None or old.metadata != recipe:
        return False, {}
    return old.entries == entries, dict(zip((entry.text for entry in old.entries), old.vectors, strict=False))


def _read_chunks(recipe: Recipe, index_path: Path, notices: list[str]) -> Steps[list[Entry]]:
    source = Path(recipe.source_root)
    pattern = f"**/{recipe.glob}" if recipe.recursive and not recipe.glob.startswith("**/") else recipe.glob
    names = selection(pattern, ("**/.git",)).walk(str(source)) if source.is_dir() else iter([""])
    chunks: list[Entry] = []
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
        if (shown := str(file).encode(errors="replace").decode()) != str(file):
            raise NodeError("filesystem", f"The name of {shown} is not UTF-8. Rename it, or leave it out with `glob`.")
        path, stamp = str(file), Stamp(status.st_size, status.st_mtime_ns)
        starts = range(0, len(text) or 1, recipe.chunk_size - recipe.chunk_overlap)
        chunks += [Entry(path, n, text[start : start + recipe.chunk_size], stamp) for n, start in enumerate(starts)]
    if skipped:
        shown = ", ".join(skipped[:5]) + (f" and {len(skipped) - 5} more" if len(skipped) > 5 else "")
        notices.append(f"Not indexed, because they aren't text: {shown}.")
    if not chunks:
        notices.append(f"No text file in {source} matches {recipe.glob}, so the index is empty.")
    return sorted(chunks, key=lambda entry: entry.path)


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
