"""From lines to entries, in the same way for a pipe, a paste and typing."""

import re
from collections.abc import Iterable, Iterator

type Entry = str | list[str]
"""A command or an expression; or declarations that arrived together, each with the comments above it."""

# `node.a.output` and `node["a"]` are expressions.
HEADER = re.compile(r"(?:workflow|rattish|radish)\s*(?::|$)|(?:node|test)(?:\s*:|\s+[\w-])", re.IGNORECASE)
_COMMAND = re.compile(r"\s*:[a-z?]", re.IGNORECASE)
# Of the commands, only `:type` and `:break` take an expression. In the others, a bracket is plain text.
_HOLDS_EXPRESSION = re.compile(r"[^:]|:[tb]", re.IGNORECASE)
_TEXT_OR_COMMENT = re.compile(r"""("(?:[^"\\\n]|\\.)*"|'[^'\n]*')|(?<!\S)#.*""")


def entries(lines: Iterable[str | None]) -> Iterator[Entry]:
    """None stands for a wait for input. An empty line ends a block, unless more of the block is already there."""
    blocks: list[list[str]] = []
    loose: list[str] = []  # comments and empty lines, which belong to whatever comes next
    unclosed: list[str] = []  # the lines of an expression that goes on in the next one
    depth = 0
    for line in _without_margin(lines):
        if unclosed and line is not None and (not line.strip() or _COMMAND.match(line) or HEADER.match(line)):
            yield "\n".join(unclosed)
            unclosed, depth = [], 0
        if line is None:
            if blocks and loose and not loose[-1].strip():
                yield _joined(blocks)
                blocks = []
        elif not line.strip() or line.startswith("#") or (not blocks and line.lstrip().startswith("#")):
            loose.append(line)
        elif HEADER.match(line):
            blocks.append([*loose, line])
            loose = []
        elif blocks and line[0] in " \t]}":
            blocks[-1] += [*loose, line]
            loose = []
        else:
            if blocks:
                yield _joined(blocks, loose)
            blocks, loose = [], []
            unclosed.append(line.strip())
            depth = _depth_after(line, depth) if _HOLDS_EXPRESSION.match(unclosed[0]) else 0
            if not depth:
                yield "\n".join(unclosed)
                unclosed = []
    if unclosed:
        yield "\n".join(unclosed)
    if blocks:
        yield _joined(blocks, loose)


def without_comments(text: str) -> str:
    return _TEXT_OR_COMMENT.sub(r"\1", text).rstrip()


def _depth_after(line: str, depth: int) -> int:
    """How many brackets are open: zero after a quote that is left open, which no further line can mend."""
    code = _TEXT_OR_COMMENT.sub("", line)
    if '"' in code or "'" in code:
        return 0
    return max(0, depth + sum(map(code.count, "([{")) - sum(map(code.count, ")]}")))


def _without_margin(lines: Iterable[str | None]) -> Iterator[str | None]:
    """Blocks may be indented as a whole, as in a here-document or a copy from a page."""
    margin: str | None = None  # of the block that is open
    for line in lines:
        if line and (text := line.lstrip()) and not text.startswith("#"):
            own = line.removesuffix(text)
            if margin is None or (len(own) <= len(margin) and text[0] not in "]}"):
                margin = own if HEADER.match(text) else None
                yield text
                continue
        yield line and line.removeprefix(margin or "")


def _joined(blocks: list[list[str]], closing_comments: Iterable[str] = ()) -> list[str]:
    blocks[-1] += closing_comments
    return [re.sub(r"\A\s*\n|\n\s*\Z", "", "\n".join(block)) for block in blocks]


def ends_in_block(text: str) -> bool:
    """Whether an indented line after this text would go on with a declaration."""
    return isinstance(_last_entry(text), list)


def ends_in_bracket(text: str) -> bool:
    """Whether the line after this text would go on with an expression."""
    return _last_entry(f"{text}\n0") != "0"


def _last_entry(text: str) -> Entry | None:
    return [None, *entries(text.split("\n"))][-1]
