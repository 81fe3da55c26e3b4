"""The canonical layout of a file."""

from rattish_grammar.problems import Parsed


def format_source(text: str) -> Parsed[str]:
    """The text in canonical form. A text that doesn't parse comes back unchanged, with its problems."""
    raise NotImplementedError
