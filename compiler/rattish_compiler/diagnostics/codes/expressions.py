"""Mistakes in expressions, and in calls of Python functions."""

from rattish_compiler.diagnostics.model import error, warning

UNKNOWN_FUNCTION = error(
    "UNKNOWN_FUNCTION",
    what="An expression calls a function that the language doesn't have.",
    why="Expressions have a fixed set of functions, and never run Python.",
    mend="Correct the name, or do the work in a `python-function` node. If the value is meant as text, quote it.",
)
WRONG_ARGUMENT_COUNT = error(
    "WRONG_ARGUMENT_COUNT",
    what="A function is given too many or too few arguments.",
    why="It would have nothing to work on, or would ignore a value.",
    mend="Compare the call with the signature, which `rattish explain` shows.",
)
RAW_STDOUT = warning(
    "RAW_STDOUT",
    what="A command's `stdout` is compared with `==` or `!=`, or put into a URL, a path or a header.",
    why="Most commands end their output with a newline, and `stdout` keeps it.",
    mend="Read `output.text`, which is `stdout` without its final newlines.",
)
ALWAYS_EXISTS = warning(
    "ALWAYS_EXISTS",
    what="`exists` asks about a value that is always there.",
    why="The answer is always yes. It doesn't look for a file, and is true for null and for empty text.",
    mend="Use `is not null` or `is-empty(…)`. To skip work when a file exists, use `creates`.",
)
MAY_BE_NULL = warning(
    "MAY_BE_NULL",
    what="An operator or a function may be given a null, which it can't use.",
    why="The node or the item would fail when the null arrives.",
    mend="Test with `is null` first, in an `if(…)`, an `and` or an `or`. `compact(…)` drops the nulls from a list.",
)
NEVER_EQUAL = warning(
    "NEVER_EQUAL",
    what="A value that is one of a few strings is compared with another string.",
    why="The comparison has the same answer every time.",
    mend="Use one of the listed strings, in the same case.",
)
UNKNOWN_ARGUMENT = error(
    "UNKNOWN_ARGUMENT",
    what="A `python-function` node has a local that its function has no parameter for.",
    why="Every local is passed as a keyword argument, so the call would raise a `TypeError`.",
    mend="Name the local after a parameter, with `-` for `_`, or remove it.",
)
