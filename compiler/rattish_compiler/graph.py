"""The compiled graph: all that the runtime knows of a workflow.

Names are in lower case, durations in seconds. Nothing here depends on the machine, the time or the
project's location, so one source always gives the same bytes.
"""

from collections.abc import Iterator
from typing import Any, Final, Literal

from msgspec import Struct

from rattish_compiler.terms import Term

FORMAT: Final = 1


class _Part(Struct, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Route(_Part):
    target: str
    when: Term | None = None
    otherwise: bool = False
    text: str = ""  # the condition as written


class Retry(_Part):
    count: int = 0
    delay: float = 1.0
    backoff: float = 1.0
    max_delay: float | None = None
    condition: Term | None = None


class Loop(_Part):
    """A loop's own settings. Its source's fields are the node's `config`.

    `parallel`, `fail_fast`, `tolerate`, `delay` and the limits are read when the loop opens, and see its locals.
    A duration evaluates to seconds or to its spelling (`"5s"`), `tolerate` to an integer or `"all"`.
    """

    source: str
    body: tuple[str, ...] = ()  # without the bodies of inner loops
    then: tuple[Route, ...] = ()
    parallel: Term | None = None  # also from the source's `max-concurrency`
    fail_fast: Term | None = None
    batch: Term | None = None
    tolerate: Term | None = None
    delay: Term | None = None
    max_iterations: Term | None = None
    max_duration: Term | None = None
    fails_on_limit: bool = False
    collect: dict[str, Term] = {}
    state: dict[str, Term] = {}
    update: dict[str, Term] = {}
    while_: Term | None = None
    until: Term | None = None
    needed_columns: tuple[str, ...] = ()  # named without a default, spelt as in the workflow
    optional_columns: tuple[str, ...] = ()  # named only with one


class Node(_Part):
    id: str
    type: str
    line: int = 0
    locals: dict[str, Term] = {}
    # The fields that were written or bound, by their names in the contract. A port is a reference to a local.
    config: dict[str, Term] = {}
    starts: bool = False
    on_cycle: bool = False
    needs: tuple[str, ...] = ()
    routes: tuple[Route, ...] = ()
    finish: Literal["pass", "fail"] | None = None
    allow_fail: bool = False
    condition: Term | None = None  # `if`
    creates: Term | None = None
    timeout: float | None = None
    idle_timeout: float | None = None
    rate: Term | None = None  # evaluates to its spelling, such as `"10/s"`
    retry: Retry | None = None
    max_runs: int | None = None
    max_concurrency: int | None = 1  # none: no limit, as in the body of a loop with `parallel`
    loop: Loop | None = None
    child: str | None = None  # a key of `Graph.workflows`

    def terms(self) -> Iterator[Term]:
        """Every term of this node."""
        found = [*self.locals.values(), *self.config.values(), self.condition, self.creates, self.rate]
        found += [route.when for route in self.routes]
        if self.retry:
            found.append(self.retry.condition)
        if loop := self.loop:
            found += [loop.parallel, loop.fail_fast, loop.batch, loop.tolerate, loop.delay]
            found += [loop.max_iterations, loop.max_duration, loop.while_, loop.until]
            found += [*loop.collect.values(), *loop.state.values(), *loop.update.values()]
            found += [route.when for route in loop.then]
        return (term for term in found if term is not None)

    @property
    def onward(self) -> tuple[Route, ...]:
        """The routes that lead on in the node's own lineage."""
        return self.loop.then if self.loop else self.routes


class Input(_Part):
    schema: dict[str, Any]
    required: bool = False
    has_default: bool = False
    default: Any = None
    accept: tuple[str, ...] = ()
    max_size: int | None = None  # bytes


class Output(_Part):
    value: Term
    schema: dict[str, Any] | None = None


class Workflow(_Part):
    name: str
    nodes: dict[str, Node] = {}
    inputs: dict[str, Input] = {}
    outputs: dict[str, Output] = {}
    timeout: float | None = None
    max_runs: int | None = None
    max_tokens: int | None = None
    max_cost_usd: float | None = None
    workspace: Literal["project", "worktree"] = "project"
    finally_: str | None = None


class Graph(_Part):
    format: int
    main: str
    workflows: dict[str, Workflow]  # by path from the project's folder, the main one included

    @property
    def workflow(self) -> Workflow:
        return self.workflows[self.main]
