"""Commands and scripts, as real processes."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from contextlib import aclosing

import psutil
import pytest

from rattish_compiler.contracts.processes import PythonScript, ShellScript
from rattish_compiler.graph import Node
from rattish_compiler.terms import Constant, MapOf
from rattish_compiler.values import EvaluationError
from rattish_runtime.handlers import python_script, shell_script
from rattish_runtime.outcomes import NodeError
from rattish_runtime.processes import capture, child, ending, launcher, spawning
from rattish_runtime.processes.orphans import end_orphans
from rattish_runtime.processes.roster import Roster
from rattish_runtime.processes.streaming import stream_command
from tests.runtime.process_jobs import bash, cancel, is_running, job, script, site, until

__all__ = ["site"]

PRELUDE = """
import asyncio, pathlib, resource, sys
from tests.runtime.process_jobs import *
site = open_site(pathlib.Path(sys.argv[1]))
"""


@pytest.fixture
def runner(tmp_path, pytestconfig):
    """Starts a program in which `site` is open."""
    return lambda program: subprocess.Popen(
        [sys.executable, "-c", PRELUDE + program, tmp_path], cwd=pytestconfig.rootpath
    )


@pytest.fixture(autouse=True)
def short_grace(monkeypatch):
    monkeypatch.setattr(ending, "GRACE", 0.5)


async def failure(awaitable):
    with pytest.raises(NodeError) as caught:
        await awaitable
    return caught.value.failure


async def test_output(site):
    step = job(site)
    output = await bash(step, r"printf 'caf\303'; sleep 0.02; printf '\251 \377\n\n'; echo careful >&2")
    assert output == {
        "stdout": "café �\n\n",
        "text": "café �",
        "stderr": "careful\n",
        "exit_code": 0,
        "truncated": False,
    }
    assert step.printed == {"stdout": "café �\n\n", "stderr": "careful\n"}


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("echo out; echo ' why ' >&2; exit 3", 3, "why"),
        ("echo out; exit 1", 1, "The command exited with status 1. out"),
        ("""echo '{"failures": [{"message": "no rats"} ]}'; exit 1""", 1, "The command exited with status 1. no rats"),
        ("kill -9 $$", 137, f"The command was ended by signal 9 ({signal.strsignal(9)})."),
    ],
)
async def test_failure(site, command, code, message):
    error = await failure(bash(job(site), command))
    assert (error.kind, error.message, error.details["exit_code"]) == ("command", message, code)
    assert {"stdout", "stderr"} <= error.details.keys()


async def test_locals_win_over_env_which_wins_over_ours(site, monkeypatch):
    for name in "A", "B", "BUILD_MODE":
        monkeypatch.setenv(name, "ours")
    step = job(site, build_mode={"b": [1.0, None], "a": True}, path="here", stdin="")
    command = 'echo "$A $B $BUILD_MODE ${STDIN-unset} $RATTISH_ACTIVATION_ID" {{path}} "$PATH"'
    output = await bash(step, command, env={"B": "env", "BUILD_MODE": "env"})
    assert output["text"] == f'ours env {{"a":true,"b":[1,null]}} unset {step.activation_id} here {os.environ["PATH"]}'


async def test_standard_input_of_any_size_read_or_not(site):
    text = "rat é\n" * 200_000
    assert (await bash(job(site), "cat", stdin=text))["stdout"] == text
    assert (await bash(job(site), "head -1", stdin=text))["text"] == "rat é"
    assert (await bash(job(site), "cat"))["stdout"] == ""


async def test_a_value_too_big_for_the_environment_works_in_a_placeholder(site):
    step = job(site, big="'\"$(a) \x01\x7f\\é\n" * 20_000, names=[f"n {n}" for n in range(10_000)])
    output = await bash(step, "cat <<E\n{{big}}\nE\nprintf '<%s>' {{names | words}}")
    assert output["stdout"] == step.locals["big"] + "\n" + "".join(f"<{name}>" for name in step.locals["names"])


@pytest.mark.parametrize(
    ("command", "value", "words"),
    [
        ('echo "$BIG"', "x" * 200_000, "The local `big` is not exported"),
        ("env true {{big}}; true", "x" * 3_000_000, "`{{big}}` is too long"),
        ("true", "a\0b", "The local `big` holds a NUL"),
        ("true", "\ud800", "The local `big` holds U+D800"),
    ],
    ids=["variable", "argument", "nul", "surrogate"],
)
async def test_a_value_that_cannot_be_passed_is_named(site, command, value, words):
    error = await failure(bash(job(site, big=value), command))
    assert error.kind == "configuration"
    assert words in error.message


@pytest.mark.parametrize("command", [": {{token}}; ", ": {{token | raw}}; "])
async def test_values_are_not_among_the_shells_arguments(site, command):
    step = job(site, token="hunter2")
    task = asyncio.create_task(bash(step, command + "echo $$; sleep 60; true"))
    arguments = psutil.Process(int(await until(lambda: step.printed["stdout"]))).cmdline()
    await cancel(task)
    assert arguments[:2] == ["bash", "-c"]
    assert "hunter2" not in arguments[2]


async def test_output_past_the_limit_is_marked_and_still_passed_on(site, monkeypatch):
    monkeypatch.setattr(capture, "STDOUT_LIMIT", 500_000)
    step = job(site)
    output = await bash(step, "seq 300000; seq 300000 >&2")
    assert output["truncated"]
    for channel in "stdout", "stderr":
        assert len(output[channel]) < 140_000
        assert output[channel].startswith("1\n2\n")
        assert output[channel].endswith("\n300000\n")
        assert step.printed[channel].count("\n") == 300_000
    assert (await failure(bash(step, "seq 300000", output_schema={}))).kind == "output_validation"


async def test_output_schema(site):
    schema = {"type": "array", "items": {"type": "integer"}}
    assert (await bash(job(site), "echo '[1, 2]'", output_schema=schema))["data"] == [1, 2]
    assert "is not JSON" in (await failure(bash(job(site), "echo NaN", output_schema=schema))).message
    assert "doesn't fit" in (await failure(bash(job(site), "echo [true]", output_schema=schema))).message


@pytest.mark.parametrize("spawn", [spawning.spawn, spawning._spawn_portably])
@pytest.mark.parametrize("open_process", [child._open_process, None])
async def test_each_way_to_start_and_to_wait(site, monkeypatch, spawn, open_process):
    monkeypatch.setattr(launcher, "spawn", spawn)
    monkeypatch.setattr(child, "_open_process", open_process)
    (site.root / "inner").mkdir()
    error = await failure(bash(job(site), "pwd; yes | head -1; exec >&- 2>&-; sleep 0.05; exit 4", working_dir="inner"))
    assert error.details == {"exit_code": 4, "stdout": f"{site.root}/inner\ny\n", "stderr": ""}
    with pytest.raises(FileNotFoundError, match="absent"):
        await bash(job(site), "true", working_dir="absent")


async def test_cancelling_asks_first_and_then_leaves_nothing(site, monkeypatch):
    step = job(site)
    command = f"""
        trap 'echo cleaned >&2; exit' TERM
        (trap '' TERM; sh -c 'echo $$; exec sleep 60') &
        {sys.executable} -c 'import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(60)' &
        set -m
        sh -c 'echo $$; exec sleep 60' &
        echo $$; wait
    """
    task = asyncio.create_task(bash(step, command))
    await until(lambda: len(step.printed["stdout"].split()) == 4)
    await cancel(task)
    assert "cleaned" in step.printed["stderr"]
    assert not any(map(is_running, step.printed["stdout"].split()))


async def test_a_server_that_a_finished_command_started_stays(site):
    pid = (await bash(job(site), "sleep 60 > /dev/null 2>&1 & echo $!"))["text"]
    await site.close()
    assert is_running(pid)
    os.kill(int(pid), signal.SIGKILL)


async def test_a_log_that_cannot_be_written_stops_the_command(site):
    step = job(site)
    pids = []

    def write(channel, text):
        pids.append(text)
        raise OSError("the disk is full")

    step.write = write
    with pytest.raises(OSError, match="full"):
        await bash(step, "echo $$; sleep 60")
    assert not is_running(pids[0])


@pytest.mark.parametrize(("hard", "together"), [(1024, 100), (128, 40)])
def test_more_commands_than_the_limit_on_open_files_allows(runner, hard, together):
    program = f"""
resource.setrlimit(resource.RLIMIT_NOFILE, (128, {hard}))
async def main():
    os.mkfifo(site.root / "gate")
    gate = os.open(site.root / "gate", os.O_RDWR)
    steps = [job(site) for _ in range(100)]
    tasks = [asyncio.create_task(bash(step, "ulimit -n; read -n 1 < gate")) for step in steps]
    await until(lambda: sum(bool(step.printed["stdout"]) for step in steps) >= {together})
    os.write(gate, b"x" * 100)
    assert [output["text"] for output in await asyncio.gather(*tasks)] == ["128"] * 100
asyncio.run(main())
"""
    assert runner(program).wait() == 0


async def test_a_plain_call_sees_the_same_with_and_without_the_shell(site, monkeypatch):
    started = []
    monkeypatch.setattr(launcher, "spawn", lambda *given: started.append(given[0]) or spawning.spawn(*given))
    step = job(site, name="a b")
    (site.root / "bare").write_text("echo no first line")
    (site.root / "bare").chmod(0o755)
    calls = ["env -u {{name}}", "expr {{name}} : '\\(.*\\)'", "./bare", "echo -e 'a\\tb'", "pwd"]

    async def results(command):
        return sorted((await bash(step, command))["stdout"].splitlines())

    for command in calls * 2:
        assert await results(command) == await results(command + " # a comment needs the shell")
    direct = {launch.arguments[0] for launch in started} - {b"bash"}
    assert direct == {b"env", b"expr", b"./bare"}
    assert (await failure(bash(step, "no-such-program"))).details["exit_code"] == 127
    await bash(job(site, shlvl=7), "env")
    assert started[-1].arguments[0] == b"bash"


async def test_scripts(site):
    (site.root / "show.sh").write_text('printf "<%s>" "$@" "$SIZE" "${HOME:+home}"; cat')
    step = job(site, size=3, home="elsewhere")
    output = await shell_script.run(ShellScript(script_path="show.sh", args=["a b", "$c"], stdin="in"), step)
    assert (output["text"], output["script_path"]) == ("<a b><$c><3><home>in", str(site.root / "show.sh"))
    assert "The local `home` is not exported" in step.notices[0]
    (site.root / "stop.py").write_text("import sys; sys.exit(sys.argv[1])")
    assert (await failure(python_script.run(PythonScript(script_path="stop.py", args=["no"]), step))).message == "no"
    assert (await failure(python_script.run(PythonScript(script_path="absent.py"), step))).kind == "filesystem"


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"touch made\r\n", "CRLF"), (b"true\ntouch made\r\n", "CRLF"), ("touch made".encode("utf-8-sig"), "byte-order")],
)
async def test_a_script_that_bash_would_misread_is_refused(site, content, cause):
    (site.root / "make.sh").write_bytes(content)
    assert cause in (await failure(shell_script.run(ShellScript(script_path="make.sh"), job(site)))).message
    assert os.listdir(site.root) == ["make.sh"]


async def test_a_stream_is_read_only_as_fast_as_it_is_used(site):
    command = script("echo $$; head -c 5000000 /dev/zero; touch done", {})
    async with aclosing(stream_command(command, job(site))) as pieces:
        pid = (await anext(pieces)).split()[0]
        await asyncio.sleep(0.2)
        assert is_running(pid)
    assert not is_running(pid)
    assert not (site.root / "done").exists()


async def test_a_stream_fails_after_its_last_piece(site):
    pieces = stream_command(script("echo a; echo broke >&2; exit 1", {}), job(site))
    assert await anext(pieces) == b"a\n"
    assert (await failure(anext(pieces))).message == "broke"


async def test_a_failure_keeps_both_outputs(site):
    error = await failure(bash(job(site), "cat; echo $A >&2; exit 2", stdin="in", env={"A": "a"}))
    assert error.details == {"exit_code": 2, "stdout": "in", "stderr": "a\n"}


async def test_what_outlives_a_killed_runner_is_ended(runner, tmp_path):
    program = """
async def main():
    await bash(job(site), "sleep 60 > /dev/null 2>&1 & echo $! > server")
    await asyncio.gather(
        bash(job(site), "echo $$ > leader; exec env -i sleep 60"), bash(job(site), "sleep 60 & echo $! > member")
    )
asyncio.run(main())
"""
    process = runner(program)
    files = [tmp_path / "project" / name for name in ("server", "leader", "member")]
    await until(lambda: all(file.exists() and file.read_text() for file in files))
    server, *orphans = (int(file.read_text()) for file in files)
    assert end_orphans(tmp_path / "run") == 0
    process.kill()
    process.wait()
    assert all(map(is_running, orphans))
    assert end_orphans(tmp_path / "run") == 2
    assert not any(map(is_running, orphans))
    assert is_running(server)
    os.kill(server, signal.SIGKILL)


def test_a_stranger_that_got_an_orphans_id_is_left_alone(tmp_path, monkeypatch):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as stranger:
        with monkeypatch.context() as earlier:
            earlier.setattr(time, "time", lambda moment=time.time() - 60: moment)  # noqa: B008
            roster = Roster(tmp_path)
            roster.enter(roster.reserve("abc"), stranger.pid, "abc")
        os.close(roster._file)
        assert end_orphans(tmp_path) == end_orphans(tmp_path / "gone") == 0
        assert is_running(stranger.pid)


@pytest.mark.parametrize(
    "command",
    [
        "echo $((COUNT))",
        "[[ $COUNT -eq 10 ]] && echo 10",
        "let n=COUNT && printenv COUNT",
        "n=$COUNT; echo $((n))",
        "echo $((10#$COUNT))",
        "echo $((${COUNT:-0}))",
        "cat <<E\n$((COUNT))\nE",
    ],
)
async def test_a_local_is_no_code_in_arithmetic(site, command):
    assert (await bash(job(site, count="10"), command))["text"] == "10"
    with pytest.raises(EvaluationError, match=r"\$COUNT"):
        await bash(job(site, count="a[$(touch ran)]"), command)
    with pytest.raises(EvaluationError, match=r"\$COUNT"):
        await bash(job(site), command, env={"COUNT": "a[$(touch ran)]"})


@pytest.mark.parametrize("command", ["read n; echo $((n))", "n=$(cat); echo $((n))"])
async def test_standard_input_is_no_code_in_arithmetic(site, command):
    assert (await bash(job(site), command, stdin="10"))["text"] == "10"
    with pytest.raises(EvaluationError, match="`stdin` may reach"):
        await bash(job(site), command, stdin="a[$(touch ran)]")


@pytest.mark.parametrize("command", ["echo $((${WIDTH%px}))", "n=$(nproc); n=${WIDTH%px}; echo $((n))"])
async def test_env_cannot_lead_arithmetic_to_a_local(site, command):
    assert (await bash(job(site, note="a"), command, env={"WIDTH": "10px"}))["text"] == "10"
    with pytest.raises(EvaluationError, match=r"\$NOTE` may reach"):
        await bash(job(site, note="a[$(touch ran)]"), command, env={"WIDTH": "NOTEpx"})


async def test_env_is_pasted_into_code_only_as_its_author_wrote_it(site):
    step, env = job(site), {"WORDS": "a; echo b"}
    with pytest.raises(EvaluationError, match=r"\$WORDS.*pasted into code"):
        await bash(step, 'eval "echo $WORDS"', env=env)

    step.node = Node("step", "bash-command", config={"env": MapOf({"WORDS": Constant(env["WORDS"])})})
    assert (await bash(step, 'eval "echo $WORDS"', env=env))["text"] == "a\nb"


async def test_a_literal_local_may_be_a_sum(site):
    step = job(site, count="4 + 6")
    step.node = Node("step", "bash-command", locals={"count": Constant("4 + 6")})

    assert (await bash(step, "echo $((COUNT))"))["text"] == "10"


@pytest.mark.parametrize("text", ["010", "", "ten"])
async def test_a_local_that_arithmetic_would_misread_is_refused(site, text):
    with pytest.raises(EvaluationError, match=r"\$COUNT"):
        await bash(job(site, count=text), "echo $((COUNT))")


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("echo $((${NAME%px}))", "4px"),
        ("echo $((16#$NAME - 6))", "0a"),
        ("echo $((${#NAME}))", "a[1]"),
        ('echo $(($(printf %s "$(echo "$NAME")" | wc -c)))', "a[1]"),
        ('[[ `printf %s "$NAME" | wc -c` -eq 4 ]] && echo 4', "a[1]"),
    ],
)
async def test_a_local_that_only_leads_to_a_number_stays_text(site, command, text):
    assert (await bash(job(site, name=text), command))["text"] == "4"
