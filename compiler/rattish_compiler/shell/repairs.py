"""Respells the valid bash that tree-sitter-bash misreads, for the parser's eyes only.

A repair keeps the text's length, so an offset in the tree is an offset in the skeleton. It can't know whether it is in
quotes, so it leaves every quote and every command substitution as it is.
"""

import re
from collections.abc import Callable

type _Replacement = str | Callable[[re.Match[str]], str]


def _filled(filler: str) -> _Replacement:
    """Keeps the group `head`, and fills up the rest."""
    return lambda found: found["head"].ljust(len(found[0]), filler)


def _without_signs(found: re.Match[str]) -> str:
    """A pattern as an ordinary word."""
    return re.sub(r"""('[^']*'|"[^"]*")|.""", lambda part: part[1] or "Z", found[0])


def _without_operators(found: re.Match[str]) -> str:
    word = found[0].removeprefix(found["head"])
    return found["head"] + re.sub(rf"({_VARIABLE})|[;&|<>()\[\]]", lambda part: part[1] or "Z", word)


def _with_semicolons(found: re.Match[str]) -> str:
    return re.sub(r"(?<=\S) ", ";", found[0])


_PARAMETER = r"(?<!\$)\$\{[\w@*]++(?:\[[\w@*$]++\])?"
_VARIABLE = r"\$\w|\$\{#?\w++(?:\[@\])?\}"
_QUOTED = r"""'[\w .,:=/-]*+'|"[\w .,:=/$-]*+\""""
_TEXT = r"""[^{}'"`$\\\n]"""
_GLOB = r"[\w*?.\[\]-]"

_REPAIRS: list[tuple[str, _Replacement]] = [
    (r"[^\t\n -~]", "Z"),  # marks, and what takes several bytes
    (r"\\[\\$]", "ZZ"),  # the escaped character would seem to act on what follows it
    (r"(?<=\S )\d>&\d(?=[\s;)])", "    "),  # after another redirection, its number would seem to be a word
    (r"(?<=[^\s;&|(] )2>/dev/null(?=[\s;)])", " " * 11),  # after an assignment, it would seem to need a command
    (r"(?<=\d)#(?=\$)|(?<=\b0)x(?=\$)", "+"),  # the base in `$((10#$n))`
    (rf"(?P<head>{_PARAMETER}(?::?[-=?+]|[#%]))(?:{_TEXT}|{_VARIABLE})++(?=\}})", _without_operators),  # `${a:-;}`
    (rf"(?P<head>{_PARAMETER}:(?![-=?+]))(?:[\w :+*/%-]|{_VARIABLE})++(?=\}})", _filled("1")),  # `${a:$i:1}`
    (rf"(?P<head>\(\()(?:[\w +*/%#=<>!&|-]|{_VARIABLE})++(?=\)\))", _filled("1")),  # `$((1$a - ${b}0))`
    (r"(?P<head>\w\[)[\w$]++,[\w$,]++(?=\])", _filled("Z")),  # `grid[$x,$y]`
    (rf"(?<![$\w])[@!]\((?:[\w.*|-]|{_QUOTED})++\)|(?<=\w)@\([\w.*|-]++\)", _without_signs),  # `*.@(jpg|png)`
    (r"(?<=\*)' '(?=[*?])", "'Z'"),
    (rf"(?<=[\s|]){_GLOB}*+(?:(?:{_QUOTED}){_GLOB}*+)++(?= ?[|)](?!\)))", _without_signs),  # `*" "*)` in a `case`
    (r"""(?<=["'])\([.*+?\[\]\w^-]++\)""", _without_signs),  # `[[ $a =~ "v"(.*) ]]`
    (r";;?&(?=\s)", lambda ending: ";;".ljust(len(ending[0]))),
    (r"(?<= )==(?= *+(?:[\n;|&>]|$))", "ZZ"),  # `echo == Done ==`
    (r"(?<![^\s;&|(])(?P<head>)(?:time|!)(?= +(?:\{|for|while|until|if|case)\s)", _filled(" ")),
    (r"(?<=[;\n])[ \t]*+(?:fi|done|esac)(?: (?:\}|fi|done)(?![^\s;]))++", _with_semicolons),  # `fi done }`
    (r"(\]\]|\)\)) (?=(?:then|do)\s)", r"\1;"),
    (r"<<<", "<  "),
    (r"<<(?!=)", "< "),
    (r"(?<![<\\])<>", "> "),
    (r"""(?<![${])\$(?![\w{(\['@*#?$!-])""", "Z"),  # a `$` that starts nothing
    (r"\b(for \w+) (?=do\b)", r"\1;"),
    (r"(?<![^\s;&|(!])\[(?= )", "Z"),  # `[` is an ordinary command, with no grammar of its own
]


def repaired(text: str) -> str:
    for pattern, replacement in _REPAIRS:
        text = re.sub(pattern, replacement, text)
    return text
