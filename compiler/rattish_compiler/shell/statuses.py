"""Finds a script that carries on after a command has failed."""

import re

from rattish_compiler.shell.parsing import Parse
from rattish_compiler.shell.places import Word

_LOOKS_AT_STATUS = re.compile(
    r"\bset\s+(?:[-+]\w+\s+(?:pipefail\s+)?)*(?:[-+][a-z]*e|[-+]\w*o\s+errexit)|\$\{?\?|\|\||PIPESTATUS|\btrap\b.*\bERR\b"
)
_COMMANDS = ("command", "pipeline", "redirected_statement", "list")
_SELDOM_FAILS = re.compile(r"(?:echo|printf|sleep|set|shopt|trap|true|umask|:)(?!\S)(?![^\n]*(?:[|`]|\$\(|>(?!&)))")


def ignored_status(parse: Parse) -> tuple[Word, Word] | None:
    """The script's first command, and the first whose failure would go unnoticed."""
    if _LOOKS_AT_STATUS.search(parse.piece.text):
        return None
    statements = [node for node in parse.root.named_children if node.type != "comment"]
    for node in statements[:-1]:
        is_background = node.next_sibling is not None and node.next_sibling.type == "&"
        if node.type in _COMMANDS and not is_background and not _SELDOM_FAILS.match(parse.word(node).text):
            return parse.word(statements[0]), parse.word(node)
    return None
