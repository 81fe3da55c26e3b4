"""A picture for the terminal: one node a row, with its routes under it and each loop as a box around its body.

It grows downwards only, so a wide fan-out reads as well as a chain. A route to the next row is a `▼`. Any other names
its target, and runs there along a rail in the left margin.
"""

from collections import defaultdict

from msgspec import Struct
from wcwidth import wcswidth, wrap

from rattish_compiler.picture.model import Arrow, Box, Picture

MOST_RAILS = 8
"""More lines side by side than this can't be told apart. A route that finds no rail still names its target."""
NARROWEST_TEXT = 30
# The widest margin, and a loop's frame around its heading.
BESIDE_TEXT = MOST_RAILS + 2 + 7


class Row(Struct):
    """`depth` walls, a `mark` in the column of the stem, then text. A loop's frame stretches to the right wall."""

    depth: int
    mark: str
    text: str = ""
    corner: str = ""
    leads_to: str | None = None


def to_text(picture: Picture, width: int = 100) -> str:
    """Draw the picture, wrapping conditions so that it fits in `width` columns."""
    rows, homes = _rows(picture, width)
    rails = _rails(rows, homes)
    right = max((4 * row.depth + wcswidth(row.text) + 7 for row in rows if row.depth or row.corner), default=0)
    arrivals = {homes[row.leads_to] for row, rail in zip(rows, rails, strict=True) if row.leads_to and rail[-1:] == "─"}
    lines = [picture.name, ""]
    for index, (row, rail) in enumerate(zip(rows, rails, strict=True)):
        left = rail + ("┼─" if rail.endswith("─") else "│ ") * row.depth
        if index in arrivals:
            left = left[:-1] + "▶"
        body = f"{row.mark} {row.text}".rstrip()
        room = right - 4 * row.depth - wcswidth(body)
        if row.corner:
            body += (" " if row.text else "─") + "─" * (room - 2) + row.corner
        elif row.depth:
            body += " " * room
        lines.append((left + body + " │" * row.depth).rstrip())
    return "\n".join(lines)


def _rows(picture: Picture, width: int) -> tuple[list[Row], dict[str, int]]:
    """All rows, and the row of each node."""
    routes: dict[tuple[str, bool], list[Arrow]] = defaultdict(list)
    for arrow in picture.arrows:
        routes[arrow.source, arrow.kind == "then"].append(arrow)
    rows: list[Row] = []
    homes = {}
    steps = list(picture.walk())
    for (box, closing), after in zip(steps, [*steps[1:], None], strict=False):
        following = after[0].id if after and not after[1] else None
        arrows = routes[box.id, closing]
        depth = box.depth + (box.is_loop and not closing)
        room = max(width - 4 * depth - BESIDE_TEXT, NARROWEST_TEXT)
        if closing:
            rows.append(Row(depth, "├" if arrows else "╰", corner="╯"))
        else:
            homes[box.id] = len(rows)
            rows += _heading(box, depth, room, stem="│" if arrows else " ")
        rows += _routes(arrows, following, depth, room)
        if following and rows[-1].mark != "▼":
            rows.append(Row(depth, " "))
    return rows, homes


def _heading(box: Box, depth: int, room: int, stem: str) -> list[Row]:
    # A mark that doesn't fit starts a line, so that a condition stays in one piece where it can.
    lines = _wrap(f"{box.id}  {box.caption}", room)
    for mark in box.marks:
        longer = f"{lines[-1]} · {mark}"
        lines[-1:] = [longer] if wcswidth(longer) <= room else [lines[-1], *_wrap(f"  {mark}", room)]
    first, *rest = lines
    heading = Row(box.depth, "╭─↻", first, corner="╮") if box.is_loop else Row(depth, "●", first)
    return [heading, *(Row(depth, stem, line) for line in rest)]


def _routes(arrows: list[Arrow], following: str | None, depth: int, room: int) -> list[Row]:
    straight = next((arrow for arrow in arrows if arrow.target == following), None)
    turning = [arrow for arrow in arrows if arrow is not straight]
    rows = []
    for arrow in turning:
        is_last = arrow is turning[-1] and not straight
        first, *rest = _wrap(arrow.with_target, room)
        rows.append(Row(depth, "╯" if is_last else "┤", first, leads_to=arrow.target))
        rows += [Row(depth, " " if is_last else "│", line) for line in rest]
    if straight:
        *leading, last = _wrap(straight.label, room) or [""]
        rows += [*(Row(depth, "│", line) for line in leading), Row(depth, "▼", last)]
    return rows


def _rails(rows: list[Row], homes: dict[str, int]) -> list[str]:
    """The left margin of each row. All routes to one node share a rail, and short rails lie innermost."""
    stops: dict[str, list[int]] = {}
    for index, row in enumerate(rows):
        if row.leads_to:
            stops.setdefault(row.leads_to, [homes[row.leads_to]]).append(index)
    # For each lane, the rows that are taken, as the bits of a number.
    taken = [0] * MOST_RAILS
    grid = [[" "] * MOST_RAILS for _ in rows]
    turns: dict[int, int] = {}
    for rail in sorted(stops.values(), key=lambda rail: max(rail) - min(rail)):
        top, bottom = min(rail), max(rail)
        wanted = (1 << bottom + 1) - (1 << top)
        lane = next((lane for lane in range(MOST_RAILS) if not taken[lane] & wanted), None)
        if lane is None:
            continue
        taken[lane] |= wanted
        for index in range(top, bottom):
            grid[index][lane] = "│"
        for index in rail:
            grid[index][lane] = "╭" if index == top else "╰" if index == bottom else "├"
            turns[index] = lane
    lanes = sum(map(bool, taken))
    return [_margin(cells[:lanes], turns.get(index)) for index, cells in enumerate(grid)]


def _margin(cells: list[str], turn: int | None) -> str:
    """From the rail that turns in this row, a line runs right, across the rails inside it."""
    if turn is None:
        return "".join(reversed(cells)) + "  " * bool(cells)
    crossed = ["┼" if cell == "│" else "─" for cell in cells[:turn]]
    return "".join(reversed(crossed + cells[turn:])) + "──"


def _wrap(text: str, room: int) -> list[str]:
    return wrap(text, room, subsequent_indent="  ", break_on_hyphens=False, line_break="ascii")
