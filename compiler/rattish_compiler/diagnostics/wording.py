"""Pieces that many messages share: near names, and lists of names."""

from collections.abc import Collection, Iterable
from itertools import islice

from rattish_grammar.problems import Fix, replacement
from rattish_grammar.spans import Span

# Comparing is slow, and a file may hold as many wrong names as right ones.
_MOST_COMPARED = 200


def near_names(name: str, known: Iterable[str]) -> list[str]:
    """Up to three of `known` that `name` may be a misspelling of, best first."""
    from difflib import get_close_matches

    wanted = _folded(name)[:100]
    spellings = {_folded(candidate): candidate for candidate in islice(known, _MOST_COMPARED)}
    if wanted in spellings:
        return [spellings[wanted]]
    return [spellings[match] for match in get_close_matches(wanted, spellings, n=3, cutoff=0.7)]


def _folded(name: str) -> str:
    return name.casefold().replace("_", "-")


def respellings(span: Span, name: str, known: Iterable[str]) -> list[Fix]:
    """Fixes that put a near name in the place of `span`. They are guesses, so none is safe."""
    return [replacement(f"Did you mean `{guess}`?", span, guess) for guess in near_names(name, known)]


def listing(names: Collection[object], joiner: str = "and", most: int = 12) -> str:
    """Names as in a sentence: `a`, `b` and `c`."""
    shown = [f"`{name}`" for name in islice(names, most)]
    if len(names) > most:
        shown.append(f"{len(names) - most} more")
    return f"{', '.join(shown[:-1])} {joiner} {shown[-1]}" if len(shown) > 1 else "".join(shown)
