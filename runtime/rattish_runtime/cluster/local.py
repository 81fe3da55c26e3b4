"""A small Dask cluster on this machine. Run as a program, this is one of its workers.

Every part is given a protocol and the loopback address. Left to itself, Dask listens on all interfaces, and finds its
own address by aiming a socket at a public one. Loopback is open to every user of the machine, so each part also demands
a certificate that is made for this run. The workers get it through a pipe, as others can read their arguments.
"""

import asyncio
import os
import pickle
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from subprocess import DEVNULL, PIPE
from tempfile import TemporaryDirectory
from typing import Any

import dask.config
from distributed import Scheduler, Security, Worker

LOOPBACK: dict[str, Any] = {
    "protocol": "tls",
    "host": "127.0.0.1",
    "port": 0,
    "dashboard": False,
    "dashboard_address": "127.0.0.1:0",
}
_WORKERS = 2
_SLOWEST_START = 60.0


@asynccontextmanager
async def local_cluster() -> AsyncIterator[tuple[str, Security]]:
    """Gives the scheduler's address and the credentials for it, once the workers have joined."""
    security = Security.temporary()  # type: ignore[no-untyped-call]
    async with AsyncExitStack() as stack:
        with dask.config.set({"distributed.scheduler.http.routes": []}):
            scheduler = await stack.enter_async_context(Scheduler(security=security, **LOOPBACK))
        scratch = stack.enter_context(TemporaryDirectory(prefix="rattish-dask-"))
        workers = []
        for _ in range(_WORKERS):
            # In a session of its own, since Ctrl-C is for the caller, which still has `finally` to run.
            command = sys.executable, "-P", "-m", __name__, scheduler.address, scratch
            worker = await asyncio.create_subprocess_exec(
                *command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True
            )
            stack.push_async_callback(_stop, worker)
            workers.append(worker)
            assert worker.stdin
            worker.stdin.write(pickle.dumps(security))
            worker.stdin.close()
        deadline = asyncio.get_running_loop().time() + _SLOWEST_START
        while len(scheduler.workers) < _WORKERS:
            if any(worker.returncode is not None for worker in workers) or asyncio.get_running_loop().time() > deadline:
                raise ChildProcessError("its workers didn't start.")
            await asyncio.sleep(0.02)
        yield scheduler.address, security


async def _stop(worker: asyncio.subprocess.Process) -> None:
    """By now it has ended the run's commands, and holds nothing else."""
    with suppress(ProcessLookupError):
        worker.kill()
    await worker.wait()


async def _work(scheduler: str, scratch: str) -> None:
    """Until the scheduler goes, as it does with a killed caller."""
    threads = max(1, (os.process_cpu_count() or 1) // _WORKERS)
    with dask.config.set({"distributed.worker.http.routes": []}):
        async with Worker(
            scheduler,
            security=pickle.load(sys.stdin.buffer),
            nthreads=threads,
            memory_limit=0,
            local_directory=scratch,
            death_timeout=_SLOWEST_START,
            **LOOPBACK,
        ) as worker:
            await worker.finished()


if __name__ == "__main__":
    asyncio.run(_work(*sys.argv[1:]))
