"""Pieces that many messages share: near names, and lists of names."""

from collections.abc import Collection, Iterable
from heapq import nlargest
from itertools import islice, pairwise

from rattish_grammar.problems import Fix, replacement
from rattish_grammar.spans import Span

# Comparing is slow, so it is kept for the names that share the most pairs of letters.
_MOST_COMPARED = 30


def near_names(name: str, known: Iterable[str]) -> list[str]:
    """Up to three of `known` that `name` may be a misspelling of, best first."""
    from difflib import get_close_matches

    wanted = _folded(name)[:100]
    spellings = {_folded(candidate): candidate for candidate in known}
    if wanted in spellings:
        return [spellings[wanted]]
    pairs = set(pairwise(f" {wanted} "))
    likely = nlargest(_MOST_COMPARED, spellings, key=lambda each: len(pairs.intersection(pairwise(f" {each} "))))
    return [spellings[match] for match in get_close_matches(wanted, likely, n=3, cutoff=0.7)]


def _folded(name: str) -> str:
    return name.casefold().replace("_", "-")


def respellings(span: Span, name: str, known: Iterable[str], *, quoted: bool = False) -> list[Fix]:
    """Fixes that put a near name in the place of `span`. They are guesses, so none is safe."""
    quote = '"' if quoted else ""
    return [replacement(f"Did you mean `{guess}`?", span, quote + guess + quote) for guess in near_names(name, known)]


def listing(names: Collection[object], joiner: str = "and", most: int = 12) -> str:
    """Names as in a sentence: `a`, `b` and `c`."""
    shown = [f"`{name}`" for name in islice(names, most)]
    if len(names) > most:
        shown.append(f"{len(names) - most} more")
    return f"{', '.join(shown[:-1])} {joiner} {shown[-1]}" if len(shown) > 1 else "".join(shown)
