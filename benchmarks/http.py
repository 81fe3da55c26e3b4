"""2,000 GETs, 16 at a time, from a local server: Rattish beside a bare asyncio script.

The script is run on httpx, and on its successor httpx2, which Rattish uses.
"""

import asyncio
import sys
from threading import Thread

from benchmarks.measuring import RATTISH, Command, side_by_side, table, workflow, workshop

CALLS = 2000
PARALLEL = 16
RESPONSE = b'HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: 11\r\n\r\n{"ok":true}'

SCRIPT = """
import asyncio, {library} as httpx

async def main():
    numbers = iter(range({calls}))
    async with httpx.AsyncClient(trust_env=False) as client:
        async def work():
            for number in numbers:
                (await client.get(f"{url}/{{number}}")).raise_for_status().json()
        await asyncio.gather(*(work() for _ in range({parallel})))

asyncio.run(main())
"""

NODES = """
Node each:
  type: loop
  source:
    type: count
    count: {calls}
  parallel: {parallel}
  to: get

Node get:
  type: http-request
  url: {url}/{{{{number}}}}
  with:
    number: node.each.output.index
"""


class Server(asyncio.Protocol):
    """As cheap as a server can be, so that the clients' cost is what shows."""

    served = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self.transport, self.unread = transport, b""

    def data_received(self, data: bytes) -> None:
        *requests, self.unread = (self.unread + data).split(b"\r\n\r\n")
        Server.served += len(requests)
        self.transport.write(RESPONSE * len(requests))


def main(rounds: int = 5) -> None:
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(loop.create_server(Server, "127.0.0.1", 0))
    Thread(target=loop.run_forever, daemon=True).start()
    sizes = {"url": f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", "calls": CALLS, "parallel": PARALLEL}

    with workshop() as folder:
        commands: dict[str, Command] = {
            "Rattish": [RATTISH, "run", workflow(folder / "get.rattish", NODES.format(**sizes))],
            **{name: [sys.executable, "-c", SCRIPT.format(library=name, **sizes)] for name in ("httpx", "httpx2")},
        }
        seconds = side_by_side(commands, folder, rounds)
    if Server.served != CALLS * rounds * len(commands):
        raise SystemExit(f"The server answered {Server.served} requests, which is not what was asked for.")
    table(
        (f"{CALLS:,} GETs, {PARALLEL} at a time", "seconds", "Rattish takes"),
        *((name, f"{taken:.2f}", f"{seconds['Rattish'] / taken:.2f} ×") for name, taken in seconds.items()),
    )


if __name__ == "__main__":
    main()
