"""Values written in a test, held to the type that the workflow gives them."""

import json
from collections.abc import Iterable

from msgspec import Struct

from rattish_compiler import types
from rattish_compiler.diagnostics.codes.declarations import DUPLICATE_MAP_KEY
from rattish_compiler.diagnostics.codes.references import UNKNOWN_COLUMN
from rattish_compiler.diagnostics.codes.syntax import from_problem
from rattish_compiler.diagnostics.codes.testing import TEST_VALUE_MISMATCH
from rattish_compiler.diagnostics.wording import listing, respellings
from rattish_compiler.expressions.text import with_whole_numbers
from rattish_compiler.lowering.blocks import repeated, unknown_name
from rattish_compiler.lowering.notes import Notes
from rattish_compiler.symbols import Occurrence
from rattish_compiler.types import Type
from rattish_compiler.values import Json
from rattish_grammar.parser import parse_item_as_map
from rattish_grammar.problems import Fix, replacement
from rattish_grammar.tree import Broken, Field, Kind, List, Map, Scalar, Value


def as_map(item: Value, notes: Notes) -> Value:
    """A list item, with `- name: value` read as a map."""
    parsed = parse_item_as_map(item) if isinstance(item, Scalar) else None
    return notes.parsed(parsed) if parsed else item


def one_or_many(value: Value | None) -> tuple[Value, ...]:
    return () if value is None else value.items if isinstance(value, List) else (value,)


def can_be(type_: Type, kind: types.Kind) -> bool:
    return type_.kind == "any" or type_.option(kind) is not None


class Data(Struct):
    """Reads values. After a mistake, what it gives is of no use. Members may be left out."""

    notes: Notes

    def read(self, value: Value, wanted: Type, subject: str) -> Json:
        """`subject` is what messages call the value, such as "The output of `ask`"."""
        match value:
            case Broken():
                return None
            case Scalar(problem=problem) if problem:
                self.notes.report(from_problem(problem))
            case Scalar():
                return self._scalar(value, wanted, subject)
            case List() if can_be(wanted, "list"):
                member = (wanted.option("list") or wanted).item or types.ANY
                return [
                    self.item(item, member, f"A member of {subject[0].lower()}{subject[1:]}") for item in value.items
                ]
            case Map() if can_be(wanted, "object"):
                return self.members(value.fields, wanted, subject)
            case _:
                self._refuse(
                    value, f"{subject} must be {wanted}, not a {'list' if isinstance(value, List) else 'map'}."
                )
        return None

    def item(self, item: Value, wanted: Type, subject: str) -> Json:
        return self.read(as_map(item, self.notes) if can_be(wanted, "object") else item, wanted, subject)

    def members(
        self, fields: tuple[Field, ...], wanted: Type, subject: str, also: Iterable[str] = ()
    ) -> dict[str, Json]:
        """`also` has more names that a wrong one may be a slip for."""
        wanted = wanted.option("object") or types.OBJECT
        found: dict[str, Json] = {}
        first: dict[str, Field] = {}
        for field in fields:
            name = _listed_name(wanted, field.name.text)
            member = wanted.members.get(name)
            type_ = member.type if member else wanted.rest
            if member and member.declared:
                self.notes.occurrences.append(Occurrence(field.name.span, member.declared))
            if first.setdefault(name, field) is not field:
                self.notes.report(repeated(DUPLICATE_MAP_KEY, field.name, first[name].name.span))
            elif type_ is None:
                hint = f"Its members are {listing(wanted.members)}." if wanted.members else None
                message = f"{subject} has no member `{name}`."
                self.notes.report(
                    unknown_name(TEST_VALUE_MISMATCH, field.name, message, [*wanted.members, *also], hint)
                )
            else:
                found[name] = self.read(field.value, type_, f"`{name}`")
        if wanted.table:
            self._warn_of_slips(first, wanted)
        return found

    def _warn_of_slips(self, given: dict[str, Field], row: Type) -> None:
        """A row may have any column, and one that is left out is empty, so a misspelt one would pass unseen."""
        left_out = [name for name in row.members if name not in given and name != "index"]
        for name, field in given.items():
            if name not in row.members:
                problem = unknown_name(UNKNOWN_COLUMN, field.name, f"The table has no column `{name}`.", left_out)
                if problem.fixes:
                    self.notes.report(problem)

    def _scalar(self, value: Scalar, wanted: Type, subject: str) -> Json:
        result = with_whole_numbers(value.value)
        given = types.type_of(result)
        if wanted.kind == "never" or types.fits(given, _without_literals(wanted)):
            return result
        text, fixes = wanted.option("string"), []
        if text and isinstance(result, str):
            fixes = respellings(value.span, result, text.choices, quoted=value.kind is Kind.QUOTED)
        elif text:
            fixes = [replacement(f"Write `{json.dumps(value.raw)}`", value.span, json.dumps(value.raw))]
        actual = json.dumps(result, ensure_ascii=False) if text and text.choices else given.kind
        self._refuse(value, f"{subject} must be {wanted}, not {actual}.", fixes)
        return None

    def _refuse(self, value: Value, message: str, fixes: list[Fix] | None = None) -> None:
        self.notes.report(TEST_VALUE_MISMATCH.at(value.span, message, fixes=fixes or ()))


def _listed_name(wanted: Type, written: str) -> str:
    """A table's column is found whatever its case."""
    if not wanted.table or written in wanted.members:
        return written
    return next((name for name in wanted.members if types.column_key(name) == types.column_key(written)), written)


def _without_literals(wanted: Type) -> Type:
    """A string that the workflow happens to give as a literal stands for any string."""
    text = wanted.option("string")
    return types.union(types.STRING, wanted) if text and text.origin == "literal" else wanted
