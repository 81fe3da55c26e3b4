import re
from functools import partial
from pathlib import Path

import pytest

from rattish.reference.pages import pages
from rattish.reference.topics import topics
from rattish_compiler.diagnostics.catalog import all_codes
from rattish_compiler.expressions.functions import FUNCTIONS
from rattish_compiler.expressions.operators import OPERATORS
from rattish_compiler.lowering.readings import PARTS
from rattish_grammar.expression_tree import ROOTS
from rattish_lsp.completion.complete import FILTERS
from tests.commands import invoke
from tests.compiler.expressions.place import check

PROJECT = Path(__file__).parents[2]


explain = partial(invoke, "explain")


@pytest.mark.parametrize(
    ("topic", "expected"),
    [
        ("RATTISH_RAW_STDOUT", ["Warning:", "`output.text`"]),
        ("raw-stdout", ["RATTISH_RAW_STDOUT (diagnostic)"]),
        ("warning[RATTISH_RAW_STDOUT]:", ["RATTISH_RAW_STDOUT (diagnostic)"]),
        ("Bash-Command", ["command: text; required", "exit_code: integer"]),
        ("lines", ["lines (source)", "lines (function)"]),
        ("round()", ["round(x, digits?) → number", "`round(2.675, 2)` gives `2.68`."]),
        ("retry-delay", ["Node: a duration", "default `1s`"]),
        ("loop", ["stopped_by", "failures[…].error"]),
        ("to", ["to (field)", "NODE when CONDITION"]),
        ("needs", ["needs (field)", "routes (syntax)"]),
        ("else", ["NODE otherwise"]),
        ("is not null", ["An absent value is not null."]),
    ],
)
def test_a_topic(topic, expected):
    result = explain(topic)
    assert result.exit_code == 0
    assert [text for text in expected if text not in result.stdout] == []


def test_every_word_and_sign_of_the_grammar_has_a_topic():
    grammar = (PROJECT / "grammar/rattish_grammar/expressions.lark").read_text(encoding="utf-8")
    keywords = re.findall(r'"([a-z]+)"', grammar)
    operators = OPERATORS.keys() - {"negate", "contains-column"}
    words = {*keywords, *operators, *ROOTS, *PARTS, *FILTERS, "succeeded", "failed"}
    assert "otherwise" in keywords
    assert [word for word in words if explain(word).exit_code] == []


def test_the_index():
    assert "python-function" in explain().stdout


@pytest.mark.parametrize(("topic", "guess"), [("tabluar", "tabular"), ("UNBOUND_LOOP", "RATTISH_UNBOUNDED_LOOP")])
def test_an_unknown_topic(topic, guess):
    result = explain(topic)
    assert (result.exit_code, result.stdout) == (2, "")
    assert f"Did you mean `{guess}`" in result.stderr


def test_a_word_that_is_no_topic_leads_to_those_that_mention_it():
    assert "`tabular`" in explain("csv").stderr


def test_everything_has_its_sentence():
    silent = [topic.name for topic in topics() if not all(topic.paragraphs)]
    silent += [row.name for topic in topics() for table in topic.listings for row in table.rows if not row.about]
    assert silent == []


def test_every_example_of_a_function_checks():
    assert [name for name, each in FUNCTIONS.items() if each.example and check(each.example).diagnostics] == []


def test_every_code_that_a_run_can_give_is_explained():
    sources = [path.read_text(encoding="utf-8") for path in (PROJECT / "runtime").rglob("*.py")]
    used = {code for source in sources for code in re.findall(r'"(RATTISH_[A-Z_]+)"', source)}
    variables = re.compile(r"RATTISH_(HOME|SETTINGS|CODE|\w+_ID|\w+_TOKEN)")
    unexplained = {code for code in used - all_codes().keys() if not variables.fullmatch(code)}
    assert unexplained == set(), "Add these to `diagnostics/codes/running.py`."


@pytest.mark.parametrize(("name", "text"), pages().items(), ids=list(pages()))
def test_the_reference_is_current(name, text):
    current = (PROJECT / "docs/reference" / name).read_text(encoding="utf-8") == text
    assert current, "Run `python -m rattish.reference docs/reference`."
