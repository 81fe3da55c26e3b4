"""Rules of single node types."""

from rattish_compiler.diagnostics.model import error, warning

PROVIDER_CONTRACT_UNRESOLVED = error(
    "PROVIDER_CONTRACT_UNRESOLVED",
    what="A `provider` is not a known one.",
    why="The provider decides how the model is called.",
    mend="Use one of the ids that the message lists.",
)
DUPLICATE_PROVIDER_FALLBACK = warning(
    "DUPLICATE_PROVIDER_FALLBACK",
    what="A fallback is the same as an earlier choice.",
    why="It would be unavailable for the same reason.",
    mend="Remove it, or change its provider, profile or model.",
)
BLANK_AGENT_PROMPT = warning(
    "BLANK_AGENT_PROMPT",
    what="An agent has no prompt.",
    why="It would be started with nothing to do.",
    mend="Add `prompt` or `prompt-path`.",
)
JEV_CRITERIA_MISSING = warning(
    "JEV_CRITERIA_MISSING",
    what="A yes-or-no question has no criteria.",
    why="The classifier has to guess what counts as yes.",
    mend="Describe `yes` and `no` under `criteria`.",
)
AGENT_SANDBOX_OFF = warning(
    "AGENT_SANDBOX_OFF",
    what="An agent's sandbox is switched off.",
    why="It can then read and change whatever you can.",
    mend="Remove `sandbox: off`, and grant what it needs with `extra-paths` and `network`.",
)
MCP_TOOL_SANDBOX_OFF = warning(
    "MCP_TOOL_SANDBOX_OFF",
    what="A tool server's sandbox is switched off.",
    why="It can then read and change whatever you can.",
    mend="Remove `sandbox: off`, and grant what it needs with `network`.",
)
SUSPECTED_PLAINTEXT_SECRET = warning(
    "SUSPECTED_PLAINTEXT_SECRET",
    what="What looks like a credential is written in the file.",
    why="Whoever can read the file has it, and it is not masked in logs.",
    mend='Bind `secret["NAME"]` under `with`, and use a placeholder.',
)
APPROVAL_CHOICE_UNKNOWN = error(
    "APPROVAL_CHOICE_UNKNOWN",
    what="A gate's `choice` is compared with text that is not one of its options.",
    why="The comparison would always give the same answer.",
    mend="Spell the option exactly as the gate does.",
)
