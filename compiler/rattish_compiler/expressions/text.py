"""How a value becomes text: in full for a placeholder or a variable, and in brief for a message."""

import json
from collections.abc import Callable
from contextvars import ContextVar

from rattish_compiler.values import Json

# Hides the secrets in a text. The runtime sets it, as a secret can't be recognised once it is cut or escaped.
mask: ContextVar[Callable[[str], str]] = ContextVar("mask", default=str)

_LONGEST_SHOWN = 80
# From here on a float is written with an exponent, and so has no `.0`.
_EXPONENT_FROM = 1e16

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode


def as_text(value: Json) -> str:
    """Strings pass through. Other values become JSON: no spaces, keys in order, whole numbers without `.0`."""
    if type(value) is str:
        return value
    if type(value) is int:
        return str(value)
    text = _encode(value)
    return _encode(with_whole_numbers(value)) if ".0" in text else text


def with_whole_numbers(value: Json) -> Json:
    """The same value, with `2` wherever it has `2.0`."""
    match value:
        case float() if value.is_integer() and abs(value) < _EXPONENT_FROM:
            return int(value)
        case list():
            return [with_whole_numbers(item) for item in value]
        case dict():
            return {key: with_whole_numbers(member) for key, member in value.items()}
    return value


def shown(value: Json) -> str:
    """A value for a message: masked, written as JSON, and only then shortened."""
    return shortened(_encode(with_whole_numbers(_masked(value, mask.get(), _LONGEST_SHOWN))), _LONGEST_SHOWN)


def shortened(text: str, longest: int) -> str:
    """A text with its secrets masked, and then cut to a length."""
    text = mask.get()(text)
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def _masked(value: Json, hide: Callable[[str], str], depth: int) -> Json:
    match value:
        case list() | dict() if depth == 0:
            return None  # past the cut
        case str():
            return hide(value)
        case list():
            return [_masked(item, hide, depth - 1) for item in value[:_LONGEST_SHOWN]]
        case dict():
            return {hide(key): _masked(member, hide, depth - 1) for key, member in value.items()}
    return value


class Refusal(Exception):
    """An operation can't use its values. Each `{}` in the reason stands for one, which the evaluator shows."""

    def __init__(self, reason: str, *values: Json) -> None:
        self.reason = reason
        self.values = values

    def explained(self, show: Callable[[Json], str] = shown) -> str:
        first, *others = self.reason.split("{}", len(self.values))
        return first + "".join(show(value) + after for value, after in zip(self.values, others, strict=True))
