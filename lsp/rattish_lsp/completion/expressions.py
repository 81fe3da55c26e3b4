"""Completion inside an expression or a placeholder: references in scope, members, functions and operators."""

import re
from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from rattish_compiler.expressions.functions import FUNCTIONS
from rattish_compiler.model import Model
from rattish_compiler.types import Member, Type
from rattish_grammar.expressions import parse_expression_text
from rattish_grammar.spelling import BARE_KEY, quote
from rattish_lsp.completion.items import Completion
from rattish_lsp.typed_expression import Typing, read_typing

OPERATORS = ("and", "or", "==", "!=", "<", "<=", ">", ">=", "contains", "matches", "is null", "is not null")
PARTS = {
    "output": "What the node gave when it last succeeded. In a loop's body, the loop's item.",
    "result": "What the loop collected, its last state, and how it ended.",
    "status": "How the node ended.",
    "error": "Why the node failed.",
}

# What a node reads of itself, where that isn't its output.
OWN_PARTS = {"retry-if": "error", "then": "result"}

# `node["a"].output` is `node.a.output`. A path can be written in no other way.
_IN_BRACKETS = re.compile(r'node\["([^"]*)"\](.*)', re.IGNORECASE)

type Paths = Mapping[str, tuple[Model, str]]
"""The nodes that a test can name, by path: each with the model that it is in, and its id there."""


class Place(Struct, frozen=True):
    """Where an expression stands. With no node, it is read after the run."""

    model: Model
    node: str | None = None
    field: str = "with"
    in_placeholder: bool = False
    paths: Paths = {}

    def type_of(self, expression: str) -> Type:
        # The node may be misspelt, or newer than the analysis.
        node = self.node if self.node in self.model.nodes else None
        return self.model.check(parse_expression_text(expression).value, node, self.field).type


def complete_expression(place: Place, typed: str) -> list[Completion]:
    """What may follow `typed`, the expression up to the cursor."""
    home, typing = place, read_typing(typed)
    if named := _IN_BRACKETS.fullmatch(typing.operand):
        model, id = place.paths.get(named[1].lower(), (place.model, named[1]))
        home, typing = replace(place, model=model), replace(typing, operand=f"node.{id}{named[2]}")
    if typing.opener in (".", '["'):
        return list(_members(home, typing))
    if typing.opener in ("==", "!=") and (choices := _choices(home, typing)):
        return choices
    if typing.word.startswith('"') or typing.word[:1].isdigit():
        return []
    if typing.operand and not typing.opener:
        operators = () if place.in_placeholder else OPERATORS
        return [Completion(word, "keyword", len(typing.word), insert=f"{word} ") for word in operators]
    return list(_operands(place, len(typing.word)))


def _operands(place: Place, replaces: int) -> Iterator[Completion]:
    scope = place.model.scope(place.node, place.field)
    if place.in_placeholder:
        yield from (Completion(name, "variable", replaces, str(type_)) for name, type_ in scope.locals.items())
    # The items of the loops around are what a body reads most, and so are worth offering whole.
    for node in dict.fromkeys([*filter(None, [place.node]), *reversed(scope.loops)]):
        part = "output" if node != place.node else OWN_PARTS.get(place.field, "output")
        if type_ := scope.nodes.get(node, {}).get(part):
            yield Completion(f"node.{node}.{part}", "variable", replaces, str(type_), PARTS[part])
    for root, names in (("state", scope.state), ("input", scope.inputs)):
        yield from (Completion(f"{root}.{name}", "variable", replaces, str(type_)) for name, type_ in names.items())
    if scope.nodes:
        about = "A node's output, status or error, or a loop's result."
        yield Completion("node", "keyword", replaces, about=about, insert="node.", continues=True)
    if place.node:
        yield Completion("trigger.events", "variable", replaces, "list of object", "The events that started the run.")
    if place.in_placeholder:
        return
    if place.node and place.field == "with":
        about = "A secret from the environment, which is masked wherever it would be shown."
        yield Completion("secret", "keyword", replaces, about=about, insert='secret["', snippet='secret["${1:NAME}"]')
    outcomes = ("succeeded", "failed") if place.field in ("to", "then") else ()
    yield from (Completion(word, "keyword", replaces) for word in (*outcomes, "not", "exists", "true", "false", "null"))
    for name, function in FUNCTIONS.items():
        snippet = f"{name}($0)" if function.parameters else f"{name}()"
        yield Completion(name, "function", replaces, function.signature, function.about, f"{name}(", snippet)


def _members(place: Place, typing: Typing) -> Iterator[Completion]:
    match typing.operand.lower().split("."):
        case ["node"]:
            own = {id: (place.model, id) for id in place.model.scope(place.node, place.field).nodes}
            for path, (model, id) in (own | {path: each for path, each in place.paths.items() if "/" in path}).items():
                replaces, insert = _selector(path, typing)
                yield Completion(path, "node", replaces, model.node_type(id), insert=f"{insert}.", continues=True)
        case ["node", node]:
            parts = place.model.scope(place.node, place.field).nodes.get(node, {})
            yield from _named({part: Member(type_, about=PARTS[part]) for part, type_ in parts.items()}, typing)
        case ["input" | "state" as root]:
            scope = place.model.scope(place.node, place.field)
            names = scope.inputs if root == "input" else scope.state
            yield from _named({name: Member(type_) for name, type_ in names.items()}, typing)
        case ["trigger"]:
            yield Completion("events", "member", len(typing.word), "list of object")
        case _ if known := place.type_of(typing.operand).option("object"):
            yield from _named(known.members, typing)


def _named(members: Mapping[str, Member], typing: Typing) -> Iterator[Completion]:
    for name, member in members.items():
        replaces, insert = _selector(name, typing)
        yield Completion(name, "member", replaces, str(member.type), member.about, insert)


def _selector(name: str, typing: Typing) -> tuple[int, str]:
    """How much to replace, and with what. A column such as `First name` can only be selected in brackets."""
    if typing.opener == "." and re.fullmatch(BARE_KEY, name):
        return len(typing.word), name
    return len(typing.opener) + len(typing.word), f"[{quote(name)}]"


def _choices(place: Place, typing: Typing) -> list[Completion]:
    text = place.type_of(typing.operand).option("string") if typing.operand else None
    choices = text.choices if text and text.origin != "literal" else ()
    return [Completion(quote(choice), "value", len(typing.word)) for choice in choices]
