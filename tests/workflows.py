"""Small workflows for tests, without the lines that every one of them has."""

import re
from pathlib import Path
from textwrap import dedent, indent

from rattish_compiler.analysis import analyse


def source(nodes, header=""):
    """`JOB` stands for the fields of a command that does nothing."""
    nodes = re.sub(r"(?m)^  JOB$", '  type: bash-command\n  command: "true"', dedent(nodes))
    return f"Rattish: 1\n\nWorkflow:\n  name: Example\n{indent(dedent(header), '  ')}\n{nodes}\n"


def graph_of(nodes, header="", files=None):
    """`files` gives the header and nodes of each child workflow, by its file's name."""

    def read(path, most_bytes):
        if path.name not in (files or {}):
            raise FileNotFoundError(path)
        return source(*reversed(files[path.name])).encode()

    analysis = analyse(source(nodes, header), Path("workflow.rattish"), read=read)
    assert analysis.ok, [each.message for each in analysis.diagnostics]
    return analysis.graph


def sketch(*lines):
    """Nodes, one a line: `id | field | field`. One with no `type` is a `JOB`. `to: a, b` is a list."""
    return "\n".join(_sketched(*line.split(" | ")) for line in lines) + "\n"


def _sketched(id, *fields):
    lines = [f"Node {id}:"] + ([] if any(field.startswith("type:") for field in fields) else ["JOB"])
    for field in fields:
        name, _, value = field.partition(": ")
        if name in ("to", "then", "needs"):
            lines += [f"{name}:", *(f"  - {each}" for each in value.split(", "))]
        elif name in ("with", "collect", "state", "update"):
            lines += [f"{name}:", f"  {value}"]
        else:
            lines.append(field)
    return "\n  ".join(lines)
