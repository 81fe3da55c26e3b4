"""From a run's journal to a run that is ready to go on."""

from collections.abc import Mapping
from pathlib import Path

from rattish_compiler.diagnostics.wording import counted
from rattish_compiler.graph import Graph
from rattish_compiler.values import Json
from rattish_runtime.inputs import complete_inputs
from rattish_runtime.journal.consent import Dialogue, Wishes
from rattish_runtime.journal.journal import Journal
from rattish_runtime.outcomes import Refusal
from rattish_runtime.preflight import gather_secrets, preflight
from rattish_runtime.processes.orphans import end_orphans
from rattish_runtime.running import Run, secret_environment


def reopen(
    journal: Journal,
    graph: Graph,
    *,
    given: Mapping[str, Json] | None = None,
    env_file: Path | None = None,
    wishes: Wishes | None = None,
    dialogue: Dialogue | None = None,
) -> Run:
    """`graph` is the workflow as it is now, and `given` holds password inputs and any that an edit has added.

    Whatever can refuse comes before the first change to the journal.
    """
    dialogue = dialogue or Dialogue()
    if not journal.root.is_dir():
        raise Refusal(f"The run's folder, {journal.root}, is no longer there. Put it back to resume.")
    if env_file is None and (remembered := journal.header.env_file) and Path(remembered).is_file():
        env_file = Path(remembered)
    environment = secret_environment(env_file)

    given = dict(given or {})
    for name in journal.header.passwords:
        if name not in given:
            if (password := dialogue.password(name)) is None:
                raise Refusal(
                    f"The input `{name}` is a password, so it wasn't stored. Give it as --input {name}=VALUE."
                )
            given[name] = password
    defaults = {name: declared.default for name, declared in graph.workflow.inputs.items() if declared.has_default}
    secrets = gather_secrets(graph, environment, defaults | given)
    for name in journal.secret_names():
        # The records may still refer to one that the workflow no longer uses.
        if (value := given.get(name.removeprefix("input.")) if "." in name else environment.get(name)) is not None:
            secrets.add(name, value)

    journal.unlock(secrets)
    for name in given.keys() & journal.inputs.keys():
        if given[name] != journal.inputs[name] and f"input.{name}" not in secrets.values:
            raise Refusal(f"A resume keeps the run's inputs. To use another value for `{name}`, start a new run.")
    merged = {**journal.inputs, **given}
    dropped = journal.inputs.keys() - graph.workflow.inputs.keys()
    inputs = complete_inputs(graph.workflow, {name: merged[name] for name in merged.keys() - dropped})
    preflight(graph, journal.root, environment, is_fresh=False)

    plan = journal.resume(graph, inputs, wishes or Wishes(), dialogue)
    if ended := end_orphans(journal.folder):
        dialogue.tell(f"Ended {counted(ended, 'command')} that had outlived the last runner.")
    for sentence in plan.sentences():
        dialogue.tell(sentence)
    return Run(graph, journal, secrets, environment)
