import os
import tempfile
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rattish_runtime.journal import rereading
from rattish_runtime.journal.catalog import run_folder
from rattish_runtime.outcomes import Refusal
from tests.runtime.resume_rig import Rig, killed_at, loop, step, workflow

TABLE = "type: tabular; path: rows.csv"
LINES = ["type: lines; path: rows.txt", "type: lines; command: cat rows.txt"]


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


def over(source, field, *fields, prepare=False):
    """Gives `index:text` for each item. With `prepare`, a step comes before the one that fails."""
    item = f"node.each.output.{field}"
    seen = 'collect:\n  seen: string(node.each.output.index) + ":" + node.send.output.text'
    return workflow(
        loop("each", source, f"to: {'fetch' if prepare else 'send'}", seen, *fields),
        step("fetch", "to: send", row=item) if prepare else "",
        step("send", row=item),
        output="node.each.result.seen",
    )


def seen(verdict):
    assert verdict.status == "pass", verdict.error
    return " ".join(verdict.outputs["answer"])


def refusal_of(rig, source):
    """A file is looked at before any work, and a command's lines when their loop opens."""
    if "command" in source:
        message = rig.resume().error.message
        assert rig.effects == []
        return message
    with pytest.raises(Refusal) as refusal:
        rig.resume()
    return str(refusal.value)


def write_lines(rig, words):
    rig.write("rows.txt", "".join(f"{word}\n" for word in words.split()))


def test_a_table_is_matched_by_content(rig):
    rig.write("rows.csv", "name,age\nann,1\nbad,2\ncy,3\n")
    rig.run(over(TABLE, "name"), failing={"send:bad"})
    rig.write("rows.csv", "name,age\ncy,3\nnew,9\nann,1\nbob,2\n")
    assert seen(rig.resume()) == "2:cy 3:new 0:ann 4:bob"
    assert rig.effects == ["each[3]/send", "each[4]/send"]
    assert "each has 2 new rows, and 1 old one no longer there." in rig.told
    with rig.view() as view:
        assert (view.loops()[0].done, view.loops()[0].total, list(view.failures())) == (4, 4, [])


def test_a_column_that_nothing_reads_may_be_added(rig):
    rig.write("rows.csv", "name,age\nann,1\nbob,2\n")
    rig.run(over(TABLE, "name"), failing={"send:bob"})
    rig.write("rows.csv", "note,age,name\nx,1,ann\ny,2,bob\n")
    assert seen(rig.resume()) == "0:ann 1:bob"
    assert rig.effects == ["each[1]/send"]


@pytest.mark.parametrize("source", LINES)
class TestLines:
    def test_equal_lines_are_separate_work(self, rig, source):
        write_lines(rig, "a a b")
        rig.run(over(source, "line"), failing={"send:b"})
        write_lines(rig, "a a a b")
        assert seen(rig.resume()) == "0:a 1:a 3:a 2:b"
        assert rig.effects == ["each[3]/send", "each[2]/send"]

    def test_of_equal_lines_the_failed_one_is_taken_to_be_mended(self, rig, source):
        write_lines(rig, "a a")
        rig.run(over(source, "line"), failing={"each[0]/send"})
        write_lines(rig, "b a")
        assert seen(rig.resume()) == "2:b 1:a"

    def test_a_line_that_comes_back_is_still_done(self, rig, source):
        write_lines(rig, "a b")
        rig.run(over(source, "line"), failing={"send:b"})
        write_lines(rig, "b")
        rig.resume(failing={"send:b"})
        write_lines(rig, "a b c")
        assert seen(rig.resume()) == "0:a 1:b 2:c"
        assert rig.effects == ["each[1]/send", "each[2]/send"]

    @pytest.mark.parametrize(
        ("choice", "result", "effects"),
        [("keep", "0:a 1:good 2:c", ["each[1]/send"]), ("redo", "0:a 3:good 2:c", ["each[3]/fetch", "each[3]/send"])],
    )
    def test_a_half_done_line_is_repeated_only_with_consent(self, rig, source, choice, result, effects):
        write_lines(rig, "a bad c")
        rig.run(over(source, "line", prepare=True), failing={"send:bad"})
        write_lines(rig, "a good c")
        message = refusal_of(rig, source)
        assert "(line was 'bad', now 'good') after fetch finished" in message and "--redo-edited" in message
        assert seen(rig.resume(edited=choice)) == result
        assert rig.effects == effects

    def test_a_half_done_line_may_be_removed(self, rig, source):
        write_lines(rig, "a bad c")
        rig.run(over(source, "line", prepare=True), failing={"send:bad"})
        write_lines(rig, "a c d")
        assert seen(rig.resume()) == "0:a 2:c 3:d"

    def test_with_state_the_items_after_a_change_run_again(self, rig, source):
        write_lines(rig, "a b c bad")
        state = ('state:\n  all: ""', "update:\n  all: state.all + node.send.output.text")
        rig.run(over(source, "line", *state), failing={"send:bad"})
        write_lines(rig, "a c b")
        rig.interrupt_at = "each[2]/send"
        rig.resume()
        rig.resume()
        assert rig.effects == ["each[2]/send", "each[1]/send"]

    def test_finished_batches_stand_when_lines_are_put_in(self, rig, source):
        write_lines(rig, "a b c d e bad")
        rig.run(batches(source), failing={"each[2]/send"})
        write_lines(rig, "new a b c d e good")
        assert seen(rig.resume()) == "3:new 0:ab 1:cd 4:egood"
        assert rig.effects == ["each[3]/send", "each[4]/send"]

    def test_a_finished_batch_is_broken_up_only_with_consent(self, rig, source):
        write_lines(rig, "a b c d")
        rig.run(batches(source), failing={"send:cd"})
        write_lines(rig, "a c d")
        assert "A row in the batch each[0] has changed (b is gone)" in refusal_of(rig, source)
        assert seen(rig.resume(edited="redo")) == "2:a 1:cd"

    def test_a_smaller_batch_applies_to_what_is_left(self, rig, source):
        write_lines(rig, "a b c d")
        rig.run(batches(source), failing={"send:cd"})
        rig.edit("batch: 2", "batch: 1")
        assert seen(rig.resume()) == "0:ab 2:c 3:d"


def batches(source):
    return over(f"{source}; batch: 2", "items").replace(
        "row: node.each.output.items", 'row: join(pluck(node.each.output.items, "line"), "")'
    )


def test_known_lines_that_a_stream_gives_late_are_still_matched(rig, monkeypatch):
    monkeypatch.setattr(rereading, "_AFTER_NEW_ROW", 0)
    write_lines(rig, "a b c")
    rig.run(over(LINES[1], "line"), failing={"send:c"})
    write_lines(rig, "new a b c")
    assert seen(rig.resume(failing={"send:none"})) == "3:new 0:a 1:b 2:c"
    assert rig.effects == ["each[3]/send", "each[2]/send"]


class TestAListingWhoseFilesTheBodyMoves:
    @pytest.fixture(autouse=True)
    def files(self, rig):
        for name in "abcd":
            rig.write(f"in/{name}", "")

    def start(self, rig, moved, *, command="ls in", failing=()):
        rig.run(over(f"type: lines; command: {command}", "line", prepare=True), failing=failing)
        for name in moved:
            (rig.folder / "in" / name).unlink()

    @pytest.mark.parametrize("moved", ["abc", "b", "ac", "c"])
    def test_it_ends_as_an_unbroken_run_would(self, rig, moved):
        rig.interrupt_at = "each[2]/send"
        self.start(rig, moved)
        assert seen(rig.resume()) == "0:a 1:b 2:c 3:d"
        assert rig.effects == ["each[2]/send", "each[3]/fetch", "each[3]/send"]

    def test_a_file_that_was_moved_just_before_a_kill_of_the_resume_is_finished(self, rig):
        self.start(rig, "a", failing={"fetch:b"})
        rig.write("in/e", "")
        rig.write("in/f", "")
        with killed_at(rig, "each[4]/fetch"):
            rig.resume()
        for name in "bcdef":  # `f` hadn't begun
            (rig.folder / "in" / name).unlink()
        assert seen(rig.resume()) == "0:a 1:b 2:c 3:d 4:e"

    def test_a_new_file_is_not_taken_for_the_failed_one(self, rig):
        self.start(rig, "abcd", failing={"send:c"})
        rig.write("in/e", "")
        assert seen(rig.resume()) == "0:a 1:b 2:c 3:d 4:e"
        assert rig.effects == ["each[2]/send", "each[4]/fetch", "each[4]/send"]

    @pytest.mark.parametrize(("choice", "result"), [("keep", "0:a 1:b 2:c 3:d"), ("redo", "0:a 1:b 3:d")])
    def test_a_half_done_file_that_alone_has_gone_is_asked_about(self, rig, choice, result):
        self.start(rig, "c", failing={"send:c"})
        assert "(c is gone) after fetch finished" in refusal_of(rig, "command")
        assert seen(rig.resume(edited=choice)) == result

    def test_a_file_that_failed_at_once_may_be_taken_away(self, rig):
        self.start(rig, "abcd", failing={"fetch:c"})
        assert seen(rig.resume()) == "0:a 1:b 3:d"

    def test_a_kept_line_that_comes_late_is_not_done_again(self, rig, monkeypatch):
        monkeypatch.setattr(rereading, "_AFTER_NEW_ROW", 0)
        self.start(rig, "a", failing={"send:d"})
        rig.write("in/A", "")
        assert seen(rig.resume()) == "0:a 1:b 2:c 3:d 4:A"
        assert rig.effects == ["each[3]/send", "each[4]/fetch", "each[4]/send"]

    def test_another_command_gives_other_lines(self, rig):
        self.start(rig, "", failing={"send:d"})
        rig.edit("ls in", "ls in | grep -v a")
        assert seen(rig.resume()) == "1:b 2:c 3:d"

    def test_finished_batches_stand(self, rig):
        rig.run(batches("type: lines; command: ls in"), failing={"send:cd"})
        (rig.folder / "in/b").unlink()
        assert seen(rig.resume()) == "0:ab 1:cd"


@pytest.mark.parametrize(("choice", "result"), [("keep", "0:a 1:b 2:c"), ("redo", "2:c")])
def test_a_list_that_has_lost_every_finished_line_is_asked_about(rig, choice, result):
    write_lines(rig, "a b c")
    rig.run(over(LINES[1], "line"), failing={"send:c"})
    write_lines(rig, "c")
    assert "None of the lines that each had finished" in refusal_of(rig, "command")
    assert seen(rig.resume(edited=choice)) == result


def test_a_half_done_row_is_known_by_its_cells_after_sorting(rig):
    rig.write("rows.csv", "name,mail\nann,a@x\nbob,b@\ncy,c@x\n")
    rig.run(over(TABLE, "mail", prepare=True), failing={"send:b@"})
    rig.write("rows.csv", "name,mail\nann,a@x\ndi,d@x\ncy,c@x\nbob,b@x\n")
    assert seen(rig.resume(edited="keep")) == "0:a@x 3:d@x 2:c@x 1:b@x"


@settings(max_examples=25)
@given(st.lists(st.lists(st.sampled_from("abcd"), max_size=6), min_size=2, max_size=3), st.sampled_from(LINES))
def test_after_any_changes_each_line_has_been_done_once(tmp_path_factory, versions, source):
    rig = Rig(tmp_path_factory.mktemp("lines"))
    done = Counter()
    for number, words in enumerate(versions):
        write_lines(rig, " ".join([*words, "stop"]))
        failing = {"send:stop"} if number < len(versions) - 1 else set()
        verdict = (
            rig.resume(failing=failing, edited="redo") if number else rig.run(over(source, "line"), failing=failing)
        )
        assert len(rig.effects) == (Counter(words) - done).total() + 1
        done |= Counter(words)
    indexes, lines = zip(*(entry.split(":") for entry in verdict.outputs["answer"]), strict=True)
    assert (list(lines), len(set(indexes))) == ([*words, "stop"], len(lines))


def test_a_list_is_matched_by_content(rig):
    rig.run(over('type: list; items: ["a", "bad"]', "item"), failing={"send:bad"})
    rig.edit('["a", "bad"]', '["good", "a"]')
    assert seen(rig.resume()) == "2:good 0:a"


def test_a_half_done_member_of_a_written_list_is_asked_about_before_any_work(rig):
    rig.run(over('type: list; items: ["a", "bad"]', "item", prepare=True), failing={"send:bad"})
    rig.edit('"bad"', '"good"')
    assert "item was 'bad', now 'good'" in refusal_of(rig, "list")
    assert seen(rig.resume(edited="keep")) == "0:a 1:good"


def test_a_matrix_may_gain_a_value(rig):
    rig.run(over("type: matrix; axes:;   x: [1, 2];   y: [3]", "x"), failing={"send:2"})
    rig.resume(failing={"send:2"})
    rig.edit("[3]", "[3, 4]")
    assert seen(rig.resume()) == "0:1 2:1 1:2 3:2"
    assert rig.effects == ["each[2]/send", "each[1]/send", "each[3]/send"]


def test_a_finished_loop_that_is_given_other_items_is_an_edit(rig):
    rig.run(over('type: list; items: ["a"]', "item"))
    rig.edit('["a"]', '["a", "b"]')
    with pytest.raises(Refusal, match="each was edited"):
        rig.resume()
    assert seen(rig.resume(edited="redo")) == "0:a 1:b"
    assert rig.effects == ["each[1]/send"]


class TestDirectory:
    @pytest.fixture(autouse=True)
    def files(self, rig):
        for name in ("a.txt", "b.txt", "c.md"):
            rig.write(f"in/{name}", name)
        text = over('type: directory; path: in; glob: "*.txt"', "name") + step("fill", "to: each")
        rig.run(text, failing={"send:b.txt"})
        (rig.folder / "in/a.txt").rename(rig.folder / "in/z.txt")

    def test_it_keeps_its_listing(self, rig):
        assert seen(rig.resume()) == "0:a.txt 1:b.txt"

    @pytest.mark.parametrize("name", ["each", "fill"])
    def test_it_is_listed_again_when_the_loop_is_repeated(self, rig, name):
        assert seen(rig.resume(redo=(name,))) == "0:b.txt 1:z.txt"

    def test_it_is_listed_again_under_another_glob(self, rig):
        rig.edit("*.txt", "*")
        assert seen(rig.resume()) == "1:b.txt 2:c.md 3:z.txt"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_table_that_finds_no_room_stops_the_run_whatever_allow_fail_says(rig, monkeypatch):
    rig.write("rows.csv", "name\n" + f"{'x' * 1000}\n" * 200)
    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "TemporaryFile", lambda dir, buffering: open("/dev/full", "wb", buffering))  # noqa: SIM115
        verdict = rig.run(over(TABLE, "name", "allow-fail: true"))
    assert verdict.error.code == "RATTISH_JOURNAL_UNAVAILABLE"
    assert len(rig.resume().outputs["answer"]) == 200


@pytest.mark.parametrize("source", [TABLE, *LINES])
def test_a_renewed_secret_stays_hidden_in_a_source_and_changes_no_row(rig, monkeypatch, source):
    def write(*lines):
        write_lines(rig, " ".join(lines))
        rig.write("rows.csv", "\n".join(["line", *lines]))

    write("old-value-1", "key=old-value-1")
    monkeypatch.setenv("TOKEN", "old-value-1")
    rig.run(over(source, "line") + step("sign", token='secret["TOKEN"]'), failing={"each[1]/send"})
    monkeypatch.setenv("TOKEN", "the-second-value")
    rig.resume(failing={"each[1]/send"})
    assert rig.effects == ["each[1]/send"]

    write("old-value-1", "other-value", "key=old-value-1", "(old-value-1)")
    monkeypatch.setenv("TOKEN", "the-third-value")
    assert seen(rig.resume()).endswith("2:other-value 1:key=old-value-1 3:(old-value-1)")
    assert rig.effects == ["each[2]/send", "each[1]/send", "each[3]/send"]
    assert not any(b"old-value" in file.read_bytes() for file in run_folder(rig.id).glob("journal*"))
