"""Blocking calls that a cancelled node must not wait for."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread


async def abandonable[T](call: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, except that the process can exit while the call still waits on the network."""
    future: Future[T] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(call())
            except Exception as error:
                future.set_exception(error)

    Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(future)
