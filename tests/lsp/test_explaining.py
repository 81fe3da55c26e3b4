"""Hover, signature help, inlay hints, the outline and folding."""

import pytest

from rattish_grammar.spans import Span
from rattish_lsp.decorations import hints
from rattish_lsp.explaining import hover, signature
from rattish_lsp.outline import Fold, folds, outline
from tests.lsp.marks import Marked

SOURCE = """\
Rattish: 1
Workflow:
  name: Sizes
  inputs:
    limit:
      schema: {"type": "integer"}
      default: 3
# Each file,
# in order.
Node each:
  type: loop
  source:
    type: directory
    path: notes
  retry-delay: 2s
  collect:
    big: node.each.output.size > input.limit
    names:
      from: upper(node.each.output.name)
"""


@pytest.mark.parametrize(
    ("place", "code", "about"),
    [
        ("«retry-‸delay»", "retry-delay: a duration, such as 30s\ndefault: 1s", "The wait"),
        ("«pa‸th»: notes", "path: a path\nrequired", "The folder"),
        ("type: «lo‸op»", "loop", "once for each item"),
        ("type: «‸directory»", "directory", "files of a folder"),
        ("output.«si‸ze»", "size: integer", "in bytes"),
        ("input.«li‸mit»", "limit: integer\ndefault: 3", "An input"),
        ("«bi‸g»:", "big: list of boolean", "Collected by `each`"),
        ("«up‸per»(", "upper(text) → string", "case"),
        ("Node «ea‸ch»", "Node each: loop\noutput:\n  index: integer", "once for each item"),
    ],
)
def test_hover_gives_the_type_the_default_and_a_sentence(place, code, about):
    marked = Marked(SOURCE.replace(place.translate(dict.fromkeys(map(ord, "«‸»"))), place, 1))

    found = hover(marked.analysis, marked.lines, marked.cursor)

    assert found.code.startswith(code)
    assert about in found.about
    assert [found.span] == marked.ranges


def test_a_description_in_a_schema_stays_text():
    schema = '{"type": "object", "properties": {"a": {"description": "![x](y) <b>"}}}'
    marked = Marked(f"#\n  inputs:\n    x:\n      schema: {schema}\nNode a:\n  type: value\n  if: input.x.‸a")

    assert hover(marked.analysis, marked.lines, marked.cursor).about == r"!\[x\](y) \<b\>"


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("replace(‸", ("replace", 0)),
        ('replace(trim("a, (b"), [1, 2], ‸)', ("replace", 2)),
        ("replace(x, trim(‸", ("trim", 0)),
        ('object("a", 1, "b", ‸', ("object", 1)),
        ("round((1 + ‸", ("round", 0)),
        ("trim(x) ‸", None),
    ],
)
def test_signature_help_follows_the_open_call(typed, expected):
    marked = Marked(f"Node a:\n  type: value\n  with:\n    x: {typed}")

    found = signature(marked.lines, marked.cursor)

    assert (found and (found.function.name, found.parameter)) == expected


def test_hints_follow_the_bindings():
    marked = Marked(SOURCE)

    found = hints(marked.analysis, marked.lines, Span(0, len(SOURCE)))

    assert [(SOURCE[: hint.offset].split()[-1], hint.text) for hint in found] == [
        ("input.limit", ": list of boolean"),
        ("names:", ": list of string"),
    ]


def test_the_outline_lists_the_names_under_their_declarations():
    headings = outline(Marked(SOURCE).analysis.document)

    assert [(each.name, each.detail, [child.name for child in each.children]) for each in headings] == [
        ("Workflow", "Sizes", ["limit"]),
        ("each", "loop", ["big", "names"]),
    ]


def test_declarations_nested_fields_and_comments_fold():
    marked = Marked(SOURCE)

    assert folds(marked.analysis.document, marked.lines) == [
        *(Fold(1, 6), Fold(3, 6), Fold(4, 6)),
        *(Fold(9, 18), Fold(11, 13), Fold(15, 18), Fold(17, 18)),
        Fold(7, 8, "comment"),
    ]
