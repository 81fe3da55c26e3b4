import pytest
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Error, Keyword, Name, Number, Operator, String

from rattish.highlighting import RattishLexer
from tests.grammar.examples import RICH


@pytest.mark.parametrize(
    ("piece", "token"),
    [
        ("Node", Keyword.Declaration),
        ("each", Name.Class),
        ("delay", Name.Attribute),
        ("1h30m", Number),
        ("# the loop", Comment.Single),
        ("# two lines", Comment.Single),
        ("\n    # not a comment\n    wc -w < ", String.Heredoc),
        ("{{node.each.output.path}}", String.Interpol),
        ("integer", Name.Function),
        ('node.each.output["size"]', Name.Variable),
        ("otherwise", Keyword),
        ('"enum"', Name.Attribute),
        ("API_KEY", Name.Attribute),
    ],
)
def test_a_file(piece, token):
    tokens = list(RattishLexer().get_tokens(RICH))
    assert (token, piece) in tokens
    assert Error not in dict(tokens)


def test_a_lone_expression():
    tokens = list(RattishLexer().get_tokens("len(input.a) > 1 and true"))
    assert {(Name.Function, "len"), (Name.Variable, "input.a"), (Operator.Word, "and")} <= set(tokens)


def test_pygments_finds_the_lexer():
    assert isinstance(get_lexer_for_filename("workflow.rattish"), RattishLexer)
