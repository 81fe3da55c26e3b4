"""One test of one workflow, through `rattish test`."""

from functools import partial
from pathlib import Path
from textwrap import dedent, indent

from tests.commands import invoke
from tests.workflows import source


def write_child():
    header = "interface-version: 1\noutputs:\n  said:\n    from: node.ask.output.text"
    Path("child.rattish").write_text(source("Node ask:\n  type: bash-command\n  command: echo real", header))


rattish_test = partial(invoke, "test")


def run(nodes, fields, header="", *arguments):
    Path("workflow.rattish").write_text(source(nodes, header))
    Path("workflow.test.rattish").write_text(f"Rattish: 1\n\nTest it:\n{indent(dedent(fields), '  ')}\n")
    return rattish_test(*arguments)


def passes(nodes, fields, header=""):
    result = run(nodes, fields, header)
    assert (result.exit_code, result.output.splitlines()[-1]) == (0, "1 passed."), result.output


def fails(nodes, fields, header=""):
    result = run(nodes, fields, header)
    assert result.exit_code == 1
    assert result.output.endswith("0 passed, 1 failed.\n"), result.output
    return result.output
