"""Completes what a test leaves out of a mock or an item, as the real node or source would have given it."""

import json
import os
from collections.abc import Callable
from pathlib import Path

import msgspec

from rattish_compiler.contracts.processes import PROCESS_TYPES
from rattish_compiler.schemas import violation
from rattish_compiler.testing.cases import Answer, Items
from rattish_compiler.types import Type
from rattish_compiler.values import ABSENT, Json
from rattish_runtime.attempts import Attempt
from rattish_runtime.items import Row
from rattish_runtime.job import resolve_path
from rattish_runtime.outcomes import Kind, NodeError
from rattish_runtime.processes.results import Streams
from rattish_runtime.sources.directory import file_row
from rattish_runtime.sources.events import event_json

type Members = dict[str, Json]

_EMPTY: dict[str, Callable[[], Json]] = {"boolean": bool, "integer": int, "number": int, "list": list, "any": dict}
_FAILURE_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["python-function", "mcp-tool", "open-resource"], "command"),
    **dict.fromkeys(["http-request", "read-web-page", "notification"], "network"),
    **dict.fromkeys(["agent", "common-llm-task", "jev", "rem-prompt", "rem-task"], "provider"),
    **dict.fromkeys(["value", "break", "fail", "approval-gate"], "workflow_control"),
    "workflow": "child_workflow",
}


def filled(value: Json, type_: Type) -> Json:
    """The value, with the emptiest one of its type wherever a part is missing."""
    if value is ABSENT:
        first = type_.option("null") or next(iter(type_.alternatives), type_)
        if first.kind == "string":
            return next(iter(first.choices), "")
        return filled({}, first) if first.kind == "object" else _EMPTY.get(first.kind, type(None))()
    if isinstance(value, dict) and (shape := type_.option("object")):
        missing = {name: ABSENT for name, member in shape.members.items() if member.required}
        return {
            name: filled(each, shape.members[name].type if name in shape.members else shape.rest or Type("any"))
            for name, each in (missing | value).items()
        }
    if isinstance(value, list) and (shape := type_.option("list")) and shape.item:
        return [filled(each, shape.item) for each in value]
    return value


def play(answer: Answer, type_: Type, attempt: Attempt) -> Json:
    """The output of a mocked attempt. Raises `NodeError` where the real node would."""
    node_type, output = attempt.node.type, answer.output
    if answer.fail is not None:
        raise _failure(answer.fail, attempt)
    if node_type in PROCESS_TYPES:
        return _process({} if output is ABSENT else output, type_, attempt)
    if node_type == "value":
        return dict(attempt.locals) | ({} if output is ABSENT else output)
    if node_type in ("python-function", "workflow", "fail") or hasattr(attempt.config, "output_schema"):
        output = filled(output, type_)
        if (schema := getattr(attempt.config, "output_schema", None)) and (reason := violation(schema, output)):
            raise NodeError("output_validation", f"The mock's answer doesn't fit the output schema: {reason}")
        return output
    given: Members = {} if output is ABSENT else output
    derived = _DERIVED.get(node_type, lambda given, attempt: {})(given, attempt)
    return filled(_echoed(type_, attempt) | derived | given, type_)


def _failure(written: Members, attempt: Attempt) -> NodeError:
    message, details, node_type = written["message"], written.get("details", {}), attempt.node.type
    kind: Kind = written.get("kind") or _FAILURE_KINDS.get(node_type, "filesystem")
    if node_type in PROCESS_TYPES and written.get("kind") in (None, "command"):
        kind, details = "command", {"exit_code": 1, "stdout": "", "stderr": message} | details
    error = NodeError(kind, message, written.get("code"))
    error.failure.details.update(details)
    return error


def _echoed(type_: Type, attempt: Attempt) -> Members:
    """The members that repeat one of the node's own fields."""
    found = {}
    for name in type_.members:
        if isinstance(value := getattr(attempt.config, name, None), str):
            found[name] = str(resolve_path(attempt.site.root, value)) if name.endswith("path") else value
    return found


def _process(given: Members, type_: Type, attempt: Attempt) -> Json:
    schema, status = attempt.config.output_schema, given.get("exit_code", 0)
    if "stdout" in given:
        stdout = given["stdout"]
    elif "text" in given:
        stdout = given["text"] + "\n"
    elif schema is not None and not status:
        stdout = json.dumps(filled(given.get("data", ABSENT), type_.members["data"].type)) + "\n"
    else:
        stdout = ""
    streams = Streams(attempt)
    streams.stdout(stdout.encode(errors="replace"))
    streams.stderr(given.get("stderr", "").encode(errors="replace"))
    output = streams.output(status, schema, **_echoed(type_, attempt))
    return output | {name: given[name] for name in ("truncated", "script_path") if name in given}


def _http(given: Members, attempt: Attempt) -> Members:
    config, status = attempt.config, given.get("status", next(iter(attempt.config.expected_statuses), 200))
    body = given.get("body", json.dumps(given["json"]) if "json" in given else "")
    if status not in (config.expected_statuses or range(200, 300)):
        message = f"{config.method.upper()} {config.url} answered {status}."
        raise NodeError("network", message, "RATTISH_HTTP_UNEXPECTED_STATUS", status=status, body=body)
    parsed = given.get("json")
    if "json" not in given and body.strip() and (config.response_mode in ("auto", "json") or config.output_mapping):
        try:
            parsed = msgspec.json.decode(body)
        except msgspec.DecodeError as error:
            if config.response_mode == "json":
                message = f"{config.url} didn't answer with JSON ({error})."
                raise NodeError("network", message, "RATTISH_HTTP_INVALID_JSON", status=status, body=body) from None
    parts = {"status": status, "headers": given.get("headers", {}), "body": body, "json": parsed}
    value = {"json": parsed, "none": None}.get(config.response_mode, body)
    derived = parts | {"attempts": 1, "method": config.method.upper(), "value": value}
    if config.output_mapping and "selected" not in given:
        from rattish_runtime.handlers.http_request import select

        derived["selected"] = {name: select(parts, path) for name, path in config.output_mapping.items()}
    return derived


def _approval(given: Members, attempt: Attempt) -> Members:
    config = attempt.config
    is_approved = given.get("approved", given.get("choice") not in config.reject_options)
    decision = given.get("decision", "approved" if is_approved else "rejected")
    fitting = [each for each in config.options if (each in config.reject_options) == (decision == "rejected")]
    choice = fitting[0] if fitting and decision != "timeout" else None
    return {
        "decision": decision,
        "approved": decision == "approved",
        "choice": choice,
        "decided_by": "test",
        "reply": "",
    }


def _path(given: Members, name: str, attempt: Attempt, field: str | None = None) -> Path:
    return resolve_path(attempt.site.root, given.get(name) or getattr(attempt.config, field or name))


def _named_path(given: Members, attempt: Attempt) -> Members:
    path = _path(given, "path", attempt)
    if attempt.node.type == "folder":
        return dict.fromkeys(["folder_path", "directory"], str(path)) | {
            "folder_name": path.name,
            "parent_path": str(path.parent),
        }
    names = {"file_name": path.name, "file_stem": path.stem, "file_extension": path.suffix}
    names["directory"] = str(path.parent)
    return names | {"file_path": str(path), "parent_path": str(path.parent)} if attempt.node.type == "file" else names


def _transfer(given: Members, attempt: Attempt) -> Members:
    source, destination = _path(given, "source_path", attempt), _path(given, "destination_path", attempt)
    return {
        "source_name": source.name,
        "destination_name": destination.name,
        "destination_directory": str(destination.parent),
    }


def _written_file(given: Members, attempt: Attempt) -> Members:
    config = attempt.config
    content = config.content if config.stdin is None else config.stdin
    try:
        size = len(content.encode(config.encoding))
    except LookupError:
        raise NodeError("configuration", f"There is no text encoding named {config.encoding!r}.") from None
    action = "appended" if config.append else "created"
    return {"action": action, "characters_written": len(content), "bytes_written": size}


def _written_table(given: Members, attempt: Attempt) -> Members:
    rows = attempt.config.rows
    columns = attempt.config.columns or list(dict.fromkeys(name for row in rows for name in row))
    return {"rows_written": len(rows), "columns": columns}


def _prompt_file(given: Members, attempt: Attempt) -> Members:
    content = given.get("content", given.get("prompt", attempt.config.template))
    return {"path": str(_path(given, "path", attempt, "output_path")), "content": content, "prompt": content}


_DERIVED: dict[str, Callable[[Members, Attempt], Members]] = {
    "http-request": _http,
    "approval-gate": _approval,
    "write-file": _written_file,
    "write-table": _written_table,
    "prompt-file": _prompt_file,
    **dict.fromkeys(["read-file", "file", "folder"], _named_path),
    **dict.fromkeys(["copy-file", "move-file"], _transfer),
    "delete-file": lambda given, attempt: {"disposition": "trashed" if attempt.config.use_trash else "deleted"},
    "notification": lambda given, attempt: {"sent": True},
    "read-web-page": lambda given, attempt: {"final_url": attempt.config.url},
    "local-search": lambda given, attempt: {"count": len(given.get("results", ()))},
    "rem-task": lambda given, attempt: {"succeeded": True},
}


def item_rows(items: Items, attempt: Attempt) -> list[Row]:
    assert attempt.node.loop is not None
    source, rows = attempt.node.loop.source, []
    for index, row in enumerate(items.rows):
        derived: Members = {"index": index}
        if source == "directory":
            folder = os.path.join(resolve_path(attempt.site.root, attempt.config.path), "")
            relative = row.get("relative_path") or row.get("name") or row.get("path", "").removeprefix(folder)
            derived |= file_row(folder, relative, len(row.get("file_content", "").encode(errors="replace")))
        elif source == "trigger-events":
            derived["event_json"] = event_json(row)
        rows.append(filled(derived | row, items.type))
    return rows
