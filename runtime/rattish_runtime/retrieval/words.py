"""`hash_token_v1`: a text as the counts of its words, in any script."""

import math
import re
import unicodedata
from array import array
from collections import Counter, defaultdict
from functools import lru_cache
from hashlib import blake2b
from itertools import accumulate
from operator import sub
from typing import Final

import msgspec
import regex
from msgspec import Raw, Struct

# Scripts that put no space between words. Korean does, but joins particles to them.
_UNSPACED: Final = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD: Final = regex.compile(rf"[\w--[{_UNSPACED}]]{{2,}}", regex.VERSION1)
_ASCII_WORD: Final = re.compile(r"[a-z0-9_]{2,}")
_PAIR: Final = regex.compile(rf"[\w&&[{_UNSPACED}]]{{2}}", regex.VERSION1)
_ONE_CHARACTER_WORD: Final = regex.compile(r"[\p{Han}\p{Hangul}]")


def words(text: str) -> list[str]:
    """Where words can't be told apart, each pair of neighbouring characters stands for one."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    text = unicodedata.normalize("NFKC", text).replace("İ", "i").casefold()
    return _WORD.findall(text) + _PAIR.findall(text, overlapped=True) + _ONE_CHARACTER_WORD.findall(text)


@lru_cache(maxsize=1 << 16)
def _key(word: str) -> str:
    return blake2b(word.encode(), digest_size=4).hexdigest()


def _counts(text: str) -> Counter[str]:
    return Counter(map(_key, words(text)))


class WordTable(Struct, frozen=True):
    """The texts' vectors, kept by word, so that a search reads only the words of its query."""

    squared_lengths: list[int]
    # Two lists for a word: the steps from one text that has it to the next, and its count in each.
    places: dict[str, Raw]

    def scores(self, query: str) -> list[float]:
        """The cosine between `query` and each text."""
        wanted = _counts(query)
        products = [0] * len(self.squared_lengths)
        for key in wanted.keys() & self.places.keys():
            steps, counts = msgspec.json.decode(self.places[key], type=tuple[list[int], list[int]])
            weight = wanted[key]
            for number, count in zip(accumulate(steps), counts, strict=True):
                products[number] += weight * count
        own = sum(count * count for count in wanted.values())
        pairs = zip(products, self.squared_lengths, strict=True)
        return [product / math.sqrt(own * squared) if product else 0.0 for product, squared in pairs]


class WordCounter:
    def __init__(self) -> None:
        self._squared_lengths: list[int] = []
        # A text's number and the word's count, in turn. Lists would take several times the memory.
        self._places: defaultdict[str, array[int]] = defaultdict(lambda: array("I"))

    def add(self, text: str) -> None:
        number, counts = len(self._squared_lengths), _counts(text)
        self._squared_lengths.append(sum(count * count for count in counts.values()))
        for key, count in counts.items():
            self._places[key].fromlist([number, count])

    def table(self) -> WordTable:
        places = {}
        while self._places:
            key, found = self._places.popitem()
            numbers = found[::2]
            steps = list(map(sub, numbers, [0, *numbers], strict=False))
            places[key] = Raw(msgspec.json.encode((steps, found[1::2].tolist())))
        return WordTable(self._squared_lengths, places)
