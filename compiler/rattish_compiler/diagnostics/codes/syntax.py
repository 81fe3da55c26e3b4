"""Text that can't be read as Rattish."""

from rattish_compiler.diagnostics.codes import references  # noqa: F401  (it declares the code for templates)
from rattish_compiler.diagnostics.model import CODES, Diagnostic, error, warning
from rattish_grammar.problems import Problem

INVALID_UTF8 = error(
    "INVALID_UTF8",
    phase="lexer",
    what="The file is not UTF-8 text.",
    why="Other encodings can't be told apart safely, and a wrong guess would change commands and paths.",
    mend="Save the file as UTF-8.",
)
INVALID_INDENTATION = error(
    "INVALID_INDENTATION",
    phase="lexer",
    what="A line is indented to a depth that no open block has.",
    why="Indentation alone says which block a line belongs to.",
    mend="Indent by two spaces for each level.",
)
INVALID_TOKEN = error(
    "INVALID_TOKEN",
    phase="lexer",
    what="A name holds a character that names can't have, or an operator is incomplete.",
    why="A name is a letter followed by letters, digits and single hyphens.",
    mend="Write `-` in place of `_` or a space, and `==` in place of `=`.",
)
UNTERMINATED_STRING = error(
    "UNTERMINATED_STRING",
    phase="lexer",
    what="A value opens with a double quote, but is not exactly one quoted string.",
    why="A value that starts with a quote is read as a JSON string, up to the end of the line.",
    mend="Close the string, or put the whole value in a `|` block.",
)
INVALID_JSON = error(
    "INVALID_JSON",
    phase="lexer",
    what="A value opens with `{` or `[`, but is not exactly one JSON value.",
    why="Such a value is read as strict JSON: no comments, trailing commas or repeated keys.",
    mend="Correct the JSON. If it is meant as text, as a leading `{{placeholder}}` is, put it in double quotes.",
)
AMBIGUOUS_COMMENT = error(
    "AMBIGUOUS_COMMENT",
    phase="lexer",
    what="A `#` touches the text before it.",
    why="It could start a comment or be part of the value, and cutting a command or URL short would go unnoticed.",
    mend="Quote the value to keep the `#`, or put a space before it to start a comment.",
)
SOURCE_LIMIT_EXCEEDED = error(
    "SOURCE_LIMIT_EXCEEDED",
    phase="parser",
    what="A file is too large, or something in it is nested too deeply.",
    why="The limits are far above real use, and keep a runaway file from exhausting memory.",
    mend="Split the workflow, or move the data to a file of its own.",
)
EXPECTED_TOKEN = error(
    "EXPECTED_TOKEN",
    phase="parser",
    what="Something is missing or out of place, such as a colon, a value or an operand.",
    why="The line can't be understood without it.",
    mend="Add what the message names.",
)
UNEXPECTED_DECLARATION = error(
    "UNEXPECTED_DECLARATION",
    phase="parser",
    what="A line at the left margin is not the declaration that belongs there.",
    why="A file is `Rattish: 1`, then `Workflow:`, then any number of `Node name:` blocks.",
    mend="Correct the header, or indent the line if it is a field.",
)
UNSUPPORTED_VERSION = error(
    "UNSUPPORTED_VERSION",
    what="The file asks for a version of the language other than 1.",
    why="Another version might give the same text another meaning.",
    mend="Start the file with `Rattish: 1`.",
)
ARTIFACT_IO_ERROR = error(
    "ARTIFACT_IO_ERROR",
    phase="lowering",
    what="A file can't be read or written.",
    why="It is missing, is a folder, or its permissions forbid it.",
    mend="Check the path and its permissions.",
)
BINDING_LITERAL_LOOKS_LIKE_REFERENCE = warning(
    "BINDING_LITERAL_LOOKS_LIKE_REFERENCE",
    what="A binding looks like a reference or an expression, but is read as plain text.",
    why="The node would get the words themselves, not the value that they seem to name.",
    mend="Correct the expression, or quote the value if it is meant as text.",
)
FOREIGN_SYNTAX = warning(
    "FOREIGN_SYNTAX",
    what="Something is written as in YAML or GitHub Actions, and means something else here.",
    why="Single quotes around a value, and the `$` of `${{ … }}`, would become part of the text.",
    mend='Quote with `"`, and write a placeholder as `{{name}}`.',
)


def from_problem(problem: Problem) -> Diagnostic:
    """The diagnostic for something that the parser found."""
    return CODES[problem.code].at(problem.span, problem.message, fixes=[problem.fix] if problem.fix else [])
