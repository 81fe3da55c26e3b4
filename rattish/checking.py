"""Checking files, and telling what was found. Without typer, so that a plain `rattish check` starts quickly."""

import json
import os
import sys
from collections import Counter
from pathlib import Path
from typing import Any, Literal

from rattish.interchange import annotation, as_json, diagnostic_json
from rattish.paths import shown_path, workflow_files
from rattish.reporting import report
from rattish_compiler.analysis import Analysis, analyse, analyse_file
from rattish_compiler.diagnostics.codes.syntax import ARTIFACT_IO_ERROR
from rattish_compiler.diagnostics.model import Diagnostic
from rattish_compiler.diagnostics.wording import counted
from rattish_compiler.fixes import apply_fixes, safe_fixes
from rattish_grammar.spans import Span

Format = Literal["text", "json", "github"]

# One fix can uncover or unblock another.
_FIX_ROUNDS = 10


def check_paths(
    paths: list[Path], *, portable: bool = False, strict: bool = False, fix: bool = False, format: Format = "text"
) -> int:
    """Give the exit status. With no paths, it is the current folder that is checked."""
    paths = paths or [Path()]
    files = workflow_files(paths)
    tally = _Tally(format)
    if not files:
        tally.unreadable(paths[0], "There is no `.rattish` file in it")
    for file in files:
        try:
            analysis = analyse_file(file, portable=portable)
            tally.add(_fixed(analysis, file, portable, tally) if fix else analysis)
        except OSError as error:
            tally.unreadable(file, error.strerror or str(error))

    ok = not (tally.counts["error"] or (strict and tally.counts["warning"]))
    if format == "json":
        source = os.path.abspath(files[0]) if len(files) == 1 else None
        print(
            json.dumps({"command": "check", "source": source, "ok": ok, "diagnostics": tally.records}, sort_keys=True)
        )
    elif format == "github":
        sys.stdout.writelines(f"{annotation(record)}\n" for record in tally.records)
    if format != "json" and tally.counts["file"]:
        print(tally.summary(), file=sys.stdout if ok else sys.stderr)
    return 2 if tally.counts["unreadable"] else 0 if ok else 1


def _fixed(analysis: Analysis, file: Path, portable: bool, tally: _Tally) -> Analysis:
    from rattish_compiler.atomic import replacing

    applied = 0
    for _ in range(_FIX_ROUNDS):
        fixes = safe_fixes(analysis.diagnostics)
        if not fixes:
            break
        applied += len(fixes)
        analysis = analyse(apply_fixes(analysis.text, fixes), file, portable=portable)
    if applied:
        with replacing(file) as draft:
            draft.write_bytes(analysis.text.encode())
        tally.counts["fixed"] += applied
    return analysis


class _Tally:
    """Shows or keeps each diagnostic once, although a child's errors come up again with every caller."""

    def __init__(self, format: str) -> None:
        self.counts: Counter[str] = Counter()
        self.records: list[dict[str, Any]] = []
        self._is_text = format == "text"
        self._seen: set[tuple[Path | None, Span, str]] = set()

    def add(self, analysis: Analysis) -> None:
        def identity(diagnostic: Diagnostic) -> tuple[Path | None, Span, str]:
            return diagnostic.file or analysis.path, diagnostic.span, diagnostic.message

        fresh = [each for each in analysis.diagnostics if identity(each) not in self._seen]
        self._seen.update(map(identity, fresh))
        self.counts.update(["file", *(each.severity for each in fresh)])
        self.counts["fixable"] += sum(each.file is None and any(fix.safe for fix in each.fixes[:1]) for each in fresh)
        if self._is_text:
            report(analysis, fresh)
        else:
            self.records += as_json(analysis, fresh)

    def unreadable(self, path: Path, reason: str) -> None:
        self.counts.update(["unreadable", "error"])
        problem = ARTIFACT_IO_ERROR.at(Span(0, 0), f"Can't check `{shown_path(path)}`. {reason}.")
        if self._is_text:
            print(f"error[{problem.code}]: {problem.message}", file=sys.stderr)
        else:
            self.records.append(diagnostic_json(problem, "", shown_path(path)))

    def summary(self) -> str:
        found = " and ".join(counted(self.counts[kind], kind) for kind in ("error", "warning") if self.counts[kind])
        sentences = [f"Checked {counted(self.counts['file'], 'file')}: {found or 'no problems'}."]
        if self.counts["fixed"]:
            sentences.append(f"Fixed {counted(self.counts['fixed'], 'problem')}.")
        if self.counts["fixable"]:
            sentences.append(f"--fix can mend {self.counts['fixable']:,}.")
        return " ".join(sentences)
