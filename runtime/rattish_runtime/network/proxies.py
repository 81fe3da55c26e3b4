"""The proxy that `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY` describe."""

from typing import Any, Final
from urllib.request import getproxies

import httpx2

from rattish_runtime.extras import install_command
from rattish_runtime.outcomes import NodeError

# A proxy would take these for its own machine, and would see what is meant to stay on ours.
_THIS_MACHINE: Final = ("all://*localhost", "all://127.0.0.0/8", "all://0.0.0.0", "all://[::1]")


def proxy_is_set() -> bool:
    return not getproxies().keys().isdisjoint(("http", "https", "all"))


class ProxiedClient(httpx2.AsyncClient):
    """For trusted hosts only: a proxy looks the name up itself, so the address policy can't be held to."""

    def __init__(self, **options: Any) -> None:
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=64)
        try:
            super().__init__(timeout=None, limits=limits, mounts=dict.fromkeys(_THIS_MACHINE), **options)
        except ImportError:
            message = f"The environment's SOCKS proxy needs a library. Add it with: {install_command('socksio')}"
            raise NodeError("configuration", message) from None
        except ValueError, httpx2.InvalidURL:
            # It may hold a password, so it isn't quoted.
            message = "HTTP_PROXY, HTTPS_PROXY or ALL_PROXY is not an address such as http://proxy.example.com:3128."
            raise NodeError("configuration", message) from None
