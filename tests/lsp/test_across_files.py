"""A child workflow, its caller and the caller's tests. `«kind:name»` marks each place where one name stands."""

import re

import pytest
from lsprotocol import types
from pygls.workspace import Workspace

from rattish_lsp.protocol.requests import HANDLERS, Asked
from rattish_lsp.protocol.session import Session
from rattish_lsp.rename_locals import Refused

FILES = {
    "child.rattish": """\
Rattish: 1
Workflow:
  name: Child
  interface-version: 1
  inputs:
    «input:size»:
      schema: {"type": "integer"}
  outputs:
    «output:size»:
      from: node.«inner:keep».output.«inner-local:n»
Node «inner:keep»:
  type: value
  with:
    «inner-local:n»: input.«input:size»
""",
    "main.rattish": """\
Rattish: 1
Workflow:
  name: Main
Node «call:call»:
  type: workflow
  workflow-path: child.rattish
  with:
    «input:size»: 2
  to: «outer:keep»
Node «outer:keep»:
  type: value
  with:
    «outer-local:n»: node.«call:call».output.«output:size»
    whole: node.«call:call».output
""",
    "main.test.rattish": """\
Rattish: 1
Test inside:
  mock:
    "«call:call»/«inner:keep»":
      when: input.«input:size» == 2
      given:
        «inner-local:n»: 2
      «inner-local:n»: 3
    «outer:keep»:
      - «outer-local:n»: 4
  runs:
    "«call:call»/«inner:keep»": 1
  expect:
    - node.«outer:keep».output.whole.«output:size» == 3
Test outside:
  mock:
    «call:call»:
      given:
        «input:size»: 2
      output: {"«output:size»": 3}
""",
}
MARK = re.compile("«([a-z-]+):([a-z]+)»")
KINDS = ["input", "output", "inner", "inner-local", "call", "outer", "outer-local"]


@pytest.fixture
def folder(tmp_path):
    for name, source in FILES.items():
        (tmp_path / name).write_text(MARK.sub(r"\2", source))
    return tmp_path


def places(kind):
    """File, line and column. The first is in the file that declares the name."""
    return [
        (name, number, len(MARK.sub(r"\2", line[: mark.start()])))
        for name, source in FILES.items()
        for number, line in enumerate(source.splitlines())
        for mark in MARK.finditer(line)
        if mark[1] == kind
    ]


def ask(folder, method, place, params):
    """Only the one file is open, and no folder."""
    session = Session()
    session.protocol._workspace = Workspace(None)
    [source] = [each for each in session.files.everything([folder]) if each.path.name == place[0]]
    session.files.add(source)
    asked = Asked(session, source, session.analyse(source), session.positions(source.text))
    handler, _ = HANDLERS[f"textDocument/{method}"]
    return handler(asked, params(text_document=None, position=types.Position(*place[1:])))


def rename(folder, place):
    return ask(folder, "rename", place, lambda **at: types.RenameParams(new_name="fresh", **at))


def place_of(uri, range):
    return uri.rpartition("/")[2], range.start.line, range.start.character


@pytest.mark.parametrize("kind", KINDS)
def test_a_rename_reaches_callers_and_tests(folder, kind):
    changes = rename(folder, places(kind)[0]).changes

    assert sorted(place_of(uri, edit.range) for uri, edits in changes.items() for edit in edits) == places(kind)


@pytest.mark.parametrize("kind", KINDS)
def test_references_are_the_same_from_every_use(folder, kind):
    context = types.ReferenceContext(include_declaration=True)

    for place in places(kind):
        found = ask(folder, "references", place, lambda **at: types.ReferenceParams(context, **at))

        assert sorted(place_of(each.uri, each.range) for each in found) == places(kind)


@pytest.mark.parametrize("kind", ["input", "output"])
def test_definition_leads_from_a_call_into_the_child(folder, kind):
    [use] = [place for place in places(kind) if place[0] == "main.rattish"]

    found = ask(folder, "definition", use, types.DefinitionParams)

    assert place_of(found.uri, found.range)[:2] == places(kind)[0][:2]


def test_a_rename_is_refused_while_an_error_hides_some_uses(folder):
    main = folder / "main.rattish"
    main.write_text(main.read_text() + "  to: nowhere\n")

    with pytest.raises(Refused, match=r"`main\.test\.rattish` may use this name.*`main\.rattish` has no errors"):
        rename(folder, places("inner")[0])
