"""A workflow reduced to its shape. Every name in an outline is declared in it."""

from collections.abc import Iterator

from msgspec import Struct

from rattish_grammar.expression_parser import operands
from rattish_grammar.expression_tree import Binary, Expression, Outcome, Reference, Unary
from rattish_grammar.spans import Span


class Mention(Struct, frozen=True, gc=False):
    """A node's id, where another declaration names it."""

    id: str
    span: Span


class Link(Struct, frozen=True):
    """A route. The span is its target's."""

    target: str
    span: Span
    condition: Expression | None = None
    otherwise: bool = False

    @property
    def is_plain(self) -> bool:
        return self.condition is None and not self.otherwise


class Step(Struct, frozen=True):
    """A node. The span is its id's."""

    id: str
    span: Span
    to: tuple[Link, ...] = ()
    then: tuple[Link, ...] = ()
    needs: tuple[Mention, ...] = ()
    start: Span | None = None  # where it says `start: true`
    breaks: Mention | None = None  # a break's loop
    may_fail: bool = False  # `allow-fail`
    may_skip: bool = False  # `if` or `creates`
    has_max_runs: bool = False
    has_timeout: bool = False
    is_loop: bool = False
    is_infinite: bool = False
    has_loop_limit: bool = False  # `max-iterations` or `max-duration`
    has_loop_condition: bool = False  # `while` or `until`

    @property
    def onward(self) -> tuple[Link, ...]:
        """The routes that lead on in the node's own lineage."""
        return self.then if self.is_loop else self.to


class Outline(Struct, frozen=True):
    steps: dict[str, Step]
    finally_: Mention | None = None
    is_bounded: bool = False  # the workflow has a `timeout` or `max-runs`


class Flaw(Struct, frozen=True):
    """Something wrong with the shape. Some codes are errors in one case and warnings in another."""

    code: str
    span: Span
    message: str
    suggestion: str
    is_warning: bool = False
    missing_route: tuple[str, str] | None = None  # adding a route from the first to the second would mend it


def _parts(expression: Expression) -> Iterator[Expression]:
    yield expression
    for operand in operands(expression):
        yield from _parts(operand)


def _node_part(expression: Expression) -> tuple[str, str] | None:
    if isinstance(expression, Reference) and expression.root.key == "node" and len(expression.selectors) > 1:
        node, part, *_ = expression.selectors
        return str(node.key).lower(), str(part.key).lower()
    return None


def _truth(condition: Expression, status: str) -> bool | None:
    """The condition's value after this status, if the status alone decides it."""
    match condition:
        case Outcome(succeeded):
            return status == ("success" if succeeded else "failure")
        case Unary("not", operand):
            inner = _truth(operand, status)
            return None if inner is None else not inner
        case Binary("and" | "or" as operator, left, right):
            decisive = operator == "or"
            sides = (_truth(left, status), _truth(right, status))
            return decisive if decisive in sides else None if None in sides else not decisive
    return None


def fires(step: Step, link: Link, status: str) -> bool | None:
    """Whether an onward route is followed after this status. None if it depends on values."""
    if link.otherwise:
        others = {fires(step, other, status) for other in step.onward if other.condition is not None}
        return False if True in others else None if None in others else True
    if link.condition is None:
        return True
    if status != "success":
        parts = list(_parts(link.condition))
        reads_own_output = any(_node_part(part) == (step.id, "output") for part in parts)
        if reads_own_output and not any(isinstance(part, Outcome) for part in parts):
            return False
    return _truth(link.condition, status)


def statuses(step: Step) -> list[str]:
    """The ways a node can end and still have its routes tried."""
    return ["success", *["failure"] * step.may_fail, *["skipped"] * step.may_skip]
