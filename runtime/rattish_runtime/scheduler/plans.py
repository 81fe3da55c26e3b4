"""A node made ready to run many times: its terms turned into functions, once, on first use."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

import msgspec

from rattish_compiler.contracts.catalog import NODE_TYPES, SOURCE_TYPES
from rattish_compiler.contracts.declare import Config
from rattish_compiler.expressions.evaluate import condition, evaluator, required
from rattish_compiler.graph import Loop, Node, Route, Workflow
from rattish_compiler.terms import Apply, Constant, Environment, Term, references
from rattish_compiler.values import EvaluationError, Json

type Reader = Callable[[Environment], Json]
type Test = Callable[[Environment], bool]


def _readers(terms: Mapping[str, Term], make: Callable[[Term], Reader] = required) -> list[tuple[str, Reader]]:
    return [(name, make(term)) for name, term in terms.items()]


def _test(term: Term | None) -> Test | None:
    return condition(term) if term else None


def _asks_outcome(term: Term) -> bool:
    return isinstance(term, Apply) and (term.name in ("succeeded", "failed") or any(map(_asks_outcome, term.arguments)))


def _is_for_success(term: Term) -> bool:
    """A condition on output isn't tried after a failure, unless it says itself which outcome it is for."""
    return any(reference.part in ("output", "item") for reference in references(term)) and not _asks_outcome(term)


class Router:
    def __init__(self, routes: tuple[Route, ...]) -> None:
        self._plain = list(dict.fromkeys(route.target for route in routes if not (route.when or route.otherwise)))
        self._otherwise = [route.target for route in routes if route.otherwise]
        self._conditional = [
            (route.target, condition(route.when), _is_for_success(route.when)) for route in routes if route.when
        ]
        self.has_choice = bool(self._conditional or self._otherwise)

    def targets(self, environment: Environment, *, succeeded: bool = True, plain: bool = True) -> list[str]:
        """Each node once, however many routes to it match."""
        always = self._plain if plain else []
        if not self.has_choice:
            return always
        chosen = [
            target
            for target, holds, is_for_success in self._conditional
            if (succeeded or not is_for_success) and holds(environment)
        ]
        return list(dict.fromkeys(always + (chosen or self._otherwise)))


class NodePlan:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.locals = _readers(node.locals)
        self.condition = _test(node.condition)
        self.creates = required(node.creates) if node.creates else None
        self.retry_if = _test(node.retry.condition) if node.retry else None
        self.rate = required(node.rate) if node.rate else None
        self.router = Router(node.onward)
        # Shared by all runs of the node, in every loop and child, because a rate protects something outside.
        self.next_start = float("-inf")
        self._fields = _readers(node.config)
        self._contract = (SOURCE_TYPES[node.loop.source] if node.loop else NODE_TYPES[node.type]).config
        self._is_constant = all(isinstance(term, Constant) for term in node.config.values())
        self._constant: Config | None = None

    def configure(self, environment: Environment) -> Config:
        if self._constant is not None:
            return self._constant
        try:
            config = msgspec.convert({name: read(environment) for name, read in self._fields}, self._contract)
        except msgspec.ValidationError as error:
            problem, _, field = str(error).partition(" - at `$.")
            raise EvaluationError(f"The value of `{field.rstrip('`') or 'a field'}` is unusable. {problem}.") from None
        if self._is_constant:
            self._constant = config
        return config

    @cached_property
    def loop(self) -> LoopPlan:
        assert self.node.loop is not None
        return LoopPlan(self.node, self.node.loop)


class LoopPlan:
    def __init__(self, node: Node, loop: Loop) -> None:
        self.body = frozenset(loop.body)
        self.router = Router(node.routes)
        self.collect = _readers(loop.collect, evaluator)
        self.state = _readers(loop.state)
        self.update = _readers(loop.update)
        self.while_ = _test(loop.while_)
        self.until = _test(loop.until)
        names = ("parallel", "fail_fast", "batch", "tolerate", "delay", "max_iterations", "max_duration")
        self.settings = _readers({name: term for name in names if (term := getattr(loop, name))})


class WorkflowPlan:
    def __init__(self, workflow: Workflow) -> None:
        self.workflow = workflow
        self.starts = sorted(node.id for node in workflow.nodes.values() if node.starts)
        self.counts_runs = bool(workflow.max_runs) or any(node.max_runs for node in workflow.nodes.values())
        self.outputs = {name: required(output.value) for name, output in workflow.outputs.items()}
        # What the workflow's outputs read, and so must outlive the iteration that produced it.
        self.exported = {
            (reference.name, reference.part)
            for output in workflow.outputs.values()
            for reference in references(output.value)
            if reference.part
        }
        self._nodes: dict[str, NodePlan] = {}
        self._upstream: dict[tuple[tuple[str, ...], str | None], set[str]] = {}

    def node(self, id: str) -> NodePlan:
        if (plan := self._nodes.get(id)) is None:
            plan = self._nodes[id] = NodePlan(self.workflow.nodes[id])
        return plan

    def upstream(self, nodes: tuple[str, ...], without: str | None = None) -> set[str]:
        """These nodes, and all that can reach one of them without passing `without`."""
        if (nodes, without) not in self._upstream:
            self._upstream[nodes, without] = spread(nodes, self._predecessors.__getitem__, without)
        return self._upstream[nodes, without]

    def is_join_on_cycle(self, node: Node) -> bool:
        """Whether a pass can come round to it without all its needs. If not, waiting would only hold up its branch."""
        if not node.on_cycle or len(node.needs) > 1:
            return node.on_cycle
        sources = tuple(id for id in self._predecessors[node.id] if id not in node.needs)
        return node.id in self.upstream(sources, node.needs[0])

    def downstream(self, nodes: Iterable[str]) -> set[str]:
        def targets(id: str) -> Iterable[str]:
            node = self.workflow.nodes[id]
            return (route.target for route in node.routes + node.onward)

        return spread(nodes, targets)

    @cached_property
    def _predecessors(self) -> Mapping[str, list[str]]:
        found = defaultdict(list)
        for node in self.workflow.nodes.values():
            for route in node.onward:
                found[route.target].append(node.id)
        return found


def spread(first: Iterable[str], neighbours: Callable[[str], Iterable[str]], without: str | None = None) -> set[str]:
    """`first`, and all that can be reached from there without passing `without`."""
    seen = set(first)
    pending = list(seen)
    while pending:
        for neighbour in neighbours(pending.pop()):
            if neighbour not in seen and neighbour != without:
                seen.add(neighbour)
                pending.append(neighbour)
    return seen
