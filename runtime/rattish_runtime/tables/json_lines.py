"""JSON text with one object on each line."""

import json
from collections.abc import Iterable, Iterator

import msgspec

from rattish_compiler.bounds import MAX_DEPTH, excess
from rattish_compiler.text_lines import DataError
from rattish_compiler.values import Json
from rattish_runtime.items import Row

_decoder = msgspec.json.Decoder()


def json_objects(lines: Iterable[str]) -> Iterator[tuple[int, Row]]:
    """Each object with its line's number. Blank lines are skipped."""
    for number, line in enumerate(lines, 1):
        if line := line.strip():
            if not line.startswith("{"):
                start = "a list" if line.startswith("[") else repr(line[:3])
                raise DataError(f"each line must be one JSON object, in braces, and this starts with {start}.", number)
            yield number, parse_json(line, number)


def parse_json(text: str, first_line: int) -> Json:
    try:
        value = _decoder.decode(text)
    except RecursionError:
        raise DataError("this JSON is nested too deeply.", first_line) from None
    except msgspec.DecodeError as error:
        raise why_not_json(text, first_line, str(error)) from None
    if len(text) > 2 * MAX_DEPTH and (problem := excess(value)):
        raise DataError(f"this JSON {problem}.", first_line)
    return value


def why_not_json(text: str, first_line: int, cause: str) -> DataError:
    """The standard parser says where and why in plainer words, but lets NaN and broken escapes through."""
    line = first_line
    try:
        json.loads(text, parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        line += error.lineno - 1
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
    except (ValueError, RecursionError) as error:
        cause = str(error)
    return DataError(f"this is not JSON. {cause}.", line)


def _refuse_constant(name: str) -> None:
    raise ValueError(f"JSON has no {name}; write null")
