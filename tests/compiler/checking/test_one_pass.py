"""One mistake earns one message, and hides none that doesn't depend on it."""

import re

import pytest

from rattish_compiler.analysis import analyse
from tests.compiler.checking.marked import FOLDER, binding, check, command, loop, node, reader
from tests.compiler.checking.sample import FILES, SAMPLE

SLIPS = {
    "a misspelt target": (r"(?m)^((?:  (?:to|then|needs|loop|finally):|    -) [a-z]+)(?= when| otherwise|$)", r"\1x"),
    "an unknown target": (r"(?m)^(  (?:to|then|needs): )[a-z]+", r"\1elsewhere"),
    "a misspelt field": (r"(?m)^(  [a-z-]{3,})([a-z]):", r"\1\2\2:"),
    "a lost colon": (r"(?m)^( +[a-z-]+): ", r"\1 "),
    "a misspelt type": (r"(?m)^(  (?:  )?type: [a-z-]+)", r"\1x"),
    "a YAML Boolean": (r"(?m): true$", ": yes"),
    "lines that aren't indented": (
        r"(?m)^(  (?:with|source|state|collect|env|retry):\n)((?:    \w.*\n)+)(?! {6})",
        None,
    ),
}


def slips():
    for name, (pattern, replacement) in SLIPS.items():
        for match in re.finditer(pattern, SAMPLE):
            written = match.expand(replacement) if replacement else match[1] + re.sub("(?m)^  ", "", match[2])
            text = SAMPLE[: match.start()] + written + SAMPLE[match.end() :]
            yield pytest.param(text, id=f"{name} at {match[0].split()[0]}")


@pytest.mark.parametrize("text", list(slips()))
def test_one_slip_anywhere_earns_one_message(text):
    found = analyse(text, FOLDER / "workflow.rattish", read=reader(FILES)).diagnostics

    assert len(found) == 1, [each.message for each in found]


def test_a_misspelt_route_hides_only_what_follows_it():
    check(
        command("allow-fail: true", "to: first")
        + binding("«node.a.output.text»", "to: «secnod»", name="first")
        + binding("node.a.status", "needs: first", name="second")
        + command("needs: «a»", name="forgotten")
        + loop(source='{"type": "infinite"}', name="«endless»"),
        *["BINDING_DEFAULT_REQUIRED", "UNRESOLVED_NODE", "INCOMPATIBLE_ACTIVATION_LINEAGE", "UNBOUNDED_LOOP"],
    )


def test_an_unreadable_line_hides_nothing_before_its_node():
    check(
        loop("then: first") + binding("node.each.«output»", "to: b", name="first") + command("«needs» first", name="b"),
        "WRONG_REFERENCE_KIND",
        "EXPECTED_TOKEN",
    )


def test_a_cycle_whose_way_out_is_misspelt_is_not_called_endless():
    check(
        command("to:", "  - a otherwise", '  - «dnoe» when node.a.output.text == ""') + command(name="done"),
        "UNRESOLVED_NODE",
    )


def test_nodes_that_need_each_other_get_one_message_and_no_route_is_added():
    analysis = check(command("needs: «b»") + command("needs: a", name="b"), "UNREACHABLE_REQUIREMENT")

    assert not analysis.diagnostics[0].fixes


def test_a_node_with_a_repeated_name_is_still_read():
    check(command() + command("«colour»: red", name="«a»"), "DUPLICATE_IDENTIFIER", "UNKNOWN_FIELD")


@pytest.mark.parametrize(
    ("text", "code", "advice"),
    [
        (node("loop", "source:", "  type: directory", "«path»: notes"), "UNKNOWN_FIELD", "Indent it under `source`"),
        (node("file", 'path: "{{y}}"', "with:", "  x: a", "«y»: b"), "UNKNOWN_FIELD", "belongs to `with`"),
        (loop(source='{"type": "count", "count": "{{«n»}}"}'), "TEMPLATE_INVALID", "Bind `n`"),
        (loop("to: b") + node("file", "path: a/{{«index»}}", name="b"), "TEMPLATE_INVALID", "node.each.output.index"),
        (loop() + binding("node.each.«output»"), "WRONG_REFERENCE_KIND", "add `to: reader`"),
        (
            node("bash-command", "command: echo «{{len(x)}}» {{x}}", "with:", "  x: a"),
            "TEMPLATE_INVALID",
            "under `with`",
        ),
        (command("to: b when «success»") + command(name="b"), "EXPECTED_TOKEN", "`succeeded`"),
        (command("if: 1 «-eq» 1"), "INVALID_TOKEN", "`==`"),
        (node("«for-each»"), "UNKNOWN_NODE_TYPE", "`loop`"),
    ],
)
def test_the_message_says_what_was_probably_meant(text, code, advice):
    [found] = check(text, code).diagnostics

    assert advice in " ".join([found.message, *found.suggestions])
