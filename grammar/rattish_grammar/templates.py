"""Strings with `{{placeholders}}`."""

from rattish_grammar.expression_tree import Template
from rattish_grammar.problems import Parsed
from rattish_grammar.tree import Scalar


def parse_template(source: Scalar | str) -> Parsed[Template]:
    """Split a string into text and placeholders. For a plain `str`, such as a prompt file, spans are offsets in it.

    A malformed placeholder gives one problem, and stays as text.
    """
    raise NotImplementedError
