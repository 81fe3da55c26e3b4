import pytest
from hypothesis import given
from hypothesis import strategies as st

from rattish_grammar.expression_tree import Text
from rattish_grammar.templates import parse_template
from tests.grammar.examples import at, fixed, value_of


def rendered(template):
    return "".join(part.text if isinstance(part, Text) else f"<{part.reference.root.text}>" for part in template.parts)


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("a {{b}} {{ c.d_e[0] | raw }}", "a <b> <c>"),
        ('{{row["}}"]}}', "<row>"),
        ("{{{{b}}}}", "{{b}}"),
        ("docker ps --format '{{{{.ID}}'", "docker ps --format '{{.ID}}'"),
        ('{"a": {"b": {"c": {"d": 1}}}}', '{"a": {"b": {"c": {"d": 1}}}}'),
        ('{"a": {"b": {{c}}}}', '{"a": {"b": <c>}}'),
        ("${{{name}}}", "${<name>}"),
        ("{{{{{{a}}}}}}", "{{<a>}}"),
        ("", ""),
    ],
)
def test_braces(text, result):
    parsed = parse_template(text)
    assert (rendered(parsed.value), parsed.problems) == (result, ())


@pytest.mark.parametrize("written", ['"\\t{{row[\\"a b\\"].c | raw}}"', '|\r\n    x\r\n    {{row["a b"].c | raw}}\r\n'])
def test_a_placeholder_has_its_places_in_the_source(written):
    value, document = value_of(written)
    placeholder = parse_template(value).value.parts[1]
    reference = placeholder.reference
    assert [selector.key for selector in reference.selectors] == ["a b", "c"]
    pieces = [reference.root, reference.selectors[1], placeholder.filter]
    assert [at(document.text, piece.span) for piece in pieces] == ["row", "c", "raw"]


def test_each_malformed_placeholder_is_reported_and_stays_text():
    text = "{{.ID}} {{a}} {{a + 1}} {{open\n}}"
    parsed = parse_template(text)
    assert [at(text, problem.span) for problem in parsed.problems] == ["{{.ID}}", "{{a + 1}}", "{{"]
    assert rendered(parsed.value) == text.replace("{{a}}", "<a>")
    assert fixed(text, parsed.problems[0].fix).startswith("{{{{.ID}}}} ")


@given(st.text("{} a\n"))
def test_text_without_an_opening_pair_is_left_alone(text):
    text = text.replace("{", "{ ")
    assert rendered(parse_template(text).value) == text
