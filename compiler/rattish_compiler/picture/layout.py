"""Where everything stands in a drawing. Each loop's body is laid out alone, and is then one box to its surroundings."""

import textwrap
from collections import defaultdict
from collections.abc import Mapping

from msgspec import Struct
from wcwidth import wcswidth

from rattish_compiler.picture.layers import Cell, Link, Point, arrange, assign_ranks, is_too_long
from rattish_compiler.picture.model import Arrow, Box, Picture

# Of the 12-pixel monospaced font in which all text is set.
LETTER_WIDTH, LINE_HEIGHT = 7.3, 16
PADDING, MARGIN = 8, 16
LETTERS_PER_LINE = 32


class Placed(Struct):
    """A box or a label with its lines of text. A loop's lines are its heading."""

    cell: Cell
    lines: list[str]

    @property
    def text_height(self) -> float:
        return len(self.lines) * LINE_HEIGHT + 2 * PADDING


class Line(Struct):
    """An arrow's label, and a link for each body that it runs through."""

    arrow: Arrow
    label: Placed
    links: list[Link] = []


class Layout(Struct):
    """Everything in the coordinates of the whole drawing."""

    width: float
    height: float
    boxes: dict[str, Placed]
    lines: list[Line]


def lay_out(picture: Picture, notes: Mapping[str, str]) -> Layout:
    """Place every box and arrow. A note becomes the last line of its box."""
    boxes = {box.id: box for box in picture.boxes}
    placed = {box.id: _measure_box(box, notes.get(box.id)) for box in picture.boxes}
    members: dict[str | None, list[Cell]] = defaultdict(list)
    for box in picture.boxes:
        members[box.inside].append(placed[box.id].cell)

    lines = [Line(arrow, _measure_label(arrow.label)) for arrow in picture.arrows]
    links: dict[str | None, dict[Link, Line]] = defaultdict(dict)
    for line in lines:
        for body, source, target in _legs(line.arrow, boxes):
            label = Cell() if line.links else line.label.cell
            link = Link(placed[source].cell if source else None, placed[target].cell if target else None, label)
            line.links.append(link)
            links[body][link] = line

    loops = [box.id for box in picture.boxes if box.is_loop]
    insets: dict[str, Point] = {}
    for loop in reversed(loops):
        insets[loop] = _enclose(placed[loop], _arrange_body(members[loop], links[loop]))
    width, height = _arrange_body(members[None], links[None])

    _move(members[None], links[None], MARGIN, MARGIN)
    for loop in loops:
        frame, (left, top) = placed[loop].cell, insets[loop]
        _move(members[loop], links[loop], frame.x + left, frame.y + top)
        _reach_frame(placed[loop], links[loop])
    return Layout(width + 2 * MARGIN, height + 2 * MARGIN, placed, lines)


def _legs(arrow: Arrow, boxes: dict[str, Box]) -> list[tuple[str | None, str | None, str | None]]:
    """The body, source and target of each stretch of an arrow. None for an end is the body's frame."""
    # An arrow starts inside its loop if it leads into the body, and ends inside it if it is a break.
    source: str | None = None if arrow.kind == "each" else arrow.source
    target: str | None = None if arrow.kind == "break" else arrow.target
    here = boxes[source].inside if source else arrow.source
    there = boxes[target].inside if target else arrow.target
    leaving, entering = [], []
    while here != there:
        if here and (not there or boxes[here].depth >= boxes[there].depth):
            leaving.append((here, source, None))
            source, here = here, boxes[here].inside
        elif there:
            entering.append((there, None, target))
            target, there = there, boxes[there].inside
    return [*leaving, (here, source, target), *reversed(entering)]


def _arrange_body(members: list[Cell], links: dict[Link, Line]) -> Point:
    last_rank = assign_ranks(members, list(links))
    for link, line in list(links.items()):
        if is_too_long(link, last_rank):
            # The arrow ends early, in a label that says where it goes.
            line.label = _measure_label(line.arrow.with_target)
            link.label = line.label.cell
            line.links = [link]
    return arrange(members, list(links), last_rank)


def _enclose(loop: Placed, body: Point) -> Point:
    """Grow a loop's box around its body. Gives the body's corner, from the middle of the box's top."""
    width, height = body
    loop.cell.width = max(loop.cell.width, width + 2 * MARGIN)
    if height:
        loop.cell.height += height + MARGIN
    return -width / 2, loop.text_height + MARGIN / 2


def _move(members: list[Cell], links: Mapping[Link, Line], left: float, top: float) -> None:
    for cell in [*members, *(link.label for link in links)]:
        cell.x += left
        cell.y += top
    for link in links:
        link.points = [(x + left, y + top) for x, y in link.points]


def _reach_frame(loop: Placed, links: Mapping[Link, Line]) -> None:
    """Lengthen the lines that start at a loop's heading, or end at its lower edge, across the margin."""
    bottom = loop.cell.y + loop.cell.height
    for link, line in links.items():
        if not link.source:
            link.points.insert(0, (link.points[0][0], loop.cell.y + loop.text_height))
        if not link.target and link is line.links[-1] and link.points[-1][1] >= bottom - MARGIN:
            link.points.append((link.points[-1][0], bottom))


def _measure_box(box: Box, note: str | None) -> Placed:
    details = [line for detail in [box.caption, *box.marks] for line in _wrap(detail)]
    lines = [box.id, *details, *([note] if note else [])]
    return Placed(Cell(_text_width(lines) + 3 * PADDING, len(lines) * LINE_HEIGHT + 2 * PADDING), lines)


def _measure_label(text: str) -> Placed:
    lines = _wrap(text)
    return Placed(Cell(_text_width(lines) + PADDING, len(lines) * LINE_HEIGHT) if lines else Cell(), lines)


def _wrap(text: str) -> list[str]:
    return textwrap.wrap(text, LETTERS_PER_LINE, break_on_hyphens=False, break_long_words=False)


def _text_width(lines: list[str]) -> float:
    return max(map(wcswidth, lines)) * LETTER_WIDTH
