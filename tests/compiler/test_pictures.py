import json
from functools import partial
from itertools import combinations, pairwise
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from wcwidth import wcswidth

from rattish_compiler.picture.layout import lay_out
from rattish_compiler.picture.model import FORMAT, Arrow, Box, Picture, picture_of
from rattish_compiler.picture.svg import to_svg
from rattish_compiler.picture.text import to_text
from tests.commands import invoke
from tests.workflows import graph_of, source

NESTED = """
Node report:
  JOB
Node files:
  type: loop
  source:
    type: count
  to: poll
  then: report
Node poll:
  type: loop
  source:
    type: infinite
  max-iterations: 3
  to: ask
Node ask:
  JOB
  allow-fail: true
  to:
    - stop when node.ask.output.text == "好"
    - give-up when failed
Node stop:
  type: break
  loop: poll
Node give-up:
  type: break
  loop: files
"""


def picture(nodes):
    return picture_of(graph_of(nodes).workflow)


def test_the_terminal_drawing():
    assert (
        to_text(picture(NESTED))
        == """\
Example

╭───▶╭─↻ files  loop: count · start ──────────────────╮
│    │ ▼                                              │
│╭───┼▶╭─↻ poll  loop: infinite · max-iterations 3 ─╮ │
││   │ │ ▼                                          │ │
││   │ │ ● ask  bash-command · allow-fail           │ │
││╭──┼─┼─┤ when failed → give-up                    │ │
│││  │ │ ▼ when node.ask.output.text == "好"        │ │
│││  │ │ ● stop  break                              │ │
│╰┼──┼─┼─╯ break poll                               │ │
│ │  │ │                                            │ │
│ ╰──┼─┼▶● give-up  break                           │ │
╰────┼─┼─╯ break files                              │ │
     │ ╰────────────────────────────────────────────╯ │
     ├────────────────────────────────────────────────╯
     ▼ then
     ● report  bash-command"""
    )


def test_a_fan_out_of_thirty_fits_a_narrow_terminal():
    condition = 'node.hub.output.text contains "{0}" and len(node.hub.output.stderr) > {0} or failed'
    routes = "".join(f"    - n{n} when {condition.format(n)}\n" for n in range(30))
    hub = f"Node hub:\n  JOB\n  allow-fail: true\n  to:\n{routes}"

    drawing = to_text(picture(hub + "".join(f"Node n{n}:\n  JOB\n" for n in range(30))), width=80)

    assert max(map(wcswidth, drawing.splitlines())) <= 80
    assert all(f"● n{n} " in drawing for n in range(30))


@pytest.mark.parametrize("text", ["日本語" * 30, "🐀 " * 40, "x" * 200], ids=["wide", "emoji", "one word"])
def test_any_condition_fits_the_terminal(text):
    drawing = to_text(picture(NESTED.replace("好", text)), width=60)

    assert max(map(wcswidth, drawing.splitlines())) <= 60
    assert drawing.count(text[0]) == text.count(text[0]) + to_text(picture(NESTED)).count(text[0])


def test_a_heading_wraps_between_its_marks():
    until = 'until node.ask.output.text == "ready"'

    drawing = to_text(picture(NESTED.replace("max-iterations: 3", until.replace("until", "until:"))), width=70)

    assert until in drawing


def test_a_node_that_two_loops_share_is_drawn_once():
    loop = "Node {}:\n  type: loop\n  source:\n    type: count\n  to: work\n"
    drawn = picture(loop.format("a") + loop.format("b") + "Node work:\n  JOB\n")

    assert [(box.id, box.inside) for box in drawn.boxes] == [("a", None), ("work", "a"), ("b", None)]
    assert to_svg(drawn).count('class="arrow each"') == 2


def test_svg_keeps_labels_and_notes_as_text():
    condition = 'node.a.output.text == "</text><b>&amp;\u202e"'
    drawn = picture(f"Node a:\n  JOB\n  to: b when {condition}\nNode b:\n  JOB\n")

    svg = ElementTree.fromstring(to_svg(drawn, notes={"b": "<1 failed>\x1b"}, failed={"b"}))

    texts = [element.text for element in svg.findall(".//{*}text")]
    assert r'"</text><b>&amp;\u202e"' in texts
    assert r"<1 failed>\x1b" in texts
    assert svg.find("*[@data-node='b']").get("class") == "node failed"


def test_a_long_chain_with_one_handler_stays_small():
    boxes = tuple(Box(f"n{n}", "value", 0, None, 0, "value", ()) for n in range(400))
    arrows = [Arrow(one.id, target, "to", "") for one, other in pairwise(boxes) for target in (other.id, "n399")]

    layout = lay_out(Picture(FORMAT, "Chain", boxes, tuple(arrows)), {})

    assert sum(len(link.points) for line in layout.lines for link in line.links) < 10 * len(arrows)
    assert layout.lines[1].label.lines == ["→ n399"]


@st.composite
def any_picture(draw):
    """Loops nested at random, and arrows between any two nodes."""
    boxes, loops = [], []
    for n in range(draw(st.integers(1, 12))):
        del loops[draw(st.integers(0, len(loops) + 2)) :]
        kind = draw(st.sampled_from(["loop", "value", "value"]))
        boxes.append(Box(f"n{n}", kind, 0, loops[-1] if loops else None, len(loops), kind, ()))
        loops += [f"n{n}"] * (kind == "loop")
    ids, labels = st.sampled_from([box.id for box in boxes]), st.sampled_from(["", "when " * 9])
    arrows = draw(st.lists(st.builds(Arrow, ids, ids, st.just("to"), labels), max_size=15))
    arrows += [Arrow(box.inside, box.id, "each", "") for box in boxes if box.inside and draw(st.booleans())]
    arrows += [Arrow(box.id, box.inside, "break", "break") for box in boxes if box.inside and draw(st.booleans())]
    return Picture(FORMAT, "Any", tuple(boxes), tuple(arrows))


def edges(placed):
    cell = placed.cell
    return cell.x - cell.width / 2, cell.y, cell.x + cell.width / 2, cell.y + cell.height


@given(any_picture())
def test_bodies_lie_in_their_loops_and_nothing_else_overlaps(drawn):
    layout = lay_out(drawn, {})

    for box in drawn.boxes:
        left, top, right, bottom = edges(layout.boxes[box.id])
        frame = edges(layout.boxes[box.inside]) if box.inside else (0, 0, layout.width, layout.height)
        assert frame[0] < left and frame[1] < top and right < frame[2] and bottom < frame[3]
    solid = [layout.boxes[box.id] for box in drawn.boxes if not box.is_loop]
    solid += [line.label for line in layout.lines if line.label.lines]
    for one, other in combinations(map(edges, solid), 2):
        assert one[2] <= other[0] or other[2] <= one[0] or one[3] <= other[1] or other[3] <= one[1]
    assert len(ElementTree.fromstring(to_svg(drawn)).findall(".//{*}path")) == len(drawn.arrows)
    assert all(f" {box.id}  " in to_text(drawn) for box in drawn.boxes)


graph_command = partial(invoke, "graph")


def test_the_command_writes_the_model_as_json(tmp_path):
    (tmp_path / "workflow.rattish").write_text(source(NESTED))

    model = json.loads(graph_command(tmp_path, "--format", "json").stdout)

    assert [(box["id"], box["inside"]) for box in model["boxes"]][:3] == [
        ("files", None),
        ("poll", "files"),
        ("ask", "poll"),
    ]
    assert {"source": "give-up", "target": "files", "kind": "break", "label": "break files"} in model["arrows"]


@pytest.mark.parametrize("format", ["text", "mermaid", "dot", "json", "svg"])
def test_a_workflow_with_no_nodes_can_be_drawn(tmp_path, format):
    (tmp_path / "workflow.rattish").write_text(source(""))

    assert "Example" in graph_command(tmp_path, "--format", format).stdout


def test_the_command_refuses_what_it_cannot_draw(tmp_path):
    assert graph_command(tmp_path).exit_code == 2
    assert "holds tests" in graph_command(tmp_path / "workflow.test.rattish").stderr

    (tmp_path / "workflow.rattish").write_text(source("Node a:\n  JOB\n  to: nowhere\n"))
    result = graph_command(tmp_path)

    assert (result.exit_code, result.stdout) == (1, "")
    assert "nowhere" in result.stderr
