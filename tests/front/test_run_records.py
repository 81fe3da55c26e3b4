"""`runs`, `show` and `logs`."""

import json
import shutil
import subprocess
from html.parser import HTMLParser

import pytest

from rattish_runtime.journal import capture
from rattish_runtime.journal.database import Database
from rattish_runtime.journal.journal import Journal
from rattish_runtime.outcomes import Refusal
from tests.commands import invoke
from tests.runtime.resume_rig import Rig, loop, node, step, workflow

HOSTILE = "</pre><script>document.title='owned'</script><img src=x onerror=alert(1)>"
PEOPLE = workflow(
    loop(
        "each",
        "type: tabular; path: rows.csv",
        "to: greet",
        "state:\n  n: 0",
        "update:\n  n: state.n + 1",
        "tolerate: 9",
    ),
    step("greet", "to: send", name="node.each.output.name"),
    step("send", name="node.greet.output.text"),
    output="node.each.result.n",
)


def rattish(*arguments, status=0):
    result = invoke(*arguments)
    assert result.exit_code == status, result.output
    return result.stdout if status == 0 else result.stderr


def as_json(*arguments):
    return json.loads(rattish(*arguments, "--format", "json"))


@pytest.fixture
def rig(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rig = Rig(tmp_path)
    rig.write("rows.csv", f"name\nann\nbob\n{HOSTILE}\n")
    rig.run(PEOPLE, failing={"each[1]/send", "each[2]/send"})
    return rig


def test_show_counts_and_names_the_failed_items(rig):
    text = rattish("show")
    assert "Test: passed" in text and "1 of 3 done, 2 failed" in text and "each[1]/send  bob" in text
    assert "--retry-failed" not in text, "it would do nothing in a loop with state"
    shown = as_json("show", rig.id[-6:])
    assert [(counts["succeeded"], counts["failed"]) for counts in shown["nodes"]] == [(1, 0), (3, 0), (1, 2)]
    assert [failed["key"] for failed in shown["failures"]] == ["each[1]/send", "each[2]/send"]
    assert shown["outputs"] == {"answer": 1}


def test_a_resume_of_a_run_that_passed_names_a_table_that_has_changed(rig):
    assert "Nothing is left" in rattish("resume", status=2)
    rig.write("rows.csv", "name\nann\nrob\n")
    message = rattish("resume", status=2)
    assert "rows.csv has changed" in message and f"rattish resume {rig.id}" in message


def test_runs_are_listed_and_pruned_on_a_disk_with_no_room_left(rig, monkeypatch):
    def no_room(folder):
        raise Refusal("the disk is full", "RATTISH_JOURNAL_UNAVAILABLE")

    monkeypatch.setattr(Database, "open", no_room)
    assert "Test: passed" in rattish("show")
    assert as_json("runs", "--prune")["removed"] == [rig.id]


def test_the_view_gives_what_a_failed_item_saw(rig):
    with rig.view() as view:
        scope = view.scope(next(view.failures()).key)
    assert (scope.items, scope.state) == ({"each": {"index": 1, "name": "bob"}}, {"n": 1})
    assert {name: outcome.status for name, outcome in scope.outcomes.items()} == {"greet": "success", "send": "failure"}
    assert scope.outcomes["greet"].output["text"] == "bob"


def test_an_item_that_fails_in_collect_is_listed(rig):
    rig.run(workflow(loop("each", 'type: list; items: ["1", "x"]', "collect:\n  n: integer(node.each.output.item)")))
    assert [(failed["key"], failed["item"]) for failed in as_json("show")["failures"]] == [("each[1]", "x")]


@pytest.mark.parametrize(
    ("options", "keys"),
    [
        (["--node", "greet"], ["each[0]/greet", "each[1]/greet", "each[2]/greet"]),
        (["--item", "0"], ["each[0]/greet", "each[0]/send"]),
        (["--item", "each[0]", "--node", "each"], ["each[0]/greet", "each[0]/send"]),
        (["--item", "bo", "--failed"], ["each[1]/send"]),
        (["--failed"], ["each[1]/send", "each[2]/send"]),
        (["--item", "nobody"], []),
    ],
)
def test_logs_are_filtered(rig, options, keys):
    assert [entry["key"] for entry in as_json("logs", *options) if entry["channel"] == "stdout"] == keys


def test_logs_as_text(rig):
    expected = "==> each[1]/greet  bob\nbob\n==> each[1]/send  bob\nbob\n[It failed on bob.]\n"
    assert rattish("logs", "--item", "bob") == expected


def test_the_log_of_a_failure_leaves_out_its_tries_before_a_resume(rig):
    rig.run(workflow(step("say", word="hello")), failing={"say"})
    rig.resume(failing={"say"})
    assert (rattish("logs", "--failed").count("hello\n"), rattish("logs").count("hello\n")) == (1, 2)


def test_a_quick_command_has_its_output_stored_once(rig, private_home):
    rig.run(workflow(step("say", word='"hap" + "ax"')))
    assert (private_home / "runs" / rig.id / "journal.sqlite").read_bytes().count(b"hapax") == 1


def test_a_long_output_keeps_its_start_and_its_end(rig, monkeypatch):
    monkeypatch.setattr(capture, "HEAD", 10)
    monkeypatch.setattr(capture, "TAIL", 10)
    with Journal.open(rig.id) as journal:
        journal.database.run("DELETE FROM logs")
        output = capture.Capture(0, 0)
        for number in range(1000):
            if output.add("stdout", f"{number:04}\n") or number % 7 == 0 or number == 999:
                output.write(journal.database, "each[1]/send", 0)
    expected = "==> each[1]/send  bob\n0000\n0001\n[4,980 characters are left out]\n0998\n0999\n"
    assert rattish("logs", "--failed") == expected


def test_an_unknown_run_or_node_is_named(rig):
    assert "no run or file named 'nope'" in rattish("show", "nope", status=2)
    assert "Is it greet?" in rattish("logs", "--node", "gret", status=2)


def test_runs_lists_this_folder_newest_first(rig, tmp_path_factory, monkeypatch):
    first = rig.id
    rig.run(workflow(node("no", "type: fail", "message: No.")))
    assert [(run["run"], run["status"]) for run in as_json("runs")] == [(rig.id, "fail"), (first, "pass")]
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    assert as_json("runs") == []
    assert first in rattish("runs", "--all")


def test_pruning_spares_what_can_be_resumed_and_what_is_running(rig):
    passed = rig.id
    rig.run(workflow(node("no", "type: fail", "message: No.")))
    assert as_json("runs", "--prune", "--older-than", "1d")["removed"] == []
    assert as_json("runs", "--prune", "--keep", "2")["removed"] == []
    assert as_json("runs", "--prune")["removed"] == [passed]
    with Journal.open(rig.id):
        assert as_json("runs", "--prune", "--unfinished")["removed"] == []
        assert "still going" in rattish("runs", "--remove", rig.id, status=2)
    assert as_json("runs", "--prune", "--unfinished")["removed"] == [rig.id]


def test_a_damaged_journal_is_listed_and_can_be_removed(rig, private_home):
    (private_home / "runs" / rig.id / "journal.sqlite").write_text("not a database")
    assert as_json("runs", "--all")[0]["status"] == "unreadable"
    assert "damaged" in rattish("show", rig.id, status=2)
    assert as_json("runs", "--remove", rig.id)["removed"] == [rig.id]


def test_resume_says_when_nothing_is_left(rig):
    assert "Nothing is left to resume" in rattish("resume", status=2)


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def check_page(markup):
    page = Page(markup)
    assert {"svg", "details", "pre"} <= page.tags and not page.tags & {"script", "img", "link"}
    assert HOSTILE in page.text and "1 of 3 done, 2 failed" in page.text and "Test: passed" in page.text


def test_the_page_holds_data_as_text(rig):
    rattish("show", "--html", "run.html")
    check_page((rig.folder / "run.html").read_text())


def test_the_page_does_not_grow_with_the_items(rig):
    text = workflow(loop("each", "type: count; count: 3000", "to: no"), node("no", "type: fail", "message: No."))
    rig.run(text)
    rattish("show", "--html", "run.html")
    page = (rig.folder / "run.html").read_text()
    assert len(page) < 40_000 and "2,980 more" in page


@pytest.mark.full
def test_the_page_in_a_browser(rig):
    rattish("show", "--html", "run.html")
    browser = shutil.which("chromium") or "chromium-browser"
    options = ["--headless", "--no-sandbox", "--disable-background-networking", f"--user-data-dir={rig.folder}/profile"]
    address = (rig.folder / "run.html").as_uri()
    loaded = subprocess.run([browser, *options, "--dump-dom", address], capture_output=True, text=True, timeout=120)
    check_page(loaded.stdout)
