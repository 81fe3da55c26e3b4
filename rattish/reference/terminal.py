"""Finding a topic by name, and writing it for a terminal."""

from collections.abc import Iterator
from textwrap import fill

from rattish.reference.topics import Topic, topics
from rattish_compiler.diagnostics.wording import listing, near_names


class UnknownTopic(Exception):
    pass


def explanation(name: str | None, width: int = 100) -> str:
    """All that goes by this name, or with no name an index. Raises `UnknownTopic`."""
    everything = topics()
    if name is None:
        return "\n\n".join(_index(everything, width))
    found = [topic for topic in everything if _key(topic.name) == _key(name)]
    if not found:
        raise UnknownTopic(f"Nothing is named `{name}`. {_advice(name, everything)}")
    return "\n\n".join(block for topic in found for block in _blocks(topic, width))


def _key(name: str) -> str:
    return name.strip().casefold().replace("_", "-").removeprefix("rattish-").removesuffix("()").removesuffix(":")


def _advice(name: str, everything: list[Topic]) -> str:
    wanted = _key(name)
    names = {_key(topic.name): topic.name for topic in everything}
    # Only so many names are compared, so those that share most letters go first.
    likeliest = sorted(names, key=lambda key: len(set(key) ^ set(wanted)))
    guesses = near_names(wanted, likeliest) or [key for key in names if wanted and wanted in key]
    if guesses:
        return f"Did you mean {listing([names[guess] for guess in guesses], 'or', most=6)}?"
    return "`rattish explain` lists the topics."


def _wrapped(text: str, width: int, indent: int) -> str:
    margin = " " * indent
    return fill(text, width, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False)


def _index(everything: list[Topic], width: int) -> Iterator[str]:
    for kind in ("node type", "source", "block", "function"):
        names = ", ".join(topic.name for topic in everything if topic.kind == kind)
        yield f"{kind.capitalize()}s:\n{_wrapped(names, width, 2)}"
    yield _wrapped("Also any field, such as `collect`, and any diagnostic, such as RATTISH_UNBOUNDED_LOOP.", width, 0)


def _blocks(topic: Topic, width: int) -> Iterator[str]:
    yield f"{topic.name} ({topic.kind})"
    for paragraph in topic.paragraphs:
        yield _wrapped(paragraph, width, 2)
    for table in topic.listings:
        lines = [f"  {table.heading.capitalize()}{'s' if table.heading in ('field', 'member') else ''}:"]
        for row in table.rows:
            lines += [_wrapped(f"{row.name}: {row.value}", width, 4), _wrapped(row.about, width, 8)]
        yield "\n".join(filter(None, lines))
