import asyncio
from collections.abc import Iterator
from contextlib import nullcontext
from datetime import UTC, datetime
from functools import cached_property
from heapq import nsmallest
from pathlib import Path
from typing import Any, cast

from rattish_compiler.contracts.retrieval import LocalSearch, LocalSearchOutput, SearchResult
from rattish_runtime.files.foresight import foresee
from rattish_runtime.files.reading import require_file
from rattish_runtime.job import Job, Preflight, Site, resolve_path
from rattish_runtime.outcomes import NodeError
from rattish_runtime.retrieval import loading
from rattish_runtime.retrieval.index import Entry, read_index
from rattish_runtime.retrieval.words import word_vector


class _OpenIndex:
    def __init__(self, path: Path) -> None:
        if (index := read_index(path)) is None:
            raise NodeError("configuration", f"{path} is empty or of another version. Build it with local-vectorize.")
        self.recipe, self.entries = index.metadata, index.entries

    def word_scores(self, query: str) -> list[float]:
        wanted = word_vector(query)
        vectors = (cast("dict[str, float]", entry.vector) for entry in self.entries)
        return [sum(wanted[key] * vector[key] for key in wanted.keys() & vector.keys()) for vector in vectors]

    @cached_property
    def matrix(self) -> Any:
        from rattish_runtime.retrieval.embedding import matrix

        return matrix([cast("bytes", entry.vector) for entry in self.entries])


def preflight(check: Preflight) -> Iterator[NodeError]:
    return foresee(check, lambda index_path: require_file(resolve_path(check.root, index_path)), index_path=None)


async def run(config: LocalSearch, job: Job) -> LocalSearchOutput:
    path = resolve_path(job.site.root, config.index_path)
    index = await _open(job.site, path)
    built_with = index.recipe.embedding_model or index.recipe.embedding_strategy
    expected_model = config.embedding_model and loading.model_name(job.site, config.embedding_model)
    strategy_fits = config.embedding_strategy in (None, index.recipe.embedding_strategy)
    if not strategy_fits or expected_model not in (None, built_with):
        asked = config.embedding_model or config.embedding_strategy
        raise NodeError("configuration", f"{path} was built with {built_with}, so it can't be searched with {asked}.")

    if index.recipe.embedding_model and index.entries:
        scores = await _model_scores(job.site, index, built_with, config.query)
    else:
        scores = await asyncio.to_thread(index.word_scores, config.query)
    ranked = ((round(score, 4), entry) for score, entry in zip(scores, index.entries, strict=True))
    kept = (pair for pair in ranked if pair[0] >= config.score_threshold)
    best = nsmallest(config.top_k, kept, key=lambda pair: (-pair[0], pair[1].path, pair[1].chunk))
    results = [_result(score, entry, config) for score, entry in best]
    return {"query": config.query, "index_path": str(path), "count": len(results), "results": results}


async def _open(site: Site, path: Path) -> _OpenIndex:
    """A loop of searches reads its index once. Only the latest few are kept, in case each item has its own."""
    require_file(path)
    status = path.stat()
    version = (path, status.st_ino, status.st_size, status.st_mtime_ns)
    recent: dict[object, asyncio.Task[_OpenIndex]] = await site.shared("indexes", lambda: nullcontext({}))
    reading = recent.pop(version, None)
    if reading is None or (reading.done() and reading.exception()):
        reading = asyncio.create_task(asyncio.to_thread(_OpenIndex, path))
    recent[version] = reading
    for old in list(recent)[:-4]:
        del recent[old]
    return await asyncio.shield(reading)


async def _model_scores(site: Site, index: _OpenIndex, name: str, query: str) -> list[float]:
    model = await loading.embedder(site, name)
    from rattish_runtime.retrieval.embedding import matrix

    if model.fingerprint != index.recipe.model_fingerprint:
        raise NodeError("configuration", f"{name} has changed since the index was built. Run local-vectorize again.")
    scores = await asyncio.to_thread(lambda: index.matrix @ matrix(model.embed([query]))[0])
    return list(scores.tolist())


def _result(score: float, entry: Entry, config: LocalSearch) -> SearchResult:
    result: SearchResult = {"score": score, "path": entry.path, "chunk": entry.chunk, "text": entry.text}
    if config.include_snippets:
        result["snippet"] = entry.text
    if config.include_file_metadata:
        modified = datetime.fromtimestamp(entry.metadata.mtime_ns / 1e9, UTC)
        result["metadata"] = {"size": entry.metadata.size, "modified_at": modified.isoformat()}
    return result
