import json
from functools import partial
from pathlib import Path
from textwrap import dedent

import pytest

from rattish.reporting import render
from rattish_compiler.analysis import analyse
from tests.commands import invoke

HEAD = "Rattish: 1\n\nWorkflow:\n  name: Example\n\n"
VALID = HEAD + "Node a:\n  type: bash-command\n  command: echo hi\n"
WARNED = VALID + "  env:\n    TOKEN: abc\n"
WRONG = HEAD + "Node a:\n  type: fail\n  message: 日本語 {{nme}}\n  with:\n    name: b\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


check = partial(invoke, "check")


def test_an_error_shows_its_line_underlined_and_a_fix(folder):
    (folder / "a.rattish").write_bytes(WRONG.encode())

    result = check("a.rattish")

    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr == dedent("""\
        error[RATTISH_TEMPLATE_INVALID]: This node has no local named `nme`.
         --> a.rattish:8:18
          |
        8 |   message: 日本語 {{nme}}
          |                     ^^^
          = help: Did you mean `name`?

        Checked 1 file: 1 error.
        """)


def test_a_related_place_is_shown_and_control_characters_are_not_obeyed():
    text = VALID + "  timeout: 1s\n  command: \x1b[2J\n"

    assert render(analyse(text).diagnostics[0], text) == dedent("""\
        error[RATTISH_DUPLICATE_FIELD]: `command` is given twice.
           |
         8 |   command: echo hi
           |   ------- first given here
           :
        10 |   command: \\x1b[2J
           |   ^^^^^^^""")


@pytest.mark.parametrize(("options", "status"), [([], 0), (["--strict"], 1)])
def test_a_warning_fails_only_a_strict_check(folder, options, status):
    (folder / "a.rattish").write_text(WARNED)

    result = check("a.rattish", "--format", "json", *options)

    assert (result.exit_code, json.loads(result.stdout)["ok"]) == (status, status == 0)


def test_json_counts_bytes_lines_and_characters(folder):
    content = ("\ufeff" + WRONG).replace("\n", "\r\n").encode()
    (folder / "a.rattish").write_bytes(content)

    [found] = json.loads(check("a.rattish", "--format", "json").stdout)["diagnostics"]

    assert found["span"]["start"] == {"offset": content.index(b"nme"), "line": 8, "column": 18}
    assert (len(found), found["file"], found["details"]["replacements"]) == (10, "a.rattish", ["name"])


def test_github_annotations_escape_their_text(folder):
    (folder / "a,b.rattish").write_bytes(WRONG.encode())

    assert check("--format", "github").stdout == (
        "::error file=a%2Cb.rattish,line=8,endLine=8,col=18,endColumn=21,title=RATTISH_TEMPLATE_INVALID"
        "::This node has no local named `nme`.%0ADid you mean `name`?\n"
    )


def test_a_folder_stands_for_its_files_and_a_childs_error_is_shown_once(folder):
    (folder / ".venv").mkdir()
    (folder / ".venv/other.rattish").write_text("nonsense")
    (folder / "child.rattish").write_bytes(WRONG.encode())
    (folder / "top.rattish").write_text(HEAD + "Node a:\n  type: workflow\n  workflow-path: child.rattish\n")

    assert check().stderr.endswith("Checked 2 files: 1 error.\n")


def test_an_unreadable_file_does_not_hide_the_others(folder):
    (folder / "a.rattish").write_bytes(WRONG.encode())

    result = check("gone.rattish", "a.rattish", "--format", "json")

    codes = [each["code"] for each in json.loads(result.stdout)["diagnostics"]]
    assert (result.exit_code, codes) == (2, ["RATTISH_ARTIFACT_IO_ERROR", "RATTISH_TEMPLATE_INVALID"])


def test_a_folder_without_workflows_is_no_success():
    assert check().exit_code == 2


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named_and_the_file_left_alone(folder, encoding):
    content = (VALID + "  allow_fail: true # café\n").encode(encoding)
    (folder / "a.rattish").write_bytes(content)

    result = check("a.rattish", "--fix")

    assert (result.exit_code, result.stderr.count("error["), "not UTF-8" in result.stderr) == (1, 1, True)
    assert (folder / "a.rattish").read_bytes() == content


def test_fix_applies_only_what_is_safe_and_keeps_the_line_ends(folder):
    second = "\nNode b:\n  type: value\n  needs: a\n  allow_fail: yes\n  timeout: 30\n"
    (folder / "a.rattish").write_bytes((VALID + second).replace("\n", "\r\n").encode())

    result = check("a.rattish", "--fix")

    mended = VALID + "  to: b\n" + second.replace("allow_fail: yes", "allow-fail: true")
    assert (folder / "a.rattish").read_bytes() == mended.replace("\n", "\r\n").encode()
    assert result.stderr.endswith("1 error. Fixed 3 problems.\n")


def test_a_name_that_returns_repeats_is_one_mistake(folder):
    (folder / "tasks.py").write_text("def pair() -> tuple[int, int]: ...")
    node = 'Node a:\n  type: python-function\n  function: tasks.py:pair\n  returns: ["a", "a"]\n'
    (folder / "workflow.rattish").write_text(HEAD + node)

    [problem] = json.loads(check("--format", "json").stdout)["diagnostics"]

    assert problem["message"] == "This name is listed twice."


@pytest.mark.parametrize(("selectors", "codes"), [(90, []), (2000, ["RATTISH_SOURCE_LIMIT_EXCEEDED"])])
def test_selectors_count_as_operations(selectors, codes):
    node = f'Node a:\n  type: value\n  with:\n    x: default(json("{{}}"){".a" * selectors}, 1)\n'

    assert [each.code for each in analyse(HEAD + node, Path("workflow.rattish")).diagnostics] == codes


def test_portable_warns_of_an_addition(folder):
    (folder / "workflow.rattish").write_text(VALID + "  creates: made\n")

    assert (check("--strict").exit_code, check("--strict", "--portable").exit_code) == (0, 1)
    assert "`creates`" in check("--portable").stderr
