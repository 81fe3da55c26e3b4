"""A workflow's inputs: read from a command line, checked, and filled in with their defaults."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from rattish_compiler.bounds import excess
from rattish_compiler.expressions.text import with_whole_numbers
from rattish_compiler.graph import Input, Workflow
from rattish_compiler.schemas import violation
from rattish_compiler.values import Json
from rattish_runtime.outcomes import Refusal

DEFAULT_FILE_SIZE = 20 * 2**20


def _invalid(message: str) -> Refusal:
    return Refusal(message, "RATTISH_WORKFLOW_INPUT_INVALID")


def is_password(declared: Input) -> bool:
    return declared.schema.get("format") == "password"


def parse_assignments(workflow: Workflow, assignments: Iterable[str]) -> dict[str, Json]:
    """Each is `NAME=VALUE`. The value is JSON if it parses and fits the input, and text otherwise."""
    given: dict[str, Json] = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        name = name.strip().lower()
        if not equals or not name:
            # It isn't quoted, as it may be a password.
            raise Refusal("An --input must be NAME=VALUE.")
        if name in given:
            raise Refusal(f"The input `{name}` is given twice.")
        if not text.isascii() and text != text.encode(errors="replace").decode():
            raise Refusal(f"The input `{name}` is not UTF-8 text, or the locale is not: try LC_ALL=C.UTF-8.")
        given[name] = _reading(name, text, workflow.inputs[name].schema) if name in workflow.inputs else text
    return given


def _reading(name: str, text: str, schema: dict[str, Json]) -> Json:
    try:
        value = with_whole_numbers(msgspec.json.decode(text))
    except (msgspec.DecodeError, RecursionError) as error:
        if schema.get("type") in ("object", "array"):
            from rattish_runtime.tables.json_lines import why_not_json

            cause = why_not_json(text, 1, str(error))
            raise _invalid(f"The input `{name}` takes a JSON {schema['type']}, but {cause}") from None
        return text
    # If neither fits, the complaint should be about what the user meant.
    return text if violation(schema, value) and not violation(schema, text) else value


def complete_inputs(workflow: Workflow, given: Mapping[str, Json]) -> dict[str, Json]:
    inputs = {name.lower(): value for name, value in given.items()}
    for name in inputs.keys() - workflow.inputs.keys():
        raise _invalid(f"The workflow has no input `{name}`. {_alternatives(name, workflow)}")
    for name, declared in workflow.inputs.items():
        if name in inputs:
            if problem := excess(inputs[name]):
                raise _invalid(f"The input `{name}` {problem}.")
            if problem := violation(declared.schema, inputs[name]):
                reason = "." if is_password(declared) else f": {problem}"
                raise _invalid(f"The input `{name}` doesn't fit its schema{reason}")
        elif declared.has_default:
            inputs[name] = declared.default
        elif declared.required:
            raise _invalid(f"The input `{name}` is required. Give it as --input {name}=VALUE.")
    return inputs


def _alternatives(name: str, workflow: Workflow) -> str:
    from rattish_compiler.diagnostics.wording import near_names

    if guesses := near_names(name, workflow.inputs):
        return f"Did you mean `{guesses[0]}`?"
    return f"It has {', '.join(f'`{each}`' for each in workflow.inputs) or 'none'}."


def file_inputs(workflow: Workflow, inputs: Mapping[str, Json]) -> dict[str, Path]:
    """The files given for inputs of `format: file`, once they are found to qualify."""
    return {
        name: _qualified(name, declared, Path(inputs[name]).expanduser())
        for name, declared in workflow.inputs.items()
        if declared.schema.get("format") == "file" and name in inputs
    }


def _qualified(name: str, declared: Input, path: Path) -> Path:
    if not path.is_file():
        raise _invalid(f"The input `{name}` must be a file, and {path} is none.")
    if declared.accept and not any(_is_of_kind(path, kind.lower()) for kind in declared.accept):
        raise _invalid(f"The input `{name}` takes {', '.join(declared.accept)}, and {path.name} is none of these.")
    size, limit = path.stat().st_size, declared.max_size or DEFAULT_FILE_SIZE
    if size > limit:
        raise _invalid(f"The input `{name}` takes up to {limit:,} bytes (`max-size`), and {path.name} has {size:,}.")
    return path


def _is_of_kind(path: Path, kind: str) -> bool:
    from fnmatch import fnmatchcase
    from mimetypes import guess_file_type

    if kind.startswith("."):
        return path.name.lower().endswith(kind)
    return fnmatchcase(guess_file_type(path)[0] or "", kind)
