"""The runner's side of its workers. Each does one call at a time, so ending one costs one item."""

import asyncio
import json
import os
import socket
from collections import defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from rattish_compiler.values import Json
from rattish_runtime.job import Job, Site
from rattish_runtime.outcomes import NodeError
from rattish_runtime.processes.capture import STDOUT_LIMIT, Relay
from rattish_runtime.processes.child import CHUNK
from rattish_runtime.processes.launcher import Launcher, launcher_of
from rattish_runtime.processes.results import describe_status, exit_code
from rattish_runtime.processes.roster import WORKER_VARIABLE
from rattish_runtime.processes.spawning import Launch
from rattish_runtime.workers.annotated import Annotated
from rattish_runtime.workers.interpreters import choose_interpreter

RESULT_LIMIT = 4 * STDOUT_LIMIT
# For exit handlers, and for files that a module holds open.
_TIME_TO_EXIT = 5.0
_DESCRIPTORS_EACH = 4
_PROGRAM = os.fsencode(Path(__file__).with_name("worker.py"))
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_decode = json.JSONDecoder().raw_decode


class Worker:
    def __init__(self, interpreter: str, launcher: Launcher) -> None:
        self.is_usable = True
        self._loop = asyncio.get_running_loop()
        self._stdout, self._stderr = Relay("stdout", None), Relay("stderr", None)
        self._received = bytearray()
        self._answered: asyncio.Future[None] | None = None
        marker = os.urandom(8).hex()
        with ExitStack() as theirs, ExitStack() as ours:
            near, far = socket.socketpair()
            theirs.enter_context(far)
            self._socket = ours.enter_context(socket.socket(fileno=launcher.descriptors.keep(near.detach())))
            lifeline, held = os.pipe()
            theirs.callback(os.close, lifeline)
            ours.callback(os.close, launcher.descriptors.keep(held))
            program, inherited = os.fsencode(interpreter), (far.fileno(), lifeline)
            environment = launcher.environment | {WORKER_VARIABLE: f"{WORKER_VARIABLE}={marker}".encode()}
            arguments = [program, _PROGRAM, *(b"%d" % number for number in inherited)]
            launch = Launch(program, arguments, environment, launcher.folder, inherited)
            self._child = launcher.start_now(launch, marker, self._stdout, self._stderr)
            self._held = ours.pop_all()
        self._socket.setblocking(False)
        self._loop.add_reader(self._socket, self._receive)

    async def call(self, name: str, arguments: dict[str, Json], job: Job) -> Json:
        request = (_encode((name, arguments, job.activation_id)) + "\n").encode()
        self._stdout.write = self._stderr.write = job.write
        try:
            self._answered = self._loop.create_future()
            with suppress(ConnectionError):
                await self._loop.sock_sendall(self._socket, request)
            # What it printed was in the pipes before its answer was, so the loop reads that before it resumes us.
            await self._answered
            if not self.is_usable:
                raise await self._crash(name)
        except BaseException:
            await self.stop()
            raise
        finally:
            self._stdout.write = self._stderr.write = None
        self._child.raise_if_unheard()
        answer = _decode(self._received.decode())[0]
        self._received.clear()
        if isinstance(answer, list):
            return answer[0]
        if "traceback" in answer:
            job.write("stderr", answer["traceback"])
        raise NodeError(answer.pop("kind"), answer.pop("message"), **answer)

    async def _crash(self, name: str) -> NodeError:
        if len(self._received) > RESULT_LIMIT:
            message = (
                f"The result of `{name}` is larger than the limit of {RESULT_LIMIT >> 20} MiB. Write it to a file."
            )
            return NodeError("configuration", message)
        await self._child.stop()
        status = await self._child.wait()
        message = f"The Python process that ran `{name}` {describe_status(status)}."
        return NodeError("command", message, exit_code=exit_code(status))

    def _receive(self) -> None:
        try:
            data = self._socket.recv(CHUNK)
        except ConnectionError:
            data = b""
        self._received += data
        if not data or len(self._received) > RESULT_LIMIT:
            self._hang_up()
        elif not data.endswith(b"\n"):
            return
        if self._answered and not self._answered.done():
            self._answered.set_result(None)

    def _hang_up(self) -> None:
        if self.is_usable:
            self.is_usable = False
            self._loop.remove_reader(self._socket)

    async def stop(self) -> None:
        self._hang_up()
        try:
            await self._child.stop()
        finally:
            self._held.close()

    async def retire(self) -> None:
        """Let it exit as any Python program does."""
        self._hang_up()
        self._socket.close()
        with suppress(TimeoutError):
            async with asyncio.timeout(_TIME_TO_EXIT):
                await self._child.wait()
        await self.stop()


class Pool:
    """As many workers as there are calls at once. Files in different folders never share one, as they may
    import different modules by one name."""

    def __init__(self, site: Site, launcher: Launcher) -> None:
        self._root = site.root
        self._launcher = launcher
        self._idle: dict[tuple[str | None, str], list[Worker]] = defaultdict(list)
        self._annotated: dict[str, Annotated] = {}
        self._busy = 0
        # Idle workers keep their descriptors, so half are left for commands.
        self._most = max(1, launcher.descriptors.ceiling // 2 // _DESCRIPTORS_EACH)
        self._turns = asyncio.Semaphore(self._most)

    @staticmethod
    async def of(site: Site) -> Pool:
        launcher = await launcher_of(site)
        return await site.shared(Pool, lambda: Pool(site, launcher))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*(worker.retire() for idle in self._idle.values() for worker in idle))

    async def call(self, python: str | None, name: str, arguments: dict[str, Json], job: Job) -> Json:
        if (annotated := self._annotated.get(name)) is None:
            annotated = self._annotated[name] = Annotated(name, self._root)
        annotated.check_arguments(arguments)
        idle = self._idle[python, name.rpartition("/")[0]]
        async with self._turns:
            self._busy += 1
            worker = None
            try:
                while idle and not idle[-1].is_usable:
                    await idle.pop().stop()
                worker = idle.pop() if idle else await self._start(python)
                result = await worker.call(name, arguments, job)
            finally:
                self._busy -= 1
                if worker:
                    idle.append(worker)
        annotated.check_result(result)
        return result

    async def _start(self, python: str | None) -> Worker:
        if self._busy + sum(map(len, self._idle.values())) > self._most:
            await max(self._idle.values(), key=len).pop(0).retire()
        return Worker(choose_interpreter(python, self._root), self._launcher)
