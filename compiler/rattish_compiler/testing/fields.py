"""The fields of a `Test`, declared once for checks, completion and docs. These classes are never instantiated."""

from typing import Annotated, Any, Literal

from rattish_compiler.contracts.declare import Config, Count, Duration, PathText, Text, about
from rattish_compiler.contracts.flow import Condition, NodeIds

type FailureKind = Literal[
    "budget", "child_workflow", "command", "configuration", "filesystem",
    "network", "output_validation", "provider", "timeout", "workflow_control",
]  # fmt: skip


class TestFields(Config):
    """One run of a workflow, with mocks in place of its work, and what must be true afterwards."""

    workflow: Annotated[
        PathText | None, about("The workflow to test. By default the one with this file's name, without `.test`.")
    ] = None
    inputs: Annotated[dict[str, Any], about("A value for each of the workflow's inputs.")] = {}
    events: Annotated[list[dict[str, Any]], about("The trigger events that the run starts with.")] = []
    secrets: Annotated[dict[str, str], about("Values for secrets. One that only mocked nodes need is made up.")] = {}
    items: Annotated[dict[str, list[Any]], about("For a loop, the items to use in place of its source's.")] = {}
    mock: Annotated[
        dict[str, Any], about("For a node, its answer, or a list of answers to give in turn. The last one repeats.")
    ] = {}
    real: Annotated[NodeIds, about("The nodes that do their real work, in the workflow's folder.")] = []
    existing: Annotated[list[PathText], about("Paths that count as made already, for a mocked node's `creates`.")] = []
    outcome: Annotated[
        Literal["pass", "fail"] | None, about("How the run must end: by default `pass`, or `fail` given an `error`.")
    ] = None
    error: Annotated[Text | None, about("The code or kind of the run's error, or a part of its message.")] = None
    outputs: Annotated[dict[str, Any], about("For a workflow output, the exact value that it must have.")] = {}
    runs: Annotated[dict[str, Count], about("For a node, how often it must have been started, retries included.")] = {}
    expect: Annotated[list[Condition], about("Conditions that must hold when the run has ended.")] = []
    timeout: Annotated[Duration, about("How much real time the test may take.")] = 30.0


class FailureFields(Config):
    """How a mocked attempt fails."""

    message: Annotated[Text, about("What went wrong.")]
    kind: Annotated[FailureKind | None, about("The failure's family; by default, the usual one for the node.")] = None
    code: Annotated[Text | None, about("The failure's code; by default, the usual one for its kind.")] = None
    details: Annotated[dict[str, Any], about("What the workflow reads as `error.details`.")] = {}


class AnswerFields(Config):
    """One answer of a mock. Any other field is a member of the node's output."""

    output: Annotated[Any, about("The node's whole output. Members that are left out are filled in.")] = None
    fail: Annotated[Text | FailureFields | None, about("Fails the attempt, with this message.")] = None
    takes: Annotated[Duration | None, about("How long the attempt takes, on the simulated clock.")] = None
    when: Annotated[Condition | None, about("The answer is only for attempts in which this holds.")] = None
    given: Annotated[
        dict[str, Any], about("The answer is only for attempts whose locals and fields have these values.")
    ] = {}
