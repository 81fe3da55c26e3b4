"""All that the REPL remembers from one entry to the next."""

import re
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from rattish.repl.debugger import Traps
from rattish.repl.execution import Execution
from rattish.repl.printer import Printer
from rattish.repl.snapshot import Snapshot, Stop
from rattish.repl.workbook import Workbook, name_of_block
from rattish_compiler.diagnostics.codes.node_types import SUSPECTED_PLAINTEXT_SECRET
from rattish_compiler.diagnostics.wording import near_names
from rattish_compiler.graph import Graph, Input, Workflow
from rattish_compiler.values import Json
from rattish_lsp.completion.expressions import Place
from rattish_runtime.inputs import complete_inputs, file_inputs, is_password, parse_assignments
from rattish_runtime.journal.header import new_run_id
from rattish_runtime.outcomes import Refusal
from rattish_runtime.running import secret_environment
from rattish_runtime.secrets import Secrets

_SECRET = re.compile(r'secret\["([^"]+)"\]', re.IGNORECASE)
_ASSIGNMENT = re.compile(r":\w*\s+([\w-]*)\s*=(?!=)")


class Session:
    """Making one prints nothing, as that happens behind the prompt."""

    execution: Execution | None = None  # a run that is stopped
    opened: Stop | None = None  # a failure of a past run
    question: Callable[[], None] | None = None  # what a yes would do
    turned_down = ""  # the latest block that had errors
    draft = ""  # what the next prompt starts with
    is_over = False
    was_interrupted = False
    has_greeted = False

    def __init__(self, file: Path | None, assignments: list[str], env_file: Path | None) -> None:
        self.env_file = env_file and env_file.absolute()
        self.environment = secret_environment(env_file)
        self.secrets = Secrets()
        self.printer = Printer(self.secrets)
        self.traps = Traps()
        self.snapshot = Snapshot()
        self.given: dict[str, Json] = {}
        self.earlier: list[Workbook] = []
        self.workbook = Workbook.read(file) if file else Workbook()
        self._survey()
        if assignments:
            self.give(assignments)

    @property
    def has_failed(self) -> bool:
        return self.printer.has_shown_error

    @property
    def stop(self) -> Stop | None:
        return next(iter(self.execution.debugger.stops), None) if self.execution else self.opened

    def close(self) -> None:
        execution, self.execution = self.execution, None
        if execution and not execution.is_over:
            execution.cancel()

    # The workflow

    def adopt(self, workbook: Workbook) -> None:
        # Without its analysis, which is large.
        self.earlier.append(self.workbook.with_text(self.workbook.text))
        self.workbook = workbook
        self._survey()

    def refresh(self) -> None:
        """Look again at the files that the workflow names."""
        self.workbook = self.workbook.with_text(self.workbook.text)
        self._survey()

    def _survey(self) -> None:
        analysis = self.workbook.analysis
        for file in {None, *analysis.dependencies}:
            self.learn_secrets(analysis.text_of(file))
        self.inputs()  # so that a password's default is masked

    def sketch(self) -> Graph:
        """For what can be done while nodes are still to come."""
        workbook = self.workbook
        if workbook.sketch is None:
            errors = [each for each in workbook.analysis.diagnostics if not workbook.may_wait(each)]
            self.printer.report(workbook.analysis, errors)
            raise Refusal("The workflow has errors to mend first.")
        return workbook.sketch

    def node_named(self, written: str) -> str:
        name, nodes = written.lower(), self.workbook.analysis.model.nodes
        stop = self.stop
        if name not in nodes and stop and stop.model and name in stop.model.nodes and not stop.is_in_workbook:
            raise Refusal(f"`{name}` belongs to another workflow than the loaded one. To work on it, :load its file.")
        if name not in nodes:
            guesses = "".join(f" Did you mean `{guess}`?" for guess in near_names(name, nodes)[:1])
            raise Refusal(f"No node is named `{written}`.{guesses}")
        return name

    def rescue(self) -> None:
        """Keep unsaved work, which spares a question on the way out."""
        from rattish.repl.history import own_file

        if self.workbook.is_changed:
            try:
                path = own_file(f"unsaved-{new_run_id()}.rattish")
                path.write_bytes(self.workbook.text.encode())
                self.printer.note(f"Your unsaved workflow is in {path}")
            except OSError, Refusal:
                self.printer.note(f"Your unsaved workflow can't be kept in a file. Here it is:\n{self.workbook.text}")

    # Inputs and secrets

    @property
    def _declared(self) -> dict[str, Input]:
        """These are known even while nodes have errors."""
        return self.workbook.analysis.model.declared_inputs

    def give(self, assignments: list[str]) -> None:
        if self.workbook.header_errors:
            raise Refusal("The `Workflow:` block has errors to mend first. See them with :check")
        workflow = Workflow("", inputs={name: replace(each, required=False) for name, each in self._declared.items()})
        given = parse_assignments(workflow, assignments)
        self._hide_passwords(given)
        complete_inputs(workflow, given)
        self.given |= given | {name: str(path.absolute()) for name, path in file_inputs(workflow, given).items()}

    def inputs(self) -> dict[str, Json]:
        """Those that have a value, given or by default."""
        declared = self._declared
        values = {name: each.default for name, each in declared.items() if each.has_default}
        values |= {name: value for name, value in self.given.items() if name in declared}
        self._hide_passwords(values)
        return values

    def _hide_passwords(self, values: dict[str, Json]) -> None:
        for name, value in values.items():
            if name in self._declared and is_password(self._declared[name]) and isinstance(value, str):
                self.secrets.add(f"input.{name}", value)

    def learn_secrets(self, text: str) -> None:
        for name in self.environment.keys() & _SECRET.findall(text):
            self.secrets.add(name, self.environment[name])

    def without_secrets(self, typed: str) -> str:
        """An entry as the history file may hold it; empty if it may not."""
        if assignment := _ASSIGNMENT.match(typed):
            # Even an input that isn't known may be a password, under a misspelt name or schema.
            declared = self._declared.get(assignment[1].lower())
            if declared is None or is_password(declared) or self.workbook.header_errors:
                return assignment[0]
        if "\n" in typed and self._holds_credential(typed):
            return ""
        return self.secrets.mask(typed)

    def _holds_credential(self, block: str) -> bool:
        name = name_of_block(block)
        found = Workbook().with_blocks({name: block}).analysis.diagnostics
        return any(each.code == SUSPECTED_PLAINTEXT_SECRET.name for each in found)

    def place(self) -> Place | None:
        """Where an expression is checked now. None at a stop in a workflow whose text is lost."""
        if self.stop is None:
            return Place(self.workbook.analysis.model)
        return Place(self.stop.model, self.stop.node.id, self.stop.field) if self.stop.model else None

    def seen(self) -> Snapshot:
        """What an expression sees now."""
        inputs = self.inputs()
        if self.stop:
            return self.stop.snapshot
        self.snapshot.inputs = inputs
        return self.snapshot
