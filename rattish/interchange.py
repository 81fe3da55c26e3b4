"""Diagnostics as programs read them: JSON, and the annotations of GitHub Actions."""

from functools import lru_cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

from rattish.paths import shown_path
from rattish.reporting import line_index, place
from rattish_compiler.diagnostics.model import Diagnostic
from rattish_grammar.spans import Span

if TYPE_CHECKING:
    from rattish_compiler.analysis import Analysis

_SCHEMA = "urn:raticode:rattish:schema:diagnostic-1.json"


def as_json(analysis: Analysis, diagnostics: list[Diagnostic] | None = None) -> list[dict[str, Any]]:
    """An analysis's diagnostics, or some of them, in the shape that Rattish 1 gives them."""
    return [
        diagnostic_json(
            each, analysis.text_of(each.file), shown_path(path) if (path := each.file or analysis.path) else ""
        )
        for each in (analysis.diagnostics if diagnostics is None else diagnostics)
    ]


def diagnostic_json(diagnostic: Diagnostic, text: str, file: str) -> dict[str, Any]:
    details: dict[str, Any] = {}
    whole = [fix.edits[0].text for fix in diagnostic.fixes if [edit.span for edit in fix.edits] == [diagnostic.span]]
    if whole:
        details["replacements"] = whole
    if diagnostic.fixes:
        details["fixes"] = [
            {
                "title": fix.title,
                "safe": fix.safe,
                "edits": [{"span": _span(edit.span, text), "text": edit.text} for edit in fix.edits],
            }
            for fix in diagnostic.fixes
        ]
    return {
        "$schema": _SCHEMA,
        "code": diagnostic.code,
        "severity": diagnostic.severity,
        "phase": diagnostic.phase,
        "message": diagnostic.message,
        "file": file,
        "span": _span(diagnostic.span, text),
        "related": [
            {"file": file, "span": _span(each.span, text), "message": each.message}
            for each in diagnostic.related
            if each.file is None
        ],
        "details": details,
        "suggestions": diagnostic.suggestions,
    }


def _span(span: Span, text: str) -> dict[str, Any]:
    return {"start": _position(span.start, text), "end": _position(span.end, text)}


def _position(offset: int, text: str) -> dict[str, int]:
    line, column = place(text, offset)
    before = text[line_index(text).starts[line - 1] : offset]
    return {"offset": _line_bytes(text)[line - 1] + _size(before), "line": line, "column": column}


@lru_cache(maxsize=4)
def _line_bytes(text: str) -> list[int]:
    """Where each line starts, in bytes."""
    return [0, *accumulate(_size(text[start:end]) for start, end in pairwise(line_index(text).starts))]


def _size(text: str) -> int:
    return len(text.encode(errors="surrogatepass"))


def annotation(diagnostic: dict[str, Any]) -> str:
    """The workflow command for one diagnostic in its JSON form."""
    start, end = diagnostic["span"]["start"], diagnostic["span"]["end"]
    properties = {"file": diagnostic["file"], "line": start["line"], "endLine": end["line"]}
    # GitHub takes columns only within one line.
    if start["line"] == end["line"]:
        properties |= {"col": start["column"], "endColumn": end["column"]}
    properties["title"] = diagnostic["code"]
    listed = ",".join(
        f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}" for key, value in properties.items()
    )
    level = "notice" if diagnostic["severity"] == "info" else diagnostic["severity"]
    return f"::{level} {listed}::{_escaped('\n'.join([diagnostic['message'], *diagnostic['suggestions']]))}"


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
