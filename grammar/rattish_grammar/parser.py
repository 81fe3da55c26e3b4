"""From text to a tree. No text makes these functions raise: they give a tree and its problems."""

from rattish_grammar.problems import Parsed
from rattish_grammar.tree import Document, Map, Scalar


def parse(text: str) -> Document:
    """Parse a whole file. Pass its text as it is, byte-order mark and line ends included."""
    raise NotImplementedError


def parse_fragment(text: str) -> Document:
    """Parse declarations that stand alone, as typed in the REPL: no version line or `Workflow:` is asked for."""
    raise NotImplementedError


def parse_item_as_map(item: Scalar) -> Parsed[Map] | None:
    """Read a list item such as `- fail: connection refused` as a map of one field. None if it isn't of that form."""
    raise NotImplementedError


class IncrementalParser:
    """Parses one file again and again, as an editor does, reusing the declarations whose text hasn't changed."""

    def parse(self, text: str) -> Document:
        """The same result as `parse(text)`. A declaration that neither changed nor moved is the very same object."""
        raise NotImplementedError
