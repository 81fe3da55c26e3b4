"""References, bindings, conditions and placeholders."""

from rattish_compiler.diagnostics.model import error, warning

UNRESOLVED_REFERENCE = error(
    "UNRESOLVED_REFERENCE",
    what="A reference names a node, input or state that is not declared.",
    why="There would be no value to read.",
    mend="Correct the name, or declare it.",
)
WRONG_REFERENCE_KIND = error(
    "WRONG_REFERENCE_KIND",
    what="A reference reads something that can't be read in this place.",
    why="A node offers `output`, `status` and `error`. A loop offers its item as `output` in its body, and its "
    "`result` afterwards. A secret can only be bound by a node that uses it.",
    mend="Read the part that the message names.",
)
REFERENCE_ROOT_REMOVED = error(
    "REFERENCE_ROOT_REMOVED",
    what="A reference starts with `loop` or `workflow`.",
    why="Loops can be nested, so an item is always read by its loop's name.",
    mend="Write `node.NAME.output` for an item, and `input.NAME` for an input.",
)
INVALID_JSON_SELECTOR = error(
    "INVALID_JSON_SELECTOR",
    what="A selector asks for a member or index that the value can't have.",
    why="The node would fail when it ran.",
    mend="Correct the name.",
)
MISSING_INPUT = error(
    "MISSING_INPUT",
    what="A node gives no value for an input that its child workflow or function requires.",
    why="The call would fail when it ran.",
    mend="Bind the name under `with`.",
)
BINDING_DEFAULT_REQUIRED = error(
    "BINDING_DEFAULT_REQUIRED",
    what="A binding reads a value that may be absent, and has no default.",
    why="The other node may have failed, been skipped or not have run yet.",
    mend="Add a `default`, or make sure of the node with `needs` or a `when succeeded` route.",
)
BINDING_TYPE_MISMATCH = error(
    "BINDING_TYPE_MISMATCH",
    what="A value doesn't fit the place that it is bound to.",
    why="Nothing is converted by itself.",
    mend="Convert it, as with `integer(…)` or `string(…)`, or bind another value.",
)
OUTPUT_TYPE_MISMATCH = error(
    "OUTPUT_TYPE_MISMATCH",
    what="A workflow output's value doesn't fit its schema.",
    why="The run would fail at its very end.",
    mend="Correct the schema, or convert the value.",
)
PROMPT_TEMPLATE_INVALID = error(
    "PROMPT_TEMPLATE_INVALID",
    what="A prompt has a placeholder that is malformed or names nothing.",
    why="The prompt could not be filled in.",
    mend="Bind the name under `with`, or write `{{{{` for two literal braces.",
)
TEMPLATE_INVALID = error(
    "TEMPLATE_INVALID",
    what="A string has a placeholder that is malformed or names nothing.",
    why="The string could not be filled in.",
    mend="Bind the name under `with`, or write `{{{{` for two literal braces.",
)
TEMPLATE_TYPE_MISMATCH = error(
    "TEMPLATE_TYPE_MISMATCH",
    what="A field is one placeholder, whose value doesn't fit the field.",
    why="A lone placeholder keeps its value's type, and is not turned into text.",
    mend="Convert the value where it is bound, as with `string(…)`.",
)
PREDICATE_TYPE_MISMATCH = error(
    "PREDICATE_TYPE_MISMATCH",
    what="A condition is not true or false, or an operator is given values that it can't work on.",
    why='Nothing is converted by itself: the text `"3"` is never equal to the number `3`.',
    mend="Compare values of one kind, converting one of them if need be.",
)
INVALID_REGEX = error(
    "INVALID_REGEX",
    what="A pattern is not a valid regular expression.",
    why="It could never be matched.",
    mend="Correct it. In a quoted string, a backslash is written twice.",
)
OPTIONAL_INPUT_UNGUARDED = warning(
    "OPTIONAL_INPUT_UNGUARDED",
    what="A binding reads an input that is optional and has no default.",
    why="The node fails in any run that leaves the input out.",
    mend="Give the input `required: true` or a `default`, or give the binding a `default`.",
)
UNKNOWN_COLUMN = warning(
    "UNKNOWN_COLUMN",
    what="A reference names a column that the table doesn't have at present.",
    why="Unless the table changes first, the loop fails before its first item.",
    mend="Correct the name.",
)
REFERENCE_NEVER_PRESENT = warning(
    "REFERENCE_NEVER_PRESENT",
    what="A node in a loop's body is read from outside that body.",
    why="Each iteration keeps its results to itself, so the value is always absent.",
    mend="Gather the value with `collect`, and read it from the loop's `result`.",
)
FIELD_REPLACED_BY_PORT = warning(
    "FIELD_REPLACED_BY_PORT",
    what="A field is written, but a local of the same name takes its place.",
    why="What the field says has no effect.",
    mend="Remove the field, or rename the local and use it in a placeholder.",
)
LOCAL_NOT_PASSED = warning(
    "LOCAL_NOT_PASSED",
    what="A local is nearly named like one of a child workflow's inputs.",
    why="Only locals with the name of an input are passed, so the child would use its default.",
    mend="Correct the name.",
)
PYTHON_SOURCE_UNREADABLE = warning(
    "PYTHON_SOURCE_UNREADABLE",
    what="The file that should hold a function has a syntax error.",
    why="The call can't be checked, and the import is likely to fail.",
    mend="Correct the Python file.",
)
