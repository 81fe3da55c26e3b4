"""A picture as one SVG element that needs no script, font or file.

A page can recolour it through the `--rattish-*` variables, and finds each node by its `data-node` attribute.
"""

from collections.abc import Collection, Iterator, Mapping
from html import escape
from itertools import pairwise

from rattish_compiler.picture.layers import Point
from rattish_compiler.picture.layout import LINE_HEIGHT, PADDING, Line, Placed, lay_out
from rattish_compiler.picture.model import Box, Picture, printable

STYLE = """
.rattish-graph { --paper: var(--rattish-paper, #fff); --ink: var(--rattish-ink, #1f2328);
  --faint: var(--rattish-faint, #59636e); --loop: var(--rattish-loop, #0969da); --break: var(--rattish-break, #cf222e);
  background: var(--paper); font: 12px ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace }
.rattish-graph text { fill: var(--faint); text-anchor: middle; white-space: pre }
.rattish-graph .name { fill: var(--ink); font-weight: bold }
.rattish-graph .node rect { fill: var(--paper); stroke: var(--faint); rx: 6px }
.rattish-graph .loop rect { fill: var(--loop); fill-opacity: .07; stroke: var(--loop); rx: 6px }
.rattish-graph .failed rect { stroke: var(--break); stroke-width: 2 }
.rattish-graph .arrow { color: var(--faint) }
.rattish-graph .arrow.then, .rattish-graph .arrow.each { color: var(--loop) }
.rattish-graph .arrow.break { color: var(--break); stroke-dasharray: 5 3 }
.rattish-graph .arrow path { fill: none; stroke: currentColor; stroke-width: 1.3 }
.rattish-graph .arrow polygon { fill: currentColor }
.rattish-graph .arrow rect { fill: var(--paper); rx: 4px }
.rattish-graph .arrow text { fill: var(--ink) }
"""


def to_svg(picture: Picture, notes: Mapping[str, str] | None = None, failed: Collection[str] = ()) -> str:
    """Draw the picture. `notes` adds a line of text to nodes, and those in `failed` are outlined in red."""
    layout = lay_out(picture, {node: printable(note) for node, note in (notes or {}).items()})
    width, height = round(layout.width), round(layout.height)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" class="rattish-graph" width="{width}" height="{height}"'
            f' viewBox="0 0 {width} {height}" aria-label="{escape(picture.name)}">',
            f"<style>{STYLE}</style>",
            *(_box(box, layout.boxes[box.id], box.id in failed) for box in picture.boxes),
            *map(_arrow, layout.lines),
            "</svg>",
        ]
    )


def _box(box: Box, placed: Placed, failed: bool) -> str:
    shapes = _rectangle(placed, placed.cell.height)
    if box.is_loop:
        shapes += _rectangle(placed, placed.text_height)
    classes = ("loop" if box.is_loop else "node") + (" failed" if failed else "")
    text = "".join(_text(placed, placed.cell.y + PADDING, first=' class="name"'))
    return f'<g class="{classes}" data-node="{escape(box.id)}">{shapes}{text}</g>'


def _arrow(line: Line) -> str:
    points = list(dict.fromkeys(point for link in line.links for point in link.points))
    (x, y), before = points[-1], points[-2]
    back = -7 if y >= before[1] else 7
    head = f'<polygon points="{x:.0f},{y:.0f} {x - 4:.0f},{y + back:.0f} {x + 4:.0f},{y + back:.0f}"/>'
    label = line.label
    text = _rectangle(label, label.cell.height) + "".join(_text(label, label.cell.y)) if label.lines else ""
    # An arrow that ends in its label needs no head.
    if abs(x - label.cell.x) < 1 and label.cell.y <= y <= label.cell.y + label.cell.height:
        head = ""
    return f'<g class="arrow {line.arrow.kind}"><path d="{_path(points)}"/>{head}{text}</g>'


def _path(points: list[Point]) -> str:
    """Through the points, upright at each, with S-curves between them."""
    steps = [f"M{points[0][0]:.0f} {points[0][1]:.0f}"]
    for (from_x, from_y), (x, y) in pairwise(points):
        middle = (from_y + y) / 2
        curve = f"C{from_x:.0f} {middle:.0f} {x:.0f} {middle:.0f} {x:.0f} {y:.0f}"
        steps.append(curve if round(from_x) != round(x) else f"V{y:.0f}")
    return "".join(steps)


def _rectangle(placed: Placed, height: float) -> str:
    cell = placed.cell
    return f'<rect x="{cell.x - cell.width / 2:.0f}" y="{cell.y:.0f}" width="{cell.width:.0f}" height="{height:.0f}"/>'


def _text(placed: Placed, top: float, first: str = "") -> Iterator[str]:
    for index, line in enumerate(placed.lines):
        baseline = top + (index + 0.75) * LINE_HEIGHT
        yield f'<text x="{placed.cell.x:.0f}" y="{baseline:.0f}"{"" if index else first}>{escape(line)}</text>'
