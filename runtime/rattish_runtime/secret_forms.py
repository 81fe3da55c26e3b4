"""The spellings in which a secret is recognised."""

import json
from binascii import b2a_base64
from collections.abc import Callable
from typing import Final
from urllib.parse import quote, quote_plus

# Shorter lines of a secret, such as the braces of a JSON key file, are common in harmless text.
_SHORTEST_LINE: Final = 8

_SPELLINGS: Final[dict[str, Callable[[str], str]]] = {
    "plain": lambda text: text,
    "json": lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    "ascii-json": lambda text: json.dumps(text)[1:-1],
    "slashed-json": lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    "twice-json": lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
    "url": lambda text: quote(text, safe="", errors="surrogateescape"),
    "url-path": lambda text: quote(text, errors="surrogateescape"),
    "form": lambda text: quote_plus(text, errors="surrogateescape"),
    "python": lambda text: repr(text)[1:-1],
    "shell": lambda text: text.replace("'", "'\\''"),
    "shlex": lambda text: text.replace("'", "'\"'\"'"),
}


def forms_of(value: str) -> dict[str, str]:
    """The ways in which a secret may turn up, each under a name that also fits a renewed one."""
    parts = {"whole": value, "trimmed": value.strip()}
    for number, line in enumerate(value.splitlines()):
        if len(line.strip()) >= _SHORTEST_LINE:
            parts[f"line{number}"] = line.strip()
    forms = {f"{part}.{name}": spell(text) for part, text in parts.items() for name, spell in _SPELLINGS.items()}
    if len(value.strip()) >= _SHORTEST_LINE:
        forms |= _base64_forms(value.strip().encode(errors="surrogateescape"))
    return forms


def _base64_forms(secret: bytes) -> dict[str, str]:
    """Alone, and at each place in a group of three bytes, as after the user's name in HTTP Basic."""
    forms = {"base64": b2a_base64(secret, newline=False).decode()}
    for shift, first in enumerate((0, 2, 3)):
        # The characters at either end also hold bits of the secret's neighbours.
        encoded = b2a_base64(bytes(shift) + secret).decode()
        forms[f"base64.{shift}"] = encoded[first : (shift + len(secret)) * 8 // 6]
    return forms
