import asyncio
import gc
import os
import threading
from io import BytesIO

import psutil
import pytest

from rattish_compiler.contracts.sources import LinesSource
from rattish_compiler.graph import Loop, Node
from rattish_compiler.shell.plan import Script
from rattish_compiler.text_lines import DataError, LineDecoder, decode_chunks
from rattish_runtime.items import Gap
from rattish_runtime.outcomes import NodeError, Refusal
from rattish_runtime.sources.events import read_events
from rattish_runtime.sources.feeds import numbered
from rattish_runtime.sources.opening import open_source
from rattish_runtime.steps import SLOW, run_steps
from tests.runtime.file_jobs import job_in, opened, rows_of


async def next_value(feed):
    woken = asyncio.Event()
    while (item := feed.take(woken.set)) is Gap.WAIT:
        await woken.wait()
        woken.clear()
    return item if item is Gap.END else item.value


async def values(source, batch=None):
    feed, found = numbered(source, batch), []
    while (value := await next_value(feed)) is not Gap.END:
        found.append(value)
    feed.close()
    return found


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


def found(folder, **fields):
    return [row["relative_path"] for row in rows_of(folder, "directory", path=".", **fields)]


async def test_a_matrix_changes_its_last_axis_fastest(tmp_path):
    source = await opened(tmp_path, "matrix", axes={"a": [1, 2], "b": ["x", "y"]})

    assert [list(item.values()) for item in await values(source)] == [
        [0, 1, "x"],
        [1, 1, "y"],
        [2, 2, "x"],
        [3, 2, "y"],
    ]


async def test_batches_hold_numbered_items(tmp_path):
    source = await opened(tmp_path, "list", items=["a", None, "c"])

    assert numbered(source, 2).total == 2
    assert await values(source, 2) == [
        {"index": 0, "items": [{"index": 0, "item": "a"}, {"index": 1, "item": None}]},
        {"index": 1, "items": [{"index": 2, "item": "c"}]},
    ]


async def test_counting_takes_no_memory(tmp_path):
    counted = numbered(await opened(tmp_path, "count", count=10**15), None)
    endless = numbered(await opened(tmp_path, "infinite"), None)

    assert (counted.total, endless.total) == (10**15, None)
    assert [await next_value(feed) for feed in (counted, endless, endless)] == [{"index": i} for i in (0, 0, 1)]


def test_a_directory_is_sorted_part_by_part(tmp_path):
    make(tmp_path, "a.b", "a/z", "B", "10", "2", ".hidden")

    assert found(tmp_path, glob="**/*") == [".hidden", "10", "2", "B", "a/z", "a.b"]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, ["a.md", "b.txt", "c.log"]),
        ({"glob": "./*.{md,txt}"}, ["a.md", "b.txt"]),
        ({"glob": "*/*.md"}, ["drafts/d.md", "linked/e.md", "sub/e.md"]),
        ({"glob": "sub/**"}, ["sub/cafe\u0301/f.md", "sub/e.md"]),
        ({"glob": "**/café/*"}, ["sub/cafe\u0301/f.md"]),
        ({"glob": "**/*.md", "exclude": ["drafts/**", "**/f.*"]}, ["a.md", "sub/e.md"]),
        ({"glob": "**/*.md", "exclude": ["{sub,drafts}"]}, ["a.md"]),
        ({"glob": "*/"}, ["drafts", "linked", "sub"]),
        ({"glob": "**/", "exclude": ["drafts/**"]}, ["linked", "sub", "sub/cafe\u0301"]),
        ({"glob": "{a.md,sub/*}/"}, ["sub/cafe\u0301"]),
    ],
)
def test_globs(tmp_path, fields, expected):
    make(tmp_path, "a.md", "b.txt", "c.log", "drafts/d.md", "sub/e.md", "sub/cafe\u0301/f.md")
    (tmp_path / "linked").symlink_to("sub")
    (tmp_path / "dangling").symlink_to("nowhere")

    assert found(tmp_path, **fields) == expected


def test_a_file_item(tmp_path):
    (tmp_path / "in [1]").mkdir()
    (tmp_path / "in [1]/a.tar.gz").write_bytes("x\r\n".encode("utf-8-sig"))

    assert rows_of(tmp_path, "directory", path="in [1]", include_content=True) == [
        {
            "path": f"{tmp_path}/in [1]/a.tar.gz",
            "name": "a.tar.gz",
            "directory": f"{tmp_path}/in [1]",
            "relative_path": "a.tar.gz",
            "stem": "a.tar",
            "extension": ".gz",
            "size": 6,
            "file_content": "x\n",
        }
    ]


def test_a_link_that_leads_nowhere_is_no_file(tmp_path):
    (tmp_path / "a").touch()
    (tmp_path / "circle").symlink_to("circle")
    (tmp_path / "through-a-file").symlink_to("a/b")

    assert [row["name"] for row in rows_of(tmp_path, "directory", path=".")] == ["a"]


def test_no_match_is_told_and_a_missing_folder_fails(tmp_path):
    make(tmp_path, "notes/a.md")
    notices = []

    assert rows_of(tmp_path, "directory", path="notes", glob="*.pdf", notices=notices) == []
    assert notices == ["No file in notes matches *.pdf."]
    with pytest.raises(NodeError, match=r"There is no folder at .*note\. Did you mean notes"):
        rows_of(tmp_path, "directory", path="note")


async def test_a_spool_is_nameless_and_only_a_large_one_holds_a_descriptor(tmp_path):
    (tmp_path / "small").write_text("a\n")
    (tmp_path / "large").write_text("".join(f"{number}\n" for number in range(50_000)))
    gc.collect()  # earlier tests' garbage may hold descriptors
    before = psutil.Process().num_fds()

    small = await opened(tmp_path, "lines", path="small")
    assert (list(small), psutil.Process().num_fds()) == ([{"line": "a"}], before)
    large = await opened(tmp_path, "lines", path="large")
    (tmp_path / "large").unlink()
    assert os.listdir(tmp_path) == ["small"]
    assert all(one == other == {"line": str(n)} for n, (one, other) in enumerate(zip(large, large, strict=True)))
    assert len(large) == 50_000
    del large
    await asyncio.get_running_loop().shutdown_default_executor()  # whose thread may still be letting go
    assert psutil.Process().num_fds() == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("size", [1, 3, 100])
def test_lines_do_not_depend_on_how_the_bytes_arrive(encoding, size):
    data, decoder = "é\r\nb\rc\u2028\n\nd".encode(encoding), LineDecoder()
    chunks = [*(data[start : start + size] for start in range(0, len(data), size)), b""]

    assert [line for chunk in chunks for line in decoder.feed(chunk)] == ["é\r\n", "b\r", "c\u2028\n", "\n", "d"]
    assert decode_chunks(chunks) == "é\nb\nc\u2028\n\nd"


def test_a_text_is_read_no_further_than_its_first_bad_byte():
    chunks = iter([b"one\r", b"\ntwo\r\xe9 three", b"unread"])

    with pytest.raises(DataError, match="not utf-8") as caught:
        decode_chunks(chunks)
    assert (caught.value.line, list(chunks)) == (3, [b"unread"])


def test_spaces_at_the_end_of_a_line_are_kept_and_named(tmp_path):
    (tmp_path / "list").write_text("a \nb\t\n")
    notices = []

    assert rows_of(tmp_path, "lines", path="list", notices=notices) == [{"line": "a "}, {"line": "b\t"}]
    assert notices == ["list has lines that end in spaces, which are kept. `trim` removes them."]


def test_an_endless_line_is_refused(monkeypatch):
    monkeypatch.setattr("rattish_compiler.text_lines.LONGEST_LINE", 10)

    with pytest.raises(DataError, match="at most 10 characters"):
        list(LineDecoder().feed(b"x" * 11))


async def test_lines_of_a_pipe_are_taken_as_they_arrive(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    feed = numbered(await opened(tmp_path, "lines", path="pipe"), None)
    with open(tmp_path / "pipe", "wb", buffering=0) as pipe:
        pipe.write(b"1\n")
        assert await next_value(feed) == {"index": 0, "line": "1"}
        pipe.write(b" \n b \r\nlast")
        assert await next_value(feed) == {"index": 1, "line": " b "}
    assert [await next_value(feed), await next_value(feed)] == [{"index": 2, "line": "last"}, Gap.END]


async def test_a_stream_hands_on_what_came_before_its_failure(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    feed = numbered(await opened(tmp_path, "lines", path="pipe"), 2)
    (tmp_path / "pipe").write_bytes(b"a\nb\nc\n\xe9\n")

    batches = [await next_value(feed), await next_value(feed)]

    assert [[item["line"] for item in batch["items"]] for batch in batches] == [["a", "b"], ["c"]]
    with pytest.raises(NodeError, match="pipe, line 4: this is not utf-8 text"):
        await next_value(feed)
    feed.close()


async def test_an_event_keeps_its_own_fields(tmp_path):
    make(tmp_path, "a.txt")
    events = [{"path": "a.txt", "index": "own"}, {"path": "gone"}]

    assert await values(await opened(tmp_path, "trigger-events", events=events, include_content=True)) == [
        {"index": "own", "path": "a.txt", "event_json": '{"index": "own", "path": "a.txt"}', "file_content": "a.txt"},
        {"index": 1, "path": "gone", "event_json": '{"path": "gone"}'},
    ]


@pytest.mark.parametrize("text", ['[{"a": "é"}]', '\r\n{"a": "é"}\r\n\r\n', '{\n  "a": "é"\n}', ' [\n{"a": "é"}\n]\n'])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_of_events(text, encoding):
    assert read_events(BytesIO(text.encode(encoding)), "events.json") == [{"a": "é"}]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'[\n{"a": 1},\n]', "e.json, line 2: this is not JSON. Illegal trailing comma"),
        (b'{"a": 1}\n{a: 2}', "e.json, line 2: this is not JSON"),
        (b'[{"a": 1}, 2]', "event 2 is not a JSON object"),
        (b'{}\n{"a": "\xe9"}', "line 2: this is not utf-8 text"),
    ],
)
def test_a_bad_file_of_events_is_refused(data, message):
    with pytest.raises(Refusal, match=message):
        read_events(BytesIO(data), "e.json")


def test_events_are_read_no_further_than_the_limit_for_one_value(monkeypatch):
    monkeypatch.setattr("rattish_runtime.sources.events.LARGEST_TEXT", 2**20)
    fitting = b"{}".ljust(2**20)
    longer = BytesIO(fitting * 2)

    assert read_events(BytesIO(fitting), "e.json") == [{}]
    with pytest.raises(Refusal, match=r"events in e\.json take more than 1 MiB"):
        read_events(longer, "e.json")
    assert longer.read()


async def test_long_work_is_stopped_and_tidied_before_its_cancellation_ends():
    started, tidied = threading.Event(), []

    def endless():
        try:
            yield SLOW
            while True:
                started.set()
                yield None
        finally:
            tidied.append(threading.current_thread())

    task = asyncio.create_task(run_steps(endless()))
    await asyncio.to_thread(started.wait)
    task.cancel()

    with pytest.raises(asyncio.CancelledError):
        await task
    assert len(tidied) == 1
    assert tidied != [threading.current_thread()]


async def test_a_command_is_held_back_and_stopped_when_it_is_not_needed(tmp_path):
    job = job_in(tmp_path, Node("each", "loop", loop=Loop("lines")))
    script = Script("echo $$; seq 3000000; touch finished")
    feed = numbered(await open_source(LinesSource(command=script), job), None)

    process = psutil.Process(int((await next_value(feed))["line"]))
    assert await next_value(feed) == {"index": 1, "line": "1"}
    feed.close()
    await job.site.close()

    assert not process.is_running()
    assert not (tmp_path / "finished").exists()


async def test_a_failed_command_fails_after_its_whole_lines(tmp_path):
    job = job_in(tmp_path, Node("each", "loop", loop=Loop("lines")))
    script = Script("printf 'one\\ntw'; echo broken >&2; exit 3")
    feed = numbered(await open_source(LinesSource(command=script), job), None)

    assert await next_value(feed) == {"index": 0, "line": "one"}
    with pytest.raises(NodeError, match="broken"):
        await next_value(feed)
    await job.site.close()
