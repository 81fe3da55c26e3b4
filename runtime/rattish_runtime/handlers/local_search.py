import asyncio
from collections.abc import Iterator
from contextlib import nullcontext
from datetime import UTC, datetime
from heapq import nlargest
from pathlib import Path

from msgspec import DecodeError

from rattish_compiler.contracts.retrieval import LocalSearch, LocalSearchOutput, SearchResult
from rattish_runtime.files.foresight import foresee_path
from rattish_runtime.files.reading import require_file
from rattish_runtime.job import Job, Preflight, Site, resolve_path
from rattish_runtime.outcomes import NodeError
from rattish_runtime.retrieval import loading
from rattish_runtime.retrieval.index import Entry, Index, read_index


def preflight(check: Preflight) -> Iterator[NodeError]:
    return foresee_path(check, "index-path", require_file)


async def run(config: LocalSearch, job: Job) -> LocalSearchOutput:
    path = resolve_path(job.site.root, config.index_path)
    index = await _open(job.site, path)
    recipe = index.metadata
    built_with = recipe.embedding_model or recipe.embedding_strategy
    expected_model = config.embedding_model and loading.model_name(job.site, config.embedding_model)
    strategy_fits = config.embedding_strategy in (None, recipe.embedding_strategy)
    if not strategy_fits or expected_model not in (None, built_with):
        asked = config.embedding_model or config.embedding_strategy
        raise NodeError("configuration", f"{path} was built with {built_with}, so it can't be searched with {asked}.")

    try:
        scores = await _scores(job.site, index, config.query)
        best = [(score, index.entries[number]) for score, number in _best(scores, config.top_k)]
    except (ValueError, IndexError, ZeroDivisionError, DecodeError) as error:
        raise NodeError("configuration", f"{path} is damaged ({error}). Delete it, and build it again.") from None
    results = [_result(score, entry, config) for score, entry in best if score >= config.score_threshold]
    return {"query": config.query, "index_path": str(path), "count": len(results), "results": results}


async def _open(site: Site, path: Path) -> Index:
    """A loop of searches reads its index once. Only the latest few are kept, in case each item has its own."""
    require_file(path)
    status = path.stat()
    version = (path, status.st_ino, status.st_size, status.st_mtime_ns)
    recent: dict[object, asyncio.Task[Index | None]] = await site.shared("indexes", lambda: nullcontext({}))
    reading = recent.pop(version, None)
    if reading is None or (reading.done() and reading.exception()):
        reading = asyncio.create_task(asyncio.to_thread(read_index, path))
    recent[version] = reading
    for old in list(recent)[:-4]:
        del recent[old]
    if (index := await asyncio.shield(reading)) is None:
        raise NodeError("configuration", f"{path} is empty or of another version. Build it with local-vectorize.")
    return index


async def _scores(site: Site, index: Index, query: str) -> list[float]:
    if index.words:
        return await asyncio.to_thread(index.words.scores, query)
    if not (index.entries and (name := index.metadata.embedding_model)):
        return []
    model = await loading.embedder(site, name)
    if model.fingerprint != index.metadata.model_fingerprint:
        raise NodeError("configuration", f"{name} has changed since the index was built. Run local-vectorize again.")
    return await asyncio.to_thread(model.scores, query, index.vectors)


def _best(scores: list[float], count: int) -> list[tuple[float, int]]:
    """The highest scores, rounded, and their places. Of equal ones, the earlier comes first."""
    # Rounding is slow, so it is kept for those that can still win.
    least = min(nlargest(count, scores), default=0) - 1e-4
    near = [(round(score, 4), number) for number, score in enumerate(scores) if score >= least]
    return nlargest(count, near, key=lambda pair: pair[0])


def _result(score: float, entry: Entry, config: LocalSearch) -> SearchResult:
    result: SearchResult = {"score": score, "path": entry.path, "chunk": entry.chunk, "text": entry.text}
    if config.include_snippets:
        result["snippet"] = entry.text
    if config.include_file_metadata:
        modified = datetime.fromtimestamp(entry.metadata.mtime_ns / 1e9, UTC)
        result["metadata"] = {"size": entry.metadata.size, "modified_at": modified.isoformat()}
    return result
