"""Contracts of the nodes that ask a model."""

from typing import Annotated, Any, Final, Literal, TypedDict

from msgspec import Meta, Struct

from rattish_compiler.contracts.declare import Config, Duration, PathText, Text, about, node_type
from rattish_compiler.contracts.network import Network, OutputSchema, OutputSchemaPath, Sandbox


class Provider(Struct, frozen=True):
    """What a provider uses when a node doesn't say, and whether we can call it."""

    model: str = "cli-default"
    effort: str = "cli-default"
    runs: bool = False


PROVIDERS: Final = {
    "anthropic-api": Provider("claude-sonnet-5-5", "high", runs=True),
    "openai-api": Provider("gpt-5-mini", "medium", runs=True),
    "claude-code": Provider("claude-sonnet-5", "high"),
    "codex": Provider("gpt-5.6-sol", "high"),
    **dict.fromkeys(["antigravity", "copilot", "cursor", "grok", "opencode"], Provider()),
}

ProviderId = Annotated[
    Text, about("Who answers: `openai-api` or `anthropic-api`. Others are checked but not run.", literal=True)
]
Model = Annotated[Text | None, about("The model's name; by default, the provider's.", literal=True)]
Effort = Annotated[Text | None, about("How hard the model should think. Sent only if it is given.", literal=True)]
Cache = Annotated[
    Duration | None,
    about("How long an answer to the same request is reused, up to 365 days.", units=("s", "m", "h", "d", "w")),
]


class Fallback(Config):
    """Another model to ask when the one before it is unavailable."""

    provider: ProviderId
    profile: Annotated[Text | None, about("A profile from the user's settings file.", literal=True)] = None
    model: Model = None
    effort: Effort = None


class ModelCall(Config):
    """The fields that `agent` and `common-llm-task` share."""

    provider: ProviderId
    model: Model = None
    effort: Effort = None
    profile: Annotated[Text | None, about("A profile from the user's settings file: address, key, prices.")] = None
    working_dir: Annotated[PathText, about("The folder that a command-line provider works in.")] = "."
    memory: Annotated[
        Literal["none", "run", "all"], about("Which earlier turns the model sees: none, this run's, or every run's.")
    ] = "none"
    output_schema: OutputSchema = None
    output_schema_path: OutputSchemaPath = None
    repair_attempts: Annotated[
        int, Meta(ge=0, le=3), about("How often the model may correct an answer that doesn't fit the schema.")
    ] = 0
    fallback: Annotated[
        tuple[Fallback, ...], Meta(max_length=4), about("Other models to try, in order, if this one is unavailable.")
    ] = ()


@node_type("agent", output=str)
class Agent(ModelCall):
    """Send a prompt to a model. The output is its answer, parsed if there is an output schema."""

    prompt: Annotated[str, about("What to ask.", excludes="prompt-path")] = ""
    prompt_path: Annotated[PathText | None, about("A file that holds the prompt, placeholders and all.")] = None
    skill: Annotated[Text | None, about("A command-line provider's skill to call in place of a prompt.")] = None
    tools: Annotated[tuple[str, ...], about("The tools that a command-line provider may use.")] = ()
    mcp_servers: Annotated[tuple[str, ...], about("The MCP servers that a command-line provider may use.")] = ()
    env: Annotated[dict[str, str], about("Variables for the provider, such as the one that holds its key.")] = {}
    extra_paths: Annotated[tuple[PathText, ...], about("More folders that a command-line provider may write to.")] = ()
    sandbox: Sandbox = "on"
    network: Network = ()


@node_type("common-llm-task", output=str)
class CommonLlmTask(ModelCall):
    """Make one of six stock requests about a text. The output is the answer, parsed if there is an output schema."""

    task: Annotated[
        Literal["review", "summarize", "explain", "extract", "rewrite", "classify"], about("What to do with the text.")
    ] = "summarize"
    target: Annotated[str, about("The text itself, never a file's name.", port="also")] = ""
    instructions: Annotated[str, about("Anything more that the model should know.", port="also")] = ""
    cache: Cache = None


class RemTaskReport(TypedDict):
    task_id: Annotated[str, about("The task's id.")]
    run_id: Annotated[str, about("The id of this run of it.")]
    title: Annotated[str, about("The task's title.")]
    state: Annotated[str, about("How far the run has come.")]
    summary: Annotated[str, about("A short account of the run.")]
    result: Annotated[str, about("What the run produced.")]
    thread_id: Annotated[str, about("The conversation that the run belongs to.")]
    succeeded: Annotated[bool, about("Whether it ended well.")]
    artifacts: Annotated[list[str], about("The files that it made.")]


class RemTaskOutput(RemTaskReport):
    attached: Annotated[bool, about("Whether the node joined a run that was under way.")]


class RemPromptOutput(TypedDict):
    reply: Annotated[str, about("Rem's answer.")]
    details: Annotated[str, about("The longer part of the answer.")]
    request_id: Annotated[str, about("The request's id.")]
    message_id: Annotated[str, about("The answer's id.")]
    actions_dropped: Annotated[bool, about("Whether actions that Rem proposed were discarded.")]
    tasks: Annotated[list[RemTaskReport], about("The tasks that Rem started.")]


@node_type("rem-prompt", output=RemPromptOutput)
class RemPrompt(Config):
    """Ask Rem, the assistant in Raticode's desktop app. Checked but not run."""

    prompt: Annotated[str, Meta(min_length=1, max_length=100_000), about("What to ask.", port="also")]
    allow_actions: Annotated[bool, about("Whether Rem may act on its answer.")] = False
    wait_for_tasks: Annotated[bool, about("Whether to wait for the tasks that Rem starts.")] = False


@node_type("rem-task", output=RemTaskOutput)
class RemTask(Config):
    """Start a task that is saved in Raticode's desktop app. Checked but not run."""

    task_id: Annotated[str, Meta(min_length=1, max_length=128), about("The task to start.")]
    instructions: Annotated[str, Meta(max_length=20_000), about("Directions for this run alone.", port="also")] = ""
    wait: Annotated[bool, about("Whether to wait until the task ends.")] = True


class JevOutput(TypedDict):
    label: Annotated[str, about("`yes`, `no`, or the winning option.")]
    question_type: Annotated[str, about("The kind of question that was put.")]
    model: Annotated[str, about("The model that answered.")]
    requested_model: Annotated[str, about("The model that was asked for.")]
    score: Annotated[float, about("The probability of yes, or of the winning option.")]
    probabilities: Annotated[dict[str, float], about("The probability of each answer.")]
    threshold: Annotated[float | None, about("The score from which the answer is yes.")]
    input_tokens: Annotated[int | None, about("The tokens that were read.")]
    output_tokens: Annotated[int | None, about("The tokens that were written.")]
    latency_ms: Annotated[int, about("How long the answer took.")]


@node_type("jev", output=JevOutput)
class Jev(Config):
    """Put one question to the hosted classifier Jev. Checked but not run."""

    question: Annotated[Text, about("What to decide.", port="also")]
    state: Annotated[Any, about("The text or value to judge.", port="also")] = ""
    question_type: Annotated[Literal["yes-no", "choice"], about("The kind of question.")] = "yes-no"
    criteria: Annotated[dict[Literal["yes", "no"], str], about("What counts as `yes`, and what as `no`.")] = {}
    threshold: Annotated[float, Meta(ge=0, le=1), about("The score from which the answer is yes.")] = 0.5
    options: Annotated[
        dict[Annotated[str, Meta(min_length=1, max_length=128)], str],
        Meta(max_length=255),
        about("For a `choice`, each option with its description."),
    ] = {}
    model: Annotated[Text, about("The classifier's version.")] = "jev-1.14.0"
    long_context: Annotated[bool, about("Whether to allow for long material.")] = False
    request_timeout: Annotated[Duration, Meta(le=60), about("The time allowed for an answer, up to a minute.")] = 15.0
    cache: Cache = None
