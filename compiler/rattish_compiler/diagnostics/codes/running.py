"""What stops a run from starting, or fails it. The runtime names these by their strings, and never imports them."""

from rattish_compiler.diagnostics.model import Phase, error

# For each code: what happened, and how to mend it.
_PREFLIGHT = {
    "WORKFLOW_EMPTY": ("The workflow has no nodes.", "Add a node."),
    "CLI_INPUT_INVALID": ("An argument of the command can't be used.", "Compare it with the command's `--help`."),
    "WORKFLOW_INPUT_INVALID": (
        "An input is missing, isn't declared, or doesn't fit its schema.",
        "Give it as `--input NAME=VALUE`, in the shape that `inputs` declares.",
    ),
    "EXTRA_MISSING": ("A node needs a library that isn't installed.", "Run the `pip install` that the message gives."),
    "CLUSTER_UNAVAILABLE": (
        "The Dask scheduler or its workers can't be reached, aren't fit for this run, or were lost.",
        "Mend what the message names and resume, with or without `--cluster`.",
    ),
    "SETTINGS_INVALID": ("The settings file can't be used.", "Correct the entry that the message names."),
    "PREFLIGHT_HANDLER_UNAVAILABLE": (
        "A node type or a setting is checked, but doesn't run here.",
        "Use another node type or setting.",
    ),
    "PREFLIGHT_RESOURCE_MISSING": (
        "A script, a file, a folder or a program that a node needs isn't there.",
        "Correct the path, which starts at the workflow's folder, or install the program.",
    ),
    "PREFLIGHT_CONFIGURATION_INVALID": ("A node is sure to fail with these fields.", "Correct the field named."),
    "PREFLIGHT_PROMPT_TEMPLATE_INVALID": (
        "A prompt file has a placeholder that is malformed, or names no local.",
        "Bind the name under `with`, or write `{{{{` for a plain `{{`.",
    ),
    "PREFLIGHT_SECRET_UNAVAILABLE": (
        "A secret isn't set.",
        "Put it in the environment, or in the file that `--env-file` names.",
    ),
    "PREFLIGHT_PROVIDER_UNAVAILABLE": (
        "A model's provider can't be used here.",
        "Use `openai-api` or `anthropic-api`, and set its key.",
    ),
    "PREFLIGHT_PROFILE_UNAVAILABLE": (
        "A node's `profile` isn't in the settings file, or is for another provider.",
        "Add the profile, or correct its name.",
    ),
    "PREFLIGHT_NETWORK_POLICY": ("A URL in the workflow can't be called.", "Give an `http` or `https` address."),
    "PREFLIGHT_NO_BROWSER": ("`render: always` needs a browser, which Rattish doesn't drive.", "Remove `render`."),
    "PREFLIGHT_MCP_ENV_MISSING": (
        "A variable that an MCP server needs isn't set.",
        "Put it in the environment, or in the file that `--env-file` names.",
    ),
}

_WAIT_LONGER = "Raise the node's `request-timeout`, or give it a `retry-count`."
_ALLOW_HOST = "If you trust the host, list it in `network-allowlist`."
_CHECK_CONNECTION = "Check the address and the connection. `retry-count` rides out a short outage."
_READ_SERVER = "Read what the server said, in the message."

_RUNTIME = {
    "RUNTIME_COMMAND_FAILED": (
        "A process ended with a status other than 0, or a Python function raised an exception.",
        "Read its output with `rattish logs`. If failing is expected, use `allow-fail` or a loop's `tolerate`.",
    ),
    "RUNTIME_CONFIGURATION_ERROR": (
        "A value turned out wrong for its expression or its field. Such a failure isn't retried.",
        "Correct the data or the expression that the message names, or give a `default`.",
    ),
    "RUNTIME_OUTPUT_INVALID": (
        "A node's result isn't JSON, or doesn't fit its schema.",
        "Correct what makes the result, or the `output-schema`.",
    ),
    "RUNTIME_FILESYSTEM_ERROR": ("A file can't be read or written.", "Check the path and its permissions."),
    "RUNTIME_NETWORK_ERROR": ("A connection failed.", _CHECK_CONNECTION),
    "RUNTIME_PROVIDER_ERROR": (
        "A model call failed, or its answer was cut off.",
        "Read the provider's reason, in the message.",
    ),
    "RUNTIME_SHELL_UNAVAILABLE": ("There is no `bash` on the PATH.", "Install it."),
    "RUNTIME_INTERNAL_ERROR": ("Rattish itself went wrong.", "Report it, with the workflow and the message."),
    "TIMEOUT": (
        "A node or a workflow took longer than its `timeout`, or made no progress for its `idle-timeout`.",
        "Raise the limit. To end a loop on time without failing it, use `max-duration`.",
    ),
    "INTERRUPTED": ("The run was stopped by Ctrl-C or a signal.", "Go on with `rattish resume`."),
    "OUTPUT_CLOSED": (
        "The run's own output can't be written, as when the reader of a pipe has ended.",
        "Go on with `rattish resume`.",
    ),
    "FAIL": ("A `fail` node was reached.", "Deal with the cause that its message gives, then `rattish resume`."),
    "FINISH_FAIL": ("A node with `finish: fail` was reached.", "See which route led there, with `rattish show`."),
    "JOIN_UNRESOLVED": (
        "A route reached a node, but a node in its `needs` never finished.",
        "List in `needs` only nodes that run whenever this one is reached.",
    ),
    "BREAK_OUTSIDE_LOOP": ("A break was reached outside its loop.", "Route to it only from that loop's body."),
    "LOOP_LIMIT_REACHED": (
        "A loop with `on-limit: fail` reached its `max-iterations` or `max-duration`.",
        "Raise the limit, or find out why the loop didn't end before it.",
    ),
    "RUN_LIMIT_EXCEEDED": ("A node or the workflow reached its `max-runs`.", "Raise it, or end the cycle sooner."),
    "TOKEN_LIMIT_EXCEEDED": ("Model calls used more than `max-tokens`.", "Raise it, or ask for less."),
    "COST_LIMIT_EXCEEDED": ("Model calls cost more than `max-cost-usd`.", "Raise it, or ask for less."),
    "TOKEN_LIMIT_UNCHECKABLE": (
        "There is a `max-tokens`, but a model call reported no count.",
        "Use a provider that reports one, or `max-runs` in its place.",
    ),
    "COST_LIMIT_UNCHECKABLE": (
        "There is a `max-cost-usd`, but the cost of a model call isn't known.",
        "Use `max-tokens` in its place.",
    ),
    "WORKFLOW_OUTPUT_MISSING": (
        "When the run ended, one of the workflow's outputs had no value.",
        "Read a node that always runs, or use `default(…)`.",
    ),
    "WORKFLOW_OUTPUT_INVALID": ("One of the workflow's outputs doesn't fit its schema.", "Correct one or the other."),
    "APPROVAL_REFUSED": (
        "An approval was refused or expired, and the gate has no route for that.",
        "To go on after a refusal, give the gate a `when` or an `otherwise` route.",
    ),
    "RUN_LOCKED": ("Another process is working on this run or serving this workflow.", "Wait for it, or stop it."),
    "RESUME_EDITED": (
        "Nodes that have finished work were edited since the run began.",
        "Resume with `--keep-edited` to keep that work, or with `--redo-edited` to repeat it.",
    ),
    "JOURNAL_UNAVAILABLE": (
        "The records of runs can't be written or read.",
        "Free some space, or set `RATTISH_HOME` to a folder that you can write to.",
    ),
    "JOURNAL_UNREADABLE": ("A run's journal is damaged, or has another format.", "Start a new run."),
    "HTTP_UNEXPECTED_STATUS": (
        "The server answered with a status that doesn't count as success.",
        "Read `error.details.body`. If the status is fine, list it in `expected-statuses`.",
    ),
    "HTTP_TRANSPORT_ERROR": ("A request got no whole response.", _CHECK_CONNECTION),
    "HTTP_INVALID_JSON": ("The response isn't JSON.", "Check the address, or use `response-mode: text`."),
    "HTTP_OUTPUT_MAPPING_INVALID": ("A path in `output-mapping` finds nothing in the response.", "Correct the path."),
    "HTTP_NETWORK_POLICY": ("A host that came from data has an address that isn't public.", _ALLOW_HOST),
    "WEB_PAGE_NETWORK_POLICY": ("A host from data or a redirect has an address that isn't public.", _ALLOW_HOST),
    "WEB_PAGE_INVALID_URL": ("The page's address is no web address.", "Give an `http` or `https` address."),
    "WEB_PAGE_HTTP_STATUS": ("The server answered with an error.", "Check the address."),
    "WEB_PAGE_REDIRECT": ("A page redirects too often, or to no web address.", "Give the page's final address."),
    "WEB_PAGE_TIMEOUT": ("A page took too long.", _WAIT_LONGER),
    "WEB_PAGE_TRANSPORT_ERROR": ("A page couldn't be fetched.", _CHECK_CONNECTION),
    "WEB_PAGE_UNSUPPORTED_TYPE": ("The address gives something other than a page.", "Use `http-request`."),
    "WEB_PAGE_NO_BROWSER": ("`render: always` needs a browser, which Rattish doesn't drive.", "Remove `render`."),
    "NOTIFICATION_CONFIGURATION_INVALID": ("A notification lacks what its channel needs.", "Correct the field named."),
    "NOTIFICATION_SEND_FAILED": ("A notification couldn't be delivered.", "Check the channel's address and sign-in."),
    "MCP_SERVER_UNKNOWN": ("The settings file has no MCP server of this name.", "Add it, or correct the name."),
    "MCP_SERVER_START_FAILED": ("An MCP server didn't start.", "Try its command by hand."),
    "MCP_SERVER_EXITED": ("An MCP server ended during a call.", _READ_SERVER),
    "MCP_CONNECTION_FAILED": ("An MCP server can't be reached.", _CHECK_CONNECTION),
    "MCP_HTTP_STATUS": ("An MCP server answered with an HTTP error.", "Check its address and its token."),
    "MCP_PROTOCOL_ERROR": ("An MCP server gave no usable result.", _READ_SERVER),
    "MCP_SANDBOX_UNAVAILABLE": (
        "The sandbox for an MCP server can't be set up.",
        "Mend the cause in the message or, if you trust the server, set `sandbox: off`.",
    ),
    "MCP_TIMEOUT": ("An MCP call took too long.", "Raise `call-timeout`."),
    "MCP_TOOL_UNKNOWN": ("The MCP server has no such tool.", "Pick one of those that the message lists."),
    "MCP_ARGUMENTS_INVALID": ("The arguments don't fit the tool's schema.", "Correct `arguments`."),
    "MCP_TOOL_ERROR": ("The tool reported a failure.", _READ_SERVER),
    "MCP_OUTPUT_NOT_JSON": ("The tool's answer isn't JSON.", "Remove `output-schema` to get it as text."),
}


def _declare(phase: Phase, codes: dict[str, tuple[str, str]]) -> None:
    for name, (what, mend) in codes.items():
        error(name, phase=phase, what=what, why="", mend=mend)


_declare("preflight", _PREFLIGHT)
_declare("runtime", _RUNTIME)
