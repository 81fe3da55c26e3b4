"""Finding a topic by name, and writing it for a terminal."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from textwrap import fill

from rattish.reference.topics import Topic, topics
from rattish_compiler.diagnostics.wording import listing


class UnknownTopic(Exception):
    pass


def explanation(name: str | None, width: int = 100) -> str:
    """All that goes by this name, or with no name an index. Raises `UnknownTopic`."""
    everything = topics()
    if name is None:
        return "\n\n".join(_index(everything, width))
    found = [topic for topic in everything if _key(name) in map(_key, (topic.name, *topic.words))]
    if not found:
        raise UnknownTopic(f"Nothing is named `{name}`. {_advice(name, everything)}")
    return "\n\n".join(block for topic in found for block in _blocks(topic, width))


def _key(name: str) -> str:
    """A code may come as it is printed, in `error[…]:`."""
    name = re.sub(r"\w*\[(.*)\]:?", r"\1", name.strip())
    return re.sub(r"[_ ]", "-", name.casefold()).removeprefix("rattish-").removesuffix("()").removesuffix(":")


def _advice(name: str, everything: list[Topic]) -> str:
    wanted = _key(name)
    names = {_key(each): each for topic in everything for each in (topic.name, *topic.words)}
    near = get_close_matches(wanted, names, cutoff=0.7) or [key for key in names if wanted and wanted in key]
    guesses = [names[key] for key in near]
    word = re.compile(rf"\b{re.escape(name.strip())}\b", re.IGNORECASE)
    mentions = dict.fromkeys(topic.name for topic in everything if topic.name not in guesses and _says(topic, word))
    sentences = [f"Did you mean {listing(guesses, 'or', most=6)}?"] if guesses else []
    if wanted and mentions:
        sentences.append(f"It comes up under {listing(mentions, most=6)}.")
    return " ".join(sentences) or "`rattish explain` lists the topics."


def _says(topic: Topic, word: re.Pattern[str]) -> bool:
    rows = (f"{row.name} {row.about}" for table in topic.listings for row in table.rows)
    return any(map(word.search, [*topic.paragraphs, *rows]))


def _wrapped(text: str, width: int, indent: int) -> str:
    margin = " " * indent
    return fill(text, width, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False)


def _index(everything: list[Topic], width: int) -> Iterator[str]:
    for kind in ("node type", "source", "block", "function", "syntax"):
        names = ", ".join(topic.name for topic in everything if topic.kind == kind)
        yield f"{kind.capitalize()}{'s' * (kind != 'syntax')}:\n{_wrapped(names, width, 2)}"
    yield _wrapped("Also any field, such as `collect`, and any diagnostic, such as RATTISH_UNBOUNDED_LOOP.", width, 0)


def _blocks(topic: Topic, width: int) -> Iterator[str]:
    yield f"{topic.name} ({topic.kind})"
    for paragraph in topic.paragraphs:
        yield _wrapped(paragraph, width, 2)
    for table in topic.listings:
        lines = [f"  {table.heading.capitalize()}{'s' if table.heading in ('field', 'member', 'form') else ''}:"]
        for row in table.rows:
            lines += [
                _wrapped(f"{row.name}: {row.value}" if row.value else row.name, width, 4),
                _wrapped(row.about, width, 8),
            ]
        yield "\n".join(filter(None, lines))
