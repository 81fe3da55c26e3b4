"""Whose change to a table it was, and what a resume makes of it."""

import time

import pytest

from rattish_runtime.outcomes import Refusal
from tests.runtime.resume_rig import Meddler, Rig, killed_at, loop, node, step, workflow

SEEN = "collect:\n  seen: node.send.output.text"


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path)
    rig.write("rows.csv", "name\nann\nbob\n")
    return rig


def table_then(*nodes, fields=()):
    return workflow(
        loop("each", "type: tabular; path: rows.csv", "to: send", SEEN, "then: after", *fields),
        step("send", row="node.each.output.name"),
        *nodes,
        output="node.each.result.seen",
    )


REPORT = table_then(step("after", "to: last"), step("last"))
REWRITE = table_then(
    node("after", "type: write-file", "path: rows.csv", 'content: "name\\nother\\n"', "to: last"), step("last")
)


def run_killed_at(rig, key, text):
    with killed_at(rig, key):
        rig.run(text)


@pytest.mark.parametrize("ending", ["failed", "killed"])
def test_a_finished_loop_takes_up_a_new_row_and_what_follows_runs_again(rig, ending):
    rig.run(REPORT, failing={"last"}) if ending == "failed" else run_killed_at(rig, "last", REPORT)
    rig.write("rows.csv", "name\ncy\nann\nbob\n")
    assert rig.resume().outputs["answer"] == ["cy", "ann", "bob"]
    assert rig.effects == ["each[2]/send", "after", "last"]
    assert "These follow repeated work, so they run again: after." in rig.told


@pytest.mark.parametrize(("text", "answer"), [("name\nann\n", ["ann"]), ("name\nbob\nann\n", ["bob", "ann"])])
def test_a_finished_loop_takes_up_fewer_rows_or_another_order(rig, text, answer):
    rig.run(REPORT)
    rig.write("rows.csv", text)
    assert rig.resume().outputs["answer"] == answer
    assert rig.effects == ["after", "last"]


def test_a_table_that_was_only_saved_again_repeats_nothing(rig):
    rig.run(REPORT, failing={"last"})
    rig.write("rows.csv", '\ufeff"name",note\r\n"ann",x\r\n"bob",y\r\n')
    rig.resume()
    assert rig.effects == ["last"]


def test_a_tolerated_row_that_is_mended_is_done(rig):
    rig.run(table_then(step("after"), fields=["tolerate: 1"]), failing={"send:bob"})
    rig.write("rows.csv", "name\nann\nrob\n")
    assert rig.resume().outputs["answer"] == ["ann", "rob"]


def test_a_finished_loops_table_that_is_now_broken_is_refused_and_nothing_is_lost(rig):
    rig.run(REPORT, failing={"last"})
    rig.write("rows.csv", "other\nx\n")
    with pytest.raises(Refusal, match="can't be read now"):
        rig.resume()
    (rig.folder / "rows.csv").unlink()
    assert rig.resume().outputs["answer"] == ["ann", "bob"]
    assert rig.effects == ["last"]


@pytest.mark.parametrize("ending", ["failed", "killed"])
def test_the_rows_stand_if_the_run_rewrote_its_table(rig, ending):
    rig.run(REWRITE, failing={"last"}) if ending == "failed" else run_killed_at(rig, "last", REWRITE)
    rig.resume(failing={"last"})
    assert rig.resume().outputs["answer"] == ["ann", "bob"]
    assert rig.effects == ["last"]
    assert any("--reread" in sentence for sentence in rig.told)


def assert_it_asks(rig, recorded, changed):
    with pytest.raises(Refusal, match="either you or the run"):
        rig.resume()
    assert rig.resume(keep_rows=True).outputs["answer"] == recorded
    assert rig.resume().outputs["answer"] == recorded
    assert rig.resume(reread=(rig.folder / "rows.csv",)).outputs["answer"] == changed


def test_it_asks_if_a_node_that_was_cut_off_names_the_table(rig):
    run_killed_at(rig, "after", table_then(step("after", file="rows.csv")))
    rig.write("rows.csv", "name\nann\nbob\ncy\n")
    assert_it_asks(rig, ["ann", "bob"], ["ann", "bob", "cy"])


@pytest.mark.parametrize("file", ["arrows.csv", "new-rows.csv", "done_rows.csv", "rows.csv.log"])
def test_a_node_that_writes_beside_the_table_is_not_suspected(rig, file):
    run_killed_at(rig, "after", table_then(step("after", file=file)))
    rig.write("rows.csv", "name\nann\nbob\ncy\n")
    assert rig.resume().outputs["answer"] == ["ann", "bob", "cy"]


@pytest.mark.parametrize("command", ["ls in | tee seen.txt", "ls in 2>> seen.txt", "ls in | grep -vxFf seen.txt"])
def test_a_file_that_the_run_writes_is_no_edit_of_the_command_that_names_it(rig, command):
    for name in ("in/a", "in/b", "in/c", "seen.txt"):
        rig.write(name, "-\n")
    text = workflow(
        loop("each", f"type: lines; command: {command}", "to: send", SEEN),
        step("send", "to: note", row="node.each.output.line"),
        node("note", "type: write-file", "path: seen.txt", "content: a"),
        output="node.each.result.seen",
    )
    rig.run(text, failing={"send:b"})
    (rig.folder / "in/a").unlink()

    assert rig.resume().outputs["answer"] == ["a", "b", "c"]
    assert (rig.effects, rig.asked) == (["each[1]/send"], [])


@pytest.mark.parametrize("key", ["each[1]/send", "after"])
def test_it_asks_if_finished_rows_are_rewritten_around_a_kill(rig, key):
    run_killed_at(rig, key, REPORT)
    rig.write("rows.csv", "name\nANN\nBOB\n")
    assert_it_asks(rig, ["ann", "bob"], ["ANN", "BOB"])


def test_it_asks_if_finished_rows_are_rewritten_while_their_loop_is_going(rig):
    rig.observers = [Meddler("each[1]/send", lambda: rig.write("rows.csv", "name\nANN\nbob\n"))]
    rig.run(REPORT, failing={"send:bob"})
    rig.observers = []
    assert_it_asks(rig, ["ann", "bob"], ["ANN", "bob"])


def test_it_asks_if_a_table_that_the_run_rewrote_is_changed_again(rig):
    rig.run(REWRITE, failing={"last"})
    time.sleep(0.02)
    rig.write("rows.csv", "name\nmine\n")
    assert_it_asks(rig, ["ann", "bob"], ["mine"])


def test_a_row_may_be_mended_while_its_loop_is_still_going(rig):
    rig.observers = [Meddler("each[1]/send", lambda: rig.write("rows.csv", "name\namy\nbob\n"))]
    rig.run(REPORT, failing={"send:ann"})
    assert rig.resume().outputs["answer"] == ["amy", "bob"]


def test_tolerated_rows_are_retried_after_the_run_has_removed_their_table(rig):
    remove = node("after", "type: delete-file", "path: rows.csv")
    rig.run(table_then(remove, fields=["tolerate: 1"]), failing={"send:bob"})
    rig.edit(remove, step("after"))
    assert rig.resume(retry_failed=True, edited="keep").outputs["answer"] == ["ann", "bob"]


def test_one_file_name_for_many_tables(rig):
    text = workflow(
        loop("outer", 'type: list; items: ["a", "b"]', "to: fetch", "collect:\n  all: node.each.result.seen"),
        node("fetch", "type: write-file", "path: part.txt", "content: row-{{node.outer.output.item}}", "to: each"),
        loop("each", "type: lines; path: part.txt", "to: send", SEEN),
        step("send", row="node.each.output.line"),
        output="node.outer.result.all",
    )
    rig.observers = [Meddler("outer[1]/fetch", lambda: None)]
    rig.run(text, failing={"send:row-a"})
    assert rig.resume().outputs["answer"] == [["row-a"], ["row-b"]]
    assert rig.effects == ["outer[0]/each[0]/send"]


@pytest.mark.parametrize(("first", "redo"), [("send", None), ("fetch", "each[0]"), ("fetch", "fetch")])
def test_a_mended_file_of_a_directory_is_read_again_once_its_item_starts_over(rig, first, redo):
    rig.write("in/a.txt", "bad")
    text = workflow(
        loop("each", "type: directory; path: in; include-content: true", f"to: {first}", SEEN),
        step("fetch", "to: check") + step("check", "to: send") if first == "fetch" else "",
        step("send", row="node.each.output.file_content"),
        output="node.each.result.seen",
    )
    rig.run(text, failing={"send:bad"})
    time.sleep(0.02)
    rig.write("in/a.txt", "good")
    verdict = rig.resume(failing={"send:bad"})
    if first == "fetch":
        assert rig.told[0].startswith("a.txt has changed since fetch, check finished")
        assert "--redo 'each[0]'" in rig.told[0]
        verdict = rig.resume(redo=(redo,))
    assert verdict.outputs["answer"] == ["good"]
