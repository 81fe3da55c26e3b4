"""Examples for the compiler. `«…»` marks where each expected diagnostic is, in order."""

import errno
import re
from pathlib import Path
from textwrap import dedent, indent

from rattish_compiler.analysis import analyse
from rattish_compiler.fixes import apply_fixes

FOLDER = Path("/project").absolute()


def source(nodes, workflow=""):
    header = indent(dedent(workflow).strip("\n"), "  ")
    return f"Rattish: 1\n\nWorkflow:\n  name: Example\n{header}\n\n{dedent(nodes).strip()}\n"


def reader(files):
    def read(path, most):
        name = path.relative_to(FOLDER).as_posix() if path.is_relative_to(FOLDER) else str(path)
        if name not in files:
            raise OSError(errno.ENOENT, "No such file or directory")
        return files[name].encode() if isinstance(files[name], str) else files[name]

    return read


def analysed(nodes, workflow="", files=None, **options):
    text = re.sub("[«»]", "", source(nodes, workflow))
    return analyse(text, FOLDER / "workflow.rattish", read=reader(files or {}), **options)


def check(nodes, *codes, workflow="", files=None, **options):
    """Assert that exactly these codes are reported, at the marks."""
    analysis = analysed(nodes, workflow, files, **options)
    found = [each for each in analysis.diagnostics if each.file is None]
    assert [each.code.removeprefix("RATTISH_") for each in found] == list(codes), [each.message for each in found]
    marks = enumerate(re.finditer("«(.*?)»", source(nodes, workflow), re.DOTALL))
    expected = [(mark.start() - 2 * before, mark[1]) for before, mark in marks]
    assert [(each.span.start, analysis.text[each.span.start : each.span.end]) for each in found] == expected
    return analysis


def compiled(nodes, workflow="", files=None):
    return check(nodes, workflow=workflow, files=files).graph.workflow


def mended(analysis):
    """The analysis after the first diagnostic's best fix."""
    return analyse(apply_fixes(analysis.text, analysis.diagnostics[0].fixes[:1]))


def node(type_, *lines, name="a"):
    return "\n  ".join([f"Node {name}:", f"type: {type_}", *lines]) + "\n"


def command(*lines, name="a"):
    return node("bash-command", "command: echo hi", *lines, name=name)


def loop(*lines, source='{"type": "count", "count": 3}', name="each"):
    return node("loop", f"source: {source}", *lines, name=name)


def binding(value, *lines, name="reader"):
    return node("value", "with:", f"  x: {value}", *lines, name=name)
