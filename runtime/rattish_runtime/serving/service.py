"""The whole service: the triggers and the runner side by side, until a signal comes."""

import asyncio
import signal
from contextlib import closing

from msgspec import Struct

from rattish_runtime.driver import STOP_SIGNALS
from rattish_runtime.extras import missing_extra
from rattish_runtime.outcomes import Refusal
from rattish_runtime.serving.queue import EventQueue
from rattish_runtime.serving.runner import Runner, Served
from rattish_runtime.serving.watch import Watch, Watcher


class Listen(Struct, frozen=True):
    host: str
    port: int
    token: str
    largest_body: int


async def serve(served: Served, watch: Watch | None, listen: Listen | None, capacity: int) -> None:
    """Raises `Refusal` if it can't start, or if its queue can't be written."""
    libraries = ["starlette", "uvicorn"] * bool(listen) + ["watchfiles"] * bool(watch and not watch.poll)
    for problem in missing_extra("serve", *libraries):
        raise Refusal(str(problem), problem.failure.code)

    with closing(EventQueue(served.source, capacity)) as queue:
        runner = Runner(served, queue)
        parts = [runner.serve]
        announcements = []
        if listen:
            from rattish_runtime.serving.webhook import Webhook

            webhook = Webhook(queue, listen.host, listen.port, listen.token, listen.largest_body)
            parts.append(webhook.serve)
            announcements.append(f"Listening on {webhook.url}")
        if watch:
            watcher = Watcher(queue, watch, served.tell, runner.was_running)
            await watcher.prepare()
            parts.append(watcher.serve)
            announcements.append(f"Watching {watcher.name}")

        tasks = [asyncio.create_task(part()) for part in parts]
        _cancel_on_signals(tasks)
        served.tell("\n".join(announcements))
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.wait(tasks)
        for error in [task.exception() for task in tasks if not task.cancelled()]:
            if error:
                raise error


def _cancel_on_signals(tasks: list[asyncio.Task[None]]) -> None:
    def stop() -> None:
        runner, *triggers = tasks
        runner.cancel()  # each time, as a second Ctrl-C cuts short a run's `finally`
        for trigger in triggers:
            if not trigger.cancelling():
                trigger.cancel()

    for each in STOP_SIGNALS:
        if signal.getsignal(each) is not signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(each, stop)
