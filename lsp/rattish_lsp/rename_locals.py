"""A local's name also matters where no placeholder shows it: as a port, an argument or an environment variable."""

import re
from collections.abc import Iterator

from rattish_compiler.analysis import Analysis
from rattish_compiler.contracts.catalog import NODE_TYPES
from rattish_compiler.project import Project, Reader
from rattish_compiler.shell.variables import find_reading, is_exported, variable_name
from rattish_grammar.problems import Edit
from rattish_grammar.tree import Scalar
from rattish_lsp.slots import own_fields

CALLERS = {"workflow": "an input of the child workflow", "python-function": "a parameter of the Python function"}
FILES_THAT_READ_LOCALS = ("script-path", "template-path", "prompt-path")
SCRIPT = re.compile(r"\./[\w/-]+|.+\.(?:sh|bash|py)")
# Each is consumed whole, so a variable is seen only where the shell would expand it.
SHELL_PIECE = r"\\.|'[^']*'|" r'"(?:\\.|[^"\\])*"'


class Refused(Exception):
    """The message tells the author why a rename can't be made."""


def rename_outside_placeholders(analysis: Analysis, node: str, old: str, new: str, read: Reader) -> list[Edit]:
    """The edits that keep the node's command reading the local. Refuses if something else depends on either name."""
    node_type = analysis.model.node_type(node)
    if node_type in CALLERS:
        raise Refused(f"This name is {CALLERS[node_type]}. Rename it there.")
    specs = own_fields(NODE_TYPES.get(node_type))
    values = {each.name.key: each.value for each in analysis.model.nodes[node].fields if isinstance(each.value, Scalar)}
    files = dict(_files(Project(analysis.folder, read), values))
    for name in (old, new):
        if name in specs and specs[name].port:
            raise Refused(f"`{name}` is a port of a `{node_type}` node, so the name has a meaning of its own.")
        for file, text in files.items():
            if find_reading(text, name):
                raise Refused(f"`{file}` reads the variable `{variable_name(name)}`, which this would change.")
            if re.search(rf"\{{\{{\s*{name}(?![\w-])", text, re.IGNORECASE):
                raise Refused(f"`{file}` has the placeholder `{name}`, which this would change.")
    return _variables(values["command"], old, new) if "command" in values else []


def _files(project: Project, values: dict[str, Scalar]) -> Iterator[tuple[str, str]]:
    paths = [values[field].text for field in FILES_THAT_READ_LOCALS if field in values]
    if "command" in values:
        # A script that the command starts inherits the variables.
        paths += filter(SCRIPT.fullmatch, re.findall(r"[\w./-]+", values["command"].text))
    for path in paths:
        try:
            yield path, project.read(project.locate(path)).decode(errors="replace")
        except OSError:
            continue


def _variables(command: Scalar, old: str, new: str) -> list[Edit]:
    script, before, after = command.text, variable_name(old), variable_name(new)
    if is_exported(new) and re.search(rf"\b{after}\b", script):
        raise Refused(f"The command already uses `{after}`, which would become this local's variable.")
    if not is_exported(old) or not find_reading(script, old):
        return []
    if not is_exported(new):
        raise Refused(f"The command reads `{before}`, and a local named `{new}` isn't exported.")
    inert = [piece.span() for piece in re.finditer(SHELL_PIECE, script, re.DOTALL) if not piece[0].startswith('"')]
    mentions = list(re.finditer(rf"(\$\{{?#?)?\b({before})\b", script))
    if any(not each[1] or any(start <= each.start() < end for start, end in inert) for each in mentions):
        raise Refused(f"The command does more with `{before}` than expand it, so rename that by hand first.")
    return [Edit(command.source_span(*each.span(2)), after) for each in mentions]
