"""No request fails on any text, and every edit and range that it gives lies in that text."""

from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsprotocol import types
from pygls.workspace import Workspace

from rattish_lsp.completion.complete import complete
from rattish_lsp.protocol.positions import CODECS, Positions
from rattish_lsp.protocol.requests import HANDLERS, Asked
from rattish_lsp.protocol.session import Session
from rattish_lsp.rename_locals import Refused
from rattish_lsp.workspace import Source
from tests.lsp.test_explaining import SOURCE
from tests.lsp.test_names import EVERY_USE, Marked
from tests.lsp.test_test_files import TEST, WORKFLOW

TEXTS = [SOURCE, *(Marked(source).text for source in EVERY_USE.values())]
PIECES = [*'\n\r\t .:-#"\\|()[]{},\0\ufeff\u2028🐀', "", "\n  ", "{{", "}}", "node.", '["', "Node ", " when ", " == "]


@st.composite
def damaged(draw, texts):
    """A text with a few edits, and a cursor at the last of them."""
    text = draw(st.sampled_from(texts))
    for _ in range(draw(st.integers(1, 3))):
        start, piece = draw(st.integers(0, len(text))), draw(st.sampled_from(PIECES))
        text = text[:start] + piece + text[start + draw(st.sampled_from([0, 0, 1, 5, 40, 10_000])) :]
    return text, start + len(piece)


class AnyParams:
    """Has the members of every request."""

    def __init__(self, position, range):
        self.position, self.range, self.context = position, range, self
        self.new_name, self.include_declaration, self.only = "fresh", True, None


def ask_everything(text, offset, name="workflow.rattish"):
    session = Session()
    session.protocol._workspace = Workspace(None)
    session.files.add(Source("file:///nowhere/poll.rattish", Path("/nowhere/poll.rattish"), WORKFLOW))
    source = Source(f"file:///nowhere/{name}", Path("/nowhere", name), text)
    positions = session.positions(text)
    asked = Asked(session, source, session.analyse(source), positions)
    params = AnyParams(positions.position(offset), types.Range(types.Position(0, 0), positions.position(len(text))))
    answers = {"completion": complete(asked.analysis, positions.lines, offset)}
    for method, (handler, _) in HANDLERS.items():
        with suppress(Refused):
            answers[method] = handler(asked, params)
    return answers


@pytest.mark.parametrize(("name", "texts"), [("workflow.rattish", TEXTS), ("poll.test.rattish", [TEST])])
@settings(max_examples=150)
@given(data=st.data())
def test_every_request_is_answered(name, texts, data):
    text, offset = data.draw(damaged(texts))

    answers = ask_everything(text, offset, name)

    column = offset - max(text.rfind("\n", 0, offset), text.rfind("\r", 0, offset)) - 1
    assert all(0 <= offer.replaces <= column for offer in answers["completion"])
    assert all(number >= 0 for number in answers[types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL].data)
    # VS Code drops the whole outline if a name lies outside its symbol.
    for symbol in answers[types.TEXT_DOCUMENT_DOCUMENT_SYMBOL]:
        for each in (symbol, *(symbol.children or ())):
            assert each.name.strip()
            assert each.range.start <= each.selection_range.start <= each.selection_range.end <= each.range.end


@given(st.text("a\té\u2028🐀\n"), st.sampled_from(list(CODECS)))
def test_positions_round_trip(text, encoding):
    positions = Positions(text, encoding)

    assert [positions.offset(positions.position(offset)) for offset in range(len(text) + 1)] == [*range(len(text) + 1)]
