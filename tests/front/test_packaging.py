"""What a user meets around the product itself: extras, help, and platforms that only check."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from rattish.app import build_app
from rattish.cli import COMMANDS
from rattish_runtime import extras
from tests.commands import invoke, rattish

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize("extra", PROJECT["optional-dependencies"])
@pytest.mark.parametrize(
    ("installed", "installer"),
    [
        ({"pip"}, [sys.executable, "-m", "pip", "install"]),
        (set(), ["uv", "pip", "install", "--python", sys.executable]),
    ],
    ids=["pip", "uv"],
)
def test_a_missing_extra_is_added_by_its_libraries_names(extra, installed, installer, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", installed.__contains__)

    [problem] = extras.missing_extra(extra, "absent")

    opening, _, command = str(problem).partition(": ")
    assert f"`{extra}`" in opening
    assert shlex.split(command) == installer + sorted(PROJECT["optional-dependencies"][extra])


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_that_parses(name):
    app = build_app((name,))
    text = CliRunner().invoke(app, [name, "--help"], terminal_width=200).stdout
    example = re.search(rf"Example: rattish ({name}[^>\n]*)", text)[1]

    assert CliRunner().invoke(app, [*shlex.split(example), "--help"]).exit_code == 0


def test_the_list_of_commands_cuts_no_summary_short():
    assert "..." not in CliRunner().invoke(build_app(COMMANDS), ["--help"]).stdout.partition("Commands:")[2]


@pytest.mark.parametrize(("typed", "offered"), [("che", "check"), ("run --dr", "--dry-run"), ("init ta", "table")])
def test_bash_completion(typed, offered):
    words = {"COMP_WORDS": f"rattish {typed}", "COMP_CWORD": str(len(typed.split()))}

    result = CliRunner().invoke(build_app(COMMANDS), env={"_RATTISH_COMPLETE": "complete_bash", **words})

    assert result.stdout.split() == [offered]


# The standard library picks its own modules by platform, so it is loaded before they are taken away.
WITHOUT_POSIX = """
import asyncio, getpass, shutil, subprocess, sys
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pty", "pwd", "resource", "termios", "tty", "rattish_runtime"]))
from rattish.cli import main
for arguments in ["init", "table"], ["check"], ["format"], ["compile"], ["graph"], ["explain", "loop"], ["lsp"]:
    sys.argv[1:] = arguments
    try:
        main()
    except SystemExit as exit:
        assert not exit.code or arguments == ["lsp"], arguments
"""


def test_the_authoring_commands_import_nothing_that_windows_lacks(tmp_path):
    done = subprocess.run([sys.executable, "-c", WITHOUT_POSIX], cwd=tmp_path, input="", capture_output=True, text=True)

    assert done.returncode == 0, done.stderr


def test_version():
    assert rattish("--version").stdout == f"rattish {PROJECT['version']}\n"


def test_each_pre_commit_hook_takes_files_and_fails_on_a_broken_one(tmp_path):
    entries = re.findall(r"entry: rattish (.+)", (ROOT / ".pre-commit-hooks.yaml").read_text())
    good, bad = tmp_path / "good.rattish", tmp_path / "bad.rattish"
    good.write_text("Rattish: 1\n\nWorkflow:\n  name: Good\n\nNode a:\n  type: value\n")
    bad.write_text("Rattish: 1\n\nWorkflow\n")

    statuses = {entry: (invoke(entry, good).exit_code, invoke(entry, good, bad).exit_code) for entry in entries}

    assert statuses == {"check": (0, 1), "format": (0, 1)}


@pytest.mark.full
def test_a_package_built_from_the_sdist_is_typed_and_runs_a_first_project(tmp_path):
    def succeed(*command):
        subprocess.run(command, cwd=tmp_path, check=True, timeout=600)

    # With no option, `build` makes the sdist, and the wheel from that.
    succeed(sys.executable, "-m", "build", "--outdir", "dist", ROOT)
    succeed(sys.executable, "-m", "venv", "venv")
    succeed("venv/bin/pip", "install", "-q", *tmp_path.glob("dist/*.whl"))
    for arguments in ["init", "--folder", "first"], ["test", "first"], ["run", "first"]:
        succeed("venv/bin/rattish", *arguments)

    assert len(list(tmp_path.glob("venv/lib/*/site-packages/rattish*/py.typed"))) == 5
