"""What `check --portable` says about files that Rattish 1 would read differently."""

from rattish_compiler.diagnostics.model import warning

NOT_PORTABLE = warning(
    "NOT_PORTABLE",
    what="The file uses something that Rattish 1 doesn't have, or treats differently. Only `check --portable` "
    "reports this.",
    why="The original implementation would refuse the file, or do something else with it.",
    mend="If the file must run there too, do without what the message names.",
)
MAP_KEY_CHANGED = warning(
    "MAP_KEY_CHANGED",
    what="A bare key in `env` or `params` has a capital letter. Only `check --portable` reports this.",
    why="Rattish 1 puts such a key in lower case.",
    mend="Quote the key.",
)
MCP_ARGUMENT_KEY_CHANGED = warning(
    "MCP_ARGUMENT_KEY_CHANGED",
    what="A bare key in a tool's `arguments` has a capital letter. Only `check --portable` reports this.",
    why="Rattish 1 puts such a key in lower case.",
    mend="Quote the key.",
)
