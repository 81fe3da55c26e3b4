"""`rattish serve` as a real process, with real signals and loopback requests."""

import hmac
import http.client
import json
import os
import re
import signal
import subprocess
import sys
import time

import pytest

from rattish_runtime.journal.catalog import run_folder

TOKEN = "a token for this test"
BEARER = {"Authorization": f"Bearer {TOKEN}"}

WORKFLOW = """\
Rattish: 1

Workflow:
  name: Served

Node each:
  type: loop
  source:
    type: trigger-events
    fail-fast: true
  to: note

Node note:
  type: bash-command
  command: echo {{event.%s}}$RATTISH_WEBHOOK_TOKEN >> seen.txt
  with:
    event: node.each.output
  to: work

Node work:
  type: bash-command
  command: %s
"""
HELD = "while test ! -e go; do sleep 0.05; done; echo first >> done.txt"


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.servers = []
        (folder / "inbox").mkdir()

    def write(self, member, command="exit 0"):
        (self.folder / "workflow.rattish").write_text(WORKFLOW % (member, command))

    def launch(self, *options, token=TOKEN):
        with (self.folder / "log.txt").open("w") as log:
            self.server = subprocess.Popen(
                [sys.executable, "-m", "rattish", "serve", *options],
                cwd=self.folder,
                env={**os.environ, "RATTISH_WEBHOOK_TOKEN": token},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        self.servers.append(self.server)
        return self.server

    def listen(self, *options):
        self.launch("--webhook", "0", *options)
        self.port = int(self.told(r"Listening on http://127\.0\.0\.1:(\d+)/")[1])

    def watch(self, *options):
        self.launch("--watch", "inbox", "--settle", "0.1", *options)
        self.told("Watching ")

    def stop(self, how):
        self.server.send_signal(how)
        return self.server.wait(60)

    def post(self, body, headers=BEARER):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request("POST", "/", body, headers)
            response = connection.getresponse()
            return response.status, json.load(response)
        finally:
            connection.close()

    def text(self, name):
        path = self.folder / name
        return path.read_text() if path.exists() else ""

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not (result := condition()):
            assert time.monotonic() < deadline, self.text("log.txt")
            assert self.server.poll() is None or condition(), self.text("log.txt")
            time.sleep(0.02)
        return result

    def told(self, pattern):
        return self.until(lambda: re.search(pattern, self.text("log.txt")))

    def lines(self, name, count):
        self.until(lambda: self.text(name).count("\n") >= count)
        return self.text(name).splitlines()


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    yield project
    (tmp_path / "go").touch()
    for server in project.servers:
        server.terminate()
        server.wait(60)
    assert "Traceback" not in project.text("log.txt")


def signed(body, key=TOKEN):
    return {"X-Hub-Signature-256": "sha256=" + hmac.new(key.encode(), body, "sha256").hexdigest()}


def test_the_webhook_takes_only_what_it_should(project):
    project.write("payload", HELD)
    project.listen("--max-body", "100", "--max-queue", "3")

    refused = [
        project.post(b"1", {}),
        project.post(b"1", {"Authorization": "Bearer wrong"}),
        project.post(b"1", signed(b"2")),
        project.post(b"{"),
        project.post(b"1" * 101),
        project.post(b"1" * 8_000_000, BEARER | {"Connection": "close"}),
        project.post(b"1" * 8_000_000, {"Connection": "close"}),
        project.post(iter([b"1" * 60] * 2)),
    ]
    first = project.post(b'{"a": 1}', BEARER | {"X-GitHub-Delivery": "d1"})
    again = project.post(b'{"a": 1}', BEARER | {"X-GitHub-Delivery": "d1"})
    later = [project.post(b'"signed"', signed(b'"signed"')), project.post(b""), project.post(b"4")]

    assert [status for status, _ in refused] == [401, 401, 401, 400, 413, 413, 401, 413]
    assert (first[0], again) == (202, (200, {"run": first[1]["run"], "duplicate": True}))
    assert [status for status, _ in later] == [202, 202, 503]
    (project.folder / "go").touch()
    assert project.lines("seen.txt", 3) == ['{"a":1}', "signed", "null"]
    assert project.stop(signal.SIGINT) == 130


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_a_restart_resumes_the_run_on_its_own_graph_and_loses_nothing(project, how):
    project.write("payload", "echo >> began.txt; " + HELD)
    project.listen()
    run = project.post(b"1", BEARER | {"Idempotency-Key": "one"})[1]["run"]
    project.post(b"2")
    project.lines("began.txt", 1)

    project.stop(how)
    project.write("payload", "echo edited >> done.txt")
    project.listen()
    project.told(f"Resuming run {run}")
    project.lines("began.txt", 2)
    (project.folder / "go").touch()

    assert project.lines("done.txt", 2) == ["first", "edited"]
    assert project.lines("seen.txt", 2) == ["1", "2"]
    assert project.post(b"1", BEARER | {"Idempotency-Key": "one"}) == (200, {"run": run, "duplicate": True})


def test_an_invalid_edit_leaves_the_last_good_graph(project):
    project.write("payload")
    project.listen()

    (project.folder / "workflow.rattish").write_text("Rattish: 1\nNode broken:\n  type: nonsense\n")
    project.post(b"1")
    assert project.lines("seen.txt", 1) == ["1"]
    project.told(r"(?s)nonsense.*last good version")
    project.write("type")
    project.post(b"2")
    assert project.lines("seen.txt", 2) == ["1", "webhook"]


@pytest.mark.parametrize("options", [(), ("--poll",)], ids=["notified", "polled"])
def test_watching_catches_up_after_a_restart(project, options):
    project.write("kind}}:{{event.name")
    inbox = project.folder / "inbox"
    (inbox / "old.csv").write_text("old")
    project.watch("--glob", "*.csv", *options)

    (inbox / "other.txt").write_text("no")
    (inbox / "new.csv").write_text("new")
    assert project.lines("seen.txt", 1) == ["created:new.csv"]
    project.stop(signal.SIGTERM)
    (inbox / "late.csv").write_text("late")
    (inbox / "old.csv").unlink()
    project.watch("--glob", "*.csv", *options)

    # The first run may have been cut off between its command's end and its record.
    project.until(lambda: "old.csv" in project.text("seen.txt"))
    assert project.lines("seen.txt", 3)[-2:] == ["created:late.csv", "deleted:old.csv"]


def test_a_failed_run_counts_its_unreached_events_and_blocks_nothing(project):
    project.write("name", "test -e go")
    for name in "abc":
        (project.folder / "inbox" / name).touch()
    project.watch("--existing")

    project.told("2 of 3 events never reached")
    run = project.told(r"Starting run (\S+)")[1]
    (project.folder / "go").touch()
    (project.folder / "inbox/d").touch()
    assert project.lines("seen.txt", 2) == ["a", "d"]
    subprocess.run([sys.executable, "-m", "rattish", "resume", run], cwd=project.folder, check=True)
    assert project.lines("seen.txt", 4) == ["a", "d", "b", "c"]


def test_a_workflow_that_triggers_itself_is_pointed_out(project):
    project.write("name", "echo more >> inbox/echo.txt")
    project.watch()

    (project.folder / "inbox/start").touch()

    assert project.told(r"keep triggering itself.* such as (\S+)\.")[1] == "echo.txt"


def test_a_webhook_needs_a_token_and_a_workflow_has_one_server(project):
    project.write("payload")

    assert project.launch("--webhook", "0", token="").wait(60) == 2
    assert "needs a token" in project.text("log.txt")
    project.listen()
    assert project.launch("--webhook", "0").wait(60) == 2
    assert "served already" in project.text("log.txt")


def test_a_damaged_journal_is_set_aside_and_its_event_is_run_again(project):
    project.write("payload", HELD)
    project.listen()
    run = project.post("7")[1]["run"]
    project.lines("seen.txt", 1)
    project.stop(signal.SIGKILL)
    for file in run_folder(run).glob("journal.sqlite*"):
        file.write_text("damaged")
    project.listen()
    aside = project.told(r"set aside in (\S+),")[1]
    assert project.lines("seen.txt", 2) == ["7", "7"]
    (project.folder / "go").touch()
    assert project.lines("done.txt", 1) == ["first"]
    assert (project.folder / aside / "journal.sqlite").read_text() == "damaged"


def test_a_body_too_deep_for_a_run_is_refused_and_a_delivery_is_named_by_its_payload(project):
    project.write("payload", "exit 1")
    project.listen()
    assert project.post("[" * 5000 + "]" * 5000)[0] == 400
    assert project.post('"order 7"')[0] == 202
    assert project.told(r"work \((.*)\) failed")[1] == "order 7"
