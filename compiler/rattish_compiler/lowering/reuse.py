"""Keeping the work on a declaration for as long as neither its text, nor what it learnt of the rest, changes.

Invariant: work on a node sees the rest of the workflow only through `View.ask`. So if every question still gets
the same answer, the result still holds. Its spans are those of the text that the node was first read in, and are
moved on the way out. `test_reuse.py` compares this with fresh analyses after random edits.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from rattish_compiler.diagnostics.model import Diagnostic
from rattish_compiler.flow.outline import Link, Mention, Step
from rattish_grammar.problems import Edit, Fix
from rattish_grammar.spans import Span

if TYPE_CHECKING:
    from rattish_compiler.lowering.drafts import Draft
    from rattish_compiler.lowering.world import World

type Work[T] = Callable[[Draft, View], T]
type Question = tuple[Callable[..., Any], tuple[Any, ...], Any]

# While types settle, one piece of work is done with several sets of answers.
_MOST_KEPT = 4


class View(Struct):
    """The world as one piece of work sees it."""

    world: World
    questions: list[Question] = []
    is_repeatable: bool = True

    def ask[*Arguments, Answer](self, method: Callable[[*Arguments], Answer], *arguments: *Arguments) -> Answer:
        """Call a method of `world`, and note the answer."""
        answer = method(*arguments)
        self.questions.append((method.__func__, arguments, answer))  # type: ignore[attr-defined]
        return answer

    def schema_text(self, written: str) -> str:
        self.is_repeatable = False
        return self.world.project.schema_text(written)


def recall[T](work: Work[T], draft: Draft, world: World) -> T:
    """The result of some work on a node, which is done only if no earlier result holds."""
    kept: list[tuple[list[Question], T]] = draft.remembered.setdefault(work, [])
    for questions, result in kept:
        if all(method(world, *arguments) == answer for method, arguments, answer in questions):
            return result
    view = View(world)
    result = work(draft, view)
    if view.is_repeatable:
        kept[:] = [(view.questions, result), *kept[: _MOST_KEPT - 1]]
    return result


def moved(span: Span, by: int) -> Span:
    return Span(span.start + by, span.end + by)


def moved_step(step: Step, by: int) -> Step:
    def links(routes: tuple[Link, ...]) -> tuple[Link, ...]:
        return tuple([Link(link.target, moved(link.span, by), link.condition, link.otherwise) for link in routes])

    return replace(
        step,
        span=moved(step.span, by),
        to=step.to and links(step.to),
        then=step.then and links(step.then),
        needs=step.needs and tuple([Mention(need.id, moved(need.span, by)) for need in step.needs]),
        start=step.start and moved(step.start, by),
        breaks=step.breaks and Mention(step.breaks.id, moved(step.breaks.span, by)),
    )


def moved_diagnostic(diagnostic: Diagnostic, by: int) -> Diagnostic:
    def fix(old: Fix) -> Fix:
        return replace(old, edits=tuple(Edit(moved(edit.span, by), edit.text) for edit in old.edits))

    return replace(
        diagnostic,
        span=moved(diagnostic.span, by),
        fixes=tuple(map(fix, diagnostic.fixes)),
        related=tuple(each if each.file else replace(each, span=moved(each.span, by)) for each in diagnostic.related),
    )
