import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from rattish_runtime.journal.catalog import find_run, list_runs
from rattish_runtime.journal.codec import Codec
from rattish_runtime.journal.database import Database
from rattish_runtime.journal.journal import Journal
from rattish_runtime.outcomes import Outcome, Refusal, failure
from rattish_runtime.secrets import Secrets
from tests.runtime.resume_rig import Rig, loop, node, step, workflow


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


def three_items(*fields, source="type: count; count: 3"):
    return workflow(
        step("setup", "to: each"),
        loop("each", source, "to: fetch", "then: report", "collect:\n  sent: node.send.output.text", *fields),
        step("fetch", "to: send", n="node.each.output.index"),
        step("send", n="node.fetch.output.text"),
        step("report"),
        output="node.each.result.sent",
    )


CARRYING = ("state:\n  sum: 0", "update:\n  sum: state.sum + integer(node.send.output.text)")


def test_only_the_failed_step_is_repeated(rig):
    assert rig.run(three_items(), failing={"each[1]/send"}).status == "fail"
    assert rig.resume().outputs == {"answer": ["0", "1", "2"]}
    assert rig.effects == ["each[1]/send", "report"]
    assert rig.told == ["Retrying what failed: each/send (1 run)."]


def test_an_interrupted_run_goes_on_from_the_step_that_was_cut_off(rig):
    rig.interrupt_at = "each[2]/fetch"
    assert rig.run(three_items()).status == "interrupted"
    assert rig.resume().status == "pass"
    assert rig.effects == ["each[2]/fetch", "each[2]/send", "report"]


def test_a_trial_is_finished_by_a_resume(rig):
    assert rig.run(three_items(), limit=2).status == "trial"
    assert rig.resume().outputs == {"answer": ["0", "1", "2"]}
    assert rig.effects == ["each[2]/fetch", "each[2]/send", "report"]


def test_tolerated_items_are_retried_only_on_request(rig):
    assert rig.run(three_items("tolerate: all"), failing={"each[1]/send"}).outputs == {"answer": ["0", "2"]}
    rig.resume()
    assert rig.effects == []
    assert rig.resume(retry_failed=True).outputs == {"answer": ["0", "1", "2"]}
    assert rig.effects == ["each[1]/send", "report"]
    assert "These follow repeated work, so they run again: report." in rig.told


@pytest.mark.parametrize(("tolerate", "retried"), [(2, []), (1, ["each[0]/send", "each[1]/send"])])
def test_the_failures_of_a_loop_that_was_cut_off_stand_if_it_tolerates_them(rig, tolerate, retried):
    rig.interrupt_at = "each[2]/send"
    rig.run(three_items(f"tolerate: {tolerate}"), failing={"each[0]/send", "each[1]/send"})
    rig.resume()
    assert sorted(rig.effects) == [*retried, "each[2]/send", "report"]


def test_in_a_loop_with_state_the_first_tolerated_failures_stand(rig):
    rig.run(three_items("tolerate: 1", *CARRYING), failing={"each[0]/send", "each[1]/send"})
    assert rig.resume(retry_failed=True).outputs == {"answer": ["1", "2"]}
    assert rig.effects == ["each[1]/send", "each[2]/fetch", "each[2]/send", "report"]


def test_a_routed_failure_stays_as_it_was(rig):
    text = workflow(step("try", "allow-fail: true", "to: last"), step("last"))
    rig.run(text, failing={"try", "last"})
    assert rig.resume(retry_failed=True).status == "pass"
    assert rig.effects == ["last"]


def test_the_failures_inside_a_routed_loop_stay_too(rig):
    rig.run(three_items("allow-fail: true"), failing={"each[1]/send", "report"})
    rig.resume(retry_failed=True)
    assert rig.effects == ["report"]


def test_an_outer_loop_tolerates_for_an_inner_one(rig):
    text = workflow(
        loop("outer", "type: count; count: 2", "to: inner", "tolerate: 1", "then: last"),
        loop("inner", "type: count; count: 2", "to: work"),
        step("work"),
        step("last"),
    )
    rig.run(text, failing={"outer[0]/inner[0]/work", "outer[0]/inner[1]/work", "last"})
    rig.resume()
    assert rig.effects == ["last"]
    rig.resume(retry_failed=True)
    assert rig.effects == ["outer[0]/inner[0]/work", "outer[0]/inner[1]/work", "last"]


@pytest.mark.parametrize(
    ("name", "effects"),
    [
        ("report", []),
        ("SEND", ["each[0]/send", "each[1]/send", "each[2]/send"]),
        ("each[1]", ["each[1]/fetch", "each[1]/send"]),
        ("each[1]/send", ["each[1]/send"]),
        ("each", [f"each[{n}]/{name}" for n in range(3) for name in ("fetch", "send")]),
        ("setup", ["setup", *(f"each[{n}]/{name}" for n in range(3) for name in ("fetch", "send"))]),
    ],
)
def test_redo_repeats_what_it_names_and_what_follows(rig, name, effects):
    rig.run(three_items())
    assert rig.resume(redo=(name,)).outputs == {"answer": ["0", "1", "2"]}
    assert rig.effects == [*effects, "report"]


def test_redo_lists_the_followers(rig):
    rig.run(three_items())
    rig.resume(redo=("fetch",))
    assert rig.told == [
        "Repeating: each/fetch (3 runs).",
        "These follow repeated work, so they run again: each/send, report.",
    ]


def test_a_redo_that_is_cut_off_is_finished_by_a_plain_resume(rig):
    rig.run(three_items())
    rig.interrupt_at = "each[2]/fetch"
    rig.resume(redo=("setup",))
    rig.resume()
    assert rig.effects == ["each[2]/fetch", "each[2]/send", "report"]


def test_redo_in_a_loop_with_state_repeats_the_later_items(rig):
    rig.run(three_items(*CARRYING))
    rig.resume(redo=("each[1]/send",))
    assert rig.effects == ["each[1]/send", "each[2]/fetch", "each[2]/send", "report"]
    assert "These follow repeated work, so they run again: each/fetch, each/send, report." in rig.told


def test_redo_reaches_a_body_that_needs_the_node(rig):
    text = workflow(step("token"), loop("each", "type: count; count: 1", "to: use"), step("use", "needs: token"))
    rig.run(text)
    rig.resume(redo=("token",))
    assert rig.effects == ["token", "each[0]/use"]


def test_redo_of_an_unknown_node_changes_nothing(rig):
    rig.run(three_items())
    with pytest.raises(Refusal, match=r"no such node\. Is it send\?"):
        rig.resume(redo=("sned",))
    assert find_run(rig.id).status == "pass"


def test_a_child_workflow_goes_on_inside(rig):
    rig.write("child.rattish", workflow(step("one", "to: two"), step("two")))
    rig.run(workflow(node("call", "type: workflow", "workflow-path: child.rattish")), failing={"call/two"})
    assert rig.resume().status == "pass"
    assert rig.effects == ["call/two"]
    rig.resume(redo=("one",))
    assert rig.effects == ["call/one", "call/two"]


def test_a_retry_of_a_child_starts_it_afresh(rig):
    rig.write("child.rattish", workflow(step("one", "to: two"), step("two")))
    call = node("call", "type: workflow", "workflow-path: child.rattish", "retry-count: 1", "retry-delay: 1ms")
    rig.run(workflow(call), failing={"call/two"})
    rig.resume(failing={"call/two"})
    assert rig.effects == ["call/two", "call/one", "call/two"]
    with rig.view() as view:
        assert [(counts.succeeded, counts.failed) for counts in view.nodes()] == [(0, 1), (1, 0), (0, 1)]


def test_finally_runs_again_with_a_warning(rig):
    rig.run(workflow(step("up", "to: work"), step("work"), step("down"), head=["finally: down"]), failing={"work"})
    rig.resume()
    assert rig.effects == ["work", "down"]
    assert "down has run before" in rig.told[-1] and "--redo" in rig.told[-1]


def test_limits_go_on_counting(rig):
    rig.run(three_items("max-iterations: 2"), failing={"each[1]/send"})
    assert rig.resume().outputs == {"answer": ["0", "1"]}


class TestEdits:
    @pytest.fixture(autouse=True)
    def failed_run(self, rig):
        rig.run(three_items(), failing={"each[1]/send"})

    def test_without_an_answer_nothing_is_done(self, rig):
        rig.edit("command: echo\n  to: send", "command: echo again\n  to: send")
        with pytest.raises(Refusal, match=r"(?s)each/fetch was edited after 3 .*--keep-edited.*--redo-edited"):
            rig.resume()
        with rig.view() as view:
            assert (view.info.status, [failed.key for failed in view.failures()]) == ("fail", ["each[1]/send"])

    def test_keeping_is_remembered(self, rig):
        rig.edit("command: echo\n  to: send", "command: echo again\n  to: send")
        rig.resume(edited="keep", failing={"each[1]/send"})
        rig.resume()
        assert (rig.effects, rig.asked) == (["each[1]/send", "report"], [])

    def test_the_user_is_asked(self, rig):
        rig.edit("n: node.fetch.output.text", 'n: node.fetch.output.text + "!"')
        rig.answer = "redo"
        assert rig.resume().outputs == {"answer": ["0!", "1!", "2!"]}
        assert rig.asked == ["each/send was edited after 2 finished runs."]

    @pytest.mark.parametrize(
        ("old", "new"),
        [
            ("to: send", "to: send\n  timeout: 5s\n  retry-count: 2"),
            ("to: fetch", "to: fetch\n  parallel: 2\n  tolerate: 1"),
            ("Node setup:", "# A comment.\n\nNode setup:"),
            ("node.each.output.index", "(node.EACH.output.index)"),
            (
                "Node report:\n  type: bash-command\n  command: echo",
                "Node report:\n  type: bash-command\n  command: ls",
            ),
        ],
    )
    def test_limits_layout_and_nodes_that_never_ran_are_free_to_change(self, rig, old, new):
        rig.edit(old, new)
        rig.resume()
        assert rig.effects == ["each[1]/send", "report"]

    def test_a_node_that_is_put_in_is_followed_by_repeats(self, rig):
        rig.edit("to: send", "to: check")
        rig.edit("\nNode send:", step("check", "to: send") + "\nNode send:")
        rig.resume()
        assert len(rig.effects) == 7
        assert "These follow repeated work, so they run again: each/send." in rig.told


def test_another_first_state_is_an_edit_of_all_that_is_inside(rig):
    rig.run(three_items(*CARRYING), failing={"each[1]/send"})
    rig.edit("sum: 0", "sum: 5")
    rig.answer = "redo"
    rig.resume()
    assert rig.asked == ["each was edited after 3 finished runs inside it."]
    assert rig.effects[0] == "each[0]/fetch"


@pytest.mark.parametrize(
    ("fields", "name", "text"),
    [
        (("type: shell-script", "script-path: go.sh"), "go.sh", "echo one\n"),
        (("type: python-function", "function: tasks.py:go"), "tasks.py", "def go():\n    return 'one'\n"),
    ],
)
def test_a_change_to_a_script_is_an_edit(rig, fields, name, text):
    rig.write(name, text)
    rig.run(workflow(node("first", *fields, "to: last"), step("last")), failing={"last"})
    rig.edit("one", "two", name)
    with pytest.raises(Refusal, match="first was edited"):
        rig.resume()
    rig.resume(edited="keep")
    assert rig.resume().status == "pass"


def test_a_skip_stands_unless_its_condition_is_edited(rig):
    rig.run(workflow(step("maybe", "if: 1 == 2", "to: last"), step("last")))
    rig.edit("command: echo\n  if", "command: ls\n  if")
    rig.resume()
    assert rig.effects == []
    rig.edit("1 == 2", "2 == 2")
    rig.resume()
    assert rig.effects == ["maybe", "last"]


class TestSecrets:
    TEXT = workflow(
        step("sign", "to: send", token='secret["TOKEN"]', word="input.word"),
        step("send", signed="node.sign.output.text"),
        output="node.send.output.text",
        head=["inputs:", "  word:", '    schema: {"type": "string", "format": "password"}', "    required: true"],
    )

    @pytest.fixture(autouse=True)
    def failed_run(self, rig, monkeypatch):
        monkeypatch.setenv("TOKEN", 'old-"token"\nsecond-line')
        rig.run(self.TEXT, inputs={"word": "old-password"}, failing={"send"})

    def test_none_is_stored(self, private_home):
        stored = b"".join(file.read_bytes() for file in private_home.rglob("*") if file.is_file())
        assert b"It failed on" in stored
        assert b"old-" not in stored and b"second-line" not in stored

    def test_renewed_ones_fill_the_records(self, rig, monkeypatch):
        monkeypatch.setenv("TOKEN", "new-token")
        assert rig.resume(given={"word": "new-password"}).outputs == {"answer": "new-token new-password"}
        assert rig.effects == ["send"]

    def test_a_password_must_be_given_again(self, rig):
        with pytest.raises(Refusal, match="--input word=VALUE"):
            rig.resume()

    def test_one_that_is_unset_is_never_replaced_by_the_mask(self, rig, monkeypatch):
        monkeypatch.delenv("TOKEN")
        rig.edit('secret["TOKEN"]', "none")
        with pytest.raises(Refusal, match="secret TOKEN"):
            rig.resume(given={"word": "new-password"}, edited="keep")


def test_a_resume_keeps_its_inputs(rig):
    head = ["inputs:", "  n:", '    schema: {"type": "integer"}', "    required: true"]
    text = workflow(step("say", n="input.n"), output="node.say.output.text", head=head)
    rig.run(text, inputs={"n": 1}, failing={"say"})
    with pytest.raises(Refusal, match="keeps the run's inputs"):
        rig.resume(given={"n": 2})
    assert rig.resume().outputs == {"answer": "1"}


def test_a_second_runner_is_refused(rig):
    rig.run(three_items())
    with Journal.open(rig.id), pytest.raises(Refusal, match="still going"):
        Journal.open(rig.id)


def test_a_journal_of_another_format_is_refused(rig):
    rig.run(three_items())
    database = Database.open(find_run(rig.id).folder)
    database.run("PRAGMA user_version = 2")
    database.close()
    with pytest.raises(Refusal, match="format 2"):
        rig.resume()
    assert find_run(rig.id).status == "unreadable"


def test_the_journal_is_private(rig):
    rig.run(three_items())
    folder = find_run(rig.id).folder
    assert {path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())} == {0}


@pytest.mark.parametrize("source", ["type: count; count: 300", "type: lines; command: seq 300"])
@pytest.mark.parametrize("room", [0, 3, 20])
def test_a_full_disk_ends_the_run_and_a_resume_finishes_it(rig, monkeypatch, source, room):
    create = Database.create

    def create_with_little_room(folder, facts):
        database = create(folder, facts)
        database.run(f"PRAGMA max_page_count = {database.value('PRAGMA page_count') + room}")
        return database

    monkeypatch.setattr(Database, "create", create_with_little_room)
    verdict = rig.run(three_items("tolerate: all", "allow-fail: true", source=source))
    assert "the disk is full" in verdict.error.message and f"rattish resume {rig.id}" in verdict.error.message
    before = rig.effects
    assert rig.resume().outputs == {"answer": [str(n) for n in range(300)]}
    assert len(set(before) & set(rig.effects)) <= 1


@given(st.text(st.characters()), st.sampled_from(["bash-command", "value"]))
@example("caf\udce9 hunter2\n\n", "bash-command")
def test_an_outcome_comes_back_as_it_went_in(text, node_type):
    secrets = Secrets()
    secrets.add("TOKEN", "hunter2")
    codec = Codec(secrets, "f00df00d")
    output = {"stdout": text, "text": text.rstrip("\n"), "numbers": [1.0, 10**30, True]}
    outcome = Outcome("failure", output, failure("command", text, stderr=text), {"a.output": text})
    assert repr(codec.unpack_outcome(codec.pack_outcome(outcome, node_type))) == repr(outcome)


@pytest.mark.parametrize("secret", ["x", "stdout"])
def test_a_renewed_secret_that_was_part_of_a_field_name_spoils_no_record(rig, monkeypatch, secret):
    monkeypatch.setenv("TOKEN", secret)
    first = step("sign", "to: last", token='secret["TOKEN"]')
    rig.run(workflow(first, step("last"), output="node.sign.output"), failing={"last"})
    monkeypatch.setenv("TOKEN", "new")
    expected = {"stdout": "new\n", "text": "new", "stderr": "", "exit_code": 0, "truncated": False}
    assert rig.resume().outputs == {"answer": expected}


def test_a_journal_that_cannot_be_created_leaves_no_run(rig, monkeypatch):
    def fill(database):
        database.run("PRAGMA max_page_count = 1")
        database.set_fact("filler", bytes(100_000))

    monkeypatch.setattr(Database, "_tune", fill)
    with pytest.raises(Refusal, match=r"the disk is full\. Make room, and try again"):
        rig.run(three_items())
    assert list(list_runs()) == []
