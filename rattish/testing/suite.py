"""Finds tests, runs them one after another, and prints how each went."""

import asyncio
import sys
from pathlib import Path
from textwrap import indent
from time import perf_counter

from rattish.paths import shown_path, workflow_files
from rattish.reporting import render, wants_colour
from rattish.testing.junit import Entry, write_junit
from rattish_compiler.analysis import TEST_SUFFIX, analyse_file, is_test_file
from rattish_compiler.diagnostics.model import Diagnostic
from rattish_compiler.diagnostics.wording import counted
from rattish_compiler.testing.analysis import TestFileAnalysis
from rattish_runtime.testing.running import run_case

_INTERRUPTED = 130


def test_paths(paths: list[Path], only: str, junit: Path | None) -> int:
    """Gives the exit status."""
    suite = _Suite(only.lower())
    for file in workflow_files(map(_tests_of, paths), TEST_SUFFIX):
        suite.run_file(file)
        if suite.was_interrupted:
            break
    if junit:
        try:
            write_junit(junit, suite.entries)
        except OSError as error:
            print(f"Can't write {shown_path(junit)}: {error.strerror}.", file=sys.stderr)
            return 2
    if not suite.entries and not suite.was_interrupted:
        where = ", ".join(map(str, paths))
        nothing = f"No test in {where} has `{only}` in its name." if only else f"There is no *{TEST_SUFFIX} in {where}."
        print(nothing, file=sys.stderr)
        return 2
    _say(suite.summary())
    if suite.was_interrupted:
        return _INTERRUPTED
    return 2 if suite.has_unreadable else int(any(entry.status != "passed" for entry in suite.entries))


def _tests_of(path: Path) -> Path:
    """A workflow stands for the tests beside it."""
    is_workflow = path.suffix.lower() == ".rattish" and not is_test_file(path) and not path.is_dir()
    return path.with_suffix(TEST_SUFFIX) if is_workflow else path


def _say(text: str) -> None:
    encoding = sys.stdout.encoding
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def _rendered(analysis: TestFileAnalysis, problems: list[Diagnostic], *, colour: bool) -> str:
    return "\n\n".join(
        render(each, analysis.text_of(each.file), shown_path(each.file or analysis.path), colour=colour)
        for each in problems
    )


class _Suite:
    was_interrupted = False
    has_unreadable = False

    def __init__(self, only: str) -> None:
        self.entries: list[Entry] = []
        self._only = only
        self._colour = wants_colour(sys.stdout)

    def run_file(self, file: Path) -> None:
        name = shown_path(file)
        try:
            analysis = analyse_file(file)
        except OSError as error:
            self._unreadable(name, error.strerror or str(error))
            return
        if not isinstance(analysis, TestFileAnalysis):
            self._unreadable(name, f"Its name doesn't end in {TEST_SUFFIX}")
            return
        if analysis.diagnostics:
            _say(_rendered(analysis, analysis.diagnostics, colour=self._colour) + "\n")
        if not analysis.ok:
            details = _rendered(analysis, analysis.diagnostics, colour=False)
            self.entries.append(Entry(name, "(check)", "error", 0.0, "The file has errors.", details))
            return

        cases = [test.case for test in analysis.tests if test.case and self._only in test.case.name]
        if cases:
            _say(name)
        for case in cases:
            started = perf_counter()
            result = asyncio.run(run_case(case, analysis.path.parent))
            if result.was_interrupted:
                self.was_interrupted = True
                return
            entry = Entry(name, case.name, "failed" if result.problems else "passed", perf_counter() - started)
            self.entries.append(entry)
            _say(f"  {self._mark(entry)}  {case.name}")
            if result.problems:
                entry.message, entry.details = (
                    result.problems[0].message,
                    _rendered(analysis, result.problems, colour=False),
                )
                _say(f"\n{indent(_rendered(analysis, result.problems, colour=self._colour), '    ')}\n")

    def _unreadable(self, name: str, reason: str) -> None:
        self.has_unreadable = True
        self.entries.append(Entry(name, "(read)", "error", 0.0, f"Can't test {name}. {reason}."))
        print(self.entries[-1].message, file=sys.stderr)

    def _mark(self, entry: Entry) -> str:
        word, style = ("ok  ", "32") if entry.status == "passed" else ("FAIL", "1;31")
        return f"\x1b[{style}m{word}\x1b[0m" if self._colour else word

    def summary(self) -> str:
        passed, failed, errors = (
            sum(entry.status == status for entry in self.entries) for status in ("passed", "failed", "error")
        )
        parts = [f"{passed:,} passed"] + [f"{failed:,} failed"] * bool(failed)
        parts += [f"{counted(errors, 'file')} not run"] * bool(errors)
        return f"{', '.join(parts)}.{' Interrupted.' * self.was_interrupted}"
