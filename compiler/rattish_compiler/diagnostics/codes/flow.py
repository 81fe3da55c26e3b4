"""The shape of the graph: routes, requirements, loops and breaks."""

from rattish_compiler.diagnostics.model import error, warning

UNRESOLVED_NODE = error(
    "UNRESOLVED_NODE",
    what="A route, `needs` or `finally` has a name that no `Node` in this file has.",
    why="There is nothing to start, or to wait for.",
    mend="Check the spelling, or write the missing node.",
)
DUPLICATE_REQUIREMENT = error(
    "DUPLICATE_REQUIREMENT",
    what="`needs` lists a node twice.",
    why="The second entry does nothing, and may stand where another node was meant.",
    mend="Remove it.",
)
UNREACHABLE_REQUIREMENT = error(
    "UNREACHABLE_REQUIREMENT",
    what="A node needs one that can never run.",
    why="It would wait for ever.",
    mend="Add a route to the needed node, or remove it from `needs`.",
)
INCOMPATIBLE_ACTIVATION_LINEAGE = error(
    "INCOMPATIBLE_ACTIVATION_LINEAGE",
    what="A node needs one that doesn't run where it does, or has `needs` but no route leads to it.",
    why="`needs` only holds a node back, and never starts it. Each iteration of a loop keeps its results to itself.",
    mend="Add a route to the node. To wait for a loop's body, need the loop and follow its `then`.",
)
DUPLICATE_ROUTE = error(
    "DUPLICATE_ROUTE",
    what="A node has two routes with the same target and condition.",
    why="The second adds nothing, and may stand where another was meant.",
    mend="Remove it.",
)
CONTRADICTORY_ROUTE = error(
    "CONTRADICTORY_ROUTE",
    what="A node has both a plain route and an `otherwise` route to one target.",
    why="The first says always, and the second says only if nothing else matched.",
    mend="Keep one.",
)
UNREACHABLE_FAILURE_ROUTE = error(
    "UNREACHABLE_FAILURE_ROUTE",
    what="A route tests for a failure, but its node's failure is not allowed.",
    why="A failure that isn't allowed follows no routes, so this one could never be taken.",
    mend="Add `allow-fail: true` to the node.",
)
ROUTE_TARGET_AUTO_STARTS = warning(
    "ROUTE_TARGET_AUTO_STARTS",
    what="A route leads to a node that has no `needs`. Only `check --portable` reports this.",
    why="Rattish 1 also starts such a node at the beginning of the run.",
    mend="Add `needs` with the node that routes to it.",
)
LOOP_BODY_CONCURRENCY_LIMITED = warning(
    "LOOP_BODY_CONCURRENCY_LIMITED",
    what="A loop runs several items at once, but a node in its body runs fewer.",
    why="The items queue up at that node.",
    mend="Use `parallel` on the loop, or raise the node's `max-concurrency`.",
)
INVALID_BREAK_TARGET = error(
    "INVALID_BREAK_TARGET",
    what="A break's `loop` is absent, or doesn't name a loop.",
    why="A break must say which loop it closes.",
    mend="Add `loop:` with the name of a loop around the break.",
)
UNREACHABLE_BREAK = error(
    "UNREACHABLE_BREAK",
    what="A break is not in the body of the loop that it names.",
    why="It can only close a loop that it runs under.",
    mend="Route to it from the loop's body.",
)
INVALID_BREAK_ROUTE = error(
    "INVALID_BREAK_ROUTE",
    what="A break has routes.",
    why="A break ends its branch.",
    mend="Move the routes to the loop's `then`.",
)
UNBOUNDED_LOOP = error(
    "UNBOUNDED_LOOP",
    what="An `infinite` loop or a cycle has no limit. It is only a warning if a condition or a break can end it.",
    why="It could run, and spend, for ever.",
    mend="Add `max-iterations`, `max-duration`, `timeout` or `max-runs`.",
)
INVALID_LOOP_BODY = error(
    "INVALID_LOOP_BODY",
    what="A route leads from a loop's body back to the loop, or a node is both in the body and after the loop.",
    why="The loop takes its next item by itself, and a node runs either for each item or once.",
    mend="Remove the route.",
)
CYCLE_WITHOUT_START = error(
    "CYCLE_WITHOUT_START",
    what="Nothing leads into a cycle, and more than one of its nodes could be the first.",
    why="The order of declarations means nothing, so the start can't be guessed.",
    mend="Put `start: true` on the node that runs first.",
)
INVALID_FINALLY = error(
    "INVALID_FINALLY",
    what="The `finally` node has `needs` or `start`, or a route leads to it.",
    why="It starts once all else has ended, and only then.",
    mend="Remove the route or the field.",
)
BRANCHES_MEET_WITHOUT_NEEDS = warning(
    "BRANCHES_MEET_WITHOUT_NEEDS",
    what="Two branches of one fork lead to the same node, which has no `needs`.",
    why="It runs once for each branch.",
    mend="To run it once, after both, list the last node of each branch under `needs`.",
)
