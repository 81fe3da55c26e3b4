"""Damaged text never crashes the compiler, and reusing work never changes what it finds."""

from hypothesis import given
from hypothesis import strategies as st

from rattish.interchange import as_json
from rattish.reporting import render
from rattish_compiler.analysis import Cache, analyse
from rattish_compiler.fixes import apply_fixes, safe_fixes
from rattish_compiler.lowering import values
from rattish_compiler.stored import dump_graph, load_graph
from tests.compiler.checking.marked import FOLDER, reader
from tests.compiler.checking.sample import FILES, SAMPLE, edits


def analysed(text, files=FILES, **options):
    return analyse(text, FOLDER / "workflow.rattish", read=reader(files), **options)


def findings(analysis):
    model = analysis.model
    return analysis.diagnostics, analysis.graph, model.symbols, model.occurrences, model.typed, model.links


def test_the_sample_is_valid():
    assert analysed(SAMPLE).diagnostics == []


@given(st.data())
def test_reuse_finds_what_a_fresh_analysis_does(data):
    text, cache = SAMPLE, Cache()
    analysed(text, cache=cache)
    for _ in range(3):
        text = data.draw(edits(text))

        assert findings(analysed(text, cache=cache, portable=True)) == findings(analysed(text, portable=True))


@given(edits(SAMPLE) | edits(SAMPLE).flatmap(edits) | st.text())
def test_any_text_gives_a_graph_or_errors_that_can_be_shown(text):
    analysis = analysed(text)

    assert len(as_json(analysis)) == len(analysis.diagnostics)
    for each in analysis.diagnostics:
        assert 0 <= each.span.start <= each.span.end <= len(text)
        assert each.code in render(each, text, "workflow.rattish")
    for node in analysis.model.nodes:
        assert analysis.model.scope(node, "to").nodes.keys() <= analysis.model.nodes.keys()
    if analysis.ok:
        assert dump_graph(load_graph(dump_graph(analysis.graph))) == dump_graph(analysis.graph)


@given(edits(SAMPLE).flatmap(edits))
def test_safe_fixes_settle_and_break_no_syntax(text):
    was_parsed = not analysed(text).document.problems
    for _ in range(5):
        text = apply_fixes(text, safe_fixes(analysed(text).diagnostics))

    assert safe_fixes(analysed(text).diagnostics) == []
    assert not (was_parsed and analysed(text).document.problems)


def test_a_node_that_only_moved_is_not_lowered_again(monkeypatch):
    cache = Cache()
    analysed(SAMPLE, cache=cache)
    lowered, lower = [], values.Lowering.value
    monkeypatch.setattr(
        values.Lowering, "value", lambda self, *args, **named: lowered.append(self.name) or lower(self, *args, **named)
    )

    analysed("# A comment\n" + SAMPLE.replace("Tidy up", "Tidy"), cache=cache)

    assert "prompt" in lowered
    assert not {"url", "command", "path"} & set(lowered)


def test_a_change_in_another_file_is_noticed():
    cache = Cache()
    analysed(SAMPLE, cache=cache)

    analysis = analysed(
        SAMPLE, FILES | {"child.rattish": FILES["child.rattish"].replace("number", "string")}, cache=cache
    )

    assert [each.code for each in analysis.diagnostics] == ["RATTISH_BINDING_TYPE_MISMATCH"]
