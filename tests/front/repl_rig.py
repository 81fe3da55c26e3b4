"""The REPL as a process of its own, fed through a pipe."""

import json
import subprocess
import sys
from textwrap import dedent

REPL = [sys.executable, "-m", "rattish", "repl"]
HEADER = "Rattish: 1\n\nWorkflow:\n  name: Test\n"

SUMS = """\
# Doubles numbers.
Rattish: 1

Workflow:
  name: Sums
  interface-version: 1
  inputs:
    numbers:
      schema: {"type": "array", "items": {"type": "integer"}}
      default: [1, 2, 3]

Node each:
  type: loop
  source:
    type: list
    items: input.numbers
  state:
    total: 0
  update:
    total: state.total + integer(node.double.output.text)
  collect:
    doubled: integer(node.double.output.text)
  to: double
  then: report

# Thirteen is unlucky.
Node double:
  type: bash-command
  command: test {{n}} != 13 && echo $(({{n}} * 2))
  with:
    n: node.each.output.item
  to: log

Node log:
  type: bash-command
  command: echo {{node.double.output.text}} >> log.txt

Node report:
  type: bash-command
  command: echo total {{node.each.result.total}} | tee report.txt
"""


def repl(script, *arguments, status=0):
    """Returns what it printed as `stdout` and `stderr`."""
    lines = script if isinstance(script, bytes) else dedent(script).encode()
    done = subprocess.run([*REPL, *arguments], input=lines, capture_output=True, timeout=120)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert done.returncode == status, done.stderr
    assert "fault in Rattish" not in done.stderr and "Traceback" not in done.stderr, done.stderr
    return done


def values(done):
    return [json.loads(line.rpartition(" : ")[0]) for line in done.stdout.splitlines() if " : " in line]
