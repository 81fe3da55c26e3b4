"""The rules between nodes: that names resolve, and what the flow analysis finds."""

from bisect import bisect
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from rattish_compiler.diagnostics.codes import flow as codes
from rattish_compiler.diagnostics.model import CODES, Code, Diagnostic
from rattish_compiler.diagnostics.wording import respellings
from rattish_compiler.flow.flaws import flaws
from rattish_compiler.flow.outline import Flaw, Mention, Outline, Step
from rattish_compiler.lowering.header import Header
from rattish_compiler.lowering.nodes import lower_start
from rattish_compiler.lowering.values import constant
from rattish_grammar.problems import Edit, Fix
from rattish_grammar.spans import LINE_END, Span
from rattish_grammar.tree import Declaration, List, Scalar

if TYPE_CHECKING:
    from rattish_compiler.lowering.world import World


def outline_of(steps: dict[str, Step], header: Header) -> Outline:
    """The outline without the names that aren't declared."""
    kept = dict(steps)
    for id, step in steps.items():
        breaks = step.breaks if step.breaks and step.breaks.id in steps and steps[step.breaks.id].is_loop else None
        if breaks is not step.breaks or any(name not in steps for name, _ in _targets(step)):
            kept[id] = replace(
                step,
                to=tuple(link for link in step.to if link.target in steps),
                then=tuple(link for link in step.then if link.target in steps),
                needs=tuple(need for need in step.needs if need.id in steps),
                breaks=breaks,
            )
    final = header.finally_ if header.finally_ and header.finally_.id in steps else None
    return Outline(kept, final, header.block.may_set("timeout") or header.block.may_set("max-runs"))


def _targets(step: Step) -> list[tuple[str, Span]]:
    return [(link.target, link.span) for link in step.to + step.then] + [(need.id, need.span) for need in step.needs]


def mentions(step: Step) -> list[tuple[str, Span]]:
    """Every node that a node's routes, `needs` and `loop` name."""
    return _targets(step) + ([(step.breaks.id, step.breaks.span)] if step.breaks else [])


def check_targets(steps: dict[str, Step], world: World) -> Iterator[Diagnostic]:
    final = world.header.finally_
    if final and final.id not in steps:
        yield from _undeclared(codes.UNRESOLVED_NODE, final, world)
    for step in steps.values():
        for name, span in _targets(step):
            if name not in steps:
                yield from _undeclared(codes.UNRESOLVED_NODE, Mention(name, span), world)
        if step.breaks and step.breaks.id not in steps:
            yield from _undeclared(codes.INVALID_BREAK_TARGET, step.breaks, world)
        elif step.breaks and not steps[step.breaks.id].is_loop and world.drafts[step.breaks.id].contract:
            yield codes.INVALID_BREAK_TARGET.at(step.breaks.span, f"`{step.breaks.id}` is no loop.")


def _undeclared(code: Code, mention: Mention, world: World) -> Iterator[Diagnostic]:
    near = world.near_nodes(mention.id)
    if near is not None:
        fixes = respellings(mention.span, mention.id, near)
        yield code.at(mention.span, f"No node is named `{mention.id}`.", fixes=fixes)


def check_shape(world: World, declarations: dict[str, Declaration], text: str) -> Iterator[Diagnostic]:
    # Routes back to a loop are cut, whatever else is wrong, and nothing else would say so.
    cut, doubt = set(world.flow.bodies.flaws), world.doubt
    ids, starts = list(declarations), [each.span.start for each in declarations.values()]
    for flaw in flaws(world.flow):
        node = ids[bisect(starts, flaw.span.start) - 1]
        looks_ahead = flaw.code == codes.UNBOUNDED_LOOP.name
        if flaw not in cut and (node in doubt.way_in or (looks_ahead and node in doubt.way_on)):
            continue
        diagnostic = from_flaw(flaw)
        if flaw.missing_route and (fix := _route_fix(*flaw.missing_route, world, declarations, text)):
            diagnostic = replace(diagnostic, fixes=(fix,), hint=None)
        yield diagnostic
    yield from _narrow_bodies(world)


def from_flaw(flaw: Flaw) -> Diagnostic:
    return CODES[flaw.code].at(
        flaw.span, flaw.message, hint=flaw.suggestion, severity="warning" if flaw.is_warning else "error"
    )


def _route_fix(source: str, target: str, world: World, declarations: dict[str, Declaration], text: str) -> Fix | None:
    draft, declaration = world.drafts[source], declarations[source]
    if "finish" in draft.settings or draft.type == "break":
        return None
    name = "then" if draft.step.is_loop else "to"

    def after(span: Span, lines: str) -> Edit:
        line_end = LINE_END.search(text, span.end)
        end = line_end.start() if line_end else len(text)
        return Edit(Span(end, end), lines)

    match next((field for field in declaration.fields if field.name.key == name), None):
        case None:
            edits: tuple[Edit, ...] = (after(declaration.span, f"\n  {name}: {target}"),)
        case field if isinstance(field.value, List):
            edits = (after(field.span, f"\n    - {target}"),)
        case field if isinstance(field.value, Scalar):
            gap = Span(field.name.span.end, field.value.span.start)
            edits = (Edit(gap, ":\n    - "), after(field.span, f"\n    - {target}"))
        case _:
            return None
    # Near a loop, the node might be meant for each item or for the end; after a failure, as a handler.
    is_sure = not (draft.step.is_loop or world.flow.loops_around(source) or draft.step.may_fail or draft.routes)
    return Fix(f"Add `{name}: {target}` to `{source}`", edits, safe=is_sure)


def concurrency_of(node: str, world: World) -> int | None:
    """How many runs of a node may overlap. None is any number."""
    own: int | None = world.drafts[node].settings.get("max-concurrency")
    if own is None and any(world.drafts[loop].block.value("parallel") for loop in world.flow.loops_around(node)):
        return None
    return own or 1


def _narrow_bodies(world: World) -> Iterator[Diagnostic]:
    flow = world.flow
    for loop, members in flow.bodies.members.items():
        opening = world.settled(loop, lower_start).opening
        width = constant(opening.settings.get("max-concurrency"), 1) if opening else 1
        entries = {link.target for link in flow.steps[loop].to}
        for step in (flow.steps[id] for id in members if width > 1 and world.is_placed(id)):
            limit = concurrency_of(step.id, world)
            is_first = step.id in entries or any(need.id == loop for need in step.needs)
            draft = world.drafts[step.id]
            is_unclear = "max-concurrency" not in draft.settings and draft.block.may_have("max-concurrency")
            if is_first and limit is not None and limit < width and not is_unclear:
                yield codes.LOOP_BODY_CONCURRENCY_LIMITED.at(
                    step.span,
                    f"`{loop}` opens {width} items at once, but `{step.id}` works on {limit} at a time.",
                    hint=f"Write `parallel: {width}` on the loop, in place of its source's `max-concurrency`."
                    if limit == 1
                    else f"Give `{step.id}` `max-concurrency: {width}`.",
                )
