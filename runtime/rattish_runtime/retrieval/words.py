"""`hash_token_v1`: a text as the counts of its words, in any script."""

import math
import unicodedata
from collections import Counter
from functools import lru_cache
from hashlib import blake2b
from typing import Final

import regex

# Scripts that put no space between words. Korean does, but joins particles to them.
_UNSPACED: Final = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD: Final = regex.compile(rf"[\w--[{_UNSPACED}]]{{2,}}", regex.VERSION1)
_ASCII_WORD: Final = regex.compile(r"[a-z0-9_]{2,}")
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


def word_vector(text: str) -> dict[str, float]:
    counts = Counter(map(_key, words(text)))
    length = math.hypot(*counts.values())
    return {key: count / length for key, count in counts.items()}
