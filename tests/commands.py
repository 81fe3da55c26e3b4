"""The `rattish` command, in a process of its own or in the test's."""

import subprocess
import sys

from typer.testing import CliRunner

from rattish.app import build_app

RATTISH = [sys.executable, "-m", "rattish"]


def rattish(*arguments, input="", timeout=60, **options):
    command = [*RATTISH, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, input=input, timeout=timeout, **options)


def invoke(name, *arguments, stdin=None):
    return CliRunner().invoke(build_app((name,)), [name, *map(str, arguments)], input=stdin, catch_exceptions=False)
