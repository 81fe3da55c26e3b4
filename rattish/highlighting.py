"""Syntax colours for Pygments, and so for the REPL, for rich and for documentation tools."""

# Pygments' stubs leave `bygroups` untyped.
# mypy: allow-untyped-calls

import re
from collections.abc import Iterator
from typing import Any

from pygments.lexer import RegexLexer, bygroups, default, include, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Text, Whitespace

from rattish_grammar.expression_tree import ROOTS
from rattish_grammar.spelling import BARE_KEY, NUMBER, SELECTOR, STRING, WORD

_KEY = rf"{BARE_KEY}|{STRING}"
_REFERENCE = rf"(?:{'|'.join(sorted(ROOTS))}){SELECTOR}++"
_PLACEHOLDER = r"\{\{(?!\{)[^{}\n]*+\}\}"
_VALUE_END = r"(?=[ \t]*+(?:#|$))"
# A value is coloured as an expression if a reference stands where one could, or if it opens with a call.
_LOOKS_LIKE_EXPRESSION = rf"(?=(?:[^\n{{#]*?[ (,])?{_REFERENCE}|{WORD}\()"


def _block(lexer: RegexLexer, match: re.Match[str]) -> Iterator[tuple[int, Any, str]]:
    """A field or item with a `|` block, which runs for as long as lines are indented deeper."""
    for group, token in enumerate([Whitespace, Name.Attribute, Punctuation, Comment.Single], start=1):
        if match[group]:
            yield match.start(group), token, match[group]
    offset = match.start("body")
    for index, piece in enumerate(re.split(f"({_PLACEHOLDER})", match["body"])):
        if piece:
            yield offset, String.Interpol if index % 2 else String.Heredoc, piece
        offset += len(piece)


class RattishLexer(RegexLexer):
    """Rattish workflows and tests, and the lone expressions of the REPL."""

    name = "Rattish"
    aliases = ["rattish"]
    filenames = ["*.rattish", "*.rad"]
    mimetypes = ["text/x-rattish"]
    flags = re.MULTILINE | re.IGNORECASE

    tokens = {
        "root": [
            (
                rf"^([ \t]++)((?:{_KEY})(?= *:)|(?=-))((?: *:|-)[ \t]*+\|[ \t]*+)(#.*)?$"
                r"(?P<body>(?:(?:\n[ \t]*+)*?\n\1[ \t].*)*+)",
                _block,
            ),
            (r"\n|[ \t]+", Whitespace),
            (r"#.*", Comment.Single),
            (r"^(rattish|radish|workflow)( *)(:)", bygroups(Keyword.Declaration, Whitespace, Punctuation), "value"),
            (rf"^(node|test)( +)({WORD})( *:)?", bygroups(Keyword.Declaration, Whitespace, Name.Class, Punctuation)),
            (r"(to|then|if|while|until|retry-if)( *:)", bygroups(Name.Attribute, Punctuation), "expression"),
            (rf"({_KEY})( *:)", bygroups(Name.Attribute, Punctuation), "value"),
            (rf"(?<!^)(-)(?= +{WORD} +(?:when |otherwise{_VALUE_END}))", Punctuation, "expression"),
            (r"(?<!^)-(?!\S)", Punctuation, "value"),
            default("expression"),
        ],
        "line-end": [(r"\n", Whitespace, "#pop"), (r"[ \t]+", Whitespace), (r"#.*", Comment.Single)],
        "value": [
            include("line-end"),
            (rf"(?:true|false|null|none){_VALUE_END}", Keyword.Constant),
            (rf"(?:{NUMBER}|(?:[0-9]++(?:ms|[smhd]))++){_VALUE_END}", Number),
            (rf'(?=["\[]|\{{(?!\{{))|{_LOOKS_LIKE_EXPRESSION}', Text, ("#pop", "expression")),
            default(("#pop", "text")),
        ],
        "text": [
            (r"\n", Whitespace, "#pop"),
            (r"([ \t]++)(#.*)", bygroups(Whitespace, Comment.Single)),
            (r'"(?=[^"\n]*")', String, "double-quoted"),
            (r"'(?=[^'\n]*')", String, "single-quoted"),
            include("placeholder"),
            (r"""[^\s{"']+|[ \t]+|.""", String),
        ],
        "placeholder": [(r"\{\{\{\{", String.Escape), (_PLACEHOLDER, String.Interpol)],
        "single-quoted": [(r"'|$", String, "#pop"), include("placeholder"), (r"[^'{\n]+|\{", String)],
        "double-quoted": [
            (r'"|$', String, "#pop"),
            (r"\\.", String.Escape),
            include("placeholder"),
            (r'[^"\\{\n]+|.', String),
        ],
        "expression": [
            include("line-end"),
            (_REFERENCE, Name.Variable),
            (words(("when", "otherwise", "succeeded", "failed"), suffix=r"(?![\w-])"), Keyword),
            (words(("and", "or", "not", "contains", "matches", "exists", "is"), suffix=r"(?![\w-])"), Operator.Word),
            (rf"{WORD}(?=\()", Name.Function),
            include("json-value"),
            (r"[=!<>]=|[-+*/%<>]", Operator),
            (WORD, Name),
            (r".", Punctuation),
        ],
        "json-value": [
            (r'"', String, "double-quoted"),
            (rf"{NUMBER}(?!\w)", Number),
            (r"(?:true|false|null)(?![\w-])", Keyword.Constant),
            (r"[\[{]", Punctuation, "json"),
        ],
        "json": [
            (r"[\]}]", Punctuation, "#pop"),
            # JSON that was left open ends at the next field or header.
            (rf"(?=\n(?:[ \t]*+{BARE_KEY}:|node |test ))", Text, "#pop"),
            (r"\n|[ \t]+", Whitespace),
            (rf"{STRING}(?=[ \t]*+:)", Name.Attribute),
            include("json-value"),
            (r"\w+", Text),
            (r".", Punctuation),
        ],
    }
