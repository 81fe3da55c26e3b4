"""A recorded run from end to end. `begin` does all that can refuse it; `Run.execute` does the work."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from pathlib import Path
from random import random

from rattish_compiler.graph import Graph
from rattish_compiler.values import Json
from rattish_runtime.attempts import Answerer, Handlers
from rattish_runtime.clock import Clock
from rattish_runtime.creations import MarkedCreations
from rattish_runtime.driver import Audience, Driver
from rattish_runtime.inputs import complete_inputs, file_inputs
from rattish_runtime.job import Site
from rattish_runtime.journal.catalog import run_folder
from rattish_runtime.journal.header import new_run_id
from rattish_runtime.journal.journal import Journal
from rattish_runtime.outcomes import Refusal, Verdict
from rattish_runtime.preflight import gather_secrets, preflight
from rattish_runtime.scheduler.core import Scheduler, Setting
from rattish_runtime.scheduler.ports import Observer
from rattish_runtime.secrets import Secrets, read_env_file

# Given the local answerer and the run, opens another that stands in front of it. It may raise `Refusal`.
type Delegate = Callable[[Answerer, Run], AbstractAsyncContextManager[Answerer]]


def secret_environment(env_file: Path | None) -> Mapping[str, str]:
    """Where secrets are looked up. The file wins, since it was asked for by name."""
    return os.environ if env_file is None else {**os.environ, **read_env_file(env_file)}


class Run:
    """A run that is ready to go, new or resumed. It owns its journal, and closes it at the end."""

    driver: Driver | None = None

    def __init__(self, graph: Graph, journal: Journal, secrets: Secrets, environment: Mapping[str, str]) -> None:
        self.graph = graph
        self.journal = journal
        self.id = journal.run_id
        self.site = Site(self.id, journal.root, journal.folder, secrets, journal.events, graph.main, environment)

    async def execute(
        self,
        observers: Sequence[Observer] = (),
        *,
        limit: int | None = None,
        delegate: Delegate | None = None,
        handle_signals: bool = True,
        clock: Clock | None = None,
    ) -> Verdict:
        """The verdict is unmasked."""
        journal, site, clock = self.journal, self.site, clock or Clock()
        setting = Setting(
            now=clock.now,
            random=random,
            inputs=journal.inputs,
            events=journal.events,
            secrets=site.secrets.values,
            run_id=self.id,
            started=journal.started,
            limit=limit,
            history=journal,
            creations=MarkedCreations(site.root, site.folder),
            observer=Audience([journal.observer, *observers]),
        )
        local = Handlers(journal)
        with journal:
            try:
                async with delegate(local, self) if delegate else nullcontext(local) as answerer:
                    self.driver = driver = Driver(Scheduler(self.graph, setting), site, answerer, clock)
                    with driver.stopping_on_signals() if handle_signals else nullcontext():
                        try:
                            return await driver.run()
                        finally:
                            # While signals are still ours, so that Ctrl-C can't leave a worker behind.
                            await site.close()
            finally:
                self.driver = None


def begin(
    graph: Graph,
    root: Path,
    inputs: Mapping[str, Json],
    events: Sequence[Json] = (),
    *,
    source: Path | None = None,
    env_file: Path | None = None,
    run_id: str | None = None,
) -> Run:
    """Check the inputs and the machine, and open a journal. Raises `Refusal`, and then nothing has been done."""
    inputs = complete_inputs(graph.workflow, inputs)
    files = file_inputs(graph.workflow, inputs)
    environment = secret_environment(env_file)
    secrets = gather_secrets(graph, environment, inputs)
    preflight(graph, root, environment)

    run_id = run_id or new_run_id()
    copies = {name: run_folder(run_id) / "inputs" / name / file.name for name, file in files.items()}
    inputs |= {name: str(copy) for name, copy in copies.items()}
    journal = Journal.create(
        graph, root, inputs, list(events), secrets, source=source, run_id=run_id, env_file=env_file
    )
    for name, copy in copies.items():
        try:
            copy.parent.mkdir(parents=True)
            shutil.copyfile(files[name], copy)
        except OSError as error:
            journal.close()
            shutil.rmtree(journal.folder)
            raise Refusal(f"Can't copy {files[name]} for the input `{name}`: {error.strerror}.") from None
    return Run(graph, journal, secrets, environment)
