import json

import pytest

from rattish_grammar.expression_tree import Binary, Call, Invalid, Literal, Outcome, Reference, Select, Unary
from rattish_grammar.expressions import parse_binding, parse_expression, parse_expression_text, parse_route
from tests.grammar.examples import at, fixed, value_of


def bracketed(expression):
    match expression:
        case Binary(operator, left, right):
            return f"({bracketed(left)} {operator} {bracketed(right)})"
        case Unary(operator, operand):
            return f"({operator} {bracketed(operand)})"
        case Call(function, arguments):
            return f"{function.text}({', '.join(map(bracketed, arguments))})"
        case Reference(root, selectors):
            return root.key + "".join(f"/{selector.key}" for selector in selectors)
        case Select(target, selectors):
            return bracketed(target) + "".join(f"/{selector.key}" for selector in selectors)
        case Outcome(succeeded):
            return "succeeded" if succeeded else "failed"
        case Literal(value):
            return json.dumps(value)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("1 + 2 * 3 - 4 % -5", "((1 + (2 * 3)) - (4 % -5))"),
        ("(1 + 2) / -input.n", "((1 + 2) / (- input/n))"),
        ("NOT input.a==1 OR failed And exists input.b", "((not (input/a == 1)) or (failed and (exists input/b)))"),
        ("input.a is null or input.b is not null", "((is null input/a) or (is not null input/b))"),
        ('node.scan-and-fix.output contains "a or b"', '(node/scan-and-fix/output contains "a or b")'),
        ('"x" == input.a', '("x" == input/a)'),
        ('[1,\n    {"a": null}] + state.seen', '([1, {"a": null}] + state/seen)'),
        ('split(input.a, ",")[-1].b', 'split(input/a, ",")/-1/b'),
        ("if(is-empty(list()), run-id(), null)", "if(is-empty(list()), run-id(), null)"),
    ],
)
def test_precedence_and_forms(written, read):
    value, document = value_of(written)
    parsed = parse_expression(value)
    assert (bracketed(parsed.value), parsed.problems) == (read, ())
    assert at(document.text, parsed.value.span) == written


def test_each_selector_has_its_own_span():
    value, document = value_of('node.a.output.Exit_code["x y"][-1].0')
    selectors = parse_expression(value).value.selectors
    assert [each.key for each in selectors] == ["a", "output", "Exit_code", "x y", -1, 0]
    assert [at(document.text, each.span) for each in selectors] == ["a", "output", "Exit_code", '"x y"', "-1", "0"]


@pytest.mark.parametrize(
    ("text", "blamed", "words", "mended"),
    [
        ("input.a = 1", "=", "`==`", "input.a == 1"),
        ("!input.a", "!", "`not`", "not input.a"),
        ("input.a&&input.b", "&&", "`and`", "input.a and input.b"),
        ("input.a+1", "+", "space", "input.a + 1"),
        ("input.a -1", "-", "space", "input.a - 1"),
        ("input.a == yes", "yes", "quotes", 'input.a == "yes"'),
        ("input.a == 'b'", "'b'", "double quotes", 'input.a == "b"'),
        ("input.a ==", "==", "a value after", None),
        ("(1 + (2)", "(", "never closed", None),
        ("1 + 2)", ")", "closes nothing", None),
        ("1 < 2 < 3", "<", "chained", None),
        ("input.a is 3", "3", "`is null`", None),
        ("exists 3", "3", "reference", None),
        ("input.a in [1]", "in", "operator", None),
        ("nod.a.output", "nod.a.output", "isn't a reference", None),
        ('input.a == "b', '"b', "closing quote", None),
        ("", "", "expression", None),
        ("(" * 500 + "1" + ")" * 500, "(", "at most 64", None),
        ("not " * 5000 + "true", "not " * 5000 + "true", "at most 100", None),
        ("1" + " + 1" * 5000, "1" + " + 1" * 5000, "at most 100", None),
    ],
    ids=lambda text: str(text)[:20],
)
def test_mistakes(text, blamed, words, mended):
    parsed = parse_expression_text(text)
    [problem] = parsed.problems
    assert isinstance(parsed.value, Invalid)
    assert (at(text, problem.span), problem.fix and fixed(text, problem.fix)) == (blamed, mended)
    assert words in problem.message


@pytest.mark.parametrize(
    ("written", "target", "condition", "otherwise"),
    [
        ("Report", "Report", None, False),
        ("failed WHEN failed", "failed", "failed", False),
        ("when when 1 < 2", "when", "(1 < 2)", False),
        ("b otherwise", "b", None, True),
    ],
)
def test_routes(written, target, condition, otherwise):
    parsed = parse_route(value_of(written)[0])
    route = parsed.value
    assert (route.target.text, bracketed(route.condition), route.otherwise) == (target, condition, otherwise)
    assert parsed.problems == ()


@pytest.mark.parametrize(
    ("written", "target", "words"),
    [
        ("b when", "b", "a value after `when`"),
        ("b if failed", "b", "`when CONDITION`"),
        ("b, c", "b", "list"),
        ("b otherwise c", "b", "Nothing can follow"),
        ('["b"]', None, "list"),
        ("my_b", None, "`my_b`"),
        ("when failed", None, "target"),
    ],
)
def test_a_bad_route_keeps_what_it_can(written, target, words):
    parsed = parse_route(value_of(written)[0])
    [problem] = parsed.problems
    assert words in problem.message
    assert (parsed.value and parsed.value.target.text) == target


def binding_is(written, **options):
    parsed = parse_binding(value_of(written)[0], **options)
    if isinstance(parsed.value, Invalid):
        assert parsed.problems
        return "error"
    if parsed.problems:
        return "doubtful text"
    if isinstance(parsed.value, Literal):
        return "text" if parsed.value.value == written else "literal"
    return "expression"


BINDINGS = {
    "literal": ['"input.a and b"', '["a or b"]', "3", "true", "|\n    input.a"],
    "expression": ["input.a", "state.n + 1", '"a" + input.b', "1 + 2", "run-id()", "input.a.b_c"],
    "text": [
        *["this and that", "2024-01-05", "failed", "not failed", "trigger", "a < b", "my-input.txt", "5s"],
        *['"Yes," she said', "[draft] Notes", "data/input.csv", "Hello (1)"],
    ],
    "doubtful text": ["count + 1", '"a" + b', "Hello {{name}}", "{{name}}", "node..a", "input.my_name"],
    "error": [
        *["input.a +", "Hello input.name", "len(input.a", "f(a,node.b.output)", "input.dir/file"],
        *['{"a": 1,}', "[a, b]", '"open', '"C:\\Users"'],
    ],
}


@pytest.mark.parametrize(("written", "kind"), [(text, kind) for kind, texts in BINDINGS.items() for text in texts])
def test_bindings(written, kind):
    assert binding_is(written) == kind


def test_state_is_a_word_where_there_is_no_state():
    assert binding_is("the state.json file", state=False) == "text"
    assert binding_is("state.json", state=False) == "doubtful text"
    # These can only have been meant as expressions, so the compiler gets to say that there is no state.
    assert {binding_is(text, state=False) for text in ["state.n + 1", "len(state.seen)"]} == {"expression"}
