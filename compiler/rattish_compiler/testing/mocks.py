"""A test's stand-ins: the answers of a node, and the items of a loop."""

from msgspec.structs import replace

from rattish_compiler import types
from rattish_compiler.contracts.catalog import NODE_TYPES
from rattish_compiler.contracts.fields import fields_of
from rattish_compiler.contracts.processes import PROCESS_TYPES
from rattish_compiler.diagnostics.codes.declarations import INVALID_FIELD_VALUE
from rattish_compiler.diagnostics.codes.references import UNRESOLVED_REFERENCE
from rattish_compiler.diagnostics.codes.testing import TEST_VALUE_MISMATCH
from rattish_compiler.diagnostics.wording import listing
from rattish_compiler.lowering.blocks import exclusive, read_block, unknown_name
from rattish_compiler.lowering.notes import Notes
from rattish_compiler.lowering.values import constant, literal_fields, lower_field
from rattish_compiler.testing.cases import Answer, Items, Mock
from rattish_compiler.testing.data import Data, as_map, can_be, one_or_many
from rattish_compiler.testing.fields import AnswerFields
from rattish_compiler.testing.subject import Subject, Target
from rattish_compiler.types import Type
from rattish_compiler.values import Json
from rattish_grammar.tree import Broken, Field, List, Map, Scalar, Value

# The member that an item stands for, if it is written as plain text.
_MAIN_MEMBERS = {"lines": "line", "directory": "relative_path"}


def read_mock(field: Field, target: Target, subject: Subject) -> Mock:
    value, notes = field.value, subject.notes
    type_ = target.model.output_type(target.node.id)
    if isinstance(value, List) and not (value.json and can_be(type_, "list")):
        written = [_listed_answer(item, type_, notes) for item in value.items]
    else:
        written = [value]
    if not written:
        notes.report(INVALID_FIELD_VALUE.at(value.span, "A mock needs an answer. `{}` is a success with no data."))
    answers = [_answer(each, type_, target, subject) for each in written]
    if target.node.loop and any(_succeeds(each) for each in written):
        message = f"`{target.node.id}` is a loop, so its mock can only `fail`, as a source that can't be opened."
        notes.report(INVALID_FIELD_VALUE.at(field.name.span, message, hint="To choose its items, use `items`."))
    return Mock(type_, answers, field.name.span)


def _succeeds(answer: Value) -> bool:
    return not isinstance(answer, Map) or all(field.name.key != "fail" for field in answer.fields)


def _listed_answer(item: Value, type_: Type, notes: Notes) -> Value:
    """Where the output is text, `- Note: this` is that text."""
    mapped = as_map(item, Notes())
    is_field = isinstance(mapped, Map) and any(each.name.key in fields_of(AnswerFields) for each in mapped.fields)
    return as_map(item, notes) if is_field or can_be(type_, "object") else item


def _answer(value: Value, type_: Type, target: Target, subject: Subject) -> Answer:
    notes = subject.notes
    if not isinstance(value, Map):
        return Answer() if target.node.loop else Answer(_output(value, type_, target, notes))

    specs = fields_of(AnswerFields)
    members = tuple(field for field in value.fields if field.name.key not in specs)
    own = (field for field in value.fields if field.name.key in specs)
    block = read_block(own, specs, notes, "An answer", is_nested=True)
    answer = Answer(takes=literal_fields(block, specs, notes, frozenset({"takes"})).get("takes", 0.0))
    if condition := block.value("when"):
        answer.when = subject.condition(condition, target)
    if given := block.value("given"):
        answer.given = _given(given, target, notes)

    results = [*members[:1], *(block.fields[name] for name in ("output", "fail") if name in block.fields)]
    if len(results) > 1:
        problem = exclusive(results[0].name, results[1].name)
        hint = "An answer is a failure, a whole `output`, or some of the output's members."
        notes.report(replace(problem, hint=hint))
    elif "fail" in block.fields:
        answer.fail = _failure(block.fields["fail"], notes)
    elif "output" in block.fields:
        answer.output = _output(block.fields["output"].value, type_, target, notes)
    elif members and not target.node.loop:
        answer.output = _members(members, type_, target, notes)
    return answer


def _members(fields: tuple[Field, ...], type_: Type, target: Target, notes: Notes) -> Json:
    """A name that is no member may be a slip for one of the answer's own fields."""
    specs, subject = fields_of(AnswerFields), f"The output of `{target.node.id}`"
    if can_be(type_, "object"):
        return Data(notes).members(fields, type_, subject, also=specs)
    message = f"{subject} is {type_}, so it has no member `{fields[0].name.text}`."
    notes.report(unknown_name(TEST_VALUE_MISMATCH, fields[0].name, message, specs, "Give all of it as `output`."))
    return None


def _output(value: Value, type_: Type, target: Target, notes: Notes) -> Json:
    if isinstance(value, Scalar) and target.node.type in PROCESS_TYPES:
        return {"stdout": Data(notes).read(value, types.STRING, f"What `{target.node.id}` prints")}
    return Data(notes).read(value, type_, f"The output of `{target.node.id}`")


def _failure(field: Field, notes: Notes) -> dict[str, Json]:
    spec = fields_of(AnswerFields)["fail"]
    written = constant(lower_field(field, replace(spec, shape=replace(spec.shape, nullable=False)), notes))
    return written if isinstance(written, dict) else {"message": written}


def _given(value: Value, target: Target, notes: Notes) -> dict[str, Json]:
    node = target.node
    known = dict.fromkeys([] if node.loop else fields_of(NODE_TYPES[node.type].config), types.ANY)
    locals_ = target.model.locals(node.id)
    known |= locals_
    found = {}
    for field in entries(value, "given", notes):
        name = field.name.text.lower()
        if name in locals_:
            notes.mention(field.name.span, "local", name, node.id)
        if name in known:
            found[name] = Data(notes).read(field.value, known[name], f"`{name}`")
        else:
            message = f"`{node.id}` has no local or field named `{field.name.text}`."
            notes.report(unknown_name(UNRESOLVED_REFERENCE, field.name, message, known, f"It has {listing(known)}."))
    return found


def entries(value: Value | None, name: str, notes: Notes) -> tuple[Field, ...]:
    """The fields of what must be a map."""
    if isinstance(value, Map):
        return value.fields
    if value is not None and not isinstance(value, Broken):
        message = f"`{name}` takes names on indented lines below it, as in `name: …`."
        notes.report(INVALID_FIELD_VALUE.at(value.span, message))
    return ()


def read_items(field: Field, target: Target, notes: Notes) -> Items | None:
    loop, id = target.node.loop, target.node.id
    if loop is None:
        message = f"`{id}` is no loop, so it has no items."
        notes.report(INVALID_FIELD_VALUE.at(field.name.span, message, hint="To stand in for it, use `mock`."))
        return None
    type_ = target.model.output_type(id)
    if loop.batch and (batch := type_.members.get("items")):
        type_ = batch.type.item or types.ANY

    data, subject, main = Data(notes), f"An item of `{id}`", _MAIN_MEMBERS.get(loop.source)
    rows = []
    for item in one_or_many(field.value):
        if loop.source == "list":
            rows.append({"item": data.item(item, type_.members["item"].type, subject)})
        elif main and isinstance(item, Scalar):
            rows.append({main: data.read(item, types.STRING, subject)})
        else:
            rows.append(data.item(item, type_, subject))
    return Items(type_, rows)
