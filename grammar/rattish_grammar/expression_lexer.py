"""Turns a value into the tokens of expressions.lark. Each token's value is a piece of the tree, with a span."""

import re
from collections.abc import Container

from rattish_grammar.expression_tree import ROOTS, Literal, Outcome
from rattish_grammar.json_reader import read_json, read_number, read_string
from rattish_grammar.lalr import Token
from rattish_grammar.limits import MAX_NESTING
from rattish_grammar.problems import (
    EXPECTED_TOKEN,
    INVALID_TOKEN,
    SOURCE_LIMIT_EXCEEDED,
    UNTERMINATED_STRING,
    Mistake,
    replacement,
)
from rattish_grammar.references import read_reference, read_selectors
from rattish_grammar.spans import Span
from rattish_grammar.spelling import NUMBER, SELECTOR, STRING, WORD, quote, shown
from rattish_grammar.tree import Kind, Name, Scalar, Value, plain

_TOKEN = re.compile(
    rf"\s*+(?:(?P<number>{NUMBER}(?![\w.]))|(?P<word>{WORD})(?P<selectors>{SELECTOR}*+)|(?P<string>{STRING})"
    r"|(?P<sign>[=!]==|<>|=~|-(?:eq|ne|[lg][te])(?= )|[=!<>]=|&&|\|\||'[^'\r\n]*'|.))",
    re.DOTALL,
)
_SELECTORS = re.compile(rf"{SELECTOR}++")
_OPERATORS = {
    **dict.fromkeys(["==", "!=", "<", "<=", ">", ">=", "contains", "matches"], "COMPARE"),
    **dict.fromkeys("+-", "ADD"),
    **dict.fromkeys("*/%", "MULTIPLY"),
}
_ENDS_AN_OPERAND = frozenset({"REFERENCE", "LITERAL", "NULL", "OUTCOME", "CLOSE", "SELECTORS"})
_FROM_OTHER_LANGUAGES = {"=": "==", "!": "not", "&&": "and", "||": "or", "===": "==", "!==": "!=", "<>": "!="}
_FROM_OTHER_LANGUAGES |= {"=~": "matches", "-eq": "==", "-ne": "!=", "-lt": "<", "-le": "<=", "-gt": ">", "-ge": ">="}
_INSTEAD_OF_OPERATOR = {
    "in": "Rattish has no operator `in`: write `LIST contains VALUE`.",
    "not": "`not` stands before the whole comparison, as in `not a contains b`.",
    "(": "A function is called by its name alone, as in `lower(x)`.",
}
_OUTCOMES = {"success": "succeeded", "succeed": "succeeded", "failure": "failed", "fail": "failed", "error": "failed"}


def literal(value: Value) -> Literal:
    """A value as a constant."""
    return Literal(plain(value), value, value.span)


def missing_operator(written: str, span: Span) -> Mistake:
    """For something that follows an operand directly."""
    message = f"Expected an operator such as `==`, `and` or `+` here, not {shown(written)}."
    return Mistake(EXPECTED_TOKEN, span, _INSTEAD_OF_OPERATOR.get(written.lower(), message))


class ExpressionLexer:
    """Reads `text`, which stands at `base` in the source. It stops at the first thing that is no token."""

    def __init__(self, text: str, base: int, fixed_terminals: dict[str, str], local_names: Container[str] = ()) -> None:
        self._local_names = local_names
        self._text = text
        self._base = base
        self._terminals = fixed_terminals | _OPERATORS
        self._tokens: list[Token] = []
        self._open_parentheses = 0
        self.spans: list[Span] = []
        """One for each token."""
        self.mistake: Mistake | None = None
        """Why the last token is UNKNOWN. The parser may yet find an earlier mistake."""

    def tokens(self, target: Name | None = None) -> list[Token]:
        """All the tokens. A route's `target` is read by the caller, as it may be any word."""
        position = self._add("TARGET", target, target.span) if target else 0
        try:
            while match := _TOKEN.match(self._text, position):
                position = self._selectors(self._token(match))
        except Mistake as mistake:
            self.mistake = mistake
            self._add("UNKNOWN", None, mistake.problem.span)
        return self._tokens

    def _selectors(self, position: int) -> int:
        selectors = _SELECTORS.match(self._text, position)
        if not selectors or self._tokens[-1].type not in ("CLOSE", "LITERAL"):
            return position
        span = self._span(*selectors.span())
        return self._add("SELECTORS", (read_selectors(selectors[0], span.start), span), span)

    def _span(self, start: int, end: int) -> Span:
        return Span(self._base + start, self._base + end)

    def _add(self, terminal: str, value: object, span: Span) -> int:
        """Gives the position after the token."""
        self._tokens.append(Token(terminal, value))
        self.spans.append(span)
        return span.end - self._base

    def _token(self, match: re.Match[str]) -> int:
        written = match[0].lstrip()
        span = self._span(match.end() - len(written), match.end())
        if match["word"]:
            return self._word(match["word"].lower(), written, span)
        if match["string"]:
            return self._add("LITERAL", literal(read_string(written, span.start)), span)
        if match["number"]:
            if written[0] == "-" and self._follows_operand():
                raise self._unspaced("-", Span(span.start, span.start + 1))
            return self._add("LITERAL", literal(read_number(written, span.start)), span)
        if written in ("[", "{"):
            if written == "[" and self._follows_operand():
                raise Mistake(EXPECTED_TOKEN, span, 'A selector is `[0]` or `["key"]`, with no space before it.')
            value = read_json(self._text, span.start - self._base, len(self._text), self._base)
            return self._add("LITERAL", literal(value), value.span)
        return self._sign(written, span)

    def _word(self, word: str, written: str, span: Span) -> int:
        has_selectors = len(written) > len(word)
        if word in ROOTS and (has_selectors or word == "trigger"):
            return self._add("REFERENCE", read_reference(written, span.start), span)
        if not has_selectors:
            if word in ("true", "false"):
                return self._add("LITERAL", literal(Scalar(Kind.BOOLEAN, written, word == "true", span)), span)
            if word == "null":
                return self._add("NULL", literal(Scalar(Kind.NULL, written, None, span)), span)
            if word in ("succeeded", "failed"):
                return self._add("OUTCOME", Outcome(word == "succeeded", span), span)
            if word in self._terminals:
                return self._add(self._terminals[word], Name(word, span), span)
            if word[0].isalpha() and self._text.startswith("(", span.end - self._base):
                return self._add("FUNCTION", Name(written, span), span)
        if self._follows_operand():
            raise missing_operator(written, span)
        if word in self._local_names:
            return self._add("REFERENCE", read_reference(written, span.start), span)
        if has_selectors or word in ROOTS:
            message = (
                f"{shown(written)} isn't a reference. One looks like `input.NAME`, `node.ID.output` or `state.NAME`."
            )
            raise Mistake(EXPECTED_TOKEN, span, message)
        if word in _OUTCOMES and self._tokens and self._tokens[-1].type in ("WHEN", "NOT", "AND", "OR"):
            fix = replacement(f"Did you mean `{_OUTCOMES[word]}`?", span, _OUTCOMES[word])
            raise Mistake(EXPECTED_TOKEN, span, f"{shown(written)} means nothing in a condition.", fix)
        message = f"{shown(written)} means nothing in an expression. Text needs double quotes."
        raise Mistake(EXPECTED_TOKEN, span, message, replacement("Put it in quotes", span, quote(written)))

    def _sign(self, sign: str, span: Span) -> int:
        terminal = self._terminals.get(sign)
        if terminal is None:
            raise self._unknown_sign(sign, span)
        if terminal in ("ADD", "MULTIPLY"):
            before, after = self._neighbours(span)
            if sign == "-" and not self._follows_operand() and after.strip():
                terminal = "NEGATE"
            elif self._follows_operand() and (before.strip() or after.strip()):
                raise self._unspaced(sign, span)
        self._open_parentheses += (sign == "(") - (sign == ")")
        if self._open_parentheses > MAX_NESTING:
            raise Mistake(SOURCE_LIMIT_EXCEEDED, span, f"Parentheses can be nested at most {MAX_NESTING} levels deep.")
        return self._add(terminal, Name(sign, span), span)

    def _follows_operand(self) -> bool:
        return bool(self._tokens) and self._tokens[-1].type in _ENDS_AN_OPERAND

    def _neighbours(self, span: Span) -> tuple[str, str]:
        start, end = span.start - self._base, span.end - self._base
        return self._text[max(start - 1, 0) : start], self._text[end : end + 1]

    def _spaced(self, sign: str, span: Span) -> str:
        before, after = self._neighbours(span)
        return (" " if before.strip() else "") + sign + (" " if after.strip() else "")

    def _unspaced(self, sign: str, span: Span) -> Mistake:
        fix = replacement("Add the spaces", span, self._spaced(sign, span))
        return Mistake(EXPECTED_TOKEN, span, f"`{sign}` needs a space on each side.", fix)

    def _unknown_sign(self, sign: str, span: Span) -> Mistake:
        if meant := _FROM_OTHER_LANGUAGES.get(sign):
            fix = replacement(f"Write `{meant}`", span, self._spaced(meant, span))
            return Mistake(INVALID_TOKEN, span, f"Rattish writes `{meant}`, not `{sign}`.", fix)
        if sign == '"':
            rest = Span(span.start, self._base + len(self._text))
            return Mistake(UNTERMINATED_STRING, rest, "This string has no closing quote.")
        if len(sign) > 1:
            fix = replacement("Use double quotes", span, quote(sign[1:-1]))
            return Mistake(INVALID_TOKEN, span, "Text stands in double quotes, not single ones.", fix)
        if sign == ".":
            return Mistake(EXPECTED_TOKEN, span, "A `.` stands between two parts of a reference, with no spaces.")
        return Mistake(INVALID_TOKEN, span, f"{shown(sign)} means nothing in an expression.")
