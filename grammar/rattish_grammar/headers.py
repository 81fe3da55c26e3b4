"""Reads the line that opens a declaration."""

import re
from typing import Literal

from msgspec import Struct

from rattish_grammar.problems import EXPECTED_TOKEN, UNEXPECTED_DECLARATION, Problem, replacement
from rattish_grammar.spans import Span
from rattish_grammar.spelling import GAP, is_identifier, shown
from rattish_grammar.tree import Name

type HeaderKind = Literal["version", "workflow", "node", "test"]

KEYWORDS: dict[str, HeaderKind] = {
    "rattish": "version",
    "radish": "version",
    "workflow": "workflow",
    "node": "node",
    "test": "test",
}
_HEADER = re.compile(
    rf"(?P<keyword>[\w-]++){GAP}(?P<name>[^:#\r\n]*+)(?P<colon>:)?{GAP}(?P<rest>[^#\r\n]*+)",
)


class Header(Struct, gc=False):
    """A header as far as it could be read. For a version, the span ends where its value may start."""

    kind: HeaderKind
    keyword: Name
    name: Name | None
    span: Span
    broken: bool = False


def read_header(text: str, start: int, line_end: int, problems: list[Problem]) -> Header | None:
    """The header at `start`, also if it is misspelt. None if the line is something else."""
    line = _HEADER.match(text, start, line_end)
    if line is None:
        return None
    keyword = Name(line["keyword"], Span(*line.span("keyword")))
    name, rest = _trimmed(line, "name"), _trimmed(line, "rest")
    span = Span(start, line.end("colon") if line["colon"] else (name or keyword).span.end)

    if kind := KEYWORDS.get(keyword.key):
        problem = _fault(kind, keyword, name, rest, span, has_colon=bool(line["colon"]))
    elif line["colon"] and (meant := _meant_keyword(keyword, name, rest)):
        kind = KEYWORDS[meant]
        meant = meant if keyword.text.islower() else meant.capitalize()
        message = f"No declaration starts with {shown(keyword.text)}. Did you mean `{meant}`?"
        problem = Problem(
            UNEXPECTED_DECLARATION, keyword.span, message, replacement(f"Write `{meant}`", keyword.span, meant)
        )
    else:
        return None
    if problem:
        problems.append(problem)
    return Header(kind, keyword, (name or rest) if kind in ("node", "test") else None, span, broken=bool(problem))


def _trimmed(line: re.Match[str], group: str) -> Name | None:
    text = line[group].rstrip()
    return Name(text, Span(line.start(group), line.start(group) + len(text))) if text else None


def _meant_keyword(keyword: Name, name: Name | None, rest: Name | None) -> str | None:
    from difflib import get_close_matches

    if name:
        if rest or not is_identifier(name.text):
            return None
        return "test" if get_close_matches(keyword.key[:20], ["test"], cutoff=0.7) else "node"
    return next(iter(get_close_matches(keyword.key[:20], ["rattish" if rest else "workflow"], cutoff=0.75)), None)


def _fault(
    kind: HeaderKind, keyword: Name, name: Name | None, rest: Name | None, span: Span, *, has_colon: bool
) -> Problem | None:
    word = keyword.text
    if kind == "version":
        if name or not has_colon:
            fix = replacement(f"Write `{word}: 1`", span, f"{word}: 1") if not has_colon else None
            return Problem(EXPECTED_TOKEN, span, f"The version line is written `{word}: 1`.", fix)
        return None
    if kind == "workflow":
        if extra := name or rest:
            message = f"`{word}:` stands alone. The workflow's name goes under it, as `name: …`."
            return Problem(UNEXPECTED_DECLARATION, extra.span, message)
    elif name is None:
        fix = None
        if rest and is_identifier(rest.text):
            header = f"{word} {rest.text}:"
            fix = replacement(f"Write `{header}`", Span(span.start, rest.span.end), header, safe=True)
        return Problem(UNEXPECTED_DECLARATION, span, f"A {kind} needs an id before the colon: `{word} my-id:`.", fix)
    elif not is_identifier(name.text):
        guess = "-".join(re.findall(r"[^\W_]+", name.text))
        fix = replacement(f"Call it `{guess}`", name.span, guess) if is_identifier(guess) else None
        message = f"{shown(name.text)} can't be an id. Start with a letter, and use only a-z, digits and inner hyphens."
        return Problem(UNEXPECTED_DECLARATION, name.span, message, fix)
    elif rest:
        return Problem(EXPECTED_TOKEN, rest.span, f"A {kind}'s fields go on the lines under its header, indented.")
    if not has_colon:
        fix = replacement("Add the colon", Span(span.end, span.end), ":", safe=True)
        return Problem(EXPECTED_TOKEN, span, "This header needs a `:` at its end.", fix)
    return None
