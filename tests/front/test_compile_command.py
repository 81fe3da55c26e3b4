import json
from functools import partial
from pathlib import Path

import jsonschema_rs
import pytest

from rattish_compiler.stored import GraphError, load_graph
from tests.commands import invoke
from tests.compiler.checking.sample import FILES, SAMPLE

compile_ = partial(invoke, "compile")


def project(folder, line_end="\n"):
    folder.mkdir(exist_ok=True)
    for name, text in {**FILES, "workflow.rattish": SAMPLE}.items():
        (folder / name).write_text(text, newline=line_end)
    return folder


def test_the_graph_is_the_same_anywhere_and_fits_its_schema(tmp_path):
    graph = compile_(project(tmp_path / "one")).stdout

    assert graph == compile_(project(tmp_path / "two", "\r\n")).stdout
    jsonschema_rs.validate(json.loads(compile_("--schema").stdout), json.loads(graph))
    assert load_graph(graph.encode()).workflow.name == "Example"


def test_writing_to_another_folder_says_where_paths_now_start(tmp_path):
    folder = project(tmp_path / "one")

    assert compile_(folder, "-o", folder / "graph.json").stderr == ""
    assert "relative paths start at its own folder" in compile_(folder, "-o", tmp_path / "graph.json").stderr


@pytest.mark.parametrize("name", ["workflow.rattish", "child.rattish", "tasks.py"])
def test_the_source_is_never_overwritten(tmp_path, name):
    before = (project(tmp_path) / name).read_text()

    assert compile_(tmp_path, "-o", tmp_path / name).exit_code == 2
    assert (tmp_path / name).read_text() == before


def test_an_invalid_workflow_leaves_the_old_graph(tmp_path):
    (tmp_path / "workflow.rattish").write_text("Rattish: 1\n")
    (tmp_path / "graph.json").write_text("old")

    assert compile_(tmp_path, "-o", tmp_path / "graph.json").exit_code == 1
    assert (tmp_path / "graph.json").read_text() == "old"


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"format": 1', '"format": 2', "in format 2"),
        ('"target": "show"', '"target": "gone"', "names `gone`"),
        ('"type": "agent"', '"type": "wizard"', "names `wizard`"),
        ('"workflows"', '"others"', "not a compiled workflow"),
        ("{", "", "not a compiled workflow"),
    ],
)
def test_a_damaged_graph_is_refused(tmp_path, old, new, complaint):
    graph = compile_(project(tmp_path)).stdout

    with pytest.raises(GraphError, match=complaint):
        load_graph(graph.replace(old, new).encode())


def test_the_published_schema_is_current():
    """`make reference` renews it."""
    published = Path(__file__).parents[2] / "docs/reference/graph.schema.json"

    assert published.read_text() == compile_("--schema").stdout
