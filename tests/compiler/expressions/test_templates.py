import posixpath
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rattish_compiler.expressions.prompts import prompt_problems, render_prompt
from rattish_compiler.expressions.templates import check_template
from rattish_compiler.types import INTEGER, STDOUT, object_of
from rattish_compiler.values import EvaluationError
from tests.compiler.expressions.place import Place, render


@pytest.mark.parametrize(
    ("place", "text", "x", "expected"),
    [
        ("text", "{{x}}", [1], [1]),
        ("text", "{ {{x}} } {0}", {"b": 2.0, "a": "{{x}}"}, '{ {"a":"{{x}}","b":2} } {0}'),
        ("url", "{{x}}", "https://a.test/b?c=d", "https://a.test/b?c=d"),
        ("url", "{{x}}/v1", "https://a.test", "https://a.test/v1"),
        ("url", "{{x}}?q={{x}}", "https://a.test", "https://a.test?q=https%3A%2F%2Fa.test"),
        ("url", "https://a.test/{{x}}", "../é ?#", "https://a.test/..%2F%C3%A9%20%3F%23"),
        ("url", "https://a.test/?path=/{{x}}", "..", "https://a.test/?path=/.."),
        ("url", "http://{{x}}/a", "a.test:8080", "http://a.test:8080/a"),
        ("url", "http://a.test:{{x}}/a", 8080, "http://a.test:8080/a"),
        ("url", "https://api{{x}}.a.test", "-eu", "https://api-eu.a.test"),
        ("url", "https://me:{{x}}@a.test", "p@/", "https://me:p%40%2F@a.test"),
        ("path", "{{x}}", "../a", "../a"),
        ("path", "{{x}}/a", "/tmp", "/tmp/a"),
        ("path", "out/{{x}}.txt", "a/b", "out/a/b.txt"),
        ("path", "out/{{x}}/a", ".", "out/./a"),
        ("path", "../out/a{{x}}.txt", "", "../out/a.txt"),
        ("path", "{{x}}.txt", "~/a", "./~/a.txt"),
        ("header", "Bearer {{x}}", "a b", "Bearer a b"),
        ("header", "{{x}}", None, None),
    ],
)
def test_a_value_in_its_place(place, text, x, expected):
    assert render(text, place, x=x) == expected


@pytest.mark.parametrize(
    ("place", "text", "x"),
    [
        ("url", "https://a.test/users/{{x}}/posts", ".."),
        ("url", "https://a.test/users/.{{x}}?a=/b", "."),
        ("url", "https://{{x}}.a.test/", "b.test/"),
        ("url", "https://a.test{{x}}", ".b.test"),
        ("url", "https://a.test:{{x}}/", "@b.test"),
        ("url", "https://a.test:{{x}}/", "b.test"),
        ("url", "https://{{x}}/b.test", ""),
        ("path", "{{x}}", ""),
        ("path", "{{x}}/a", ""),
        ("path", "{{x}}/a", None),
        ("path", "out/{{x}}", ""),
        ("path", "out/{{x}}/", "."),
        ("path", "out/{{x}}/a", ""),
        ("path", "out/{{x}}", "a/../../out/b"),
        ("path", "out/{{x}}{{x}}/a", "."),
        ("path", "{{x}}.txt", "/etc/a"),
        ("path", "out/{{x}}", "a\0"),
        ("header", "{{x}}", "a\r\nB: c"),
        ("header", "a {{x}}", "b\n"),
    ],
)
def test_a_value_that_would_be_more_than_data(place, text, x):
    with pytest.raises(EvaluationError, match=r"^`x` is .*, which"):
        render(text, place, x=x)


@given(st.lists(st.text("./a", max_size=7), min_size=2, max_size=2))
def test_no_value_leaves_its_folder(values):
    for text in ("out/{{a}}{{b}}", "out/{{a}}/{{b}}.txt", "out/x{{a}}.{{b}}/y"):
        try:
            path = render(text, "path", a=values[0], b=values[1])
        except EvaluationError:
            continue
        assert posixpath.normpath(path).startswith("out/")


@given(st.text(min_size=3))
def test_any_text_comes_through_a_url(x):
    url = urlsplit(render("https://a.test/a/{{x}}?q={{x}}", "url", x=x))
    assert [unquote(name) for name in url.path.split("/")] == ["", "a", x]
    assert parse_qs(url.query) == {"q": [x]}


def test_an_absent_value_is_an_error():
    with pytest.raises(EvaluationError, match="no member `b`"):
        render("a {{x.b}}", x={})


@pytest.mark.parametrize(
    ("place", "text", "code"),
    [
        ("text", "{{file.nmae}}", "TEMPLATE_INVALID"),
        ("text", "{{n | raw}}", "TEMPLATE_INVALID"),
        ("text", "a {{", "TEMPLATE_INVALID"),
        ("path", "out/{{out}}", "RAW_STDOUT"),
        ("shell", "echo {{n | wrods}}", "TEMPLATE_INVALID"),
        ("shell", "echo {{n | words}}", "TEMPLATE_TYPE_MISMATCH"),
        ("shell", "echo $(( {{file}} + 1 ))", "TEMPLATE_TYPE_MISMATCH"),
    ],
)
def test_mistakes(place, text, code):
    types = {"file": object_of({"name": INTEGER}), "n": INTEGER, "out": STDOUT}
    assert [each.code for each in check_template(text, Place(types), place=place).diagnostics] == [f"RATTISH_{code}"]


def test_a_prompt_file():
    assert render_prompt("{{ Row.n }}", {"row": {"n": 2}}) == "2"
    assert prompt_problems("Hello\r\n{{nmae}}", ["name"]) == ["Line 2: No local is named `nmae`. Did you mean `name`?"]
    with pytest.raises(EvaluationError, match="Line 1"):
        render_prompt("{{a", {})
