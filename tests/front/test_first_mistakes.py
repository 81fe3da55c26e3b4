"""The advice for what newcomers write first leads to what they meant."""

import pytest

from tests.commands import invoke
from tests.compiler.checking.marked import analysed, binding, check, command, mended, node


@pytest.mark.parametrize("value", ['{"text": node.a.output.text}', "[1, run-id()]", '[secret["TOKEN"]]'])
def test_a_computed_value_in_json_is_not_turned_into_text(value):
    [problem] = analysed(command("to: reader") + binding(value)).diagnostics

    assert "`object(" in problem.message
    assert not problem.fixes


@pytest.mark.parametrize("value", ['{"a": «"{{node.a.output.text}}"»}', '[1, {"a": [«"x {{ node.a.status }}"»]}]'])
def test_a_placeholder_inside_a_json_binding_is_no_silent_text(value):
    check(command("to: reader") + binding(value), "BINDING_LITERAL_LOOKS_LIKE_REFERENCE")


def test_an_expression_in_braces_is_not_turned_into_text():
    [problem] = analysed(node("file", "path: out/{{run-id()}}")).diagnostics

    assert "a name under `with`" in problem.message
    assert not problem.fixes


def test_quotes_in_a_quoted_placeholder_are_escaped_and_no_others_added():
    analysis = mended(analysed(node("file", 'path: "{{row["a b"]}}.txt"', "with:", '  row: {"a b": "c"}')))

    assert r'path: "{{row[\"a b\"]}}.txt"' in analysis.text
    assert analysis.diagnostics == []


@pytest.mark.parametrize("name", ["run", "compile", "graph"])
@pytest.mark.parametrize(
    ("files", "advice"),
    [(["remind.rattish", "remind.test.rattish"], "Did you mean remind.rattish?"), ([], "`rattish init`")],
)
def test_a_folder_without_the_usual_file(name, files, advice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file in files:
        (tmp_path / file).touch()

    result = invoke(name)

    assert result.exit_code == 2
    assert advice in result.stderr
