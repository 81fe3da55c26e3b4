"""Values that are big, deep or growing."""

import json

import pytest

from rattish_compiler.bounds import MAX_DEPTH, excess, excess_of_change
from rattish_compiler.expressions import text
from rattish_compiler.expressions.functions import FUNCTIONS
from rattish_compiler.values import ABSENT
from rattish_runtime.outcomes import Refusal
from tests.runtime.resume_rig import Rig, loop, node, step, workflow

GROWS = "state:\n  seen: []\nupdate:\n  seen: node.add.output.seen"
ADD = node("add", "type: value", "with:\n  seen: state.seen + list(activation-id())", "to: work")
TOO_DEEP = "is nested too deeply: the limit is 200 levels"


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


def growing(passes, *fields):
    each = loop("each", f"type: count; count: {passes}", GROWS, "to: add", *fields)
    return workflow(each, ADD, step("work"), output="node.each.result.seen")


def journal_size(rig):
    with rig.view() as view:
        return view.database.value("PRAGMA page_count")


def nested(levels):
    return "[" * levels + "]" * levels


@pytest.mark.parametrize("fail_every", [10**6, 2])
def test_the_journal_of_a_growing_list_is_linear(rig, fail_every):
    def size(passes):
        failing = {f"each[{index}]/work" for index in range(1, passes, fail_every)}
        assert rig.run(growing(passes, "tolerate: all"), failing=failing).status == "pass"
        return journal_size(rig)

    assert size(600) < 4 * size(150)


def test_a_growing_list_outlives_the_records_that_a_resume_drops(rig):
    rig.run(growing(120), failing={"each[100]/work"})
    with rig.view() as view:
        [failed] = view.failures()
        scope = view.scope(failed.key)
    seen = scope.outcomes["add"].output["seen"]
    assert len(set(seen)) == 101
    assert scope.state == {"seen": seen[:100]}

    rig.resume(failing={"each[110]/work"})
    answer = rig.resume().outputs["answer"]
    assert rig.effects == [f"each[{index}]/work" for index in range(110, 120)]
    assert (answer[:101], len(set(answer))) == (seen, 120)


def test_a_secret_in_a_growing_value_is_needed_and_renewed(rig, monkeypatch):
    monkeypatch.setenv("TOKEN", "first-token")
    each = loop("each", "type: count; count: 2", "state:\n  n: 0", "collect:\n  all: node.sign.output.text", "to: sign")
    sign = step("sign", "to: work", token='default(secret["TOKEN"], "none")', filler=f'"{"x" * 600}"')
    rig.run(workflow(each, sign, step("work"), output="node.each.result.all"), failing={"each[1]/work"})
    monkeypatch.delenv("TOKEN")
    with pytest.raises(Refusal, match="refer to the secret TOKEN"):
        rig.resume()
    monkeypatch.setenv("TOKEN", "second-token")
    assert ["second-token" in text for text in rig.resume().outputs["answer"]] == [True, True]


def test_a_long_table_takes_less_room_than_its_file_and_can_be_mended(rig):
    rows = [f"{index},{'word ' * 200}end\n" for index in range(2000)]
    rig.write("rows.csv", "id,text\n" + "".join(rows))
    each = loop(
        "each",
        "type: tabular; path: rows.csv",
        'to: work when node.each.output.id == "1" or node.each.output.id == "one"',
    )
    rig.run(workflow(each, step("work", id="node.each.output.id")), failing={"work:1"})
    assert journal_size(rig) * 1024 < (rig.folder / "rows.csv").stat().st_size / 2

    rig.edit("\n1,", "\none,", "rows.csv")
    assert rig.resume(failing={"work:1"}).status == "pass"
    assert len(rig.effects) == 1


def test_the_depth_of_a_value_is_counted_exactly():
    assert excess(json.loads(nested(MAX_DEPTH))) is None
    assert excess({"a": json.loads(nested(MAX_DEPTH))}) == TOO_DEEP
    assert excess({"absent": ABSENT, "list": [[1]]}) is None
    assert excess_of_change([1], [1, json.loads(nested(MAX_DEPTH))]) == TOO_DEEP
    assert excess_of_change([1], [json.loads(nested(MAX_DEPTH)), 1]) == TOO_DEEP


def test_a_list_that_holds_itself_twice_is_stopped(rig, monkeypatch):
    monkeypatch.setattr("rattish_compiler.bounds.MAX_ITEMS", 1000)
    fields = "state:\n  a: []\nupdate:\n  a: list(state.a, state.a)"
    verdict = rig.run(workflow(loop("each", "type: count; count: 12", fields)))
    assert verdict.error.message == "The new `state.a` has more than 1,000 parts."


@pytest.mark.parametrize(
    "nodes",
    [
        loop("each", "type: count; count: 2000", "state:\n  a: []\nupdate:\n  a: list(state.a)"),
        loop("each", "type: tabular; path: deep.jsonl"),
        node("read", "type: read-file", "path: deep.jsonl", "to: use")
        + step("use", x="json(node.read.output.content)"),
        node("call", "type: python-function", "function: deep.py:deep"),
    ],
    ids=["state", "row", "json", "output"],
)
def test_a_value_that_is_too_deep_is_refused_where_it_enters(rig, nodes):
    rig.write("deep.jsonl", f'{{"a": {nested(2000)}}}')
    rig.write("deep.py", f"import json\ndef deep(): return json.loads('{nested(300)}')")
    assert TOO_DEEP in rig.run(workflow(nodes)).error.message


def test_an_input_that_is_too_deep_stops_the_run(rig):
    source = workflow(step("work"), head=["inputs:", "  a:", '    schema: {"type": "array"}'])
    with pytest.raises(Refusal, match=TOO_DEEP):
        rig.run(source, inputs={"a": json.loads(nested(2000))})


def test_join_counts_its_items_towards_the_longest_text():
    with pytest.raises(text.Refusal, match="the limit is 250,000,000"):
        FUNCTIONS["join"].run(["x" * 10**6] * 251, "")
