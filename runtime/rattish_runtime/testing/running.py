"""One test from end to end. It keeps no journal, and its run's folder is removed afterwards."""

import asyncio
import os
import shutil
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from msgspec import Struct
from msgspec.structs import replace

from rattish_compiler.diagnostics.codes.testing import TEST_FAILED
from rattish_compiler.diagnostics.model import Diagnostic
from rattish_compiler.expressions.text import mask
from rattish_compiler.testing.cases import Case
from rattish_compiler.values import Json
from rattish_runtime.clock import Clock
from rattish_runtime.driver import Driver
from rattish_runtime.inputs import complete_inputs, file_inputs
from rattish_runtime.job import Site
from rattish_runtime.outcomes import Refusal
from rattish_runtime.preflight import gather_secrets, preflight, secret_names
from rattish_runtime.scheduler.core import Scheduler, Setting
from rattish_runtime.testing.aftermath import Aftermath
from rattish_runtime.testing.answerer import Mocks, real_nodes
from rattish_runtime.testing.creations import ImaginedCreations
from rattish_runtime.testing.judging import judge
from rattish_runtime.testing.timing import StillClock

_RUN_ID = "test"


class Result(Struct):
    """The problems are masked, and their spans are in the test's file."""

    problems: list[Diagnostic]
    was_interrupted: bool = False


async def run_case(case: Case, test_folder: Path) -> Result:
    with TemporaryDirectory(prefix="rattish-test-") as folder:
        try:
            inputs = _inputs(case, test_folder, Path(folder))
            site = _site(case, inputs, Path(folder))
        except Refusal as refusal:
            return Result([TEST_FAILED.at(case.span, f"The run can't start. {' '.join(str(refusal).split())}")])
        with mask.set(site.secrets.mask):
            result = await _run(case, inputs, site)
    result.problems = [replace(each, message=site.secrets.mask(each.message)) for each in result.problems]
    return result


def _inputs(case: Case, test_folder: Path, run_folder: Path) -> dict[str, Json]:
    """As in a real run, a file input is a copy."""
    workflow = case.graph.workflow
    inputs = complete_inputs(workflow, case.inputs)
    for name, value in inputs.items():
        if workflow.inputs[name].schema.get("format") == "file":
            inputs[name] = str(test_folder / os.path.expanduser(value))
    for name, file in file_inputs(workflow, inputs).items():
        try:
            (run_folder / "inputs" / name).mkdir(parents=True)
            inputs[name] = str(shutil.copyfile(file, run_folder / "inputs" / name / file.name))
        except OSError as error:
            raise Refusal(f"Can't copy {file} for the input `{name}`: {error.strerror}.") from None
    return inputs


def _site(case: Case, inputs: dict[str, Json], folder: Path) -> Site:
    """Only a real node gets a secret from the environment."""
    graph, root = case.graph, case.workflow.parent.resolve()
    real = list(real_nodes(case))
    environment = {**os.environ, **case.secrets}
    if real or not graph.workflow.nodes:
        identities = set(map(id, real))
        preflight(graph, root, environment, will_run=lambda node: id(node) in identities)

    nodes = (node for workflow in graph.workflows.values() for node in workflow.nodes.values())
    values = {name: f"made-up-{name}" for node in nodes for name in secret_names(node, needed=True)}
    for name in (name for node in real for name in secret_names(node)):
        values.pop(name, None)
        values |= {name: environment[name]} if name in environment else {}
    secrets = gather_secrets(graph, values | case.secrets, inputs)
    return Site(_RUN_ID, root, folder, secrets, case.events, graph.main, environment)


async def _run(case: Case, inputs: dict[str, Json], site: Site) -> Result:
    clock, mocks = Clock(skips_waits=True) if case.real else StillClock(), Mocks(case)
    aftermath = Aftermath(case)
    setting = Setting(
        now=clock.now,
        random=Random(0).random,
        inputs=inputs,
        events=case.events,
        secrets=site.secrets.values,
        run_id=_RUN_ID,
        creations=ImaginedCreations(case, site),
        observer=aftermath,
    )
    scheduler = Scheduler(case.graph, setting)
    aftermath.top = scheduler.top.lineage

    driver = Driver(scheduler, site, mocks, clock)
    is_late = False

    def give_up() -> None:
        nonlocal is_late
        is_late = True
        driver.interrupt()
        driver.interrupt()  # `finally` may be what never ends

    alarm = asyncio.get_running_loop().call_later(case.timeout, give_up)
    with driver.stopping_on_signals():
        try:
            verdict = await driver.run()
        finally:
            alarm.cancel()
            await site.close()
    if mocks.problems:
        return Result(list(mocks.problems.values()))
    if verdict.status == "interrupted":
        return Result([_late(case, mocks)]) if is_late else Result([], was_interrupted=True)
    return Result(list(judge(case, verdict, mocks.starts, aftermath)))


def _late(case: Case, mocks: Mocks) -> Diagnostic:
    message = f"The run hadn't ended after {case.timeout:g} s of real time."
    for path, count in mocks.starts.most_common(1):
        message += f" `{path}` had started {count:,} times." * (count > 1)
    hint = "A mock repeats its last answer, in no time unless it has `takes`. For slow real nodes, raise `timeout`."
    return TEST_FAILED.at(case.span, message, hint=hint)
