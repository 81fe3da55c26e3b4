"""One mistake earns one message, and hides none that doesn't depend on it."""

import re

import pytest

from rattish_compiler.analysis import analyse
from rattish_compiler.dedents import merge_dedents
from rattish_compiler.diagnostics.wording import near_names
from rattish_compiler.fixes import apply_fixes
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


@pytest.mark.parametrize("line", list(re.finditer(r"(?m)^  .*", SAMPLE)), ids=lambda line: line[0].split()[0])
def test_one_line_that_lacks_a_level_earns_at_most_one_message(line):
    text = SAMPLE[: line.start()] + SAMPLE[line.start() + 2 :]

    found = analyse(text, FOLDER / "workflow.rattish", read=reader(FILES)).diagnostics

    assert len(found) <= 1, [each.message for each in found]


def test_misspelt_fields_cost_no_further_check():
    text = "".join(command("with:", "  x: a", "«timout»: 3s", name=name) for name in "ab")
    analysis = check(text, "UNKNOWN_FIELD", "UNKNOWN_FIELD")
    found = list(analysis.diagnostics)

    assert merge_dedents(found, analysis.text, check=pytest.fail) == found


def test_such_a_line_is_pointed_at_and_hides_no_other_mistake():
    def reading(first):
        return node("file", 'path: "{{x}}/{{y}}"', "with:", first, "  y: b") + command("«colour»: red", name="b")

    analysis = check(reading("«x: a»"), "EXPECTED_TOKEN", "UNKNOWN_FIELD")

    assert apply_fixes(analysis.text, analysis.diagnostics[0].fixes) == check(reading("  x: a"), "UNKNOWN_FIELD").text


@pytest.mark.parametrize(
    ("declaration", "code"),
    [
        (command("to: c", name="«a»"), "DUPLICATE_IDENTIFIER"),
        (command("to: c", name="«b_2»"), "UNEXPECTED_DECLARATION"),
        ("«Node:»\n  type: value\n  to: c\n", "UNEXPECTED_DECLARATION"),
        ("«[b]»\n  type: value\n  to: c\n", "UNEXPECTED_DECLARATION"),
    ],
)
def test_a_bad_declaration_hides_only_what_it_names(declaration, code):
    # `c` seems to be cut off only because of the declaration.
    check(
        command() + declaration + command("needs: a", name="c") + loop(source='{"type": "infinite"}', name="«endless»"),
        code,
        "UNBOUNDED_LOOP",
    )


def test_a_near_name_is_found_among_many_without_reading_them():
    class Unreadable(dict):
        def __iter__(self):
            raise AssertionError("Each mistake would cost as much as all the names.")

    names = Unreadable.fromkeys(f"value-{number}" for number in range(3000))

    for slip in "valeu-2718", "valu-2718", "vallue-2718", "walue-2718", "Value_2718":
        assert near_names(slip, names) == ["value-2718"]
    assert near_names("other", names) == []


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
