"""The reference pages, in Markdown."""

import re
from collections.abc import Iterator

from rattish.reference.topics import Kind, Topic, topics

_NOTICE = "<!-- Made from the declarations by `python -m rattish.reference docs/reference`. Edit those, not this. -->"
_PAGES: dict[str, tuple[Kind, str, str]] = {
    "nodes.md": ("node type", "Node types", "Every node also has the [common fields](fields.md#node)."),
    "sources.md": ("source", "Sources", "Every source also has the [common fields](fields.md#source)."),
    "fields.md": ("block", "Common fields", "The fields that don't depend on a node's or a source's type."),
    "functions.md": ("function", "Functions", "[Expressions](../expressions.md) says where these can be used."),
    "diagnostics.md": ("diagnostic", "Diagnostics", "Only an error stops a run, or fails `check` without `--strict`."),
}


def pages() -> dict[str, str]:
    """The text of each page, by its file name."""
    everything = topics()
    texts = {}
    for name, (kind, title, opening) in _PAGES.items():
        chosen = [topic for topic in everything if topic.kind == kind]
        blocks = [_NOTICE, f"# {title}", f"{opening} `rattish explain NAME` shows any entry in the terminal."]
        for group in dict.fromkeys(topic.group for topic in chosen):
            blocks += [f"## {group.capitalize()}"] if group else []
            blocks += [block for topic in chosen if topic.group == group for block in _blocks(topic)]
        texts[name] = "\n\n".join(blocks) + "\n"
    return texts


def _blocks(topic: Topic) -> Iterator[str]:
    yield f"{'###' if topic.group else '##'} `{topic.name}`"
    yield from map(_plain, topic.paragraphs)
    for listing in topic.listings:
        rows = [(listing.heading, "value", "meaning"), ("---",) * 3]
        rows += [(f"`{row.name}`", row.value, row.about) for row in listing.rows]
        yield "\n".join(f"| {' | '.join(_plain(cell).replace('|', r'\|') for cell in row)} |" for row in rows)


def _plain(text: str) -> str:
    """Keeps what stands outside backticks from being read as markup."""
    return re.sub(r"(`[^`]*`)|[<*]", lambda found: found[1] or f"\\{found[0]}", text)
