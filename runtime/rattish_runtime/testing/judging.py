"""Holds a finished run to what its test expects, and says what the values really were."""

import json
from collections.abc import Iterator, Mapping

from rattish_compiler.diagnostics.codes.testing import TEST_FAILED
from rattish_compiler.diagnostics.model import Diagnostic
from rattish_compiler.expressions.evaluate import condition, evaluator
from rattish_compiler.expressions.semantics import equal
from rattish_compiler.expressions.text import shortened, with_whole_numbers
from rattish_compiler.terms import Apply, Constant, Environment, Term, references
from rattish_compiler.testing.cases import Case
from rattish_compiler.values import ABSENT, EvaluationError, Json
from rattish_runtime.outcomes import Verdict

_LONGEST_VALUE = 600
_CONNECTIVES = ("and", "or", "not")


def judge(case: Case, verdict: Verdict, starts: Mapping[str, int], after: Environment) -> Iterator[Diagnostic]:
    if wrong_ending := _wrong_ending(case, verdict):
        yield wrong_ending
        if verdict.error:
            return  # all else would only follow from that
    for name, wanted in case.outputs.items():
        actual = verdict.outputs.get(name, ABSENT)
        if not equal(actual, wanted.value):
            yield TEST_FAILED.at(wanted.span, _difference(name, actual, wanted.value))
    for path, count in case.runs.items():
        if starts.get(path, 0) != count.value:
            yield TEST_FAILED.at(count.span, f"`{path}` ran {_times(starts.get(path, 0))}, not {_times(count.value)}.")
    for expectation in case.expectations:
        try:
            if not condition(expectation.value)(after):
                facts = dict.fromkeys(values_in(expectation.value, after))
                yield TEST_FAILED.at(expectation.span, " ".join(["This doesn't hold.", *facts]))
        except EvaluationError as error:
            yield TEST_FAILED.at(expectation.span, f"This can't be evaluated. {error}")


def _wrong_ending(case: Case, verdict: Verdict) -> Diagnostic | None:
    stated, error = case.outcome or case.error, verdict.error
    must_fail = case.error is not None or (case.outcome is not None and case.outcome.value == "fail")
    span = stated.span if stated else case.span
    if error is None:
        return TEST_FAILED.at(span, "The run passed, but was expected to fail.") if must_fail else None
    cause = f"{f' at `{verdict.node}`' if verdict.node else ''} with {error.code}"
    cause += f": {shortened(' '.join(error.message.split()), _LONGEST_VALUE)}"
    if not must_fail:
        return TEST_FAILED.at(span, f"The run failed{cause}", hint="If it is meant to, add `outcome: fail`.")
    if case.error and case.error.value not in (error.code, error.kind) and case.error.value not in error.message:
        return TEST_FAILED.at(case.error.span, f"The run failed in another way,{cause}")
    return None


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def _difference(name: str, actual: Json, wanted: Json) -> str:
    """Names the first part that differs, which in a long value would be hard to find."""
    if isinstance(actual, dict) and isinstance(wanted, dict) and actual.keys() == wanted.keys():
        key = next(key for key in actual if not equal(actual[key], wanted[key]))
        return _difference(f"{name}.{key}", actual[key], wanted[key])
    if isinstance(actual, list) and isinstance(wanted, list) and len(actual) == len(wanted):
        index = next(index for index, member in enumerate(actual) if not equal(member, wanted[index]))
        return _difference(f"{name}[{index}]", actual[index], wanted[index])
    return f"The output `{name}` is {_shown(actual)}, not {_shown(wanted)}."


def values_in(term: Term, environment: Environment) -> Iterator[str]:
    """A sentence for each side of each comparison in a condition, and for each reference that those read."""
    if isinstance(term, Apply) and term.name in _CONNECTIVES:
        for part in term.arguments:
            yield from values_in(part, environment)
        return
    sides = [side for side in term.arguments if not isinstance(side, Constant)] if isinstance(term, Apply) else []
    for part in (*sides, *references(term)):
        try:
            yield described(getattr(part, "text", "the value"), evaluator(part)(environment))
        except EvaluationError:
            continue  # the condition never got as far as this part


def described(name: str, value: Json) -> str:
    return f"`{name}` is {_shown(value)}."


def _shown(value: Json) -> str:
    if value is ABSENT:
        return "absent"
    return shortened(json.dumps(with_whole_numbers(value), ensure_ascii=False), _LONGEST_VALUE)
