"""The workers that a run can use, as they come and go."""

# Much of Dask has no annotations.
# mypy: allow-untyped-calls

import asyncio
from contextlib import suppress
from typing import Self

from distributed import Client
from distributed.comm.core import connect

from rattish_runtime.cluster import host, messages
from rattish_runtime.cluster.link import Link, WorkerLost
from rattish_runtime.job import Site
from rattish_runtime.outcomes import NodeError, Refusal
from rattish_runtime.processes.orphans import end_orphans

UNAVAILABLE = "RATTISH_CLUSTER_UNAVAILABLE"
CONNECT_TIMEOUT = 10.0
WAIT_FOR_A_WORKER = 60.0
_ROLL_CALL = 1.0
_SLOWEST_ANSWER = 30.0
# Given as text, since the scheduler unpickles a task and need not have Rattish installed.
_STAY = "from rattish_runtime.cluster.host import stay; stay(run_id)"


def refusal(message: str) -> Refusal:
    return Refusal(message, UNAVAILABLE, status=1)


class Fleet:
    def __init__(self, client: Client, address: str, site: Site, sends_secrets: bool) -> None:
        self._client = client
        self._address = address
        self._site = site
        self._sends_secrets = sends_secrets
        self._links: dict[str, Link] = {}
        self._stays: dict[str, object] = {}  # a Dask task lasts only while its future is held
        self._unfit: dict[str, str] = {}  # why, by address
        self._trouble: str | None = None
        self._watching: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Self:
        """Raises `Refusal` unless there are workers, and all of them are fit."""
        try:
            await self._call_roll()
            self._watching = asyncio.create_task(self._watch())
            if not self._unfit:
                await self.pick()
            if self._unfit:
                raise refusal(self._trouble or "\n".join(self._unfit.values()))
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._watching:
            self._watching.cancel()
            await asyncio.wait([self._watching])
        self._stays.clear()
        await asyncio.gather(*(link.close() for link in self._links.values()))
        await asyncio.to_thread(end_orphans, self._site.folder)  # of workers on this machine that were lost

    async def pick(self) -> Link:
        """The least busy worker."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + WAIT_FOR_A_WORKER
        while not self._trouble:
            if living := [link for link in self._links.values() if link.is_alive]:
                return min(living, key=lambda link: link.load)
            if clock() > deadline:
                message = f"The cluster at {self._address} has had no worker to use for {WAIT_FOR_A_WORKER:.0f} s."
                self._trouble = "\n".join([message, *self._unfit.values()])
            await asyncio.sleep(0.05)
        raise refusal(self._trouble)

    async def sweep(self) -> None:
        """Have each worker end what a lost one left running on its machine."""
        for link in list(self._links.values()):
            with suppress(WorkerLost, NodeError):
                await link.sweep()

    def take_news(self) -> list[str]:
        """Why workers that came later aren't used. Each is told once."""
        news = [reason for reason in self._unfit.values() if reason]
        self._unfit = dict.fromkeys(self._unfit, "")
        return news

    async def _watch(self) -> None:
        try:
            while True:
                await asyncio.sleep(_ROLL_CALL)
                await self._call_roll()
        except Refusal as lost:
            self._trouble = str(lost)
            for link in self._links.values():
                link.cut()

    async def _call_roll(self) -> None:
        try:
            async with asyncio.timeout(_SLOWEST_ANSWER):
                # The client drops its scheduler once it has given up reconnecting.
                scheduler = self._client.scheduler
                if scheduler is None:
                    raise ConnectionError
                workers = (await scheduler.identity(n_workers=-1))["workers"]
        except OSError, RuntimeError:
            raise refusal(f"The Dask scheduler at {self._address} no longer answers.") from None
        for address, link in list(self._links.items()):
            if address not in workers:
                link.cut()
            if not link.is_alive:
                del self._links[address], self._stays[address]
        self._unfit = {address: reason for address, reason in self._unfit.items() if address in workers}
        arrivals = workers.keys() - self._links.keys() - self._unfit.keys()
        await asyncio.gather(*(self._admit(address, workers[address]["nthreads"]) for address in sorted(arrivals)))

    async def _admit(self, address: str, slots: int) -> None:
        try:
            async with asyncio.timeout(2 * _SLOWEST_ANSWER):
                problem = await self._misfit(address) or await self._join(address, slots)
        except (OSError, RuntimeError, WorkerLost) as error:
            problem = (
                f"can't be reached from here ({str(error) or 'no answer'}). Rattish connects to each worker directly."
            )
        except NodeError as error:
            problem = f"isn't ready. {error}"
        if problem:
            self._unfit[address] = f"The worker {address} {problem}"

    async def _misfit(self, address: str) -> str | None:
        root, source = str(self._site.root), self._site.source
        ours = messages.survey(root, source)
        answers = await self._client.run(host.install, root=root, source=source, workers=[address], on_error="return")
        theirs = answers[address]
        install = f"Install Rattish {ours['version']} there, with its `cluster` extra, and restart the worker."
        if isinstance(theirs, OSError):
            return f"can't be checked: {theirs}"
        if isinstance(theirs, Exception):
            return f"can't load Rattish: {theirs}. {install}"
        if theirs["version"] != ours["version"]:
            return f"has Rattish {theirs['version']}, and this is {ours['version']}. {install}"
        if theirs["project"] != ours["project"]:
            sees = "doesn't see" if theirs["project"] is None else "sees other files in"
            return f"{sees} {root}. Put the project on a file system that every machine has at the same path."
        return None

    async def _join(self, address: str, slots: int) -> str | None:
        site = self._site
        comm = await connect(address, timeout=CONNECT_TIMEOUT, **self._client.connection_args)
        await comm.write({"op": messages.OPERATION, "reply": False})
        link = Link(address, comm, slots)
        try:
            if self._sends_secrets and not link.is_private:
                link.cut()
                return "is on another host, with no TLS, and this workflow would send it a secret. Set up Dask's TLS."
            secrets = site.secrets.values if link.is_private and self._sends_secrets else {}
            await link.open(messages.Open(site.run_id, site.root, site.folder, secrets))
        except BaseException:
            link.cut()
            raise
        self._links[address] = link
        key = f"rattish-{site.run_id}-{id(link):x}"
        self._stays[address] = self._client.submit(exec, _STAY, {"run_id": site.run_id}, key=key, workers=[address])
        return None
