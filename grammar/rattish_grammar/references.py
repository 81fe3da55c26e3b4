"""Splits a reference into its root and selectors."""

import re

from rattish_grammar.expression_tree import Reference, Selector
from rattish_grammar.json_reader import read_string
from rattish_grammar.spans import Span
from rattish_grammar.spelling import STRING, WORD
from rattish_grammar.tree import Name

_ROOT = re.compile(WORD)
_SELECTOR = re.compile(
    rf"\.(?:(?P<position>(?:0|[1-9][0-9]{{0,14}})(?![\w-]))|(?P<name>{WORD}))"
    rf"|\[ *(?:(?P<index>-?[0-9]+)|(?P<key>{STRING})) *\]"
)


def read_selectors(raw: str, start: int) -> tuple[Selector, ...]:
    """The selectors in `raw`, which stands at `start` and matches `spelling.SELECTOR`. Raises for a bad escape."""
    selectors = []
    for match in _SELECTOR.finditer(raw):
        form = match.lastgroup
        assert form is not None
        span = Span(start + match.start(form), start + match.end(form))
        if form == "name":
            selectors.append(Selector(match[form], span))
        elif form == "key":
            selectors.append(Selector(read_string(match[form], span.start).text, span, bracketed=True))
        else:
            selectors.append(Selector(int(match[form]), span, bracketed=form == "index"))
    return tuple(selectors)


def read_reference(raw: str, start: int) -> Reference:
    """The reference `raw`, a word and its selectors, which stands at `start`. Raises for a bad escape."""
    root = _ROOT.match(raw)
    assert root is not None
    name = Name(root[0], Span(start, start + root.end()))
    return Reference(name, read_selectors(raw, start), Span(start, start + len(raw)))
