"""Who answers in a test: a mock, the real handler, or nobody."""

from collections import Counter
from collections.abc import Iterator

import msgspec

from rattish_compiler.contracts.catalog import NODE_TYPES
from rattish_compiler.diagnostics.codes.testing import TEST_NOT_MOCKED
from rattish_compiler.diagnostics.model import Diagnostic
from rattish_compiler.expressions.evaluate import condition
from rattish_compiler.expressions.semantics import equal
from rattish_compiler.graph import Node
from rattish_compiler.shell.plan import Script
from rattish_compiler.testing.cases import Answer, Case, Mock, callers_of
from rattish_compiler.values import ABSENT, EvaluationError, Json
from rattish_runtime.attempts import Attempt, Handlers
from rattish_runtime.outcomes import Refusal
from rattish_runtime.scheduler.loops import LoopRun
from rattish_runtime.scheduler.runs import NodeRun
from rattish_runtime.sources.feeds import numbered
from rattish_runtime.testing.filling import item_rows, play
from rattish_runtime.testing.judging import described, values_in
from rattish_runtime.testing.timing import Pause


def path_of(run: NodeRun) -> str:
    callers = [outer.node.id for outer in run.enclosing() if not outer.node.loop]
    return "/".join([*reversed(callers), run.node.id])


def is_real(case: Case, path: str) -> bool:
    """Listing a `workflow` node lists all that is inside it, but for what is mocked."""
    is_listed = not case.real.isdisjoint([path, *callers_of(path)])
    return is_listed and path not in case.mocks and path not in case.items


def real_nodes(case: Case) -> Iterator[Node]:
    callers = {caller for path in case.real for caller in callers_of(path)}
    pending = [("", case.graph.workflow)]
    for prefix, workflow in pending:
        for node in workflow.nodes.values():
            path = prefix + node.id
            if is_real(case, path):
                yield node
            if node.child and (is_real(case, path) or path in callers):
                pending.append((f"{path}/", case.graph.workflows[node.child]))


def _has_effects(attempt: Attempt) -> bool:
    node = attempt.node
    if node.loop:
        return node.loop.source == "lines" and (attempt.config.command is not None or attempt.config.path == "-")
    return NODE_TYPES[node.type].effects


class Mocks:
    def __init__(self, case: Case) -> None:
        self.starts: Counter[str] = Counter()
        self.problems: dict[str, Diagnostic] = {}  # by the node that got no answer
        self._case = case
        self._handlers = Handlers()
        self._turns = {path: _Turns(mock) for path, mock in case.mocks.items()}

    async def __call__(self, attempt: Attempt, /) -> Json:
        case, run = self._case, attempt.run
        path = path_of(run)
        self.starts[path] += 1
        if mock := case.mocks.get(path):
            answer = self._choose(path, mock, attempt)
            if answer.takes:
                await Pause(run.scheduler, answer.takes)
            return play(answer, mock.type, attempt)
        if path in case.items and isinstance(run, LoopRun):
            return numbered(item_rows(case.items[path], attempt), run.settings.batch)
        if _has_effects(attempt) and not is_real(case, path):
            raise self._stop(path, _unmocked(path, attempt.node, case))
        return await self._handlers(attempt)

    def _choose(self, path: str, mock: Mock, attempt: Attempt) -> Answer:
        try:
            answer = self._turns[path].take(attempt)
        except EvaluationError as error:
            message = f"A `when` in the mock of `{path}` can't be evaluated. {error}"
            raise self._stop(path, TEST_NOT_MOCKED.at(mock.span, message)) from None
        if answer is None:
            raise self._stop(path, TEST_NOT_MOCKED.at(mock.span, _no_fit(mock, attempt)))
        return answer

    def _stop(self, path: str, problem: Diagnostic) -> Refusal:
        """A refusal, unlike a failure, can't be allowed or retried by the workflow."""
        self.problems.setdefault(path, problem)
        return Refusal(problem.message, problem.code)


class _Turns:
    """The answers that fit an attempt are given in turn. Those with a condition win over those without."""

    def __init__(self, mock: Mock) -> None:
        self._plain = [answer for answer in mock.answers if not (answer.when or answer.given)]
        self._conditional = [
            (answer, condition(answer.when) if answer.when else None)
            for answer in mock.answers
            if answer.when or answer.given
        ]
        self._taken: Counter[tuple[int, ...]] = Counter()  # by which conditions held

    def take(self, attempt: Attempt) -> Answer | None:
        fitting = {
            index: answer
            for index, (answer, holds) in enumerate(self._conditional)
            if (holds is None or holds(attempt.run))
            and all(equal(_received(attempt, name), value) for name, value in answer.given.items())
        }
        answers, turn = list(fitting.values()) or self._plain, self._taken[*fitting]
        self._taken[*fitting] += 1
        return answers[min(turn, len(answers) - 1)] if answers else None


def _received(attempt: Attempt, name: str) -> Json:
    if name in attempt.locals:
        return attempt.locals[name]
    value = getattr(attempt.config, name.replace("-", "_"), ABSENT)
    if isinstance(value, Script):
        return value.shown(lambda text: text)
    return value if value is ABSENT else msgspec.json.decode(msgspec.json.encode(value))


def _no_fit(mock: Mock, attempt: Attempt) -> str:
    facts = [fact for answer in mock.answers if answer.when for fact in values_in(answer.when, attempt.run)]
    facts += [described(name, _received(attempt, name)) for answer in mock.answers for name in answer.given]
    return " ".join([f"No answer of this mock fits `{attempt.key}`.", *dict.fromkeys(facts)])


def _unmocked(path: str, node: Node, case: Case) -> Diagnostic:
    key = f'"{path}"' if "/" in path else path
    if node.loop:
        message = f"The run reached `{path}`, whose lines come from a command or from standard input."
        hint = f"Give its lines under `items`, or list `{path}` under `real`."
    else:
        message = f"The run reached `{path}`, which is neither mocked nor real. Its type, `{node.type}`, has effects."
        hint = f"Add `{key}: {{}}` under `mock`, or list `{path}` under `real`."
    return TEST_NOT_MOCKED.at(case.span, message, hint=hint)
