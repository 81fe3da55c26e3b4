"""Pieces that many messages share: near names, lists of names, and counts."""

from collections.abc import Collection, Iterator
from heapq import nlargest
from itertools import islice, pairwise

from rattish_grammar.problems import Fix, replacement
from rattish_grammar.spans import Span

# Comparing is slow, so it is kept for the names that share the most pairs of letters.
_MOST_COMPARED = 30
# Among more names than this, only single slips are looked for, so that a guess costs the same however many there are.
_MOST_READ = 200
_LETTERS = "abcdefghijklmnopqrstuvwxyz0123456789-_"


def near_names(name: str, known: Collection[str]) -> list[str]:
    """Up to three of `known` that `name` may be a misspelling of, best first. Many should come as a set or a dict."""
    from difflib import get_close_matches

    wanted = _folded(name)[:100]
    if len(known) > _MOST_READ:
        return [guess for guess in dict.fromkeys(_slips(name[:100])) if guess in known][:3]
    spellings = {_folded(candidate): candidate for candidate in known}
    if wanted in spellings:
        return [spellings[wanted]]
    pairs = set(pairwise(f" {wanted} "))
    likely = nlargest(_MOST_COMPARED, spellings, key=lambda each: len(pairs.intersection(pairwise(f" {each} "))))
    return [spellings[match] for match in get_close_matches(wanted, likely, n=3, cutoff=0.7)]


def _slips(name: str) -> Iterator[str]:
    """The name in another case, or with two letters swapped, or one left out, added or changed."""
    yield from (_folded(name), name.lower().replace("-", "_"), name.capitalize(), name.upper())
    cuts = [(name[:at], name[at:]) for at in range(len(name) + 1)]
    yield from (head + tail[1::-1] + tail[2:] for head, tail in cuts)
    yield from (head + tail[1:] for head, tail in cuts)
    yield from (head + letter + tail[changed:] for changed in (0, 1) for head, tail in cuts for letter in _LETTERS)


def _folded(name: str) -> str:
    return name.casefold().replace("_", "-")


def respellings(span: Span, name: str, known: Collection[str], *, quoted: bool = False) -> list[Fix]:
    """Fixes that put a near name in the place of `span`. They are guesses, so none is safe."""
    quote = '"' if quoted else ""
    return [replacement(f"Did you mean `{guess}`?", span, quote + guess + quote) for guess in near_names(name, known)]


def listing(names: Collection[object], joiner: str = "and", most: int = 12) -> str:
    """Names as in a sentence: `a`, `b` and `c`."""
    shown = [f"`{name}`" for name in islice(names, most)]
    if len(names) > most:
        shown.append(f"{len(names) - most} more")
    return f"{', '.join(shown[:-1])} {joiner} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
