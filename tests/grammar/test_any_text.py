"""No text makes anything in the grammar raise, or point outside the text."""

from hypothesis import given, settings
from msgspec import Struct
from msgspec.structs import astuple

from rattish.highlighting import RattishLexer
from rattish_grammar.expressions import parse_binding, parse_expression, parse_expression_text, parse_route
from rattish_grammar.formatter import format_source
from rattish_grammar.parser import parse, parse_item_as_map
from rattish_grammar.spans import Span
from rattish_grammar.templates import parse_template
from rattish_grammar.tree import Scalar
from tests.grammar.examples import any_text, soup


def everything_in(tree, kind):
    if isinstance(tree, kind):
        yield tree
    elif isinstance(tree, Struct | tuple):
        for part in astuple(tree) if isinstance(tree, Struct) else tree:
            yield from everything_in(part, kind)


def assert_spans_lie_in(text, tree):
    assert all(0 <= span.start <= span.end <= len(text) for span in everything_in(tree, Span))


@settings(max_examples=200)
@given(any_text)
def test_any_file(text):
    document = parse(text)
    assert_spans_lie_in(text, document)
    for scalar in everything_in(document, Scalar):
        assert text[scalar.span.start : scalar.span.end] == scalar.raw
        for read in (parse_binding, parse_expression, parse_route, parse_template, parse_item_as_map):
            assert_spans_lie_in(text, read(scalar))


@settings(max_examples=200)
@given(soup)
def test_any_expression_or_template(text):
    assert_spans_lie_in(text, (parse_expression_text(text), parse_template(text)))


@settings(max_examples=200)
@given(any_text)
def test_formatting_settles_at_once(text):
    once = format_source(text)
    twice = format_source(once.value)
    assert (twice.value, twice.problems) == (once.value, once.problems)
    assert len(parse(once.value).comments) == len(parse(text).comments)


@given(any_text)
def test_highlighting_loses_no_text(text):
    assert "".join(piece for _, _, piece in RattishLexer().get_tokens_unprocessed(text)) == text
