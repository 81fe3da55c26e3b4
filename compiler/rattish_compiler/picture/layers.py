"""Layered layout of one flat graph, after Sugiyama: rank, reduce crossings, then straighten.

Boxes stand on the odd ranks. A link has a waypoint on every rank that it passes, and the first of them makes room for
its label, so no line runs through a box or a label. Every step is linear in boxes and waypoints, but for sorting.
"""

from collections import defaultdict
from itertools import pairwise
from statistics import fmean, median

from msgspec import Struct

type Point = tuple[float, float]

LONGEST_LINK = 48
"""In ranks. Nobody can follow a longer line, and their waypoints would make the layout quadratic."""
BOX_GAP, LINE_GAP, PORT_GAP, RANK_GAP = 24, 14, 18, 18
SWEEPS = 4


class Cell(Struct, eq=False):
    """A box or a waypoint. `x` is its middle and `y` its top."""

    width: float = 0
    height: float = 0
    rank: int = 0
    x: float = 0
    y: float = 0
    above: list[Cell] = []
    below: list[Cell] = []


class Link(Struct, eq=False):
    """A line between two boxes. With no source it enters at the top, and with no target it leaves at the bottom."""

    source: Cell | None
    target: Cell | None
    label: Cell
    points: list[Point] = []
    """Filled in by `arrange`, from the source to the target."""


def assign_ranks(boxes: list[Cell], links: list[Link]) -> int:
    """Put each box under those that lead to it and come before it in `boxes`. Gives the number of the last rank."""
    place = {box: index for index, box in enumerate(boxes)}
    leaders = defaultdict(list)
    for link in links:
        if link.source and link.target and place[link.source] < place[link.target]:
            leaders[link.target].append(link.source)
    for box in boxes:
        box.rank = max((leader.rank + 2 for leader in leaders[box]), default=1)
    return max((box.rank + 1 for box in boxes), default=0)


def ends(link: Link, last_rank: int) -> tuple[int, int]:
    """The ranks at which a link starts and ends. The edges of the drawing count as ranks."""
    return link.source.rank if link.source else -1, link.target.rank if link.target else last_rank + 1


def is_too_long(link: Link, last_rank: int) -> bool:
    """Whether only the link's start, up to its label, will be drawn."""
    start, end = ends(link, last_rank)
    return abs(end - start) > LONGEST_LINK


def arrange(boxes: list[Cell], links: list[Link], last_rank: int) -> Point:
    """Place ranked boxes and the labels, and route the links. Gives the width and height of the whole."""
    ranks: list[list[Cell]] = [[] for _ in range(last_rank + 1)]
    chains = [_chain(link, last_rank) for link in links]
    for cell in dict.fromkeys([*boxes, *(cell for chain in chains for cell in chain)]):
        ranks[cell.rank].append(cell)
    _reduce_crossings(ranks)
    width = _straighten(ranks)
    bands = _stack(ranks)
    for link, chain in zip(links, chains, strict=True):
        link.points = _route(link, chain, bands)
    return width, bands[-1][1]


def _chain(link: Link, last_rank: int) -> list[Cell]:
    """The cells that a link passes, from its source on, each joined to the next."""
    start, end = ends(link, last_rank)
    step = 1 if end >= start else -1
    link.label.rank = start + step
    chain = [link.source, link.label] if link.source else [link.label]
    if start != end and not is_too_long(link, last_rank):
        chain += [Cell(rank=rank) for rank in range(start + 2 * step, end, step)]
        chain += [link.target] if link.target else []
    for upper, lower in pairwise(chain[::step]):
        upper.below.append(lower)
        lower.above.append(upper)
    return chain


def _reduce_crossings(ranks: list[list[Cell]]) -> None:
    """Sort each rank by where its neighbours stand, sweeping down and up and, last of all, down again."""
    place = {cell: (index + 0.5) / len(rank) for rank in ranks for index, cell in enumerate(rank)}
    for sweep in range(SWEEPS + 1):
        down = sweep % 2 == 0
        for rank in ranks if down else reversed(ranks):
            if len(rank) > 1:
                rank.sort(key=lambda cell: fmean([place[other] for other in _side(cell, down) or [cell]]))
                place.update((cell, (index + 0.5) / len(rank)) for index, cell in enumerate(rank))


def _side(cell: Cell, above: bool) -> list[Cell]:
    return cell.above if above else cell.below


def _straighten(ranks: list[list[Cell]]) -> float:
    """Pull each cell towards its neighbours, and give the width that results."""
    for sweep in range(SWEEPS + 1):
        down = sweep % 2 == 0
        for rank in ranks if down else reversed(ranks):
            _spread(rank, [median(other.x for other in _side(cell, down) or [cell]) for cell in rank])
    cells = [cell for rank in ranks for cell in rank]
    left = min((cell.x - cell.width / 2 for cell in cells), default=0)
    for cell in cells:
        cell.x -= left
    return max((cell.x + cell.width / 2 for cell in cells), default=0)


def _spread(rank: list[Cell], wishes: list[float]) -> None:
    """Place cells in order, without overlap, as near to their wishes as least squares allows.

    Once the room that they need is subtracted this is isotonic regression, solved by pooling neighbours that collide.
    """
    offsets = [0.0]
    for left, right in pairwise(rank):
        gap = BOX_GAP if left.height and right.height else LINE_GAP
        offsets.append(offsets[-1] + (left.width + right.width) / 2 + gap)
    pools: list[tuple[float, int]] = []
    for wish, offset in zip(wishes, offsets, strict=False):
        mean, size = wish - offset, 1
        while pools and pools[-1][0] > mean:
            other_mean, other_size = pools.pop()
            mean, size = (mean * size + other_mean * other_size) / (size + other_size), size + other_size
        pools.append((mean, size))
    means = (mean for mean, size in pools for _ in range(size))
    for cell, mean, offset in zip(rank, means, offsets, strict=False):
        cell.x = mean + offset


def _stack(ranks: list[list[Cell]]) -> list[Point]:
    """Give each rank its top and bottom. Lines that swing far sideways get more room to do it in."""
    bands = []
    top = 0.0
    for rank in ranks:
        swing = max((abs(cell.x - upper.x) for cell in rank for upper in cell.above), default=0)
        if any(cell.above for cell in rank):
            top += RANK_GAP + min(swing / 8, 3 * RANK_GAP)
        height = max((cell.height for cell in rank), default=0)
        for cell in rank:
            cell.y = top if cell.rank % 2 else top + (height - cell.height) / 2
        bands.append((top, top + height))
        top += height
    return bands


def _route(link: Link, chain: list[Cell], bands: list[Point]) -> list[Point]:
    """A link's corners. It crosses each rank straight, and moves sideways only between ranks."""
    if link.source and link.source is link.target:
        x, y = _port(link.source, link.label)
        return [(x - PORT_GAP / 2, y), (link.label.x, link.label.y), (x + PORT_GAP / 2, y)]
    step = -1 if len(chain) > 1 and chain[1].rank < chain[0].rank else 1
    points = []
    for index, cell in enumerate(chain):
        near, far = bands[cell.rank][::step]
        if cell is link.source:
            x, y = _port(cell, chain[index + 1])
            points += [(x, y), (x, far)]
        elif cell is link.target:
            x, y = _port(cell, chain[index - 1])
            points += [(x, near), (x, y)]
        else:
            points += [(cell.x, near), (cell.x, far)]
    return points


def _port(box: Cell, neighbour: Cell) -> Point:
    """Where the line from a neighbour meets a box. Several lines fan out in the order of their other ends."""
    above = neighbour.rank < box.rank
    others = _side(box, above)
    x = box.x
    if 1 < len(others) <= box.width / PORT_GAP:
        x += (sum(other.x < neighbour.x for other in others) - (len(others) - 1) / 2) * PORT_GAP
    return x, box.y if above else box.y + box.height
