"""What is wrong with a `*.test.rattish` file, and why a test fails."""

from rattish_compiler.diagnostics.model import error

TEST_WORKFLOW_UNRESOLVED = error(
    "TEST_WORKFLOW_UNRESOLVED",
    what="The workflow that a test names can't be read, or is itself a file of tests.",
    why="There is nothing to run, and nothing to check the mocks against.",
    mend="Set `workflow` to its path, which starts at the test file's folder.",
)
TEST_VALUE_MISMATCH = error(
    "TEST_VALUE_MISMATCH",
    what="A mock, an item, an input or an expected output doesn't have the type that the workflow gives it.",
    why="The test would try something that no real run can meet.",
    mend="Correct the value, or the member's name. What you leave out of a mock is filled in.",
)
TEST_FAILED = error(
    "TEST_FAILED",
    phase="runtime",
    what="A test's run didn't go as the test expects.",
    why="The workflow, or the test, is wrong.",
    mend="Compare the actual values in the message with what you meant.",
)
TEST_NOT_MOCKED = error(
    "TEST_NOT_MOCKED",
    phase="runtime",
    what="A test reached a node with outside effects, and has no answer for it.",
    why="A test does no real work unless it asks to.",
    mend="Give the node an answer under `mock`, or list it under `real`.",
)
