"""The names in a block of fields: unknown, repeated, missing or in conflict."""

from collections.abc import Collection, Container, Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from rattish_compiler.contracts.fields import FieldSpec
from rattish_compiler.diagnostics.codes import declarations as codes
from rattish_compiler.diagnostics.codes.syntax import EXPECTED_TOKEN, INVALID_TOKEN
from rattish_compiler.diagnostics.model import Code, Diagnostic, Related, Severity
from rattish_compiler.diagnostics.wording import listing, near_names, respellings
from rattish_compiler.lowering.notes import Notes
from rattish_grammar.problems import replacement
from rattish_grammar.spans import Span
from rattish_grammar.spelling import is_identifier
from rattish_grammar.tree import Broken, Field, Kind, Map, Name, Scalar, Value

# What people bring from other tools, and what it is called here.
_OTHER_WORDS = {
    "run": "command",
    "cmd": "command",
    "script": "script-path",
    "depends-on": "needs",
    "after": "needs",
    "next": "to",
    "then": "to",
    "when": "if",
    "retries": "retry-count",
    "retry": "retry-count",
    "cwd": "working-dir",
    "working-directory": "working-dir",
    "continue-on-error": "allow-fail",
    "timeout-minutes": "timeout",
    "environment": "env",
}
_LABELS = ("name", "id", "description")


class Block(Struct):
    """The fields that are written, by their canonical names."""

    fields: dict[str, Field]
    is_broken: bool = False  # a line was unreadable
    misspelt: set[str] = set()  # the fields that unknown ones were probably meant to be

    def may_have(self, name: str) -> bool:
        """Whether a field is there, or may only seem absent because of a mistake that has been reported."""
        return name in self.fields or self.is_broken or name in self.misspelt

    def may_set(self, name: str) -> bool:
        """As `may_have`, but a field that says `none` doesn't count."""
        return self.value(name) is not None if name in self.fields else self.may_have(name)

    def value(self, name: str) -> Value | None:
        """A field's value, unless it is absent or says that it is."""
        field = self.fields.get(name)
        return None if field is None or is_null(field.value) else field.value


def is_null(value: Value) -> bool:
    return isinstance(value, Scalar) and value.kind in (Kind.NONE, Kind.NULL)


def read_block(
    fields: Iterable[Field],
    specs: Mapping[str, FieldSpec],
    notes: Notes,
    owner: str | None,
    *,
    is_broken: bool = False,
    is_nested: bool = False,
    repeat: Code = codes.DUPLICATE_FIELD,
    unknown: Severity = "error",
) -> Block:
    """`owner` names the block in messages. With none, its fields aren't all known, so no name is called unknown."""
    block = Block({}, is_broken)
    above = None  # the last field that was taken, if it holds a map
    for field in fields:
        name = field.name.text.lower()
        if above and (name in block.fields or name.replace("_", "-") not in specs) and _lacks_lines(above):
            # These are its lines, not indented. The parser has said that it lacks them.
            block.is_broken = True
            continue
        if "_" in name:
            name = name.replace("_", "-")
            if not is_nested and name in specs:
                notes.report(_underscore(field.name, safe=True))
        if name in block.fields:
            code = codes.DUPLICATE_MAP_KEY if is_nested else repeat
            hint = f"Write one `{name}`, with a `- ` line for each entry." if name in ("to", "then", "needs") else None
            notes.report(repeated(code, field.name, block.fields[name].name.span, hint=hint))
            block.is_broken |= hint is not None
        elif name in specs and specs[name].port != "only":
            block.fields[name] = field
            above = field if specs[name].shape.form in ("bindings", "map", "record", "source") else None
        elif owner:
            problem = _unknown(field.name, name, specs, owner, block, unknown)
            if above and isinstance(above.value, Map) and not (above.value.json or problem.fixes or name in _LABELS):
                problem = replace(problem, hint=f"If it belongs to `{above.name.key}`, indent it. {problem.hint}")
                if above.name.key in block.fields and specs[above.name.key].shape.form == "bindings":
                    block.fields[above.name.key] = replace(above, value=replace(above.value, broken=True))
            notes.report(problem)
    return block


def _lacks_lines(field: Field) -> bool:
    return isinstance(field.value, Broken) and field.value.span.start == field.value.span.end


def _unknown(
    written: Name, name: str, specs: Mapping[str, FieldSpec], owner: str, block: Block, severity: Severity
) -> Diagnostic:
    message = f"{owner} has no field `{written.text}`."
    if name in specs:
        hint = f"`{name}` is a port: bind it under `with`."
        return codes.UNKNOWN_FIELD.at(written.span, message, hint=hint)
    known = [name for name, spec in specs.items() if spec.port != "only"]
    guesses = [_OTHER_WORDS[name]] if _OTHER_WORDS.get(name) in specs else near_names(name, known)
    block.misspelt.update(guesses)
    quote = '"' if written.quoted else ""
    fixes = [replacement(f"Did you mean `{guess}`?", written.span, quote + guess + quote) for guess in guesses]
    hint_or_none = None if fixes else f"Its fields are {listing(known)}."
    if name in _LABELS and not fixes:
        hint_or_none = "To describe it, write a `#` comment."
    return codes.UNKNOWN_FIELD.at(written.span, message, fixes=fixes, hint=hint_or_none, severity=severity)


def repeated(code: Code, name: Name, first: Span, *, hint: str | None = None) -> Diagnostic:
    return code.at(name.span, f"`{name.text}` is given twice.", hint=hint, related=[Related(first, "first given here")])


def _underscore(name: Name, *, safe: bool) -> Diagnostic:
    spelling = name.text.replace("_", "-")
    fixes = [replacement(f"Write `{spelling}`", name.span, spelling, safe=safe)] * is_identifier(spelling)
    return INVALID_TOKEN.at(name.span, f"`{name.text}` can't be a name: words are joined by `-`, not `_`.", fixes=fixes)


def check_presence(
    block: Block, specs: Mapping[str, FieldSpec], notes: Notes, owner: str, span: Span, bound: Container[str] = ()
) -> None:
    """Report the required fields that are neither written nor `bound` to a port, and those that exclude each other."""
    for name, spec in specs.items():
        if spec.required and not block.may_have(name) and not (spec.port and name in bound):
            hint = f"Add `{name}`: {spec.about[0].lower()}{spec.about[1:]}"
            notes.report(codes.MISSING_FIELD.at(span, f"{owner} needs `{name}`.", hint=hint))
        elif spec.excludes and block.value(name) and block.value(spec.excludes):
            notes.report(exclusive(block.fields[name].name, block.fields[spec.excludes].name))


def exclusive(one: Name, other: Name) -> Diagnostic:
    first, second = sorted((one, other), key=lambda name: name.span)
    return codes.MUTUALLY_EXCLUSIVE_FIELDS.at(
        second.span,
        f"`{second.text}` can't be given together with `{first.text}`.",
        hint="Remove one of them.",
        related=[Related(first.span, "the other is here")],
    )


def read_names(value: Value | None, notes: Notes, field: str, duplicate: Code) -> Block:
    """A map whose keys are names that the author chooses, such as inputs or locals."""
    if not isinstance(value, Map) or (value.json and field == "with"):
        if value is not None and not isinstance(value, Broken):
            code = EXPECTED_TOKEN if field == "with" else codes.INVALID_FIELD_VALUE
            notes.report(code.at(value.span, f"`{field}` takes names on indented lines below it, as in `name: …`."))
        return Block({}, is_broken=value is not None)
    block = Block({}, value.broken)
    for entry in value.fields:
        name = entry.name.text.lower()
        if not is_identifier(name):
            message = f"`{entry.name.text}` can't be a name: use letters, digits and single hyphens."
            invalid = INVALID_TOKEN.at(entry.name.span, message)
            notes.report(_underscore(entry.name, safe=False) if "_" in name and not entry.name.quoted else invalid)
            block.is_broken = True
        elif entry.name.quoted and not value.json:
            fix = replacement("Remove the quotes", entry.name.span, entry.name.text, safe=True)
            notes.report(INVALID_TOKEN.at(entry.name.span, "This name must be written without quotes.", fixes=[fix]))
        if name in block.fields:
            notes.report(repeated(duplicate, entry.name, block.fields[name].name.span))
        else:
            block.fields[name] = entry
    return block


def read_identifier(value: Value, notes: Notes, what: str) -> Name | None:
    """A value that must be one bare name."""
    if isinstance(value, Scalar) and is_identifier(value.raw):
        return Name(value.raw, value.span)
    if isinstance(value, Scalar):
        spelling = value.text.strip().replace("_", "-")
        fixes = [replacement(f"Write `{spelling}`", value.span, spelling, safe=True)]
        hint = (
            "To name several, put each on a `- ` line of its own." if "," in value.raw or value.raw[:1] == "[" else None
        )
        message = f"Expected {what}, made of letters, digits and hyphens."
        notes.report(INVALID_TOKEN.at(value.span, message, hint=hint, fixes=fixes * is_identifier(spelling)))
    elif not isinstance(value, Broken):
        notes.report(INVALID_TOKEN.at(value.span, f"Expected {what}."))
    return None


def unknown_name(code: Code, name: Name, message: str, known: Collection[str], hint: str | None = None) -> Diagnostic:
    """A name that means nothing, with the near ones as fixes or, failing those, the hint."""
    fixes = respellings(name.span, name.text, known, quoted=name.quoted)
    return code.at(name.span, message, fixes=fixes, hint=None if fixes else hint)
