"""A run as one self-contained page. It has no script, loads nothing, and its size doesn't grow with the items."""

import re
from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files
from string.templatelib import Interpolation, Template
from typing import Final

from rattish.report import overview
from rattish.report.timeline import COLUMNS, Lane, timeline_of
from rattish.report.wording import STATUS_WORDS, duration, harmless
from rattish_compiler.diagnostics.wording import counted
from rattish_compiler.picture.model import picture_of
from rattish_compiler.picture.svg import to_svg
from rattish_runtime.journal.logs import LogFilter, LogReader
from rattish_runtime.journal.view import LoopCounts, NodeCounts, RunView

_GROUPS: Final = 25
_EXAMPLES: Final = 20
_OUTPUT: Final = 4000  # characters, from the end
_LANE_HEIGHT: Final = 20


class Markup(str):
    """Text that is HTML already."""


def html(template: Template) -> Markup:
    """Every value is escaped, unless it is `Markup`."""
    return Markup("".join(_filled(part) if isinstance(part, Interpolation) else part for part in template))


def _filled(place: Interpolation[object]) -> str:
    value = place.value
    return value if isinstance(value, Markup) else escape(harmless(format(value, place.format_spec)))


def _joined(parts: Iterable[Markup]) -> Markup:
    return Markup("".join(parts))


def page_of(view: RunView) -> str:
    info, nodes, loops = view.info, view.nodes(), view.loops()
    status = STATUS_WORDS.get(info.status, info.status)
    style = Markup(files(__package__).joinpath("page.css").read_text(encoding="utf-8"))
    error = view.verdict["error"]
    step = overview.next_step(view, loops)
    lines = [error and error["message"], *view.notices(20), step]
    return html(t"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{info.workflow}: {status}</title>
<style>{style}</style>
<header>
<h1>{info.workflow} <span class="status {info.status}">{status}</span></h1>
<p class="faint">{overview.headline(info)}</p>
{_joined(html(t"<p>{line:.2000}</p>") for line in lines if line)}
</header>
<section id="graph"><h2>Graph</h2><div class="graph">{_graph(view, nodes, loops)}</div>{_table(nodes, loops)}</section>
<section id="timeline"><h2>Timeline</h2>{_timeline(view, nodes)}</section>
{_joined(_failures(view))}
{_values("Inputs", view.inputs)}
{_values("Outputs", view.verdict["outputs"])}
</html>
""")


def _graph(view: RunView, nodes: list[NodeCounts], loops: list[LoopCounts]) -> Markup:
    children = tuple(f"{node.path}/" for node in nodes if node.type == "workflow")
    loop_notes = {loop.path: overview.loop_note(loop) for loop in loops}
    notes, failed = {}, set()
    for node in nodes:
        if node.path.startswith(children):
            continue
        name = node.path.rpartition("/")[2]
        counts = {"passed": node.succeeded, "failed": node.failed + node.allowed, "skipped": node.skipped}
        own = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
        notes[name] = loop_notes.get(node.path) or own or "no finished run"
        if node.failed:
            failed.add(name)
    return Markup(to_svg(picture_of(view.graph.workflow), notes=notes, failed=failed))


def _table(nodes: list[NodeCounts], loops: list[LoopCounts]) -> Markup:
    head, *rows = overview.node_rows(nodes, loops)
    titles = _joined(html(t"<th>{cell}") for cell in head)
    body = _joined(html(t"<tr>{_joined(html(t'<td>{cell}') for cell in row)}") for row in rows)
    return html(t'<div class="wide"><table class="nodes"><tr>{titles}{body}</table></div>')


def _timeline(view: RunView, nodes: list[NodeCounts]) -> Markup:
    timeline = timeline_of(view, nodes)
    if not timeline.lanes:
        return html(t"<p>No node has finished.</p>")
    resumes = "".join(f"M{column:.1f} 0v{_LANE_HEIGHT}" for column in timeline.resumes)
    lanes = _joined(_lane(lane, resumes) for lane in timeline.lanes)
    ticks = _joined(html(t"<span>{duration(timeline.seconds * n / 4) if n else 0}</span>") for n in range(5))
    legend = "The height is how many runs of a node overlapped. A red mark is a failure."
    if resumes:
        legend += " A dashed line is a resume; the pause before it is left out."
    return html(t'<div class="lanes">{lanes}<div class="ticks">{ticks}</div></div><p class="faint">{legend}</p>')


def _lane(lane: Lane, resumes: str) -> Markup:
    peak = max(*lane.load, 1.0)
    heights = (max(load / peak * _LANE_HEIGHT, 2) if load else 0 for load in lane.load)
    outline = "".join(f"V{_LANE_HEIGHT - height:.0f}h1" for height in heights)
    marks = "".join(f"M{column} 0h1v6h-1z" for column in sorted(lane.failures))
    return html(t"""<span>{lane.path}</span>
<svg viewBox="0 0 {COLUMNS} {_LANE_HEIGHT}" preserveAspectRatio="none" role="img">
<title>{lane.path}: up to {peak:.0f} at once</title>
<path class="load" d="M0 {_LANE_HEIGHT}{outline}V{_LANE_HEIGHT}z"/>
<path class="marks" d="{marks}"/><path class="resumes" d="{resumes}"/></svg>""")


def _failures(view: RunView) -> Iterator[Markup]:
    groups, total = overview.group_failures(view, _GROUPS, _EXAMPLES)
    if not total:
        return
    output = {failed.key: "" for group in groups for failed in group.examples}
    for entry in LogReader(view, LogFilter(failed=True, keys=frozenset(output))).read():
        if entry.channel != "note":
            output[entry.key] = (output[entry.key] + entry.text)[-_OUTPUT - 1 :]

    yield html(t'<section id="failures"><h2>Failures ({total:,})</h2>')
    for group in groups:
        allowed = ", as allowed" if group.allowed else ""
        yield html(t"<h3>{group.path} failed {counted(group.count, 'time')}{allowed}</h3>")
        for number, failed in enumerate(group.examples):
            text = output[failed.key]
            text = "…" + text[1:] if len(text) > _OUTPUT else text
            yield html(t"""<details {"" if number else "open"}>
<summary><code>{failed.key}</code> {failed.item}</summary>
<p>{failed.error.message:.2000} <span class="faint">{failed.error.code}</span></p>
{html(t"<pre>{_without_colours(text)}</pre>") if text else ""}</details>""")
    if hidden := total - len(output):
        command = f"rattish logs {view.info.id} --failed"
        yield html(t"<p>{hidden:,} more aren't shown. See them all with <code>{command}</code></p>")
    yield html(t"</section>")


def _without_colours(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", text).replace("\r\n", "\n").replace("\r", "\n")


def _values(title: str, values: dict[str, object]) -> Markup:
    if not values:
        return Markup()
    rows = _joined(
        html(t"<dt>{name}<dd><pre>{overview.shortened(value, 2000)}</pre>") for name, value in values.items()
    )
    return html(t"<section><h2>{title}</h2><dl>{rows}</dl></section>")
