"""Reading a response in bounded memory."""

from contextlib import aclosing
from email.utils import mktime_tz, parsedate_tz
from time import time
from typing import Any, Final

import httpx2

from rattish_runtime.network.proxies import ProxiedClient

LARGEST_RESPONSE: Final = 64 << 20
_LONGEST_WAIT: Final = 300


class Oversized(httpx2.RequestError):
    def __init__(self) -> None:
        super().__init__(f"the response is larger than the limit of {LARGEST_RESPONSE >> 20} MiB")


async def read_up_to(response: httpx2.Response, limit: int) -> tuple[bytes, bool]:
    """The unpacked content, and whether it went on past `limit`. The response is closed."""
    content = bytearray()
    async with aclosing(response):
        async for piece in response.aiter_bytes():
            content += piece
            if len(content) > limit:
                del content[limit:]
                return bytes(content), True
    return bytes(content), False


class BoundedClient(ProxiedClient):
    """A client to hand to an SDK, which would otherwise read a response of any size."""

    def __init__(self, *, event_streams: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self._passes_event_streams = event_streams

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        options["stream"] = True
        response = await super().send(request, **options)
        if self._passes_event_streams and response.headers.get("content-type", "").startswith("text/event-stream"):
            return response
        content, cut = await read_up_to(response, LARGEST_RESPONSE)
        if cut:
            raise Oversized
        response.headers.pop("content-encoding", None)
        whole = httpx2.Response(response.status_code, headers=response.headers, content=content, request=request)
        whole.next_request = response.next_request
        return whole


def retry_advice(response: httpx2.Response) -> dict[str, Any]:
    """What `Retry-After` asks for, as the details of a failure."""
    asked = response.headers.get("retry-after", "").strip()
    if response.status_code not in (429, 503, 529) or not asked:
        return {}
    try:
        date = parsedate_tz(asked)
        seconds = max(0, mktime_tz(date) - time() if date else float(asked))
        wait = {"retry_after_ms": round(seconds * 1000)}
    except ValueError, OverflowError:
        return {}
    return wait | {"retryable": False} if seconds > _LONGEST_WAIT else wait
