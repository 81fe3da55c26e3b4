"""A `*.test.rattish` file declares no names of its own. Each test uses those of the workflow that it is about."""

from collections.abc import Iterator

from rattish_compiler.analysis import Analysis
from rattish_compiler.expressions.scope import Typed
from rattish_compiler.symbols import FileLink, Occurrence
from rattish_compiler.testing.analysis import CheckedTest, TestFileAnalysis


def checked_tests(analysis: Analysis) -> list[CheckedTest]:
    """Empty for a workflow."""
    return analysis.tests if isinstance(analysis, TestFileAnalysis) else []


def uses_in(test: CheckedTest) -> Iterator[Occurrence]:
    yield from test.notes.occurrences
    for typed in test.notes.typed:
        if typed.member and typed.member.declared:
            yield Occurrence(typed.name, typed.member.declared)


def typed_in(analysis: Analysis) -> list[Typed]:
    return [*analysis.model.typed, *(typed for test in checked_tests(analysis) for typed in test.notes.typed)]


def links_in(analysis: Analysis) -> list[FileLink]:
    return [*analysis.model.links, *(link for test in checked_tests(analysis) for link in test.notes.links)]
