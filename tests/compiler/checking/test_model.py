import pytest

from rattish_compiler.analysis import analyse
from rattish_grammar.expressions import parse_expression_text
from tests.compiler.checking.marked import FOLDER, reader
from tests.compiler.checking.sample import FILES, SAMPLE


def model_of(text):
    return analyse(text, FOLDER / "workflow.rattish", read=reader(FILES)).model


@pytest.mark.parametrize(
    ("key", "uses"),
    [
        (("node", "", "fetch"), 4),
        (("node", "", "tidy"), 1),
        (("input", "", "jobs"), 2),
        (("state", "rows", "best"), 7),
        (("collected", "rows", "texts"), 1),
        (("local", "fetch", "token"), 1),
        (("local", "summary", "all"), 1),
    ],
)
def test_every_use_of_a_name_is_found(key, uses):
    model = model_of(SAMPLE)

    spans = [each.span for each in (*model.symbols, *model.occurrences) if each.key == key]

    assert [SAMPLE[span.start : span.end] for span in spans] == [key[2]] * (1 + uses)


def test_scope_depends_on_the_field():
    model = model_of(SAMPLE)

    assert "rows" not in model.scope("rows", "while").nodes
    assert "score" not in model.scope("rows", "while").nodes
    assert "score" in model.scope("rows", "until").nodes
    assert list(model.scope("show").nodes["rows"]) == ["result", "status", "error"]
    assert (list(model.scope("score").state), model.scope("show").state) == (["best", "seen"], {})


def test_scope_leaves_out_what_runs_later_and_puts_the_sure_first():
    assert list(model_of(SAMPLE).scope("score").nodes) == ["rows", "fetch", "stop", "tidy"]


def test_scope_is_there_in_a_half_typed_node():
    model = model_of(SAMPLE.replace("best: state.best\n", "best: node.rows.output.\n  ti\n"))

    assert {"name", "size"} <= model.scope("score").nodes["rows"]["output"].members.keys()


def test_a_lone_expression_is_checked_at_a_place():
    model = model_of(SAMPLE)
    expression = parse_expression_text("state.best + 1").value

    assert str(model.check(expression, "score").type) == "number"
    assert [each.code for each in model.check(expression).diagnostics] == ["RATTISH_UNRESOLVED_REFERENCE"]


def test_links_lead_to_files():
    links = {(link.path.name, link.line) for link in model_of(SAMPLE).links}

    assert links == {("rows.csv", 0), ("tasks.py", 1), ("child.rattish", 0)}
