"""Declarations, their fields and the fields' values."""

from rattish_compiler.diagnostics.model import error, warning

MISSING_WORKFLOW_NAME = error(
    "MISSING_WORKFLOW_NAME",
    what="The `Workflow:` block has no name, or one that is blank or not text.",
    why="Runs are listed under this name.",
    mend="Add `name: My workflow`. Quote a name that looks like a number.",
)
DUPLICATE_IDENTIFIER = error(
    "DUPLICATE_IDENTIFIER",
    what="Two things in one scope have the same name. Letter case doesn't tell names apart.",
    why="A reference to that name could mean either.",
    mend="Rename or remove one of them.",
)
DUPLICATE_FIELD = error(
    "DUPLICATE_FIELD",
    what="A field or binding is given twice.",
    why="Only one of the values could take effect.",
    mend="Keep one. To give `to` or `needs` several entries, write them as a list.",
)
DUPLICATE_MAP_KEY = error(
    "DUPLICATE_MAP_KEY",
    what="A map has the same key twice.",
    why="Only one of the values could take effect.",
    mend="Keep one.",
)
UNKNOWN_FIELD = error(
    "UNKNOWN_FIELD",
    what="A field is not one that this block has.",
    why="It would be ignored, and is most often a misspelling.",
    mend="Correct the name or remove the field. `rattish explain TYPE` lists the fields of a node type.",
)
MISSING_FIELD = error(
    "MISSING_FIELD",
    what="A required field is absent.",
    why="There is no sensible default for it.",
    mend="Add the field.",
)
INVALID_FIELD_VALUE = error(
    "INVALID_FIELD_VALUE",
    what="A field's value is of the wrong kind, is out of range, or conflicts with another field.",
    why='Values are never converted: `3` is a number and `"3"` is text.',
    mend="Give a value of the kind that the message names.",
)
MUTUALLY_EXCLUSIVE_FIELDS = error(
    "MUTUALLY_EXCLUSIVE_FIELDS",
    what="Two fields are given that are alternatives to each other.",
    why="Only one of them could take effect.",
    mend="Remove one.",
)
UNKNOWN_NODE_TYPE = error(
    "UNKNOWN_NODE_TYPE",
    what="A node's `type` is not a known node type.",
    why="The type decides what the node does and which fields it has.",
    mend="Correct the name.",
)
PATH_OUTSIDE_PROJECT = error(
    "PATH_OUTSIDE_PROJECT",
    what="A path is empty or holds a NUL character.",
    why="No file can have such a name. Absolute paths, `~` and `..` are all fine.",
    mend="Write the path, or `.` for the project's folder.",
)
INVALID_START_ASSERTION = error(
    "INVALID_START_ASSERTION",
    what="A node has `start: true` but can't start with the run.",
    why="A node that needs others, lies in a loop's body or is the `finally` node starts later.",
    mend="Remove `start: true`.",
)
INVALID_TERMINAL = error(
    "INVALID_TERMINAL",
    what="A node has `finish` together with routes, or `finish: fail` together with `allow-fail`.",
    why="`finish` marks the end of a branch, and `finish: fail` always fails the run.",
    mend="Remove one of the two fields.",
)
SCHEMA_INVALID = error(
    "SCHEMA_INVALID",
    what="A schema is not a valid JSON Schema.",
    why="Values could not be checked against it.",
    mend='Write it as a JSON object, such as `{"type": "string"}`.',
)
SCHEMA_PROFILE_UNSUPPORTED = error(
    "SCHEMA_PROFILE_UNSUPPORTED",
    what="A schema uses a keyword outside the supported subset.",
    why="Types are worked out from schemas, and a keyword that was ignored would promise too much.",
    mend="Describe the shape with `type`, `properties`, `required`, `items`, `enum`, `const`, `anyOf` and bounds.",
)
SCHEMA_REFERENCE_FORBIDDEN = error(
    "SCHEMA_REFERENCE_FORBIDDEN",
    what="A schema file or `$ref` is remote, or lies outside the project's folder.",
    why="Checking never uses the network, and a project should hold all that defines it.",
    mend="Copy the schema into the project.",
)
SCHEMA_REFERENCE_MISSING = error(
    "SCHEMA_REFERENCE_MISSING",
    what="A schema file can't be read, or is not JSON.",
    why="The compiler needs it to know the type of the node's output.",
    mend="Correct the path or the file.",
)
CHILD_WORKFLOW_UNRESOLVED = error(
    "CHILD_WORKFLOW_UNRESOLVED",
    what="A child workflow can't be found or read.",
    why="Its inputs and outputs are checked against the caller's use of them.",
    mend="Correct `workflow-path`. It starts at the folder of the top workflow.",
)
WORKFLOW_PATH_INVALID = error(
    "WORKFLOW_PATH_INVALID",
    what="A `workflow-path` doesn't name a `.rattish` file.",
    why="A child is compiled with its caller, so the path must be plain text that names a workflow.",
    mend="Write the file's path, without placeholders.",
)
WORKFLOW_RECURSION = error(
    "WORKFLOW_RECURSION",
    what="A workflow calls itself, directly or through its children.",
    why="The calls would never end.",
    mend="Repeat the work with a loop.",
)
WORKFLOW_INTERFACE_VERSION_REQUIRED = error(
    "WORKFLOW_INTERFACE_VERSION_REQUIRED",
    what="A workflow is called as a child, but has no `interface-version`.",
    why="The version is how a child tells its callers that its inputs or outputs have changed.",
    mend="Add `interface-version: 1` to the child's `Workflow:` block.",
)
CHILD_INTERFACE_VERSION_MISMATCH = error(
    "CHILD_INTERFACE_VERSION_MISMATCH",
    what="A node's `version` differs from the child's `interface-version`.",
    why="The child's inputs or outputs have changed since the call was written.",
    mend="Check the call against the child, then update `version`.",
)
IR_INVALID = error(
    "IR_INVALID",
    phase="lowering",
    what="A compiled graph can't be loaded.",
    why="It is damaged, or was written in another version of the format.",
    mend="Compile the workflow again.",
)
FIELD_HAS_NO_EFFECT = warning(
    "FIELD_HAS_NO_EFFECT",
    what="A field adjusts something that the node doesn't do.",
    why="The node is not retried, or the loop not limited, although it looks as if it were.",
    mend="Add the field that the message names.",
)
