"""The rules of single node types that span several fields."""

from collections.abc import Callable, Iterator
from typing import Any

from rattish_compiler.contracts.models import PROVIDERS
from rattish_compiler.diagnostics.codes import node_types as codes
from rattish_compiler.diagnostics.codes.declarations import FIELD_HAS_NO_EFFECT, INVALID_FIELD_VALUE, MISSING_FIELD
from rattish_compiler.diagnostics.model import Diagnostic
from rattish_compiler.diagnostics.wording import listing, respellings
from rattish_compiler.lowering.blocks import exclusive
from rattish_compiler.lowering.drafts import Draft
from rattish_compiler.lowering.site import Site
from rattish_compiler.lowering.values import constant
from rattish_compiler.rules.credentials import plaintext_secrets
from rattish_compiler.symbols import FileLink
from rattish_compiler.terms import Constant, Term
from rattish_grammar.spans import Span
from rattish_grammar.tree import List, Map, Scalar, Value

_A_YEAR = 365 * 86_400
_ADJUSTS = {name: ["retry-count"] for name in ("retry-if", "retry-backoff", "retry-max-delay")}
_ADJUSTS["on-limit"] = ["max-iterations", "max-duration"]
_TABLE_ENDINGS = (".csv", ".tsv", ".jsonl", ".xlsx")
_READ_FILES = ("script-path", "prompt-path", "template-path")


class Fields:
    """A node's fields, by the values that are known before the run."""

    def __init__(self, draft: Draft, config: dict[str, Term]) -> None:
        self.draft, self.config = draft, config

    def known(self, name: str) -> Any:
        """The written value, else the default. None if it is computed, or was wrong."""
        if name in self.config or self.draft.block.may_set(name):
            return constant(self.config.get(name))
        return None if self.draft.specs[name].required else self.draft.specs[name].default

    def span(self, name: str) -> Span:
        return self.draft.block.fields[name].value.span

    def refuse(self, name: str, message: str, hint: str | None = None) -> Diagnostic:
        return INVALID_FIELD_VALUE.at(self.span(name), message, hint=hint)

    def items(self, name: str) -> tuple[Value, ...]:
        value = self.draft.block.value(name)
        return value.items if isinstance(value, List) else ()


def check_node_type(draft: Draft, config: dict[str, Term], site: Site) -> None:
    notes = site.notes
    if rules := _RULES.get(draft.type):
        fields = Fields(draft, config)
        for rule in rules:
            notes.report_all(rule(fields))
    notes.report_all(plaintext_secrets(draft))
    if not _ADJUSTS.keys().isdisjoint(draft.block.fields):
        notes.report_all(_idle_fields(draft))
    for name in _READ_FILES:
        if name in config and (path := constant(config[name])):
            notes.links.append(
                FileLink(draft.block.fields[name].value.span, site.view.ask(site.view.world.locate, path))
            )


def _idle_fields(draft: Draft) -> Iterator[Diagnostic]:
    for name, adjusted in _ADJUSTS.items():
        if draft.block.value(name) and not any(map(draft.block.may_set, adjusted)):
            message = f"`{name}` does nothing without {listing(adjusted, 'or')}."
            yield FIELD_HAS_NO_EFFECT.at(draft.block.fields[name].name.span, message)
            return


def _member(value: Value | None, name: str) -> Value | None:
    fields = value.fields if isinstance(value, Map) else ()
    return next((field.value for field in fields if field.name.text.lower().replace("_", "-") == name), None)


def _repeats(value: Value | None, what: str) -> Iterator[Diagnostic]:
    seen = set()
    for item in value.items if isinstance(value, List) else ():
        if isinstance(item, Scalar):
            if item.text.casefold() in seen:
                yield INVALID_FIELD_VALUE.at(item.span, f"This {what} is listed twice.")
            seen.add(item.text.casefold())


def _requests(fields: Fields) -> Iterator[Diagnostic]:
    block = fields.draft.block
    yield from _repeats(block.value("expected-statuses"), "status")
    yield from _repeats(_member(block.value("retry"), "retry-on-statuses"), "status")
    if block.value("retry") and fields.draft.settings.get("retry-count"):
        yield exclusive(block.fields["retry"].name, block.fields["retry-count"].name)


def _sandbox(fields: Fields) -> Iterator[Diagnostic]:
    yield from _repeats(fields.draft.block.value("network"), "host")
    if fields.known("sandbox") == "off":
        code = codes.AGENT_SANDBOX_OFF if fields.draft.type == "agent" else codes.MCP_TOOL_SANDBOX_OFF
        yield code.at(fields.span("sandbox"), "With no sandbox, this node can read and change whatever you can.")


def _tool_arguments(fields: Fields) -> Iterator[Diagnostic]:
    arguments = fields.known("arguments")
    if isinstance(arguments, str) and not arguments.lstrip().startswith("{"):
        yield fields.refuse("arguments", "`arguments` must be a map, or text that holds a JSON object.")


def _providers(fields: Fields) -> Iterator[Diagnostic]:
    own = {name: fields.known(name) for name in ("provider", "profile", "model", "effort")}
    fallbacks = fields.known("fallback") or []
    written = [fields.draft.block.value("provider"), *(_member(item, "provider") for item in fields.items("fallback"))]
    seen = set()
    for choice, value in zip([own, *fallbacks], written, strict=False):
        if not choice.get("provider") or value is None:
            continue
        name = choice["provider"] = choice["provider"].lower()
        if name not in PROVIDERS:
            fixes = respellings(value.span, name, PROVIDERS, quoted=fields.draft.spelling(value.span).startswith('"'))
            hint = None if fixes else f"The providers are {listing(PROVIDERS)}."
            yield codes.PROVIDER_CONTRACT_UNRESOLVED.at(
                value.span, f"There is no provider `{name}`.", fixes=fixes, hint=hint
            )
            continue
        usual = PROVIDERS[name]
        identity = name, choice.get("profile"), choice.get("model") or usual.model, choice.get("effort") or usual.effort
        if identity in seen:
            yield codes.DUPLICATE_PROVIDER_FALLBACK.at(value.span, "This fallback is the same as an earlier choice.")
        seen.add(identity)
    if own["provider"]:
        fields.config["provider"] = Constant(own["provider"])


def _prompt(fields: Fields) -> Iterator[Diagnostic]:
    prompt, block = fields.known("prompt"), fields.draft.block
    if (
        isinstance(prompt, str)
        and not prompt.strip()
        and not (block.may_have("prompt-path") or block.may_have("skill"))
    ):
        yield codes.BLANK_AGENT_PROMPT.at(fields.draft.step.span, "This agent has no prompt.", hint="Add `prompt`.")


def _cache(fields: Fields) -> Iterator[Diagnostic]:
    if seconds := fields.known("cache"):
        if seconds > _A_YEAR:
            yield fields.refuse("cache", "`cache` can be at most 365 days.")
        elif "memory" in fields.draft.specs and fields.known("memory") in ("run", "all"):
            yield fields.refuse("cache", "`cache` can't be used with `memory`, which makes each request different.")


def _gate(fields: Fields) -> Iterator[Diagnostic]:
    yield from _repeats(fields.draft.block.value("options"), "option")
    for item in fields.items("options"):
        if isinstance(item, Scalar) and item.text != item.text.strip():
            yield INVALID_FIELD_VALUE.at(item.span, "An option can't start or end with a space.")
    options = fields.known("options")
    for item in fields.items("reject-options") if options is not None and fields.known("reject-options") else ():
        if isinstance(item, Scalar) and item.text not in options:
            fixes = respellings(item.span, item.text, options, quoted=item.raw.startswith('"'))
            yield INVALID_FIELD_VALUE.at(item.span, f"`{item.text}` is not one of the gate's `options`.", fixes=fixes)


def _jev(fields: Fields) -> Iterator[Diagnostic]:
    kind, draft = fields.known("question-type"), fields.draft
    for name in {"yes-no": ["options"], "choice": ["criteria", "threshold"]}.get(kind, []):
        if name in fields.config and fields.known(name) != {}:
            yield fields.refuse(name, f"A `{kind}` question takes no `{name}`.")
    if kind == "yes-no" and fields.known("criteria") == {}:
        yield codes.JEV_CRITERIA_MISSING.at(draft.step.span, "Nothing says what counts as yes.", hint="Add `criteria`.")
    elif kind == "choice" and not draft.block.may_have("options"):
        yield MISSING_FIELD.at(draft.step.span, "A `choice` question needs `options`.")
    elif kind == "choice" and "options" in fields.config and len(constant(fields.config["options"], "ab")) < 2:
        yield fields.refuse("options", "A `choice` question needs at least two options.")


def _chunks(fields: Fields) -> Iterator[Diagnostic]:
    size, overlap = fields.known("chunk-size"), fields.known("chunk-overlap")
    if size and overlap and overlap >= size:
        name = "chunk-overlap" if "chunk-overlap" in fields.config else "chunk-size"
        yield fields.refuse(name, f"`chunk-overlap` ({overlap}) must be less than `chunk-size` ({size}).")
    strategy = fields.known("embedding-strategy")
    if strategy == "model" and not fields.draft.block.may_have("embedding-model"):
        yield MISSING_FIELD.at(fields.span("embedding-strategy"), "The strategy `model` needs an `embedding-model`.")
    elif strategy not in ("model", None) and "embedding-model" in fields.config:
        yield fields.refuse("embedding-model", "`embedding-model` needs `embedding-strategy: model`.")


def _returns(fields: Fields) -> Iterator[Diagnostic]:
    yield from _repeats(fields.draft.block.value("returns"), "name")


def _table_name(fields: Fields) -> Iterator[Diagnostic]:
    path = fields.known("path")
    if isinstance(path, str) and not path.lower().endswith(_TABLE_ENDINGS):
        yield fields.refuse("path", f"A table's name says its format, so it ends in {listing(_TABLE_ENDINGS, 'or')}.")


_RULES: dict[str, list[Callable[[Fields], Iterator[Diagnostic]]]] = {
    "agent": [_providers, _prompt, _sandbox],
    "approval-gate": [_gate],
    "common-llm-task": [_providers, _cache],
    "http-request": [_requests],
    "jev": [_jev, _cache],
    "local-vectorize": [_chunks],
    "mcp-tool": [_sandbox, _tool_arguments],
    "notification": [_requests],
    "python-function": [_returns],
    "write-table": [_table_name],
}
