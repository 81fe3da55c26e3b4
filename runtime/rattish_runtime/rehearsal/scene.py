"""Evaluation in a dry run, where only some values are known."""

from collections.abc import Mapping, Sequence

from rattish_compiler.expressions.evaluate import condition, required
from rattish_compiler.graph import Node
from rattish_compiler.shell.plan import Script
from rattish_compiler.terms import Constant, Reference, RunFact, ShellTemplate, Template, Term
from rattish_compiler.values import ABSENT, EvaluationError, Json
from rattish_runtime.job import Channel, Site
from rattish_runtime.outcomes import Failure


class Unknown(Exception):
    """Names a value that only the real run will give."""


class Scene:
    """What is known at one place: an environment, and for opening a source a job too."""

    node: Node
    key = activation_id = ""
    attempt = fallbacks = 0
    is_alone = False
    is_sure = True  # to be reached, if nothing fails before it
    last_error: Failure | None = None

    def __init__(self, site: Site, events: Sequence[Json], known: Mapping[tuple[str, str], Json]) -> None:
        self.site = site
        self.events = events
        self.known = dict(known)  # by root or part, and name. An `Unknown` says what a value waits for
        self.locals: Mapping[str, Json] = {}
        self.notices: list[str] = []

    def within(self, known: Mapping[tuple[str, str], Json]) -> Scene:
        inner = Scene(self.site, self.events, {**self.known, **known})
        inner.is_sure = self.is_sure
        return inner

    def read(self, reference: Reference) -> Json:
        if reference.root == "trigger":
            return list(self.events)
        if reference.root == "secret":
            return self.site.secrets.values.get(reference.name, ABSENT)
        missing = ABSENT if reference.root == "input" else Unknown(reference.text)
        value = self.known.get((reference.part or reference.root, reference.name), missing)
        if isinstance(value, Unknown):
            raise Unknown(*value.args)
        return value

    def fact(self, name: RunFact) -> Json:
        raise Unknown(name if name in ("succeeded", "failed") else f"{name}()")

    def value(self, term: Term) -> Json:
        try:
            return required(term)(self)
        except Unknown as unknown:
            return unknown

    def holds(self, term: Term) -> bool | None:
        try:
            return condition(term)(self)
        except Unknown:
            return None

    def rendered(self, term: Term) -> Json:
        """As much of a field as is known, with the name of each unknown value in its place."""
        value = self.value(term)
        if isinstance(value, Unknown) and isinstance(term, Template):
            return "".join(part if isinstance(part, str) else str(self.rendered(part)) for part in term.parts)
        if isinstance(value, Unknown) and isinstance(term, ShellTemplate):
            try:
                return self.rendered(ShellTemplate(term.plan, tuple(Constant(self.rendered(v)) for v in term.values)))
            except EvaluationError:
                return f"<a command that depends on {value}>"
        if isinstance(value, Script):
            return value.shown(self.site.secrets.mask)
        return f"<{value}>" if isinstance(value, Unknown) else value

    def notice(self, text: str) -> None:
        self.notices.append(text)

    def write(self, channel: Channel, text: str) -> None:
        pass

    def spend(self, tokens: int | None, cost_usd: float | None) -> None:
        pass
