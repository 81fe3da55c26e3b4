import errno
import os
from functools import partial
from pathlib import Path

import pytest

from rattish_compiler.graph import Node
from rattish_compiler.terms import Constant, Reference
from rattish_runtime.job import Preflight
from rattish_runtime.outcomes import NodeError
from tests.runtime.file_jobs import handler_of, output_of


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A project beside a scratch home, holding a.txt, b.txt and tree/."""
    monkeypatch.setenv("HOME", str(tmp_path / "users/me"))
    (tmp_path / "users/me").mkdir(parents=True)
    root = tmp_path / "work/project"
    (root / "tree/sub").mkdir(parents=True)
    (root / "tree/sub/leaf").write_text("leaf")
    (root / "tree/link").symlink_to("sub/leaf")
    (root / "a.txt").write_text("a")
    (root / "b.txt").write_text("b")
    return root


@pytest.fixture
def node(root):
    return partial(output_of, root)


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_text() for path in folder.rglob("*")}


def mode(path):
    return path.stat().st_mode & 0o777


def test_read_file_gives_clean_text(root, node):
    (root / "notes.v2.md").write_bytes("é\r\nb\r".encode("utf-16"))

    assert node("read-file", path="notes.v2.md") == {
        "content": "é\nb\n",
        "path": str(root / "notes.v2.md"),
        "file_name": "notes.v2.md",
        "file_stem": "notes.v2",
        "file_extension": ".md",
        "directory": str(root),
    }


def test_read_file_and_bytes_that_do_not_decode(root, node):
    (root / "a.txt").write_bytes(b"ok\ncaf\xe9")

    with pytest.raises(NodeError, match=r"a\.txt, line 2: this is not utf-8"):
        node("read-file", path="a.txt")
    assert node("read-file", path="a.txt", errors="replace")["content"] == "ok\ncaf\ufffd"
    assert node("read-file", path="a.txt", encoding="cp1252")["content"] == "ok\ncafé"


def test_write_file_creates_replaces_and_appends(root, node):
    write = partial(node, "write-file", path="new/out.txt", encoding="utf-16")

    outputs = [write(content="x", append=True), write(content="no", stdin="é"), write(content="!", append=True)]

    assert [(each["action"], each["bytes_written"]) for each in outputs] == [
        ("created", 4),
        ("replaced", 4),
        ("appended", 2),
    ]
    assert (root / "new/out.txt").read_text("utf-16") == "é!"


def test_modes_follow_the_old_file_or_the_umask(root, node):
    (root / "a.txt").chmod(0o600)
    node("write-file", path="a.txt")
    node("write-file", path="new.txt")
    node("copy-file", source_path="a.txt", destination_path="copy.txt")
    node("copy-file", source_path="b.txt", destination_path="a.txt", overwrite=True)

    assert [mode(root / name) for name in ("a.txt", "copy.txt", "new.txt")] == [0o600, 0o600, mode(root / "b.txt")]


def test_prompt_file_fills_a_template_file_once(root, node):
    (root / "t.md").write_text("{{who}} likes {{what}}")

    output = node(
        "prompt-file",
        output_path="p.md",
        template_path="t.md",
        variables={"who": "Bo", "what": "tea"},
        local_values={"who": "{{what}}"},
    )

    assert (root / "p.md").read_text() == output["prompt"] == "{{what}} likes tea"


def test_a_copied_tree_keeps_links_and_times_and_replaces_the_old_one(root, node):
    os.utime(root / "tree/sub/leaf", (1000, 1000))
    (root / "copy/stale").mkdir(parents=True)

    assert node("copy-file", source_path="tree", destination_path="copy", overwrite=True)["path_kind"] == "directory"
    assert contents(root / "copy") == contents(root / "tree")
    assert (os.readlink(root / "copy/link"), (root / "copy/sub/leaf").stat().st_mtime) == ("sub/leaf", 1000)
    assert sorted(os.listdir(root)) == ["a.txt", "b.txt", "copy", "tree"]


@pytest.mark.parametrize("across_file_systems", [False, True])
def test_move(root, node, monkeypatch, across_file_systems):
    tree, rename = contents(root / "tree"), Path.replace

    def rename_within_a_folder(path, target):
        if path.parent != target.parent:
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        return rename(path, target)

    if across_file_systems:
        monkeypatch.setattr(Path, "replace", rename_within_a_folder)
    node("move-file", source_path="tree", destination_path="far/away")

    assert contents(root / "far/away") == tree
    assert not (root / "tree").exists()


def test_the_trash_keeps_what_was_deleted(root, node, private_home):
    link = node("delete-file", path="tree/link", use_trash=False)
    tree = node("delete-file", path="tree", recursive=True)

    assert (link["path_kind"], link["disposition"], link["trash_path"]) == ("symlink", "deleted", None)
    assert Path(tree["trash_path"]).parent == private_home / "trash"
    assert contents(Path(tree["trash_path"])) == {"sub": False, "sub/leaf": "leaf"}
    assert node("delete-file", path="tree", missing_ok=True)["disposition"] == "missing"


def test_file_and_folder_describe_a_path(root, node):
    assert node("file", path="tree/link")["parent_path"] == str(root / "tree")
    assert node("folder", path="tree/sub/..")["folder_name"] == "tree"


def transfer(source, destination, **fields):
    return {"source_path": source, "destination_path": destination, **fields}


REFUSALS = [
    ("read-file", {"path": "a.text"}, "Did you mean a.txt"),
    ("read-file", {"path": "tree"}, "is a folder"),
    ("file", {"path": "tree"}, "is a folder"),
    ("folder", {"path": "a.txt"}, "is a file"),
    ("write-file", {"path": "a.txt", "overwrite": False}, "exists already"),
    ("write-file", {"path": "tree/link"}, "is a link"),
    ("write-file", {"path": "no/x", "create_dirs": False}, "There is no folder"),
    ("write-table", {"path": "t.xls", "rows": []}, "must end in"),
    ("prompt-file", {"output_path": "p", "template_path": "gone"}, "There is no file"),
    ("copy-file", transfer("a.txt", "b.txt"), "exists already"),
    ("copy-file", transfer("a.txt", "tree", overwrite=True), "such as tree/a.txt"),
    ("copy-file", transfer("a.txt", "new/"), "such as new/a.txt"),
    ("copy-file", transfer("tree", "tree/sub/in"), "inside itself"),
    ("copy-file", transfer("tree", "~", overwrite=True), "is your home folder"),
    ("move-file", transfer("a.txt", "./a.txt", overwrite=True), "are both"),
    ("move-file", transfer("tree/sub", "tree", overwrite=True), "holds the source"),
    ("move-file", transfer("tree/link", "tree/sub/leaf", overwrite=True), "holds the source"),
    ("delete-file", {"path": "tree"}, "recursive: true"),
    ("delete-file", {"path": "gone"}, "missing-ok: true"),
    ("delete-file", {"path": ".", "recursive": True}, "is the project's folder"),
    ("delete-file", {"path": "..", "recursive": True}, "holds the project's folder"),
    ("delete-file", {"path": "~", "recursive": True}, "is your home folder"),
]


@pytest.mark.parametrize(("node_type", "fields", "message"), REFUSALS)
def test_a_refusal_is_foreseen_and_changes_nothing(root, node, node_type, fields, message):
    before = contents(root.parent.parent)
    written = Node("step", node_type, config={name.replace("_", "-"): Constant(fields[name]) for name in fields})

    with pytest.raises(NodeError, match=message) as caught:
        node(node_type, **fields)

    assert contents(root.parent.parent) == before
    preflight = handler_of(node_type).preflight
    assert [str(problem) for problem in preflight(Preflight(written, root, {}, first=True))] == [str(caught.value)]
    assert not list(preflight(Preflight(written, root, {}, first=False)))


def test_preflight_passes_a_computed_path(root):
    written = Node("step", "read-file", config={"path": Reference("p", "local", "p")})

    assert not list(handler_of("read-file").preflight(Preflight(written, root, {}, first=True)))


def test_a_failed_copy_names_the_destination_and_not_its_draft(root, node, monkeypatch):
    def refuse(path, **options):
        raise PermissionError(errno.EACCES, "Permission denied", str(path))

    monkeypatch.setattr(Path, "touch", refuse)

    with pytest.raises(PermissionError) as caught:
        node("copy-file", **transfer("a.txt", "new.txt"))
    assert caught.value.filename == str(root / "new.txt")


def test_a_failed_write_or_copy_leaves_the_old_destination(root, node):
    os.mkfifo(root / "tree/sub/pipe")
    before = contents(root)

    with pytest.raises(NodeError, match="ascii has no 'é'"):
        node("write-file", path="a.txt", content="é", encoding="ascii")
    with pytest.raises(NodeError, match="a device or a pipe"):
        node("copy-file", **transfer("tree", "a.txt", overwrite=True))
    assert contents(root) == before
