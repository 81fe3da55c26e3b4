"""A loop's limits, read once, when it opens."""

from math import inf

from msgspec import Struct

from rattish_compiler.expressions.text import shown
from rattish_compiler.terms import Environment
from rattish_compiler.values import EvaluationError, Json
from rattish_grammar.durations import parse_duration
from rattish_runtime.scheduler.plans import NodePlan


class LoopSettings(Struct, frozen=True):
    fail_fast: bool
    parallel: int = 1
    batch: int | None = None
    tolerate: float = 0
    delay: float = 0.0
    max_iterations: float = inf
    max_duration: float = inf


def read_settings(plan: NodePlan, environment: Environment) -> LoopSettings:
    loop = plan.node.loop
    assert loop is not None
    given = {name: _checked(name, read(environment)) for name, read in plan.loop.settings}
    settings = LoopSettings(**{"fail_fast": loop.source == "infinite" or bool(loop.state), **given})
    if loop.state and settings.parallel > 1:
        raise EvaluationError(f"A loop with `state` takes one item at a time, but `parallel` is {settings.parallel}.")
    return settings


def _checked(name: str, value: Json) -> Json:
    is_number = type(value) in (int, float)
    checked: Json
    least = 0 if name in ("tolerate", "max_iterations") else 1
    if name == "fail_fast":
        checked, wanted = value if type(value) is bool else None, "true or false"
    elif name in ("delay", "max_duration"):
        checked = parse_duration(value) if type(value) is str else value if is_number and value >= 0 else None
        wanted = "a duration such as 5s"
    elif name == "tolerate" and value == "all":
        return inf
    else:
        checked = int(value) if is_number and value == int(value) >= least else None
        wanted = f"a whole number from {least}" + (", or `all`" if name == "tolerate" else "")
    if checked is None:
        raise EvaluationError(f"`{name.replace('_', '-')}` must be {wanted}, but is {shown(value)}.")
    return checked
