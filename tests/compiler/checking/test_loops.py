import pytest

from tests.compiler.checking.marked import analysed, binding, check, command, compiled, loop, node

WRONG, KIND, SELECTOR = "INVALID_FIELD_VALUE", "WRONG_REFERENCE_KIND", "INVALID_JSON_SELECTOR"
STATE = ("state:", "  total: 0")


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (loop(source='{"type": «"cuont"»}'), WRONG),
        (loop(source='{"type": "count", «"glob"»: "*"}'), WRONG),
        (loop(source='{"type": "count", «"parallel"»: 2}'), "UNKNOWN_FIELD"),
        (loop("max-iterations: 1", source='{"type": "infinite", «"batch"»: 2}'), WRONG),
        (loop(source='{"type": "list", "items": «3»}'), "BINDING_TYPE_MISMATCH"),
        (loop(source='{"type": "matrix", "axes": {«"index"»: [1]}}'), WRONG),
        (node("loop", "«source»:", "  type: lines"), "MISSING_FIELD"),
        (loop("«parallel»: 2", source='{"type": "count", "max-concurrency": 2}'), "MUTUALLY_EXCLUSIVE_FIELDS"),
        (loop("parallel: «2»", *STATE), WRONG),
        (loop("parallel: «len(trigger.events) / 2»"), "BINDING_TYPE_MISMATCH"),
        (loop("tolerate: «some»"), WRONG),
        (loop("«on-limit»: fail"), "FIELD_HAS_NO_EFFECT"),
        (loop(*STATE, "update:", "  «totl»: 1"), "UNRESOLVED_REFERENCE"),
        (loop(*STATE, "update:", "  total: state.«totl» + 1"), "UNRESOLVED_REFERENCE"),
        (loop(*STATE, "update:", '  total: «"one"»'), "BINDING_TYPE_MISMATCH"),
        (loop(*STATE, "collect:", "  «total»: 1"), "DUPLICATE_IDENTIFIER"),
        (loop("collect:", "  «failures»: 1"), "DUPLICATE_IDENTIFIER"),
        (loop("collect:", '  leak: «secret["A"]»'), KIND),
        (loop("while: node.each.«output».index < 2"), KIND),
        (loop("until: node.each.«result».iterations > 2"), KIND),
        (loop("«sttae»:", "  total: 0", "update:", "  total: state.total + 1"), "UNKNOWN_FIELD"),
        (loop(*STATE, "to: inner") + loop("state:", "  «total»: 1", name="inner"), "DUPLICATE_IDENTIFIER"),
        (loop("to: reader") + binding("node.each.«result»"), KIND),
        (loop("then: reader") + binding("node.each.«output»"), KIND),
        (loop(*STATE, "then: reader") + binding("«state.total»"), "BINDING_LITERAL_LOOKS_LIKE_REFERENCE"),
        (loop("to: a", "then: reader") + command() + binding("«node.a.output»"), "BINDING_DEFAULT_REQUIRED"),
        (loop("to: a", "then: reader") + command() + binding("default(«node.a.output», 0)"), "REFERENCE_NEVER_PRESENT"),
        (loop("to: a when «failed»") + command(), "UNREACHABLE_FAILURE_ROUTE"),
        (loop("to: a") + command("to: «each»"), "INVALID_LOOP_BODY"),
        (loop("to: a") + node("break", name="«a»"), "INVALID_BREAK_TARGET"),
        (loop("to: a") + node("break", "loop: «a»"), "INVALID_BREAK_TARGET"),
        (loop("to: a") + node("break", "loop: each", "«to»: b") + command(name="b"), "INVALID_BREAK_ROUTE"),
        (loop() + node("break", "loop: «each»"), "UNREACHABLE_BREAK"),
        (loop(source='{"type": "infinite"}', name="«each»"), "UNBOUNDED_LOOP"),
        (loop("«max-iteratons»: 3", source='{"type": "infinite"}'), "UNKNOWN_FIELD"),
        (
            loop("to: a", source='{"type": "count", "max-concurrency": 2}') + command(name="«a»"),
            "LOOP_BODY_CONCURRENCY_LIMITED",
        ),
    ],
)
def test_one_mistake_earns_one_message(text, code):
    check(text, code)


@pytest.mark.parametrize(
    ("source", "selectors", "expected"),
    [
        ('{"type": "list", "items": ["a", "b"]}', ".item", "string"),
        ('{"type": "list", "items": [1], "batch": 2}', ".items[0].item", "integer"),
        ('{"type": "matrix", "axes": {"size": [1, 2.5]}}', ".size", "number"),
        ('{"type": "directory", "path": ".", "include-content": true}', ".file_content", "string"),
        ('{"type": "tabular", "path": "absent.csv"}', ".anything", "string"),
        ('{"type": "tabular", "path": "rows.jsonl"}', ".anything", "any"),
        ('{"type": "tabular", "path": "a.csv", "columns": {"Unit_Price": "number"}}', ".unit_price", "number or null"),
        ('{"type": "trigger-events"}', ".payload.id", "any"),
    ],
)
def test_an_item_is_typed_by_its_source(source, selectors, expected):
    analysis = check(loop("to: reader", source=source) + binding(f"node.each.output{selectors}"))

    assert str(analysis.model.locals("reader")["x"]) == expected


def test_content_is_there_only_if_asked_for():
    files = loop("to: reader", source='{"type": "directory", "path": "."}')

    [problem] = check(files + binding("node.each.output.«file_content»"), SELECTOR).diagnostics

    assert "include-content" in problem.message


def test_a_tables_header_is_read_if_it_is_there():
    rows = loop("to: reader", source='{"type": "tabular", "path": "people.csv"}')
    files = {"people.csv": "\ufeffName;City\r\nAda;London\r\n"}

    check(rows + binding("node.each.output.city"), files=files)
    check(rows + binding("node.each.output.«cty»"), "UNKNOWN_COLUMN", files=files)


def test_a_column_is_needed_unless_it_always_has_a_default():
    rows = loop(
        "to: reader",
        "collect:",
        '  a: default(node.each.output.NAME, "")',
        source='{"type": "tabular", "path": "a.csv"}',
    )

    lowered = compiled(rows + binding('node.each.output.name + default(node.each.output.city, "")')).nodes["each"].loop

    assert ([name.lower() for name in lowered.needed_columns], lowered.optional_columns) == (["name"], ("city",))


@pytest.mark.parametrize(
    ("first", "update", "expected"),
    [
        ("0", "state.kept + 0.5", "number"),
        ("[]", "state.kept + list(node.reader.output.x)", "list of integer"),
        ("null", "node.each.output.index", "integer or null"),
        ("{}", 'merge(state.kept, {"a": 1})', "object {a}"),
    ],
)
def test_a_state_widens_to_hold_its_updates(first, update, expected):
    text = loop("state:", f"  kept: {first}", "update:", f"  kept: {update}", "to: reader") + binding(1)

    model = check(text).model

    assert str(model.scope("reader").state["kept"]) == expected
    assert str(model.scope(None).nodes["each"]["result"].members["kept"].type) == expected


def test_the_body_is_checked_against_the_widened_state():
    text = loop(*STATE, "update:", "  total: node.reader.output.x / 2", "to: reader") + binding(
        "state.total", "to: inner"
    )

    check(text + loop("max-iterations: «node.reader.output.x»", name="inner"), "BINDING_TYPE_MISMATCH")


@pytest.mark.parametrize(("length", "expected"), [(5, "number"), (40, "any")])
def test_a_wider_type_is_passed_along_a_chain_of_loops_or_given_up(length, expected):
    def link(n):
        update = f"  total: {f'node.l{n - 1}.result.total' if n else 0.5}"
        return loop(*STATE, "update:", update, f"then: l{n + 1}", name=f"l{n}")

    text = "".join(map(link, range(length))) + binding(f"node.l{length - 1}.result.total", name=f"l{length}")

    assert str(check(text).model.locals(f"l{length}")["x"]) == expected


def test_a_state_that_wraps_itself_settles():
    assert analysed(loop("state:", "  deep: []", "update:", "  deep: list(state.deep)")).ok


@pytest.mark.parametrize(
    ("lines", "expected"), [([], "list of string"), (["allow-fail: true"], "list of (string or null)")]
)
def test_what_may_be_absent_is_collected_as_null(lines, expected):
    text = loop("collect:", "  texts: node.a.output.text", "to: a", "then: reader") + command(*lines)

    assert str(check(text + binding("node.each.result.texts")).model.locals("reader")["x"]) == expected


def test_parallel_lifts_the_limit_of_body_nodes_that_set_none():
    text = loop("parallel: 4", "to: a", "then: c") + command("to: b") + command("max-concurrency: 2", name="b")

    nodes = compiled(text + command(name="c")).nodes

    assert [nodes[id].max_concurrency for id in "abc"] == [None, 2, 1]


def test_settings_may_be_computed():
    inputs = 'inputs:\n  n:\n    schema: {"type": "integer"}\n    default: 2'
    lines = ["parallel: input.n * 2", 'tolerate: "{{input.n}}"', "max-duration: PT1M", 'rate: string(input.n) + "/s"']

    each = compiled(loop(*lines), inputs).nodes["each"]

    assert (each.loop.parallel.text, each.loop.tolerate.name, each.loop.max_duration.value) == ("input.n * 2", "n", 60)
    assert each.rate.name == "+"
