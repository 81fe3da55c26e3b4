"""Each thing that can be looked up, described in a form that suits both a terminal and a page."""

import json
from collections.abc import Iterator
from inspect import cleandoc
from typing import Literal

from msgspec import Struct

from rattish.reference.syntax import SYNTAX, Syntax
from rattish_compiler.contracts import flow
from rattish_compiler.contracts.catalog import NODE_TYPES, SOURCE_TYPES
from rattish_compiler.contracts.declare import Config, Contract
from rattish_compiler.contracts.fields import FieldSpec, Shape, fields_of
from rattish_compiler.diagnostics.catalog import all_codes
from rattish_compiler.diagnostics.model import Code
from rattish_compiler.diagnostics.wording import listing
from rattish_compiler.expressions.check import check_expression
from rattish_compiler.expressions.declare import Function
from rattish_compiler.expressions.evaluate import evaluator
from rattish_compiler.expressions.functions import FUNCTIONS
from rattish_compiler.expressions.text import as_text
from rattish_compiler.terms import Reference, RunFact
from rattish_compiler.testing.fields import AnswerFields, TestFields
from rattish_compiler.types import ANY, Type, from_annotation
from rattish_compiler.values import ABSENT, Json
from rattish_grammar import expression_tree as tree
from rattish_grammar.expressions import parse_expression_text

type Kind = Literal["node type", "source", "block", "field", "function", "syntax", "diagnostic"]

_BLOCKS: dict[str, type[Config]] = {
    "Workflow": flow.WorkflowFields,
    "input": flow.InputFields,
    "output": flow.OutputFields,
    "Node": flow.NodeFields,
    "binding": flow.BindingFields,
    "source": flow.SourceFields,
    "Test": TestFields,
    "answer": AnswerFields,
}
_ADDITION = "Not portable: `check --portable` points it out."


class Row(Struct, frozen=True):
    name: str
    value: str
    about: str


class Listing(Struct, frozen=True):
    heading: str
    rows: list[Row]


class Topic(Struct, frozen=True):
    """Its paragraphs and rows have code in `backticks`, and no other markup."""

    kind: Kind
    name: str
    paragraphs: list[str]
    listings: list[Listing] = []
    group: str = ""
    words: tuple[str, ...] = ()  # others that lead here


def topics() -> list[Topic]:
    return [
        *(_contract("node type", NODE_TYPES[name], "output") for name in sorted(NODE_TYPES)),
        *(_contract("source", SOURCE_TYPES[name], "item") for name in sorted(SOURCE_TYPES)),
        *(
            Topic("block", name, _about(block), [Listing("field", [*_fields(block)])])
            for name, block in _BLOCKS.items()
        ),
        Topic("block", "error", ["Why a node failed: `node.ID.error`."], [_members("member", flow.Error)]),
        *_field_topics(),
        *map(_function, FUNCTIONS.values()),
        *map(_syntax, SYNTAX),
        *map(_code, all_codes().values()),
    ]


def _about(config: type[Config]) -> list[str]:
    return [" ".join(paragraph.split()) for paragraph in cleandoc(config.__doc__ or "").split("\n\n")]


def _contract(kind: Kind, contract: Contract, gives: str) -> Topic:
    paragraphs = _about(contract.config) + [_ADDITION] * contract.addition
    listings = [Listing("field", [*_fields(contract.config)]), _members(gives, contract.output)]
    output = from_annotation(contract.output)
    if output != ANY and not output.members:
        paragraphs.append(f"Its {gives} is of the type {output}.")
    if contract.config is flow.Loop:
        paragraphs.append(
            "In the body, `output` is the item. Afterwards, `result` has each `collect` and `state` name."
        )
        listings.append(_members("result", flow.LoopResult))
    return Topic(kind, contract.name, paragraphs, [each for each in listings if each.rows])


def _fields(config: type[Config], prefix: str = "") -> Iterator[Row]:
    for name, field in fields_of(config).items():
        yield _field(field, prefix)
        record = field.shape.record or (field.shape.member and field.shape.member.record)
        if record and record not in _BLOCKS.values():
            yield from _fields(record, f"{prefix}{name}.")


def _field(field: FieldSpec, prefix: str = "") -> Row:
    value = f"{field.shape}{_bounds(field.shape)}{', or an expression' if field.computed else ''}"
    if field.required:
        value += "; required"
    elif field.default not in (ABSENT, None, "", [], {}, ()) and not isinstance(field.default, Struct):
        value += f"; default `{as_text(field.default)}{'s' if field.shape.form == 'duration' else ''}`"
    notes = [field.about]
    if field.port:
        notes.append(f"{'Only a' if field.port == 'only' else 'A'} local of this name can give it.")
    if field.excludes:
        notes.append(f"Not with `{field.excludes}`.")
    return Row(prefix + field.name, value, " ".join(notes + [_ADDITION] * field.addition))


def _bounds(shape: Shape) -> str:
    if shape.form not in ("integer", "number"):
        return ""
    limits = {"from": shape.least, "above": shape.above, "up to": shape.most}
    return "".join(f" {word} {as_text(limit)}" for word, limit in limits.items() if limit is not None)


def _members(heading: str, annotation: object) -> Listing:
    return Listing(heading, [*_member_rows(from_annotation(annotation))])


def _member_rows(type_: Type, prefix: str = "") -> Iterator[Row]:
    for name, member in type_.members.items():
        choices = listing(member.type.choices, "or")
        yield Row(prefix + name, choices or str(member.type), member.about)
        if member.type.item:
            yield from _member_rows(member.type.item, f"{prefix}{name}[…].")


def _field_topics() -> Iterator[Topic]:
    owners = _BLOCKS | {contract.name: contract.config for contract in (*NODE_TYPES.values(), *SOURCE_TYPES.values())}
    uses: dict[str, dict[Row, list[str]]] = {}
    for owner, config in owners.items():
        for name, field in fields_of(config).items():
            uses.setdefault(name, {}).setdefault(_field(field), []).append(owner)
    for name, meanings in uses.items():
        rows = [Row(", ".join(where), row.value, row.about) for row, where in meanings.items()]
        yield Topic("field", name, [], [Listing("in", rows)])


class _Nowhere:
    """Where an example stands: it holds only constants."""

    def resolve(self, reference: tree.Reference) -> None: ...

    def outcome(self, outcome: tree.Outcome) -> None: ...

    def read(self, reference: Reference) -> Json:
        return ABSENT

    def fact(self, name: RunFact) -> Json:
        return ABSENT


def _function(function: Function) -> Topic:
    needs = ", ".join(f"`{name}`: {type_}" for name, type_ in function.parameters.items() if type_ != ANY)
    paragraphs = [f"`{function.signature}`{f' ({needs})' if needs else ''}", function.about]
    if function.example:
        term = check_expression(parse_expression_text(function.example).value, _Nowhere()).term
        paragraphs.append(f"`{function.example}` gives `{json.dumps(evaluator(term)(_Nowhere()))}`.")
    return Topic("function", function.name, paragraphs, group=function.group)


def _syntax(syntax: Syntax) -> Topic:
    rows = [Row(form, "", about) for form, about in syntax.forms.items()]
    return Topic("syntax", syntax.name, syntax.paragraphs, [Listing("form", rows)], words=syntax.words)


def _code(code: Code) -> Topic:
    paragraphs = [f"{code.severity.capitalize()}: {code.what} {code.why}".strip(), f"To mend it: {code.mend}"]
    when = {"preflight": "just before a run", "runtime": "during a run"}.get(code.phase, "found by check")
    return Topic("diagnostic", code.name, paragraphs, group=when)
