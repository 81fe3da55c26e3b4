"""The extension's snippets, held to the compiler."""

import json
import re
from pathlib import Path

import pytest

from rattish_compiler.contracts.catalog import SOURCE_TYPES
from tests.lsp.marks import Marked

SNIPPETS = json.loads((Path(__file__).parents[2] / "lsp/vscode/snippets.json").read_text())


@pytest.mark.parametrize("source", SOURCE_TYPES)
def test_each_source_has_a_snippet_that_is_valid_as_it_stands(source):
    [body] = [snippet["body"] for snippet in SNIPPETS.values() if snippet["prefix"] == f"loop-{source}"]
    text, replaced = "\n".join(body), True
    while replaced:
        text, replaced = re.subn(r"\$\{\d+:((?:\\}|[^$}\\])*)\}", r"\1", text)

    assert Marked(text.replace(r"\}", "}")).analysis.diagnostics == []
