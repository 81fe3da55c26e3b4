"""A real Dask scheduler and workers, each a process, on the loopback address alone."""

import os
import subprocess
import sys

PROGRAM = """
import asyncio, sys, distributed
protocol, threads, scratch, *scheduler = sys.argv[1:]
place = dict(protocol=protocol, host="127.0.0.1", port=0, dashboard=False, dashboard_address="127.0.0.1:0")
async def main():
    if scheduler:
        server = distributed.Worker(*scheduler, nthreads=int(threads), local_directory=scratch, **place)
    else:
        server = distributed.Scheduler(**place)
    async with server:
        print(server.address, flush=True)
        await server.finished()
asyncio.run(main())
"""


class Cluster:
    def __init__(self, folder, *, workers=2, threads=1, protocol="tcp", env=None):
        self.log = folder / "dask.log"
        self._command = [protocol, str(threads), str(folder)]
        self._environment = os.environ | (env or {})
        self._processes = []
        self.scheduler = self._start("")
        self.address = self.scheduler.stdout.readline().strip()
        self.workers = self.add_workers(workers)

    def add_workers(self, count, prelude=""):
        workers = [self._start(prelude, self.address) for _ in range(count)]
        for worker in workers:
            assert worker.stdout.readline(), self.log.read_text()
        return workers

    def _start(self, prelude, *scheduler):
        command = [sys.executable, "-c", prelude + PROGRAM, *self._command, *scheduler]
        with self.log.open("a") as log:
            process = subprocess.Popen(command, env=self._environment, stdout=subprocess.PIPE, stderr=log, text=True)
        self._processes.append(process)
        return process

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in reversed(self._processes):
            process.kill()
            process.communicate()
