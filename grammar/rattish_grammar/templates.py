"""Strings with `{{placeholders}}`."""

import re

from rattish_grammar.expression_tree import Placeholder, Reference, Selector, Template, Text
from rattish_grammar.problems import TEMPLATE_INVALID, Mistake, Parsed, Problem, replacement
from rattish_grammar.references import read_reference
from rattish_grammar.spans import Span
from rattish_grammar.spelling import BARE_KEY, COMPUTED, SELECTOR, shown
from rattish_grammar.tree import Kind, Name, Scalar

_PLACEHOLDER = (
    rf"\{{\{{[ \t]*+(?P<reference>{BARE_KEY}{SELECTOR}*+)[ \t]*+(?:\|[ \t]*+(?P<filter>{BARE_KEY})[ \t]*+)?\}}\}}"
)
# In `{{{name}}}`, as in a JSON template or `${{{name}}}`, the first brace is text.
_BRACES = re.compile(
    rf"(?P<opening>\{{\{{\{{\{{)|(?P<closing>\}}\}}\}}\}})|{_PLACEHOLDER}"
    r"|(?P<malformed>\{\{(?!\{)(?:[^{}\r\n]*+\}\})?)"
)


def parse_template(source: Scalar | str) -> Parsed[Template]:
    """Split a string into text and placeholders. For a plain `str`, such as a prompt file, spans are offsets in it.

    A malformed placeholder gives one problem, and stays as text.
    """
    if isinstance(source, str):
        source = Scalar(Kind.BARE, source, source, Span(0, len(source)))
    text = source.text
    parts: list[Text | Placeholder] = []
    problems: list[Problem] = []
    pieces: list[str] = []  # of the text that began at `text_start`
    text_start = position = open_escapes = 0

    def end_text(end: int) -> None:
        if joined := "".join(pieces):
            parts.append(Text(joined, source.source_span(text_start, end)))
        pieces.clear()

    for match in _BRACES.finditer(text) if "{{" in text else ():
        pieces.append(text[position : match.start()])
        position = match.end()
        if match["opening"]:
            open_escapes += 1
            pieces.append("{{")
        elif match["closing"]:
            pieces.append("}}" if open_escapes else "}}}}")
            open_escapes = max(open_escapes - 1, 0)
        elif placeholder := _placeholder(match, source):
            end_text(match.start())
            parts.append(placeholder)
            text_start = position
        else:
            pieces.append(match[0])
            problems.append(_malformed(match, source))
    pieces.append(text[position:])
    end_text(len(text))
    return Parsed(Template(tuple(parts)), tuple(problems))


def _placeholder(match: re.Match[str], source: Scalar) -> Placeholder | None:
    if not match["reference"]:
        return None
    start = match.start("reference")
    try:
        reference = read_reference(match["reference"], start if source.anchors else source.span.start + start)
    except Mistake:
        return None
    if source.anchors:
        reference = _in_source(reference, source)
    name = Name(match["filter"], source.source_span(*match.span("filter"))) if match["filter"] else None
    return Placeholder(reference, name, source.source_span(*match.span()))


def _in_source(reference: Reference, source: Scalar) -> Reference:
    """The reference with its places in the decoded text turned into places in the source."""

    def located(span: Span) -> Span:
        return source.source_span(span.start, span.end)

    selectors = tuple(Selector(each.key, located(each.span), each.bracketed) for each in reference.selectors)
    return Reference(Name(reference.root.text, located(reference.root.span)), selectors, located(reference.span))


def _malformed(match: re.Match[str], source: Scalar) -> Problem:
    written, span = match[0], source.source_span(*match.span())
    if written == "{{":
        message = (
            "This `{{` opens a placeholder that isn't closed on its line. For the braces themselves, write `{{{{`."
        )
        return Problem(TEMPLATE_INVALID, span, message)
    if re.match(COMPUTED, written[2:].lstrip()):
        message = (
            f"{shown(written)} isn't a placeholder, which holds one name or reference. "
            "Give the expression a name under `with`, and put that name in the braces."
        )
        return Problem(TEMPLATE_INVALID, span, message)
    message = (
        f"{shown(written)} isn't a placeholder, which holds one name or reference. "
        "Work out anything else under `with`; for the braces themselves, write `{{{{` and `}}}}`."
    )
    raw = source.raw[span.start - source.span.start : span.end - source.span.start]
    return Problem(TEMPLATE_INVALID, span, message, replacement("Keep the braces as text", span, "{{" + raw + "}}"))
