"""`rattish run`, as a real process."""

import json
import os
import signal
import subprocess
import time

import pexpect
import psutil
import pytest

from rattish.display.bars import draw
from rattish.display.progress import Gauge
from tests.commands import RATTISH, rattish
from tests.workflows import sketch, source


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(nodes, header=""):
        (tmp_path / "workflow.rattish").write_text(source(nodes, header))
        return tmp_path

    return write


def wait_for(path):
    deadline = time.monotonic() + 30
    while not (path.exists() and path.read_text().endswith("\n")):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return path.read_text()


def each(command, *fields, items='["ant", "bee", "cat"]'):
    loop = "\n  ".join(
        ["Node each:", "type: loop", f'source: {{"type": "list", "items": {items}}}', "to: work", *fields]
    )
    return f"{loop}\nNode work:\n  type: bash-command\n  command: {command}\n  with:\n    x: node.each.output.item\n"


def test_the_output_of_parallel_items_is_never_mixed(project):
    second_step = "  to: more\nNode more:\n  type: bash-command\n  command: echo {{node.each.output.item}}3"
    project(each('echo "$X"1; sleep 0.1; echo "$X"2', "parallel: 3") + second_step)

    lines = rattish("run").stdout.split()

    assert sorted(lines[n : n + 3] for n in (0, 3, 6)) == [[f"{x}{n}" for n in "123"] for x in ("ant", "bee", "cat")]


def test_the_summary_groups_like_errors_names_items_and_says_how_to_go_on(project):
    project(each("""test "$X" = bee || { echo "no such file: $X.txt" >&2; exit 1; }"""))

    done = rattish("run")

    assert done.returncode == 1
    assert "each: 1 done, 2 failed\n`work` failed 2 times, at each[0]/work (ant), each[2]/work (cat)." in done.stderr
    assert "rattish resume 2" in done.stderr.splitlines()[-1]


def test_json_lines_carry_each_items_collected_values(project):
    project(each("echo {{x}}", "collect:\n    loud: upper(node.work.output.text)"))

    events = [json.loads(line) for line in rattish("run", "--format", "jsonl").stdout.splitlines()]

    assert [event["collected"]["loud"] for event in events if event["event"] == "item-finished"] == [
        "ANT",
        "BEE",
        "CAT",
    ]
    assert (events[0]["event"], events[-1]["outcome"]) == ("run-started", "pass")


def test_a_trial_stops_before_then_and_resume_does_the_rest(project):
    folder = project(
        each("echo {{x}} >> log", "then: after") + "Node after:\n  type: bash-command\n  command: echo end >> log"
    )

    assert rattish("run", "--limit", "1").returncode == 0
    assert (folder / "log").read_text() == "ant\n"
    assert rattish("resume").returncode == 0
    assert (folder / "log").read_text() == "ant\nbee\ncat\nend\n"


def test_a_dry_run_shows_commands_hides_secrets_and_does_nothing(project, private_home):
    later = "Node later:\n  type: bash-command\n  command: echo {{node.work.output.text}}"
    folder = project(each("touch {{x}} {{key}}", items='["a b"]') + f'    key: secret["KEY"]\n  to: later\n{later}')

    shown = rattish("run", "--dry-run", env=os.environ | {"KEY": "open-sesame"}).stdout

    assert "command: touch 'a b' '[REDACTED]'" in shown
    assert "command: echo '<node.work.output.text>'" in shown
    assert (os.listdir(folder), os.listdir(private_home)) == (["workflow.rattish"], [])


INPUTS = """
inputs:
  code:
    schema: {"type": "string"}
    required: true
  jobs:
    schema: {"type": "integer"}
    default: 1
outputs:
  both:
    from: list(input.code, input.jobs)
"""


def test_an_input_is_json_only_where_that_fits(project):
    project("Node work:\n  JOB", INPUTS)

    done = rattish("run", "--input", "CODE=1.50", "--input", "jobs=3", "--format", "json")

    assert json.loads(done.stdout)["outputs"] == {"both": ["1.50", 3]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "The input `code` is required."),
        (["-i", "code=a", "-i", "jbos=2"], "Did you mean `jobs`?"),
        (["-i", "code=a", "-i", "jobs=many"], "The input `jobs` doesn't fit its schema"),
        (["-i", "code=a", "--events", "none.json"], "Can't read the events in none.json"),
        (["elsewhere.rattish"], "Can't read elsewhere.rattish"),
    ],
)
def test_bad_usage_is_refused_before_any_work(project, arguments, message):
    folder = project("Node work:\n  type: write-file\n  path: done", INPUTS)

    done = rattish("run", *arguments)

    assert (done.returncode, message in done.stderr, (folder / "done").exists()) == (2, True, False)


def test_preflight_lists_all_that_is_sure_to_fail(project):
    project('Node ask:\n  type: rem-prompt\n  prompt: Hello\nNode use:\n  JOB\n  with:\n    key: secret["UNSET_KEY"]')

    done = rattish("run", "--format", "json")

    assert (done.returncode, json.loads(done.stdout)["outcome"]) == (1, "fail")
    assert "`rem-prompt` is checked but can't be run" in done.stderr
    assert "The secret UNSET_KEY is not set" in done.stderr


def test_ctrl_c_ends_the_children_and_runs_finally(project):
    nodes = "Node work:\n  type: bash-command\n  command: sleep 100 & echo $! > pid; wait\n"
    folder = project(nodes + "Node tidy:\n  type: write-file\n  path: tidied", "finally: tidy")
    runner = subprocess.Popen([*RATTISH, "run"], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    child = psutil.Process(int(wait_for(folder / "pid")))

    runner.send_signal(signal.SIGINT)

    assert runner.wait(30) == 130
    assert (folder / "tidied").exists()
    assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP"])
def test_an_item_that_dies_of_the_signal_that_stops_the_run_is_resumed(project, name):
    both_are_hit = f"test -e hit || {{ touch hit; kill -{name} $PPID $$; }}"
    folder = project(each(f"{both_are_hit}; echo {{{{x}}}} >> done", "tolerate: all"))

    stopped = rattish("run", preexec_fn=lambda: signal.signal(signal.Signals[f"SIG{name}"], signal.SIG_DFL))

    assert (stopped.returncode, rattish("resume").returncode) == (130, 0)
    assert (folder / "done").read_text().split() == ["ant", "bee", "cat"]


def test_what_a_killed_attempt_left_is_not_done_in_a_new_run(project):
    command = "echo half > out/made; test -e go || sleep 100; echo whole >> out/made"
    folder = project(f"Node work:\n  type: bash-command\n  creates: out/made\n  command: {command}")
    runner = subprocess.Popen([*RATTISH, "run"])
    wait_for(folder / "out/made")
    runner.kill()
    runner.wait()
    (folder / "go").touch()

    assert rattish("run").returncode == 0
    assert (folder / "out/made").read_text() == "half\nwhole\n"
    assert "was skipped" in rattish("run").stderr


def test_items_that_create_one_path_make_it_once(project):
    folder = project(each("sleep 0.1; echo {{x}} >> made", "parallel: 3") + "  creates: made")

    assert rattish("run").returncode == 0
    assert (folder / "made").read_text() == "ant\n"


def test_a_closed_pipe_ends_the_run_quietly(project):
    project("Node work:\n  type: bash-command\n  command: yes")

    done = subprocess.run(
        ["bash", "-c", '"$@" run | head -1', "-", *RATTISH], capture_output=True, text=True, timeout=60
    )

    assert (done.stdout, done.stderr) == ("y\n", "")


def test_a_terminal_gets_a_live_bar_with_the_items_name(project):
    folder = project(each('until test "$X" = ant -o -e go; do sleep 0.05; done'))
    environment = os.environ | {"NO_COLOR": "1", "TERM": "xterm", "CI": ""}
    terminal = pexpect.spawn(RATTISH[0], [*RATTISH[1:], "run"], env=environment, encoding="utf-8", dimensions=(24, 120))

    terminal.expect(r"each ━[^\n\x1b]* 1/3 done, 1 running, [^\n\x1b]* left  bee")
    (folder / "go").touch()
    terminal.expect("Passed after")
    assert terminal.wait() == 0


@pytest.mark.parametrize("columns", [80, 100, 200])
def test_the_bar_gives_way_to_the_items_name(monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    figures = "230/4,000 done, 3 failed, 8 running, 61/s, 62 s left"

    [line] = draw([Gauge("files", figures, "report-230.txt", 2300, 4000)], has_colour=False)

    assert line.endswith(f"{figures}  report-230.txt")
    assert ("━" in line) == (columns > 80)


def test_a_node_that_is_skipped_for_its_path_makes_no_run(project):
    project(each("touch made") + "  creates: made\n  max-runs: 1")

    assert rattish("run").returncode == 0


@pytest.mark.parametrize("spelling", ["./made", "{folder}/made", "link/made"])
def test_a_child_may_create_the_path_that_its_caller_creates(project, spelling):
    folder = project(sketch("call | type: workflow | workflow-path: child.rattish | creates: made"))
    once_failing = "command: echo try >> made; test -e tried || ! touch tried | retry-count: 1 | retry-delay: 1ms"
    child = sketch(f"make | type: bash-command | {once_failing} | creates: {spelling.format(folder=folder)}")
    (folder / "link").symlink_to(".")
    (folder / "child.rattish").write_text(source(child, "interface-version: 1"))

    assert rattish("run").returncode == 0
    assert (folder / "made").read_text() == "try\n"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('  to: join, never when run-id() == ""', "but it needs `never`"),
        ("  to: call, never, join", "which has `finish: fail`"),
        ("  to: join when integer(node.each.output.item) > 0, never", '"ant" is not a number'),
    ],
    ids=["a stuck join", "a child's own end", "a route's condition"],
)
def test_a_tolerated_item_is_reported_even_if_no_node_of_it_failed(project, body, cause):
    call = ["call | type: workflow | workflow-path: child.rattish"] * ("call" in body)
    loop = 'each | type: loop | source: {"type": "list", "items": ["ant"]} | tolerate: all | to: work'
    folder = project(sketch(loop, f"work | {body.strip()}", "join | needs: never", "never", *call))
    (folder / "child.rattish").write_text(source(sketch("end | finish: fail"), "interface-version: 1"))

    told = rattish("run").stderr

    assert told.count(cause) == 2  # as it happens, and in the summary


def planned(*options):
    done = rattish("run", "--dry-run", "--format", "json", *options)
    return done.returncode, [step["key"] for step in json.loads(done.stdout)["steps"]]


def test_a_dry_run_counts_only_the_items_that_open(project):
    project(each("echo").replace("to: work", 'to: work when node.each.output.item != "ant"'))

    assert planned("--limit", "1") == (0, ["each", "each[0]", "each[1]", "each[1]/work"])


def test_a_dry_run_opens_nothing_under_a_false_while(project):
    project(each("echo", "state:\n    n: 0", "while: state.n > 0"))

    assert planned() == (0, ["each"])


def test_a_dry_run_goes_on_after_an_allowed_failure(project):
    loop = 'each | type: loop | source: {"type": "directory", "path": "missing"} | allow-fail: true | then: after'
    project(sketch(loop, "after"))

    assert planned() == (0, ["each", "after"])


@pytest.mark.parametrize(
    ("condition", "status"), [('node.each.output.item == "ant"', 1), ("1 > 2", 0), ('node.work.output.text == "a"', 0)]
)
def test_a_dry_run_foresees_a_fail_node_that_is_sure_to_be_reached(project, condition, status):
    project(each("echo") + f"  to: bad when {condition}\n" + sketch("bad | type: fail | message: No ants."))

    done = rattish("run", "--dry-run")

    assert (done.returncode, done.stdout.count("would fail: No ants.")) == (status, status)


def test_a_dry_run_says_that_a_break_may_end_a_loop(project):
    project(each("echo") + "  to: stop\n" + sketch("stop | type: break | loop: each"))

    assert "a break may end it sooner" in rattish("run", "--dry-run").stdout.splitlines()[0]


def test_a_dry_run_shows_a_cycle_in_the_order_it_runs(project):
    lines = "fork | start: true | to: last, a", "a | to: last", "last | needs: a | max-runs: 2 | to: fork"
    project(sketch(*lines))

    assert planned() == (0, ["fork", "a", "last"])


@pytest.mark.parametrize(("needed", "listed"), [(2, 0), (3, 1)])
def test_the_summary_lists_only_the_last_attempt_of_a_child(project, needed, listed):
    folder = project(
        "Node call:\n  type: workflow\n  workflow-path: child.rattish\n  retry-count: 1\n  retry-delay: 1ms"
    )
    step = f"Node step:\n  type: bash-command\n  command: echo >> tries && test $(wc -l < tries) = {needed}"
    (folder / "child.rattish").write_text(source(step, "interface-version: 1"))

    assert rattish("run").stderr.splitlines().count("call/step failed:") == listed


@pytest.mark.parametrize(
    "command", ["head -c 300000 /dev/zero", "exec > /dev/null 2>&1; sleep 0.05", "exec > /dev/null; sleep 0.05"]
)
def test_a_lone_command_is_waited_for_whenever_its_pipes_close(project, command):
    project(f"Node work:\n  type: bash-command\n  command: {command}; exit 7")

    error = json.loads(rattish("run", "--format", "json").stdout)["error"]

    assert (error["details"]["exit_code"], len(error["details"]["stdout"])) == (7, 300000 * command.startswith("head"))


def test_a_command_inherits_no_stray_descriptor(project):
    with open(os.devnull) as stray:
        project(f"Node work:\n  type: bash-command\n  command: test ! -e /dev/fd/{stray.fileno()}")

        assert rattish("run", pass_fds=[stray.fileno()]).returncode == 0


def test_accents_come_through_in_the_c_locale(project):
    source_ = 'source: {"type": "tabular", "path": "été.csv"}'
    loop = f"each | type: loop | {source_} | to: make"
    folder = project(sketch(loop, "make | type: bash-command | command: echo {{node.each.output.name}} > né"))
    (folder / "été.csv").write_text("name\nZoë 鼠\n")

    assert rattish("run", env=os.environ | {"LC_ALL": "C"}).returncode == 0
    assert (folder / "né").read_text() == "Zoë 鼠\n"
