"""The node types that start a process."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

from rattish_compiler.contracts.declare import Config, PathText, Schema, Text, about, node_type
from rattish_compiler.shell.plan import Script

type Shell = Literal["auto", "bash", "powershell"]

PROCESS_TYPES = frozenset({"bash-command", "shell-script", "python-script"})


class CommandOutput(TypedDict):
    stdout: Annotated[str, about("All that the process wrote to standard output.")]
    text: Annotated[str, about("`stdout` without its final newlines.", addition=True)]
    stderr: Annotated[str, about("All that the process wrote to standard error.")]
    exit_code: Annotated[int, about("The exit status, which is 0, since any other fails the node.")]
    truncated: Annotated[bool, about("Whether `stdout` was too long to keep. Reading it then fails the reader.")]
    data: NotRequired[Annotated[Any, about("`stdout` parsed as JSON, given an `output-schema`.", addition=True)]]


class ScriptOutput(CommandOutput):
    script_path: Annotated[str, about("The script's absolute path.")]


class Process(Config, kw_only=True):
    """What the three process types share. Every local but `stdin` is also an environment variable."""

    stdin: Annotated[str, about("The text of standard input, which is otherwise empty.", port="only")] = ""
    env: Annotated[dict[str, str], about("Environment variables to add. A local of the same name wins.")] = {}
    output_schema: Annotated[
        Schema | None, about("Standard output is JSON of this shape, and becomes `output.data`.", addition=True)
    ] = None


@node_type("bash-command", output=CommandOutput)
class BashCommand(Process, kw_only=True):
    """Runs a command with `bash`, and fails if its exit status isn't 0."""

    command: Annotated[Script, about("The command. A placeholder in it is data, never code.", place="shell")]
    working_dir: Annotated[PathText | None, about("The folder to run in, by default the project's.")] = None
    shell: Annotated[Shell, about("The shell. `auto` is `bash`, and `powershell` doesn't run here.")] = "auto"


class ScriptFile(Process, kw_only=True):
    script_path: Annotated[PathText, about("The script. It needn't be executable.")]
    args: Annotated[list[str], about("The script's arguments, one word each.")] = []


@node_type("shell-script", output=ScriptOutput)
class ShellScript(ScriptFile, kw_only=True):
    """Runs a script file with `bash` in the project's folder, and fails if its exit status isn't 0."""

    shell: Annotated[Shell, about("The shell. `auto` is `bash`, and `powershell` doesn't run here.")] = "auto"


@node_type("python-script", output=ScriptOutput)
class PythonScript(ScriptFile, kw_only=True):
    """Runs a script file with Python in the project's folder, and fails if its exit status isn't 0."""


@node_type("python-function", output=Any, addition=True)
class PythonFunction(Config):
    """Calls a Python function in a warm worker process. Locals are its keyword arguments, its result the output."""

    function: Annotated[Text, about("The function, as `tasks.py:name` or `package.module:name`.", literal=True)]
    returns: Annotated[
        list[Text] | None, about("Names for the members of a returned tuple, which make it an object.", literal=True)
    ] = None
    python: Annotated[
        Text | None,
        about("The interpreter. By default the active virtual environment's, else the project's, else Rattish's own."),
    ] = None
