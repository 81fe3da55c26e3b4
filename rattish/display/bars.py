"""Gauges as lines that fit the terminal. Imported on the first redraw, so that a short run never pays for rich."""

from rich.console import Console
from rich.progress_bar import ProgressBar
from rich.text import Text

from rattish.display.progress import Gauge

_NARROWEST_BAR, _WIDEST_BAR = 5, 30
_ROOM_FOR_A_NAME = 20


def draw(gauges: list[Gauge], *, has_colour: bool) -> list[str]:
    console = Console(stderr=True, color_system="standard" if has_colour else None)
    label_width = min(max((len(gauge.label) for gauge in gauges), default=0), console.width // 3)
    # The bar gives way to the item's name, in steps so that it doesn't twitch as the figures change.
    room = console.width - label_width - max((len(gauge.figures) for gauge in gauges), default=0) - _ROOM_FOR_A_NAME
    bar_width = max(0, min(console.width // 6, _WIDEST_BAR, room - room % _NARROWEST_BAR))
    with console.capture() as captured:
        for gauge in gauges[: max(1, console.height - 2)]:
            line = Text(gauge.label, "bold", overflow="ellipsis")
            line.truncate(label_width, pad=True)
            line = Text.assemble(line, " ")
            if gauge.total and bar_width:
                bar = ProgressBar(gauge.total, gauge.done, bar_width, complete_style="green")
                drawn = Text.assemble(*((piece.text, piece.style or "") for piece in console.render(bar)))
                drawn.truncate(bar_width, pad=True)
                line += drawn + " "
            line += Text.assemble(gauge.figures, "  ", (gauge.doing, "dim"))
            # A line that wrapped would spoil the count of lines to erase.
            line.truncate(console.width - 1, overflow="ellipsis")
            console.print(line, no_wrap=True)
    return captured.get().splitlines()
