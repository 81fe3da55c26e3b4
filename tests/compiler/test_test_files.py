"""The mistakes that are found in a `*.test.rattish` file before it runs."""

from pathlib import Path
from textwrap import indent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rattish_compiler.analysis import analyse
from rattish_compiler.contracts.fields import fields_of
from rattish_compiler.testing import fields as declared
from tests.workflows import source

FILES = {
    "workflow.rattish": source(
        """
        Node each:
          type: loop
          source:
            type: tabular
            path: orders.csv
            columns: {"kilos": "number"}
          to: fetch
          then: call
        Node fetch:
          type: http-request
          url: https://shop.test
          with:
            token: secret["SHOP_KEY"]
        Node call:
          type: workflow
          workflow-path: child.rattish
        """,
        """
        inputs:
          size:
            schema: {"type": "integer", "minimum": 1}
            default: 1
        outputs:
          rounds:
            from: node.each.result.iterations
        """,
    ),
    "child.rattish": source("Node pack:\n  JOB", "interface-version: 1"),
    "strict.rattish": source("Node a:\n  JOB", 'inputs:\n  n:\n    schema: {"type": "integer"}\n    required: true'),
    "broken.rattish": source("Node a:\n  JOB\n  to: nowhere"),
}


def read(path, most):
    if path.name not in FILES:
        raise FileNotFoundError(2, "No such file or directory")
    return FILES[path.name].encode()


def check_text(text):
    return analyse(text, Path("workflow.test.rattish"), read=read)


def check(fields):
    return check_text(f"Rattish: 1\n\nTest one:\n{indent(fields, '  ')}\n")


@pytest.mark.parametrize(
    ("fields", "marked", "words"),
    [
        ("mocks:\n  fetch: {}", "mocks", "Did you mean `mock`?"),
        ("mock:\n  fecth: {}", "fecth", "Did you mean `fetch`?"),
        ("mock:\n  pack: {}", "pack", 'Did you mean `"call/pack"`?'),
        ('mock:\n  "fetch/pack": {}', '"fetch/pack"', "runs no child workflow"),
        ("mock:\n  fetch:\n    - stauts: 200", "stauts", "Did you mean `status`?"),
        ("mock:\n  fetch:\n    - fial: gone", "fial", "Did you mean `fail`?"),
        ("mock:\n  fetch:\n    status: fine", "fine", "`status` must be integer, not string."),
        ("mock:\n  fetch:\n    body: 12", "12", 'Write `"12"`'),
        ("mock:\n  fetch: hello", "hello", "The output of `fetch` must be object"),
        ("mock:\n  fetch: []", "[]", "needs an answer"),
        ("mock:\n  fetch:\n    fail: gone\n    status: 500", "status", "can't be given together with `fail`"),
        ("mock:\n  fetch:\n    takes: 5", "5", "Write `5s`"),
        ("mock:\n  fetch:\n    given:\n      tokn: a", "tokn", "Did you mean `token`?"),
        ("mock:\n  fetch:\n    when: node.each.output.kilos", "node.each.output.kilos", "number"),
        ("mock:\n  each: {}", "each", "use `items`"),
        ("mock:\n  fetch: {}\n  fetch: {}", "fetch", "given twice"),
        ("mock:\n  fetch: {}\nreal: fetch", "fetch", "both `mock` and `real`"),
        ('expect: exists node["call/pakc"].output', '"call/pakc"', 'Did you mean `"call/pack"`?'),
        ('expect: node["call/pack"]', 'node["call/pack"]', 'Did you mean `node["call/pack"].output`?'),
        ('expect: node["call/pack"].output.txet == ""', "txet", "Did you mean `text`?"),
        (
            'mock:\n  call: {}\nexpect: exists node["call/pack"].error',
            'exists node["call/pack"].error',
            "never reached",
        ),
        ("mock:\n  call: {}\nreal: call/pack", "call/pack", "all of `call` is mocked"),
        ("real: fetch, call", "fetch, call", "a `- ` line of its own"),
        ("items:\n  fetch: []", "fetch", "is no loop"),
        ("items:\n  each:\n    - kilos: heavy", "heavy", "`kilos` must be number"),
        ("inputs:\n  szie: 1", "szie", "Did you mean `size`?"),
        ("inputs:\n  size: 0", "0", "doesn't fit its schema"),
        ("secrets:\n  shop_key: a", "shop_key", "Did you mean `SHOP_KEY`?"),
        ("events:\n  - 3", "3", "An event must be object"),
        ("outputs:\n  rounds: many", "many", "must be integer"),
        ("outcome: fail\noutputs:\n  rounds: 1", "outputs", "has no `outputs`"),
        ("outcome: passes", "passes", "Did you mean `pass`?"),
        ("runs:\n  fetch: -1", "-1", "at least 0"),
        ("expect:\n  - node.each.result.iteration == 2", "iteration", "Did you mean `iterations`?"),
        ("workflow: gone.rattish", "gone.rattish", "can't be read"),
        ("workflow: workflow.test.rattish", "workflow.test.rattish", "holds tests"),
        ("workflow: strict.rattish", "one", "requires the input `n`"),
    ],
)
def test_one_mistake_earns_one_message(fields, marked, words):
    analysis = check(fields)

    [problem] = analysis.diagnostics
    assert analysis.text[problem.span.start : problem.span.end] == marked
    assert words in " ".join([problem.message, *problem.suggestions])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "has no tests"),
        ("Rattish: 1\n", "has no tests"),
        ("Rattish: 2\nTest a:\n  outcome: pass\n", "Only version 1"),
        ("Rattish: 1\nTest a:\n  outcome: pass\nTest A:\n  outcome: pass\n", "already a test"),
        ("Rattish: 1\nNode a:\n  type: value\n", "holds only tests"),
        ("Rattish: 1\nTest a:\n  outcome: pass\nexpect:\n    - 1 == 2\n", "If this is a field, indent it"),
        ("Rattish: 1\nTest a:\n  outcome: pass\nexpect: 1 == 2\n", "indent"),
        ("Rattish: 1\nTest a:\n  outcome: pass\nexpect\n", "Expected a declaration"),
    ],
)
def test_the_file_holds_tests_and_nothing_else(text, words):
    [problem] = check_text(text).diagnostics
    assert words in problem.message


def test_the_workflows_own_errors_are_shown_in_its_own_text():
    analysis = check("workflow: broken.rattish\nmock:\n  nowhere: {}")

    [problem] = analysis.diagnostics
    assert analysis.text_of(problem.file)[problem.span.start : problem.span.end] == "nowhere"
    assert problem.file.name == "broken.rattish"


def test_uses_of_the_workflows_names_are_listed():
    analysis = check('mock:\n  "call/pack": {}\ninputs:\n  size: 2\nexpect: not node.fetch.output.status > input.size')

    [test] = analysis.tests
    uses = [(analysis.text[each.span.start : each.span.end], each.key[0]) for each in test.notes.occurrences]
    assert sorted(uses) == [("call", "node"), ("fetch", "node"), ("pack", "node"), *[("size", "input")] * 2]
    assert {path.name for path in analysis.dependencies} >= {"workflow.rattish", "child.rattish"}


KEYS = [*fields_of(declared.TestFields), *fields_of(declared.AnswerFields), "each", "fetch", "call", "size", "status"]
VALUES = ["", "{}", "[]", "[[1], {}]", "none", "1", "5s", "fetch", "a: b", "fail: {", '"', "node.each", '"\\u0000"']
LINES = st.tuples(st.sampled_from([*(f"{key}:" for key in KEYS), "-"]), st.sampled_from(VALUES + [""] * 6))


@given(st.lists(st.lists(LINES, min_size=1, max_size=5), max_size=4))
def test_no_text_makes_the_checker_raise(ladders):
    lines = [f"{'  ' * depth}{key} {value}" for ladder in ladders for depth, (key, value) in enumerate(ladder)]
    analysis = check("\n".join(lines))
    assert all(each.span.end <= len(analysis.text_of(each.file)) for each in analysis.diagnostics)


def test_a_misspelt_column_in_an_item_is_a_warning():
    [problem] = check('items:\n  each:\n    - {"kiloss": "2", "remark": "x"}').diagnostics

    assert (problem.severity, problem.message) == ("warning", "The table has no column `kiloss`.")
