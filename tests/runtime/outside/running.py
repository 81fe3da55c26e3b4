"""The real `rattish` command, in a process of its own."""

import json
import subprocess
import time

from rattish_runtime.approvals.inbox import all_waiting
from tests.commands import RATTISH, rattish

CAPTURED = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def result_of(*arguments):
    return json.loads(rattish(*arguments, "--format", "json").stdout)


def start(*arguments):
    return subprocess.Popen([*RATTISH, *map(str, arguments), "--format", "json"], **CAPTURED)


def request_of(process):
    """The id of the approval that `process` comes to wait for."""
    deadline = time.monotonic() + 60
    while not (waiting := all_waiting()):
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return waiting[0][1].id
