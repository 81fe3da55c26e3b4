"""Knows the everyday commands that print a number whatever they read, so that arithmetic on their output is safe."""

import re
from collections.abc import Sequence

from rattish_compiler.shell.places import Word

# In a command's outline, these stand for a word that is only known in the run, and for what may become several words.
_ONE, _SEVERAL = "\1", "\2"
_BARE = r"""[^'"$`*?\[{\\\0]"""
_LITERAL = re.compile(rf"""(?:'[^'\0]*'|"[^"$`\0]*"|{_BARE})+""")
_SINGLE = re.compile(rf"""(?:'[^']*'|"[^"@]*"|{_BARE}|\0)+""")
_OPTIONS = r"(?: -[a-zA-Z]+)*"
_OPERAND = rf" [^- {_SEVERAL}][^ ]*"
# Given a file, `wc` and `du` also print its name. So does `grep -c`, given several.
_COUNTERS = re.compile(
    "|".join(
        (
            rf"(?:wc|nproc|id){_OPTIONS}(?: --(?:lines|words|chars|bytes|all))?",
            r"true|:|cd \S+|echo \d+",
            r"date(?: \S+)* \+\S+(?: \S+)*",
            r"seq(?: -w)?(?: (?:-\d+|[^- ]\S*))+",
            rf"grep(?=.* (?:-[a-zA-Z]*c|--count))(?: -[EFPacehiovwx]*| --count| --)+(?:{_OPERAND}){{1,2}}",
            rf"stat(?: -L)? (?:-[cf] ?|--format=)%[sYzm](?: --)?{_OPERAND}",
            rf"jq(?: -[Rcers]+)* (?:\S*\|)?length(?:{_OPERAND})?",
            r"awk END\{printNR\}",
        )
    )
)
_TIDIERS = re.compile(rf"tr -d \S+|xargs|awk \{{print\$\d\}}|(?:head|tail)(?: -n)? -?\d+|sort{_OPTIONS}")


def prints_numbers(words: Sequence[Word], *, reads_numbers: bool) -> bool:
    outline = " ".join(map(_outline, words))
    return bool(_COUNTERS.fullmatch(outline) or (reads_numbers and _TIDIERS.fullmatch(outline)))


def _outline(word: Word) -> str:
    """The word without its quotes and spaces, so that a space in an outline always parts two words."""
    if _LITERAL.fullmatch(word.text):
        return "".join(word.plain.split()) or "_"
    return _ONE if _SINGLE.fullmatch(word.text) else _SEVERAL
