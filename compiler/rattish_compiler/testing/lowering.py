"""From the fields of one `Test` to its case."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from rattish_compiler import types
from rattish_compiler.contracts.fields import Shape, fields_of
from rattish_compiler.diagnostics.codes import declarations as codes
from rattish_compiler.diagnostics.codes.references import MISSING_INPUT, UNRESOLVED_REFERENCE
from rattish_compiler.diagnostics.codes.testing import TEST_VALUE_MISMATCH
from rattish_compiler.diagnostics.model import Related
from rattish_compiler.diagnostics.wording import listing
from rattish_compiler.lowering.blocks import Block, repeated, unknown_name
from rattish_compiler.lowering.notes import Notes
from rattish_compiler.lowering.values import Lowering, constant, literal_fields
from rattish_compiler.schemas import violation
from rattish_compiler.symbols import SymbolKind
from rattish_compiler.terms import references
from rattish_compiler.testing.cases import Case, Written, callers_of
from rattish_compiler.testing.data import Data, one_or_many
from rattish_compiler.testing.expectations import read_expectation
from rattish_compiler.testing.fields import TestFields
from rattish_compiler.testing.mocks import entries, read_items, read_mock
from rattish_compiler.testing.subject import Subject, Target
from rattish_compiler.values import Json
from rattish_grammar.spans import Span
from rattish_grammar.tree import Broken, Field, Name, Scalar

_SETTINGS = frozenset({"outcome", "error", "timeout"})
_PATH = Shape("text", place="path")
_COUNT = Shape("integer", least=0)


def lower_test(name: Name, block: Block, workflow: Path, subject: Subject) -> Case:
    notes, specs = subject.notes, fields_of(TestFields)
    settings = literal_fields(block, specs, notes, _SETTINGS)
    case = Case(name.key, name.span, subject.graph, workflow, settings.get("timeout", specs["timeout"].default))
    _read_start(case, block, subject)
    _read_stand_ins(case, block, subject)
    _read_ending(case, block, settings, subject)
    return case


def _read_start(case: Case, block: Block, subject: Subject) -> None:
    notes, data, declared = subject.notes, Data(subject.notes), subject.graph.workflow.inputs
    for name, field in _named(block, "inputs", declared, notes, "input"):
        reported = len(notes.diagnostics)
        value = case.inputs[name] = data.read(field.value, subject.analysis.model.inputs[name], f"The input `{name}`")
        is_sound = reported == len(notes.diagnostics) and not isinstance(field.value, Broken)
        if is_sound and (reason := violation(declared[name].schema, value)):
            message = f"The input `{name}` doesn't fit its schema: {reason.rstrip('.')}."
            notes.report(TEST_VALUE_MISMATCH.at(field.value.span, message))
    missing = [name for name, each in declared.items() if each.required and not each.has_default]
    missing = [name for name in missing if name not in case.inputs]
    if missing and not notes.diagnostics and not block.is_broken:
        message = f"The workflow requires the input{'s' * (len(missing) > 1)} {listing(missing)}."
        notes.report(MISSING_INPUT.at(case.span, message, hint="Give a value under `inputs`."))

    case.events = [data.item(event, types.OBJECT, "An event") for event in one_or_many(block.value("events"))]
    paths = one_or_many(block.value("existing"))
    case.existing = [constant(Lowering("existing", notes).value(path, _PATH)) for path in paths]
    known = _secret_names(subject)
    for name, field in _named(block, "secrets", known, notes):
        case.secrets[name] = data.read(field.value, types.STRING, f"The secret `{name}`")


def _secret_names(subject: Subject) -> dict[str, None]:
    nodes = (node for workflow in subject.graph.workflows.values() for node in workflow.nodes.values())
    found = (reference for node in nodes for term in node.terms() for reference in references(term))
    return dict.fromkeys(reference.name for reference in found if reference.root == "secret")


def _read_stand_ins(case: Case, block: Block, subject: Subject) -> None:
    notes = subject.notes
    claimed: dict[str, tuple[str, Name]] = {}

    def claim(target: Target, role: str, name: Name) -> None:
        first_role, first = claimed.setdefault(target.path, (role, name))
        if first_role != role:
            message = f"`{target.path}` can't be under both `{first_role}` and `{role}`."
            related = [Related(first.span, "the other is here")]
            notes.report(codes.MUTUALLY_EXCLUSIVE_FIELDS.at(name.span, message, related=related))

    for target, field in _by_node(block, "mock", subject):
        claim(target, "mock", field.name)
        case.mocks[target.path] = read_mock(field, target, subject)
    for target, field in _by_node(block, "items", subject):
        claim(target, "items", field.name)
        if items := read_items(field, target, notes):
            case.items[target.path] = items
    for value in one_or_many(block.value("real")):
        if isinstance(value, Scalar) and "," not in value.text:
            name = Name(value.text, value.span, quoted=value.raw.startswith('"'))
            if found := subject.find(name):
                claim(found, "real", name)
                case.real.add(found.path)
        elif not isinstance(value, Broken):
            hint = "To name several, put each on a `- ` line of its own."
            notes.report(codes.INVALID_FIELD_VALUE.at(value.span, "Expected a node's name.", hint=hint))

    for path, (_, name) in claimed.items():
        _require_reached(case, path, name.span, notes)


def _require_reached(case: Case, path: str, span: Span, notes: Notes) -> None:
    if outer := next((each for each in callers_of(path) if each in case.mocks), None):
        message = f"`{path}` is never reached, since all of `{outer}` is mocked."
        related = [Related(case.mocks[outer].span, "mocked here")]
        notes.report(codes.MUTUALLY_EXCLUSIVE_FIELDS.at(span, message, related=related))


def _read_ending(case: Case, block: Block, settings: dict[str, Json], subject: Subject) -> None:
    notes, outputs = subject.notes, subject.analysis.model.outputs
    case.outcome, case.error = (
        Written(settings[name], block.fields[name].value.span) if name in settings else None
        for name in ("outcome", "error")
    )
    if case.error and settings.get("outcome") == "pass":
        notes.report(codes.INVALID_FIELD_VALUE.at(case.error.span, "A run that passes has no `error`."))
    elif (case.error or settings.get("outcome") == "fail") and block.value("outputs"):
        message, hint = "A run that fails has no `outputs`.", "Look at its nodes under `expect`."
        notes.report(codes.INVALID_FIELD_VALUE.at(block.fields["outputs"].name.span, message, hint=hint))

    for name, field in _named(block, "outputs", outputs, notes, "output"):
        value = Data(notes).read(field.value, outputs[name], f"The output `{name}`")
        case.outputs[name] = Written(value, field.span)
    for target, field in _by_node(block, "runs", subject):
        count = Lowering(field.name.text, notes).value(field.value, _COUNT)
        case.runs[target.path] = Written(constant(count), field.span)
    for condition in one_or_many(block.value("expect")):
        term = read_expectation(condition, subject)
        case.expectations.append(Written(term, condition.span))
        for path in dict.fromkeys(each.name for each in references(term) if each.root == "node"):
            _require_reached(case, path, condition.span, notes)


def _unique(block: Block, name: str, notes: Notes) -> Iterator[tuple[str, Field]]:
    first: dict[str, Field] = {}
    for field in entries(block.value(name), name, notes):
        key = field.name.text if name == "secrets" else field.name.text.lower()
        if first.setdefault(key, field) is field:
            yield key, field
        else:
            notes.report(repeated(codes.DUPLICATE_MAP_KEY, field.name, first[key].name.span))


def _by_node(block: Block, name: str, subject: Subject) -> Iterator[tuple[Target, Field]]:
    for _, field in _unique(block, name, subject.notes):
        if target := subject.find(field.name):
            subject.enter(field.value.span, target.workflow)
            yield target, field


def _named(
    block: Block, plural: str, known: Mapping[str, object], notes: Notes, kind: SymbolKind | None = None
) -> Iterator[tuple[str, Field]]:
    """The entries of `inputs`, `outputs` or `secrets` that the workflow has."""
    for name, field in _unique(block, plural, notes):
        if kind:
            notes.mention(field.name.span, kind, name)
        if name in known:
            yield name, field
        else:
            message = f"The workflow has no {plural[:-1]} named `{field.name.text}`."
            hint = f"Its {plural} are {listing(known)}." if known else None
            notes.report(unknown_name(UNRESOLVED_REFERENCE, field.name, message, known, hint))
