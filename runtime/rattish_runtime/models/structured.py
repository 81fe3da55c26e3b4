"""Asking for an answer that fits a schema, and reading it."""

import json
import re
from typing import Any, Final

import msgspec

from rattish_compiler.schemas import violation
from rattish_compiler.values import Json

_FENCED: Final = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


class Misfit(Exception):
    """Why an answer can't be used, in words that the model can act on."""


def demand(schema: dict[str, Any]) -> str:
    written = json.dumps(schema, indent=2, ensure_ascii=False)
    return f"Answer with one JSON value and nothing else. It must fit this JSON Schema:\n{written}"


def repair_request(answer: str, misfit: Misfit, schema: dict[str, Any]) -> str:
    return f"This answer can't be used: {misfit}\n\n{answer}\n\nCorrect it. {demand(schema)}"


def read_answer(answer: str, schema: dict[str, Any]) -> Json:
    fenced = _FENCED.fullmatch(answer.strip())
    try:
        value = msgspec.json.decode(fenced[1] if fenced else answer)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Misfit(f"it is not one JSON value ({error})") from None
    if problem := violation(schema, value):
        raise Misfit(problem.removesuffix("."))
    return value
