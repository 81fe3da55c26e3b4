import json
import sys
from pathlib import Path

import pytest

INDEX = {"source_path": "notes", "index_path": "out/index.json"}
MODEL = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture
def notes(tmp_path):
    def write(**files):
        for name, content in files.items():
            (path := tmp_path / "notes" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    return write


async def found(nodes, query, **fields):
    output = await nodes.run("local-search", index_path=INDEX["index_path"], query=query, **fields)
    return [(Path(result["path"]).name, result["score"]) for result in output["results"]]


async def test_results_are_ranked_by_shared_words_then_by_path(nodes, notes):
    notes(c="Rats eat grain", a="cats eat fish", b="nothing here", d="dogs eat meat")
    await nodes.run("local-vectorize", **INDEX)

    assert await found(nodes, "RATS eat") == [("c", 0.8165), ("a", 0.4082), ("d", 0.4082), ("b", 0)]
    assert await found(nodes, "RATS eat", top_k=2) == [("c", 0.8165), ("a", 0.4082)]
    assert await found(nodes, "RATS eat", score_threshold=0.8165) == [("c", 0.8165)]


TEXTS = {
    "russian": ("Крысы едят сыр", "СЫР"),
    "german": ("Die Straße ist grün", "STRASSE"),
    "french": ("un cafe\u0301 noir", "café"),
    "hindi": ("चूहे पनीर खाते हैं", "पनीर"),
    "arabic": ("الفئران تأكل الجبن", "الجبن"),
    "chinese": ("老鼠喜欢吃奶酪", "鼠"),
    "japanese": ("ねずみはチーズがすきです", "チーズ"),
    "korean": ("쥐는 치즈를 먹는다", "치즈"),
    "thai": ("หนูชอบกินเนยแข็ง", "เนยแข็ง"),
    "mixed": ("用Python写", "python"),
}


async def test_words_are_found_in_any_script(nodes, notes):
    notes(**{name: text for name, (text, _) in TEXTS.items()})
    await nodes.run("local-vectorize", **INDEX)

    for name, (_, query) in TEXTS.items():
        assert [file for file, _ in await found(nodes, query, score_threshold=0.01)] == [name]


async def test_a_repeated_word_counts_each_time(nodes, notes):
    notes(a="cats", b="rats rats rats rats eat eat eat", c="dogs", d="rats eat")
    await nodes.run("local-vectorize", **INDEX)

    assert await found(nodes, "rats", top_k=3) == [("b", 0.8), ("d", 0.7071), ("a", 0)]
    assert await found(nodes, "eat eat rats", top_k=2) == [("d", 0.9487), ("b", 0.8944)]


async def test_chunks_overlap(nodes, notes, tmp_path):
    notes(a="0123\r\n56789".encode("utf-8-sig"), empty="")

    output = await nodes.run("local-vectorize", chunk_size=6, chunk_overlap=2, **INDEX)

    entries = json.loads((tmp_path / "out/index.json").read_text())["entries"]
    assert [entry["text"] for entry in entries] == ["0123\n5", "\n56789", "89", ""]
    assert (output["file_count"], output["chunk_count"]) == (2, 4)


async def test_an_index_is_written_only_when_files_change(nodes, notes, tmp_path):
    async def status(**fields):
        return (await nodes.run("local-vectorize", **INDEX, **fields))["status"]

    notes(a="old rats", b="mice", c="gone soon")
    assert await status(mode="validate") == "stale"
    assert not (tmp_path / "out").exists()
    assert [await status(), await status(), await status(mode="full")] == ["updated", "current", "updated"]
    assert await found(nodes, "new", score_threshold=0.1) == []

    notes(a="new rats")
    (tmp_path / "notes/c").unlink()

    assert [await status(mode="validate"), await status()] == ["stale", "updated"]
    assert await found(nodes, "new") == [("a", 0.7071), ("b", 0)]


async def test_binary_files_git_and_the_index_itself_are_left_out(nodes, notes):
    notes(**{"deep/a.md": "rats", "photo.png": b"\x89PNG\0\0", ".git/config": "x"})
    inside = INDEX | {"index_path": "notes/index.json"}
    await nodes.run("local-vectorize", **inside)

    output = await nodes.run("local-vectorize", **inside)

    assert (output["status"], output["file_count"]) == ("current", 1)
    assert nodes.notices[0] == "Not indexed, because they aren't text: photo.png."
    assert (await nodes.run("local-vectorize", glob="*.md", **INDEX))["file_count"] == 1
    assert (await nodes.run("local-vectorize", glob="*.md", recursive=False, **INDEX))["file_count"] == 0


async def test_text_in_another_encoding_is_named_and_not_skipped(nodes, notes):
    notes(menu="café".encode("cp1252"))

    assert "menu" in (await nodes.failure("local-vectorize", **INDEX)).message
    await nodes.run("local-vectorize", encoding="cp1252", **INDEX)
    assert await found(nodes, "café") == [("menu", 1)]


@pytest.mark.parametrize("content", ['{"version": 1}', '{"version": 1, "metadata": {}, "entries": ["my diary"]}'])
async def test_a_file_that_is_no_index_is_never_overwritten(nodes, notes, tmp_path, content):
    notes(a="rats")
    (tmp_path / "data.json").write_text(content)

    failure = await nodes.failure("local-vectorize", source_path="notes", index_path="data.json", mode="full")

    assert "is not a search index" in failure.message
    assert (tmp_path / "data.json").read_text() == content


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS allows no such name")
async def test_a_name_that_is_not_text_is_named(nodes, notes):
    notes(**{"caf\udce9.txt": "rats"})

    assert "caf?.txt is not UTF-8" in (await nodes.failure("local-vectorize", **INDEX)).message


async def test_a_damaged_index_is_named(nodes, notes, tmp_path):
    notes(a="rats")
    await nodes.run("local-vectorize", **INDEX)
    (path := tmp_path / "out/index.json").write_text(path.read_text().replace("[[0],[1]]", "[[7],[1]]"))

    assert "is damaged" in (await nodes.failure("local-search", index_path="out/index.json", query="rats")).message


async def test_a_search_cannot_ask_for_another_strategy(nodes, notes):
    notes(a="rats")
    await nodes.run("local-vectorize", **INDEX)

    failure = await nodes.failure("local-search", index_path="out/index.json", query="x", embedding_strategy="model")

    assert "was built with hash_token_v1" in failure.message


@pytest.mark.full
async def test_a_folder_without_a_model_says_what_is_wanted(nodes, notes):
    notes(a="rats")

    failure = await nodes.failure("local-vectorize", embedding_strategy="model", embedding_model="notes", **INDEX)

    assert "name of a sentence-transformers model" in failure.message


@pytest.mark.full
async def test_a_model_finds_a_paraphrase_with_no_word_in_common(nodes, notes, downloads):
    notes(car="My automobile refuses to start", cake="Whisk eggs with sugar", tax="Invoices are due monthly", blank="")
    notes(long="1 2 3 4 5 6 7 8 9 " * 60 + "Penguins live in Antarctica. " * 4, short="1 2 3 4 5 6 7 8 9 " * 60)
    model = {"embedding_strategy": "model", "embedding_model": MODEL, "chunk_size": 2000}
    await nodes.run("local-vectorize", **model, **INDEX)

    (best, score), (_, runner_up), *_ = await found(nodes, "the car engine is dead")

    assert best == "car"
    assert score > runner_up + 0.2
    # Those words lie beyond the model's 256 tokens.
    scores = dict(await found(nodes, "birds of the south pole", top_k=9, score_threshold=-1))
    assert scores["long"] > scores["short"] + 0.05
    assert scores["blank"] == 0
    assert (await nodes.run("local-vectorize", **model, **INDEX))["status"] == "current"


@pytest.mark.full
async def test_a_model_in_a_folder_embeds_only_new_text(nodes, notes, downloads, tmp_path, monkeypatch):
    from sentence_transformers import SentenceTransformer

    from rattish_runtime.retrieval.embedding import Embedder

    SentenceTransformer(MODEL).save(str(tmp_path / "model"), create_model_card=False)
    model = {"embedding_strategy": "model", "embedding_model": "model"}
    notes(car="My automobile refuses to start", cake="Whisk eggs with sugar")
    await nodes.run("local-vectorize", **model, **INDEX)
    embedded, embed = [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda self, texts: embedded.extend(texts) or embed(self, texts))
    notes(bill="Invoices are due monthly")

    await nodes.run("local-vectorize", **model, **INDEX)

    assert embedded == ["Invoices are due monthly"]
    assert [(await found(nodes, query))[0][0] for query in ("payment", "baking")] == ["bill", "cake"]
