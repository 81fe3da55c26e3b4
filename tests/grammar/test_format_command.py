import subprocess
from functools import partial

import pytest

from tests.commands import invoke

UNTIDY = "Rattish:1\r\nWorkflow:\r\n\tName:  Größe".encode()
TIDY = "Rattish: 1\r\n\r\nWorkflow:\r\n  name: Größe\r\n".encode()
INVALID = b"Rattish:1\nWorkflow:\n  name x\n"


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = tmp_path / "a.rattish"
    file.write_bytes(UNTIDY)
    return file


rattish_format = partial(invoke, "format")


def test_a_file_is_formatted_in_place_and_then_left_alone(file):
    file.chmod(0o640)
    result = rattish_format(".")
    assert (result.exit_code, result.stderr) == (0, "1 file formatted.\n")
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (TIDY, 0o640)

    inode = file.stat().st_ino
    assert rattish_format("a.rattish").stderr == "1 file already formatted.\n"
    assert file.stat().st_ino == inode


def test_check_names_the_file_and_changes_nothing(file):
    result = rattish_format("--check")
    assert (result.exit_code, file.read_bytes()) == (1, UNTIDY)
    assert "a.rattish" in result.stderr


def test_diff_changes_nothing(file):
    result = rattish_format("--diff")
    assert (result.exit_code, file.read_bytes()) == (0, UNTIDY)
    assert b"-Rattish:1\r\n+Rattish: 1\r\n" in result.stdout_bytes


@pytest.mark.full
def test_git_can_apply_the_diff(file):
    subprocess.run(["git", "apply", "-p0"], input=rattish_format("--diff").stdout_bytes, check=True)
    assert file.read_bytes() == TIDY


@pytest.mark.parametrize(("content", "words"), [(INVALID, "bad.rattish:3:3"), (UNTIDY + b"\xff", "UTF-8")])
def test_a_file_that_does_not_parse_is_untouched_and_stops_no_other(file, content, words):
    bad = file.with_name("bad.rattish")
    bad.write_bytes(content)
    result = rattish_format("bad.rattish", "a.rattish")
    assert (result.exit_code, bad.read_bytes(), file.read_bytes()) == (1, content, TIDY)
    assert words in result.stderr


@pytest.mark.parametrize(("given", "status", "printed"), [(UNTIDY, 0, TIDY), (TIDY, 0, TIDY), (INVALID, 1, INVALID)])
def test_standard_input(given, status, printed):
    result = rattish_format("-", stdin=given)
    assert (result.exit_code, result.stdout_bytes) == (status, printed)


@pytest.mark.parametrize("path", ["absent.rattish", "empty"])
def test_nothing_to_read(file, path):
    file.with_name("empty").mkdir()
    result = rattish_format(path)
    assert result.exit_code == 2
    assert f"`{path}`" in result.stderr
