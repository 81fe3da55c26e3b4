"""Runs on a real Dask cluster."""

import asyncio
import json
import os
import socket
import ssl
import subprocess
import sys
from collections import Counter
from textwrap import dedent

import psutil
import pytest

from rattish_compiler.analysis import analyse_file
from rattish_runtime.cluster.delegate import on_cluster
from rattish_runtime.outcomes import Refusal
from rattish_runtime.running import begin
from rattish_runtime.scheduler.ports import Observer
from tests.runtime.dask_cluster import Cluster
from tests.runtime.process_jobs import is_running, until

distributed = pytest.importorskip("distributed")

# Each item says where it ran, and the first four then wait for the file `go`.
GATED_LOOP = """
    Node each:
      type: loop
      source:
        type: count
        count: 8
      parallel: 4
      collect:
        numbers: integer(node.step.output.text)
      to: step

    Node step:
      type: bash-command
      creates: made/{{i}}
      command: |
        set -e
        mkdir made/{{i}}
        echo {{i}} $PPID $$ >> started
        until test -e go; do sleep 0.05; done
        echo {{i}}
      with:
        i: node.each.output.index
"""
SECRET_STEP = """
    Node step:
      type: bash-command
      command: echo {{token}}
      with:
        token: secret["TOKEN"]
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("dask"), env={"DASK_LOGGING__DISTRIBUTED": "debug"}) as started:
        yield started


class Listener(Observer):
    def __init__(self):
        self.printed = ""

    def output(self, run, channel, text):
        self.printed += text


def write(folder, nodes, result):
    header = f"Rattish: 1\n\nWorkflow:\n  name: Test\n  outputs:\n    result:\n      from: {result}\n"
    (folder / "workflow.rattish").write_text(header + dedent(nodes))
    return folder / "workflow.rattish"


async def run(folder, address, nodes, result, listener=None):
    analysis = analyse_file(write(folder, nodes, result))
    assert analysis.graph, analysis.diagnostics
    started = begin(analysis.graph, folder, {})
    return await started.execute([listener or Listener()], delegate=on_cluster(address), handle_signals=False)


def rattish(folder, *arguments, env=None):
    command = [sys.executable, "-m", "rattish", *arguments, "--format", "json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=folder, env=os.environ | (env or {}), text=True, **pipes)


def greets(port, *, tls):
    """Whether a stranger with no certificate gets the greeting with which Dask accepts a connection."""
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    try:
        plain = socket.create_connection(("127.0.0.1", port), timeout=0.2)
        with context.wrap_socket(plain) if tls else plain as connection:
            return bool(connection.recv(1))
    except OSError:
        return False


def started_items(folder):
    """The item, the worker's process and the command's, for each start."""
    lines = (folder / "started").read_text().splitlines() if (folder / "started").exists() else []
    return [tuple(map(int, line.split())) for line in lines]


async def test_items_are_spread_and_come_back_in_order(tmp_path, cluster):
    task = asyncio.create_task(run(tmp_path, cluster.address, GATED_LOOP, "node.each.result.numbers"))
    await until(lambda: len(started_items(tmp_path)) == 4 or task.done())
    assert Counter(worker for _, worker, _ in started_items(tmp_path)) == {each.pid: 2 for each in cluster.workers}
    (tmp_path / "go").touch()
    assert (await task).outputs == {"result": list(range(8))}


async def test_functions_failures_and_much_output(tmp_path, cluster):
    (tmp_path / "tasks.py").write_text("def shout(text):\n    print('x' * 6_000_000)\n    return text.upper()")
    nodes = """
        Node fails:
          type: bash-command
          command: echo broke >&2; exit 3
          allow-fail: true
          to: shout when failed

        Node shout:
          type: python-function
          function: tasks.py:shout
          with:
            text: node.fails.error.message
    """
    listener = Listener()
    assert (await run(tmp_path, cluster.address, nodes, "node.shout.output", listener)).outputs == {"result": "BROKE"}
    assert listener.printed == "broke\n" + "x" * 6_000_000 + "\n"


async def test_output_arrives_as_it_comes_and_cancelling_ends_the_command(tmp_path, cluster):
    nodes = "Node step:\n  type: bash-command\n  command: echo $$; sleep 60\n"
    listener = Listener()
    task = asyncio.create_task(run(tmp_path, cluster.address, nodes, "node.step.status", listener))
    pid = await until(lambda: listener.printed)
    task.cancel()
    await asyncio.wait([task])
    assert not is_running(pid)
    verdict = await run(tmp_path, cluster.address, nodes + "  timeout: 200ms\n", "node.step.status")
    assert verdict.error.kind == "timeout"


def test_a_cluster_without_tls_greets_anyone(cluster):
    assert any(greets(int(cluster.address.rpartition(":")[2]), tls=False) for _ in range(100))


async def test_a_port_that_stays_silent_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr("rattish_runtime.cluster.answering.CONNECT_TIMEOUT", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(Refusal, match="Can't connect"):
        async with asyncio.timeout(30):
            await run(tmp_path, f"tcp://127.0.0.1:{silent.getsockname()[1]}", GATED_LOOP, "node.each.result.numbers")


async def test_a_secret_is_in_no_log(tmp_path, cluster, monkeypatch):
    monkeypatch.setenv("TOKEN", "gorgonzola-42")
    listener = Listener()
    verdict = await run(tmp_path, cluster.address, SECRET_STEP, "len(node.step.output.text)", listener)
    assert verdict.outputs == {"result": 13}
    assert "DEBUG" in cluster.log.read_text()
    assert "gorgonzola" not in cluster.log.read_text() + listener.printed


async def test_a_secret_goes_to_no_other_host_without_tls(tmp_path, cluster, monkeypatch):
    monkeypatch.setenv("TOKEN", "gorgonzola-42")
    monkeypatch.setattr(distributed.comm.Comm, "same_host", False)
    with pytest.raises(Refusal, match="no TLS"):
        await run(tmp_path, cluster.address, SECRET_STEP, "node.step.status")
    passed_on = """
        Node save:
          type: write-file
          path: token
          content: "{{token}}"
          with:
            token: secret["TOKEN"]
          to: load

        Node load:
          type: read-file
          path: token
          to: step

        Node step:
          type: bash-command
          command: echo {{node.load.output.content}}
    """
    assert "no TLS" in (await run(tmp_path, cluster.address, passed_on, "node.step.status")).error.message


@pytest.mark.full
@pytest.mark.parametrize(
    ("prelude", "words"),
    [
        ("import sys; sys.modules['rattish_runtime'] = None", "can't load Rattish"),
        ("import rattish_runtime.cluster.messages as m; m.version = lambda name: '0.0.1'", "has Rattish 0.0.1"),
        ("import rattish_runtime.cluster.messages as m; m.Path.is_dir = lambda path: False", "doesn't see"),
    ],
)
async def test_an_unfit_worker_is_named_before_anything_runs(tmp_path, prelude, words):
    with Cluster(tmp_path, workers=0) as own:
        own.add_workers(1, prelude)
        with pytest.raises(Refusal, match=f"The worker tcp://127.0.0.1:.* {words}"):
            await run(tmp_path, own.address, GATED_LOOP, "node.each.status")
    assert not started_items(tmp_path)


@pytest.mark.full
async def test_losing_a_worker_repeats_only_what_it_was_running(tmp_path):
    with Cluster(tmp_path) as own:
        task = asyncio.create_task(run(tmp_path, own.address, GATED_LOOP, "node.each.result.numbers"))
        await until(lambda: len(started_items(tmp_path)) == 4)
        lost = {item: pid for item, worker, pid in started_items(tmp_path) if worker == own.workers[0].pid}
        own.workers[0].kill()
        await until(lambda: len(started_items(tmp_path)) == 6)
        assert not any(map(is_running, lost.values()))
        (tmp_path / "go").touch()
        assert (await task).outputs == {"result": list(range(8))}
    assert sorted(item for item, _, _ in started_items(tmp_path)) == sorted([*range(8), *lost])


@pytest.mark.full
async def test_losing_the_scheduler_leaves_a_resumable_run(tmp_path):
    write(tmp_path, GATED_LOOP, "node.each.result.numbers")
    with Cluster(tmp_path) as own:
        caller = rattish(tmp_path, "run", ".", "--cluster", own.address)
        await until(lambda: len(started_items(tmp_path)) == 4)
        own.scheduler.kill()
        said = "".join(caller.communicate())
    assert caller.returncode == 1
    assert "no longer answers" in said
    assert "Traceback" not in said
    assert not any(is_running(pid) for _, _, pid in started_items(tmp_path))
    (tmp_path / "go").touch()
    assert json.loads(rattish(tmp_path, "resume").communicate()[0])["outputs"] == {"result": list(range(8))}


@pytest.mark.full
async def test_a_local_cluster_is_private_and_dies_with_its_caller(tmp_path):
    write(tmp_path, GATED_LOOP, "node.each.result.numbers")
    caller = rattish(tmp_path, "run", ".", "--cluster", "local")
    await until(lambda: len(started_items(tmp_path)) == 4)
    pids = {pid for _, *both in started_items(tmp_path) for pid in both}
    coordinator = psutil.Process(caller.pid)
    sockets = [each for process in [coordinator, *coordinator.children()] for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    for port in {each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN}:
        assert not greets(port, tls=False)
        assert not greets(port, tls=True)
    caller.kill()
    caller.communicate()
    await until(lambda: not any(map(is_running, pids)))
    (tmp_path / "go").touch()
    report = json.loads(rattish(tmp_path, "resume", "--cluster", "local").communicate()[0])
    assert report["outputs"] == {"result": list(range(8))}


@pytest.mark.full
def test_dasks_tls_settings_are_honoured(tmp_path):
    import trustme

    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "key.pem")
    tls = {"DASK_DISTRIBUTED__COMM__TLS__CA_FILE": str(tmp_path / "ca.pem")}
    for role in "SCHEDULER", "WORKER", "CLIENT":
        tls[f"DASK_DISTRIBUTED__COMM__TLS__{role}__CERT"] = str(tmp_path / "key.pem")
    write(tmp_path, SECRET_STEP, "len(node.step.output.text)")
    with Cluster(tmp_path, workers=1, protocol="tls", env=tls) as own:
        arguments, token = ("run", ".", "--cluster", own.address), {"TOKEN": "gorgonzola-42"}
        assert json.loads(rattish(tmp_path, *arguments, env=token | tls).communicate()[0])["outputs"] == {"result": 13}
        assert "Can't connect" in "".join(rattish(tmp_path, *arguments, env=token).communicate())
