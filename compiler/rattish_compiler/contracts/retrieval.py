"""Contracts of the nodes that index local files and search them."""

from typing import Annotated, Literal, NotRequired, TypedDict

from msgspec import Meta

from rattish_compiler.contracts.declare import Config, Count, PathText, Positive, Text, about, node_type
from rattish_compiler.types import OPEN

Strategy = Literal["hash_token_v1", "model"]
SearchStrategy = Annotated[Literal["cosine_v1"], about("How vectors are compared.")]


class LocalVectorizeOutput(TypedDict):
    source_path: Annotated[str, about("The file or folder that was indexed.")]
    index_path: Annotated[str, about("Where the index is.")]
    mode: Annotated[str, about("The mode that was used.")]
    status: Annotated[Literal["current", "stale", "updated"], about("The state that the index was left in.")]
    current: Annotated[bool, about("Whether the index was already up to date.")]
    file_count: Annotated[int, about("How many files it covers.")]
    chunk_count: Annotated[int, about("How many chunks they were cut into.")]


@node_type("local-vectorize", output=LocalVectorizeOutput)
class LocalVectorize(Config):
    """Cut text files into chunks, and build a search index of them."""

    source_path: Annotated[PathText, about("The file or folder to index.")]
    index_path: Annotated[PathText, about("Where to keep the index.")]
    glob: Annotated[Text, about("Which files of the folder to take.")] = "**/*"
    encoding: Annotated[Text, about("The files' encoding.")] = "utf-8"
    recursive: Annotated[bool, about("Whether `glob` is tried at every depth.")] = True
    chunk_size: Annotated[Positive, about("The length of a chunk, in characters.")] = 1200
    chunk_overlap: Annotated[Count, about("How many characters a chunk shares with the one before it.")] = 120
    mode: Annotated[
        Literal["incremental", "full", "validate"],
        about("Whether to redo the files that changed, redo all, or only report if the index is stale."),
    ] = "incremental"
    embedding_strategy: Annotated[
        Strategy, about("`hash_token_v1` matches words; `model` matches meaning, with `embedding-model`.")
    ] = "hash_token_v1"
    embedding_model: Annotated[
        Text | None, about("A sentence-embedding model: its Hugging Face name, or a folder.", addition=True)
    ] = None
    search_strategy: SearchStrategy = "cosine_v1"


class FileFacts(TypedDict):
    size: Annotated[int, about("The file's size in bytes.")]
    modified_at: Annotated[str, about("When it last changed, in ISO 8601.")]


class SearchResult(TypedDict):
    score: Annotated[float, about("How near the chunk is to the query, up to 1.")]
    path: Annotated[str, about("The file that it comes from.")]
    chunk: Annotated[int, about("Its position in that file, from 0.")]
    text: Annotated[str, about("Its text.")]
    snippet: NotRequired[Annotated[str, about("The same text, with `include-snippets`.")]]
    metadata: NotRequired[Annotated[FileFacts, about("Facts about the file, with `include-file-metadata`.")]]


class LocalSearchOutput(TypedDict):
    query: Annotated[str, about("What was looked for.")]
    index_path: Annotated[str, about("The index that was searched.")]
    count: Annotated[int, about("How many results there are.")]
    results: Annotated[list[Annotated[SearchResult, OPEN]], about("The nearest chunks, best first.")]


@node_type("local-search", output=LocalSearchOutput, effects=False)
class LocalSearch(Config):
    """Find the chunks of an index that are nearest to a query."""

    index_path: Annotated[PathText, about("The index that `local-vectorize` built.")]
    query: Annotated[str, about("What to look for.", port="also")]
    top_k: Annotated[Positive, about("The most results to give.")] = 5
    score_threshold: Annotated[float, Meta(ge=-1, le=1), about("The lowest score to keep.")] = 0.0
    include_snippets: Annotated[bool, about("Whether results have a `snippet`.")] = True
    include_file_metadata: Annotated[bool, about("Whether results have `metadata`.")] = True
    embedding_strategy: Annotated[Strategy | None, about("The strategy to expect; by default, the index's.")] = None
    embedding_model: Annotated[Text | None, about("The model to expect; by default, the index's.", addition=True)] = (
        None
    )
    search_strategy: SearchStrategy = "cosine_v1"
