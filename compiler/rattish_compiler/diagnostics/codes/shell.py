"""Mistakes in shell commands."""

from rattish_compiler.diagnostics.model import error, warning

SHELL_PLACEHOLDER_IN_CODE = error(
    "SHELL_PLACEHOLDER_IN_CODE",
    what="A placeholder stands in text that `eval`, `sh -c`, `python -c`, `ssh` or the like runs as code.",
    why="A file name or a cell could then run any command.",
    mend="Let the code read the value from a variable or an argument. If the value is code, write `{{name | raw}}`.",
)
SHELL_PLACEHOLDER_UNSAFE = error(
    "SHELL_PLACEHOLDER_UNSAFE",
    what="A placeholder stands where its value can't be kept as data, or in shell syntax that can't be read.",
    why="The command might get something other than the value.",
    mend="Move the placeholder, or bind the value under `with` and read it as a variable.",
)
SHELL_PLACEHOLDER_IN_PROGRAM = warning(
    "SHELL_PLACEHOLDER_IN_PROGRAM",
    what="A placeholder stands inside an `awk` or `sed` program.",
    why="The shell passes it on as data, but `awk` and `sed` read it as part of their program.",
    mend='In `awk`, read `ENVIRON["NAME"]`. In place of `sed`, use `replace(…)` in a binding.',
)
SHELL_SYNTAX = warning(
    "SHELL_SYNTAX",
    what="A command doesn't look like valid shell syntax.",
    why="Bash would stop there, perhaps after it has run the lines before.",
    mend="Close the quote, bracket, block or here-document.",
)
SHELL_STATUS_IGNORED = warning(
    "SHELL_STATUS_IGNORED",
    what="A script has several commands and never looks at their exit status.",
    why="Only the last command decides whether the node fails, so an earlier failure goes unnoticed.",
    mend="Start with `set -e`, or with `set +e` if carrying on is what you want.",
)
SHELL_LOCAL_NOT_EXPORTED = warning(
    "SHELL_LOCAL_NOT_EXPORTED",
    what="A command reads a variable such as `$PATH`, and a local has that name.",
    why="Such locals are not exported, since they would change how programs are found and started.",
    mend="Write `{{path}}`, or rename the local. To set the variable itself, use `env`.",
)
