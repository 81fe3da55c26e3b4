import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rattish_grammar.durations import parse_duration
from rattish_grammar.parser import parse_item_as_map
from rattish_grammar.tree import Kind, plain
from tests.grammar.examples import at, fixed, value_of


@pytest.mark.parametrize(
    ("written", "kind", "value"),
    [
        ("echo a: b", Kind.BARE, "echo a: b"),
        ('"a\\n#b"  # note', Kind.QUOTED, "a\n#b"),
        ("TRUE", Kind.BOOLEAN, True),
        ("None", Kind.NONE, None),
        ("null", Kind.NULL, None),
        ("-12", Kind.INTEGER, -12),
        ("1e3", Kind.NUMBER, 1000.0),
        *[(text, Kind.DURATION, text) for text in ["5s", "2H", "1h30m", "PT1M"]],
        *[(text, Kind.REFERENCE, text) for text in ["input.txt", 'Node.a.output["x y"][0].exit_code', 'secret["A"]']],
        *[(text, Kind.BARE, text) for text in ["yes", "007", "+1", ".5", "1.2.3", "0s", "1.5s", "2w", "٣", "|x"]],
        *[(text, Kind.BARE, text) for text in ["input", "input.my_file.txt", "state.json", "node.js is fine"]],
        *[(text, Kind.MALFORMED, text) for text in ['"$X" -v', "[a, b]", "[ -f x ]", "{{name}}", "[1] + state.list"]],
    ],
)
def test_spelling_decides_the_kind(written, kind, value):
    scalar, document = value_of(written)
    assert (scalar.kind, scalar.value, document.problems) == (kind, value, ())
    assert at(document.text, scalar.span) == scalar.raw


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("echo hi # note", "echo hi"),
        ("echo \"a # b\" 'c # d' # note", "echo \"a # b\" 'c # d'"),
        ("echo ${#x} $(a # b) [#] # note", "echo ${#x} $(a # b) [#]"),
        ("it's fine # note", "it's fine"),
        ("sad :( # note", "sad :("),
        ('echo "a \\" # b" # note', 'echo "a \\" # b"'),
    ],
)
def test_a_pair_of_quotes_or_brackets_protects_a_hash(written, value):
    scalar, document = value_of(written)
    assert scalar.value == value
    assert [comment.text for comment in document.comments] == ["# note"]


@pytest.mark.parametrize("written", ["echo a#b", "https://example.org/#top", "echo $#"])
def test_a_touching_hash_never_cuts_silently(written):
    _, document = value_of(f"{written}  # note")
    [problem] = document.problems
    assert (problem.code, at(document.text, problem.span)) == ("RATTISH_AMBIGUOUS_COMMENT", "#")
    assert fixed(document.text, problem.fix).endswith(f'"{written}"  # note\n')


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("|\n    a\n\n      b # c\n   \n\n  y: 1", "a\n\n  b # c\n"),
        ("| # note\n     odd\n   less", "  odd\nless\n"),
        ("|\n    all:\n    \tmake", "all:\n\tmake\n"),
        ("|\n\t\ta\r\n\t\tb\r\n", "a\nb\n"),
        ("|\n    a\u2028b\x0cc", "a\u2028b\x0cc\n"),
        ("|", ""),
    ],
)
def test_blocks(written, text):
    block, document = value_of(written)
    assert (block.kind, block.value, document.problems) == (Kind.BLOCK, text, ())


def test_a_block_stands_wherever_a_string_does():
    value, _ = value_of("\n    a: |\n      one\n    b:\n      - |\n        two\n      - three")
    assert plain(value) == {"a": "one\n", "b": ["two\n", "three"]}


@pytest.mark.parametrize(
    "written", ["a rat", '"\\ud83d\\udc00\\n\\u00e9 rat\\t"', "|\r\n    one\r\n\r\n\t\t  rat\r\n    two", '["\\" rat"]']
)
def test_decoded_text_maps_back_to_the_source(written):
    value, document = value_of(written)
    scalar = value.items[0] if written[0] == "[" else value
    index = scalar.text.index("rat")
    assert at(document.text, scalar.source_span(index, index + 3)) == "rat"


def test_json_spans_lines_at_any_indentation_and_its_parts_have_spans():
    value, document = value_of('{\n"Key": [\n1,\n     true]\n} # note\n  y: 2')
    [field] = value.fields
    assert (plain(value), document.problems) == ({"Key": [1, True]}, ())
    assert [at(document.text, part.span) for part in [field.name, *field.value.items]] == ['"Key"', "1", "true"]


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    ),
    st.booleans(),
)
def test_json_is_read_as_python_reads_it(data, ascii_only):
    value, _ = value_of(json.dumps([data], ensure_ascii=ascii_only, indent=1))
    assert plain(value) == [data]


@pytest.mark.parametrize(
    ("written", "blamed", "words"),
    [
        ("[1, 2,]", ",", "no comma"),
        ('{"a": 1, "a": 2}', '"a"', "already has"),
        ("{'a': 1}", "'a'", "double quotes"),
        ("[True]", "True", "`true`"),
        ("[1e999]", "1e999", "too big"),
        ("[1, # one\n    2]", "#", "comments"),
        ('{"a": [1,\n    2]', "{", "never closed"),
        ("[1] x", "[1] x", "one JSON value"),
        ("[ -f x ]", "[ -f x ]", "quotes"),
        ("{{name}}/a", "{{name}}/a", "placeholder"),
        ('"C:\\Users"', "\\U", "backslash"),
        ('"\\ud800"', "\\ud800", "half"),
        ('"open', '"open', "no closing quote"),
    ],
)
def test_a_malformed_value_keeps_its_problem_and_spares_the_next_field(written, blamed, words):
    scalar, document = value_of(f"{written}\n  y: 2")
    assert at(document.text, scalar.problem.span) == blamed
    assert words in scalar.problem.message
    assert document.problems == ()
    assert plain(document.declarations[1].fields[1].value) == 2


def test_an_item_is_text_until_it_is_asked_for_as_a_map():
    value, document = value_of('\n    - fail: no: route\n    - output: {"n": 1}\n    - plain text')
    assert plain(value) == ["fail: no: route", 'output: {"n": 1}', "plain text"]
    first, second, third = map(parse_item_as_map, value.items)
    assert (plain(first.value), plain(second.value), third) == ({"fail": "no: route"}, {"output": {"n": 1}}, None)
    assert at(document.text, second.value.fields[0].value.span) == '{"n": 1}'


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        *[("250ms", 0.25), ("2H", 7200), ("1d2h3m4s5ms", 93784.005), ("PT1M", 60), ("P1DT0.5S", 86400.5)],
        *[(text, None) for text in ["", "0s", "5", "5 s", "1.5s", "30m1h", "P", "PT", "P1M", "P1DT"]],
    ],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds
