import pytest

from tests.compiler.checking.marked import binding, check, command, compiled, loop, mended, node

DEFAULT, KIND, UNRESOLVED = "BINDING_DEFAULT_REQUIRED", "WRONG_REFERENCE_KIND", "UNRESOLVED_REFERENCE"


@pytest.mark.parametrize(
    ("value", "code"),
    [
        ("node.«frist».output", UNRESOLVED),
        ("input.«size»", UNRESOLVED),
        ("trigger.«payload»", UNRESOLVED),
        ("«node.first»", KIND),
        ("node.first.«stdout»", KIND),
        ("node.first.«result»", KIND),
        ("«secret.TOKEN»", KIND),
        ('«secret["TOKEN"]»', KIND),
        ("«loop».item", "REFERENCE_ROOT_REMOVED"),
        ("node.first.output.«data»", "INVALID_JSON_SELECTOR"),
        ("«node.first.error»", DEFAULT),
        ("«node.reader.output»", DEFAULT),
        ('«failed» or node.first.status == "skipped"', "EXPECTED_TOKEN"),
    ],
)
def test_a_wrong_reference(value, code):
    check(command("to: reader", name="first") + binding(value), code)


@pytest.mark.parametrize(
    ("lines", "part", "needs_default"),
    [
        (["to: reader"], "output", False),
        ([], "status", True),
        (["allow-fail: true", "to: reader"], "output", True),
        (["allow-fail: true", "to: reader"], "status", False),
        (["allow-fail: true", "to: reader when succeeded"], "output", False),
        (["allow-fail: true", "to: reader when failed"], "error", False),
        (["creates: out.txt", "to: reader"], "output", True),
    ],
)
def test_what_may_be_absent_needs_a_default(lines, part, needs_default):
    mark = "«{}»" if needs_default else "{}"

    check(command(*lines) + binding(mark.format(f"node.a.{part}")), *[DEFAULT] * needs_default)
    check(command(*lines) + node("value", "with:", "  x:", f"    from: node.a.{part}", "    default: 0", name="reader"))


def test_a_placeholder_needs_a_default_as_a_binding_does():
    check(command() + node("fail", "message: Saw {{«node.a.output.text»}}", name="b"), DEFAULT)


def test_an_optional_input_warns_unless_the_node_looks_first():
    inputs = 'inputs:\n  size:\n    schema: {"type": "integer"}'

    check(binding("«input.size»"), "OPTIONAL_INPUT_UNGUARDED", workflow=inputs)
    check(binding("input.size", "if: exists input.size"), workflow=inputs)


def test_a_secret_stays_out_of_conditions():
    check(command('to: b when «secret["A"]» == "b"') + command(name="b"), KIND)
    check(command("with:", '  same: «secret["A"] == "b"»'), KIND)


def test_a_local_may_be_named_like_a_root():
    check(node("fail", "message: In {{state.name}}", "with:", '  state: {"name": "Ohio"}'))


def test_types_flow_through_value_nodes_whatever_their_order():
    last = 400
    chain = [binding(f"node.n{n - 1}.output.x", f"to: n{n + 1}", name=f"n{n}") for n in range(1, last)]
    nodes = [binding(1, "to: n1", name="n0"), *chain, binding(f"trim(«node.n{last - 1}.output.x»)", name=f"n{last}")]

    check("".join(reversed(nodes)), "BINDING_TYPE_MISMATCH")


def test_a_value_node_on_a_cycle_may_read_itself():
    check(binding("default(node.reader.output.x, 0) + 1", "max-runs: 5", "to: reader when node.reader.output.x < 3"))


def test_an_output_schema_types_the_output():
    schema = '{"type": "object", "properties": {"n": {"type": "integer"}}, "additionalProperties": false}'
    agent = node("agent", "provider: codex", "prompt: Count", "output-schema-path: n.json", "to: reader")

    check(agent + binding("node.a.output.«m»"), "INVALID_JSON_SELECTOR", files={"n.json": schema})
    assert (
        compiled(agent + binding(1), files={"n.json": schema}).nodes["a"].config["output-schema"].value["type"]
        == "object"
    )


def test_a_gates_choice_is_one_of_its_options():
    gate = node(
        "approval-gate", "message: Go?", 'options: ["Ship", "Hold"]', 'to: b when node.a.output.choice == «"ship"»'
    )

    check(gate + command(name="b"), "APPROVAL_CHOICE_UNKNOWN")


@pytest.mark.parametrize(
    ("lines", "code"),
    [
        (["to:", "  - b", "  - «b»"], "DUPLICATE_ROUTE"),
        (["to:", "  - b", "  - «b otherwise»"], "CONTRADICTORY_ROUTE"),
        (["to: b when «failed»"], "UNREACHABLE_FAILURE_ROUTE"),
        (["to: b when not «succeeded»"], "UNREACHABLE_FAILURE_ROUTE"),
        (['to: «["b"]»'], "INVALID_FIELD_VALUE"),
        (["«finish: pass»", "to: b"], "INVALID_TERMINAL"),
        (["finish: fail", "«allow-fail: true»"], "INVALID_TERMINAL"),
        (["needs: «b, c»"], "INVALID_TOKEN"),
        (["needs:", "  - b", "  - «B»"], "DUPLICATE_REQUIREMENT"),
    ],
)
def test_wrong_routes(lines, code):
    check(command(*lines) + command(name="b"), code)


def test_a_misspelt_target_does_not_make_its_node_look_unreachable():
    analysis = check(command("to: «raeder»") + binding("node.a.output", "needs: a"), "UNRESOLVED_NODE")

    assert mended(analysis).diagnostics == []


@pytest.mark.parametrize("routes", [[], ["to: c # a comment"], ["to:", "  - c"]], ids=["none", "one", "list"])
def test_needs_without_a_route_is_mended_by_adding_one(routes):
    text = command(*routes) + command("needs: «a»", name="b") + command(name="c")

    graph = mended(check(text, "INCOMPATIBLE_ACTIVATION_LINEAGE")).graph

    assert [route.target for route in graph.workflow.nodes["a"].routes] == (["c", "b"] if routes else ["b"])


def test_only_what_nothing_leads_to_starts():
    workflow = compiled(command("to: b") + command(name="b") + loop() + command(name="tidy"), "finally: tidy")

    assert [each.id for each in workflow.nodes.values() if each.starts] == ["a", "each"]
