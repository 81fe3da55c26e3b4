"""The types of references, and of what their selectors pick."""

import json
import re

from msgspec import Struct

from rattish_compiler.diagnostics.codes.references import INVALID_JSON_SELECTOR, UNKNOWN_COLUMN
from rattish_compiler.diagnostics.model import Diagnostic
from rattish_compiler.diagnostics.wording import listing, near_names
from rattish_compiler.expressions.guards import UNGUARDED, Guards, path_of
from rattish_compiler.expressions.scope import Absence, Addition, Checked, Column, Resolver, Typed
from rattish_compiler.expressions.spelling import spelt
from rattish_compiler.terms import Constant, Reference, Term
from rattish_compiler.types import ANY, NEVER, Member, Type, column_key, union, without_null
from rattish_grammar import expression_tree as tree
from rattish_grammar.problems import Fix, replacement
from rattish_grammar.spans import Span

_DOTTED = re.compile(r"[A-Za-z_]\w*(-\w+)*", re.ASCII)


class Lowered(Struct, frozen=True):
    term: Term
    type: Type
    absent: tuple[Absence, ...] = ()
    certain: bool = False  # a reference that always has a value


UNKNOWN = Lowered(Constant(None), ANY)


class Step(Struct, frozen=True):
    """What one selector picks."""

    type: Type
    certain: bool = False
    column: bool = False


class Findings:
    """Gathers all that is found on the way through one expression or template."""

    def __init__(self, resolver: Resolver) -> None:
        self.resolver = resolver
        self.diagnostics: list[Diagnostic] = []
        self.typed: list[Typed] = []
        self.columns: list[Column] = []
        self.additions: list[Addition] = []

    def checked(self, lowered: Lowered) -> Checked:
        found = tuple(self.diagnostics), tuple(self.typed), tuple(self.columns), tuple(self.additions)
        return Checked(lowered.term, lowered.type, lowered.absent, *found)

    def reference(self, reference: tree.Reference, guards: Guards = UNGUARDED, *, covered: bool = False) -> Lowered:
        """`covered` says that a default or `exists` deals with its absence."""
        resolved = self.resolver.resolve(reference)
        if resolved is None:
            return UNKNOWN
        path, start = path_of(reference), reference.root.span.start
        last = reference.selectors[resolved.used - 1] if resolved.used else reference.root
        self.typed.append(Typed(Span(start, last.span.end), resolved.type, last.span))
        step = Step(resolved.type)
        certain = not resolved.absent
        selectors = reference.selectors[resolved.used :]
        columns: list[int] = []
        for index, selector in enumerate(selectors):
            owner = tree.Reference(reference.root, reference.selectors[: resolved.used + index], reference.span)
            step = self.select(step.type, selector, owner, covered=covered or path in guards.present)
            certain &= step.certain
            columns += [index] if step.column else []
        keys = tuple(selector.key for selector in selectors)
        term = Reference(spelt(reference), resolved.root, resolved.name, resolved.part, keys, tuple(columns))
        may_be_absent = resolved.absent and path[: resolved.used + 1] not in guards.present
        return Lowered(
            term,
            without_null(step.type) if path in guards.not_null else step.type,
            (Absence(reference, resolved),) if may_be_absent else (),
            certain,
        )

    def select(self, target: Type, selector: tree.Selector, owner: tree.Expression, *, covered: bool = False) -> Step:
        key = selector.key
        if type(key) is int and key < 0:
            self.additions.append(Addition(selector.span, "a negative index"))
        elif type(key) is int and not selector.bracketed and target.option("list"):
            self.additions.append(Addition(selector.span, f"`.{key}` for the item `[{key}]`"))
        elif isinstance(key, str) and not (selector.bracketed or _DOTTED.fullmatch(key)):
            self.additions.append(Addition(selector.span, f"`{key}` as a selector without brackets and quotes"))
        items, members = target.option("list"), target.option("object")
        member = members.member(str(key)) if members else None
        if target.kind in ("any", "never"):
            step = Step(target)
        elif items and type(key) is int:
            step = Step(union(items.item or ANY, member.type if member else (members and members.rest) or NEVER))
        elif members and (member or (members.rest and not (type(key) is int and selector.bracketed))):
            if members.table and members.table.loop:
                self._note_column(members, selector, covered=covered)
            picked = member or Member(members.rest or ANY, required=False)
            step = Step(picked.type, picked.required and not (target.options or members.table), bool(members.table))
        else:
            self.diagnostics.append(_no_such(target, selector, spelt(owner)))
            return Step(ANY)
        end = selector.span.end + selector.bracketed
        self.typed.append(Typed(Span(owner.span.start, end), step.type, selector.span, member))
        return step

    def _note_column(self, row: Type, selector: tree.Selector, *, covered: bool) -> None:
        name, table = str(selector.key), row.table
        # Every row has an `index`, whether or not the table does.
        if table is None or column_key(name) == "index":
            return
        self.columns.append(Column(table.loop, name, not covered, selector.span))
        if table.header_known and row.member(name) and name not in row.members:
            self.additions.append(Addition(selector.span, "columns that are found whatever their case"))
        if table.header_known and row.member(name) is None:
            fixes = _respellings(selector, row)
            if fixes or not covered:
                hint = f"It has {listing([column for column in row.members if column != 'index'])}."
                message = f"The table has no column `{name}`."
                self.diagnostics.append(UNKNOWN_COLUMN.at(selector.span, message, hint=hint, fixes=fixes))


def _no_such(target: Type, selector: tree.Selector, owner: str) -> Diagnostic:
    key, members = selector.key, target.option("object")
    hint = None
    if type(key) is int:
        message = f"`{owner}` is {target}, and only a list has an item {key}."
    elif members:
        message = f"`{owner}` has no member `{key}`."
        hint = f"It has {listing(members.members)}." if members.members else None
    else:
        message = f"`{owner}` is {target}, which has no member `{key}`."
        if key in ("length", "size", "count", "len") and target.kind in ("list", "string"):
            hint = f"Its length is `len({owner})`."
        elif target.item and target.item.member(str(key)):
            hint = f'Pick an item first, as in `{owner}[0].{key}`, or take them all with `pluck({owner}, "{key}")`.'
        elif target.kind == "string":
            hint = f"If the text is JSON, `json({owner})` reads it."
    fixes = _respellings(selector, members) if members else []
    return INVALID_JSON_SELECTOR.at(selector.span, message, hint=hint, fixes=fixes)


def _respellings(selector: tree.Selector, owner: Type) -> list[Fix]:
    fixes = []
    for guess in near_names(str(selector.key), owner.members):
        span, text = selector.span, json.dumps(guess, ensure_ascii=False)
        if not selector.bracketed:
            span, text = (span, guess) if _DOTTED.fullmatch(guess) else (Span(span.start - 1, span.end), f"[{text}]")
        fixes.append(replacement(f"Did you mean `{guess}`?", span, text))
    return fixes
