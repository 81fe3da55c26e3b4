"""The nodes that steer a run, and the fields that belong to the language itself.

The classes that aren't node types are never instantiated: they declare fields for checks, completion and docs.
"""

from typing import Annotated, Any, Literal, TypedDict

from msgspec import Meta

from rattish_compiler.contracts.declare import (
    Config,
    Count,
    Duration,
    PathText,
    Positive,
    Schema,
    Text,
    about,
    node_type,
)

# Fields with a syntax of their own. `fields.Shape.form` tells them apart.
NodeTypeName = Annotated[str, Meta(extra={"form": "node-type"})]
SourceTypeName = Annotated[str, Meta(extra={"form": "source-type"})]
NodeId = Annotated[str, Meta(extra={"form": "node"})]
NodeIds = Annotated[list[str], Meta(extra={"form": "nodes"})]
Routes = Annotated[list[str], Meta(extra={"form": "routes"})]
Bindings = Annotated[dict[str, Any], Meta(extra={"form": "bindings"})]
Condition = Annotated[str, Meta(extra={"form": "condition"})]
Expression = Annotated[Any, Meta(extra={"form": "expression"})]
Source = Annotated[dict[str, Any], Meta(extra={"form": "source"})]
Rate = Annotated[str, Meta(extra={"form": "rate"})]


class InputFields(Config):
    """A value that the caller gives to the workflow."""

    schema: Annotated[Schema, about("The value's shape, as a JSON Schema.")]
    required: Annotated[bool, about("Whether a run is refused without it.")] = False
    default: Annotated[Any, about("The value if none is given.")] = None
    accept: Annotated[
        list[Annotated[str, Meta(pattern=r"^(\.[\w.+-]+|[\w.+-]+/([\w.+-]+|\*))$")]] | None,
        about("For a file, the kinds to take: `.ext`, `type/subtype` or `type/*`."),
    ] = None
    max_size: Annotated[
        Positive | Text | None, about("For a file, its greatest size, in bytes or as `5 MB`; by default 20 MB.")
    ] = None


class OutputFields(Config, rename={"from_": "from"}):
    """A value that the workflow hands back."""

    from_: Annotated[Expression, about("The value, read when the run ends.")]
    schema: Annotated[Schema | None, about("A JSON Schema that the value must fit.")] = None


class BindingFields(Config, rename={"from_": "from"}):
    """The long form of a binding."""

    from_: Annotated[Expression, about("The value to bind.")]
    default: Annotated[Any, about("A literal to use if that value is absent.")] = None


def _kebab(name: str) -> str:
    return name.rstrip("_").replace("_", "-")


class WorkflowFields(Config, rename=_kebab):
    """What holds for the workflow as a whole."""

    name: Annotated[Text, about("The name that runs are listed under.")]
    interface_version: Annotated[
        Positive | None, about("The version of its inputs and outputs. A child workflow must have one.")
    ] = None
    inputs: Annotated[dict[str, InputFields], about("The values that the caller gives, by name.")] = {}
    outputs: Annotated[dict[str, OutputFields], about("The values that the workflow hands back, by name.")] = {}
    timeout: Annotated[Duration | None, about("The time allowed for the whole run.")] = None
    max_runs: Annotated[Positive | None, about("How many times nodes may start, in all.")] = None
    max_tokens: Annotated[Positive | None, about("How many tokens all model calls may use.")] = None
    max_cost_usd: Annotated[
        Annotated[float, Meta(gt=0)] | None, about("How many dollars all model calls may cost.")
    ] = None
    workspace: Annotated[
        Literal["project", "worktree"], about("Where the run works. `worktree` is checked but not run.")
    ] = "project"
    finally_: Annotated[
        NodeId | None, about("A node that starts once the rest has ended, however it ended.", addition=True)
    ] = None


class NodeFields(Config, rename=_kebab):
    """The fields of every node."""

    type: Annotated[NodeTypeName, about("What the node does.")]
    with_: Annotated[Bindings, about("The node's locals: names for values, read when it starts.")] = {}
    needs: Annotated[NodeIds, about("Nodes that must have finished before this one starts.")] = []
    to: Annotated[Routes, about("The nodes to go on to. On a loop, its body, entered once for each item.")] = []
    if_: Annotated[Condition | None, about("A condition. If it is false, the node is skipped.", addition=True)] = None
    creates: Annotated[
        PathText | None, about("A path that the node makes. If it exists, the node is skipped.", addition=True)
    ] = None
    start: Annotated[bool, about("Whether the node starts with the run, although routes lead to it.")] = False
    finish: Annotated[
        Literal["pass", "fail"] | None, about("Marks the end of a branch. `fail` fails the run there.")
    ] = None
    allow_fail: Annotated[bool, about("Whether a failure follows the routes, and doesn't fail the run.")] = False
    timeout: Annotated[Duration | None, about("The time allowed for one attempt, or for a whole loop.")] = None
    idle_timeout: Annotated[Duration | None, about("The time allowed without any progress.", addition=True)] = None
    max_runs: Annotated[Positive | None, about("How many times the node may start in a run.")] = None
    max_concurrency: Annotated[
        Positive, about("How many runs of the node may overlap. Under a loop with `parallel`, by default any number.")
    ] = 1
    rate: Annotated[
        Rate | None,
        about("How often it may start, as in `10/s`. On a loop, its iterations.", addition=True, computed=True),
    ] = None
    retry_count: Annotated[Count, about("How many more attempts follow a failure.")] = 0
    retry_delay: Annotated[Duration, about("The wait before the next attempt.")] = 1.0
    retry_backoff: Annotated[
        float, Meta(ge=1), about("The factor by which the pause grows between attempts, with jitter.", addition=True)
    ] = 1.0
    retry_max_delay: Annotated[Duration | None, about("The longest wait between attempts.", addition=True)] = None
    retry_if: Annotated[
        Condition | None, about("A condition on the node's `error`: whether to try again.", addition=True)
    ] = None


class SourceFields(Config):
    """The fields of every source."""

    type: Annotated[SourceTypeName, about("Where the items come from.")]
    max_concurrency: Annotated[Positive, about("How many iterations may overlap. The loop's `parallel` sets it.")] = 1
    fail_fast: Annotated[
        bool | None,
        about("Whether a failed item stops the loop. By default it does if the loop is `infinite` or has `state`."),
    ] = None
    batch: Annotated[Positive | None, about("Hands out lists of up to this many items, as `items`.", addition=True)] = (
        None
    )


def _setting(sentence: str) -> Meta:
    return about(sentence, addition=True, computed=True)


class Failure(TypedDict):
    index: Annotated[int, about("The item's position, from 0.")]
    item: Annotated[Any, about("The whole item.")]
    node: Annotated[str, about("The node that failed first.")]
    error: Annotated[Error, about("That node's error.")]


class Error(TypedDict):
    kind: Annotated[str, about("The family of the failure, such as `command`, `timeout` or `network`.")]
    code: Annotated[str, about("The failure's code, which `rattish explain` knows.")]
    message: Annotated[str, about("What went wrong.")]
    details: Annotated[Any, about("Facts that depend on the kind, such as a command's `exit_code` and `stderr`.")]


class LoopResult(TypedDict):
    iterations: Annotated[int, about("How many iterations finished, failed ones included.")]
    failures: Annotated[list[Failure], about("One entry for each item that failed, ordered like the items.")]
    stopped_by: Annotated[
        Literal["source", "break", "while", "until", "max-iterations", "max-duration", "failure"],
        about("What ended the loop."),
    ]


type Status = Literal["success", "failure", "cancelled", "skipped"]


@node_type("loop", output=Any, effects=False)
class Loop(Config, rename=_kebab):
    """Runs what `to` leads to once for each item, then goes on by `then`."""

    source: Annotated[Source, about("Where the items come from.")]
    then: Annotated[Routes, about("The nodes to go on to when the loop has finished.", addition=True)] = []
    collect: Annotated[
        Bindings, about("Values read after each item. Each name becomes a list in `result`.", addition=True)
    ] = {}
    state: Annotated[
        Bindings, about("First values to carry from item to item, read as `state.NAME`.", addition=True)
    ] = {}
    update: Annotated[Bindings, about("The state's next values, read after each item.", addition=True)] = {}
    while_: Annotated[Condition | None, about("A condition tested before each iteration.", addition=True)] = None
    until: Annotated[Condition | None, about("A condition tested after each iteration.", addition=True)] = None
    parallel: Annotated[Positive | None, _setting("How many items are worked on at once.")] = None
    tolerate: Annotated[Count | Literal["all"], _setting("How many items may fail before the loop itself does.")] = 0
    max_iterations: Annotated[Positive | None, _setting("The loop ends after this many iterations.")] = None
    max_duration: Annotated[Duration | None, _setting("No iteration opens after this much time.")] = None
    on_limit: Annotated[
        Literal["stop", "fail"], about("Whether reaching a limit ends the loop normally, or fails it.", addition=True)
    ] = "stop"
    delay: Annotated[Duration | None, _setting("A pause between one iteration and the next.")] = None


class BreakOutput(TypedDict):
    loop: Annotated[str, about("The loop that was closed.")]
    message: Annotated[str, about("The break's message.")]


@node_type("break", output=BreakOutput, effects=False)
class Break(Config):
    """Closes a loop: no further item starts, and the loop goes on by `then`."""

    loop: Annotated[NodeId, about("The loop to close.")]
    message: Annotated[str, about("Why it was closed.")] = ""


@node_type("workflow", output=Any, effects=False)
class ChildWorkflow(Config):
    """Runs another workflow. Locals are its inputs, and its outputs are the node's output."""

    workflow_path: Annotated[
        PathText | None, about("The child's `.rattish` file.", literal=True, excludes="workflow-id")
    ] = None
    workflow_id: Annotated[
        Text | None, about("The child's id in Raticode's app. Checked but not run.", literal=True)
    ] = None
    version: Annotated[Positive | None, about("The `interface-version` that the child must have.", literal=True)] = None


@node_type("value", output=Any, effects=False, addition=True)
class Value(Config):
    """Does nothing. Its output is its locals."""


@node_type("fail", output=Any, effects=False, addition=True)
class Fail(Config):
    """Fails with a message, as any node might."""

    message: Annotated[Text, about("What went wrong.")]
