"""For the nodes that reach outside the run. Every test starts from an empty environment, and talks only to itself."""

import os
import threading
from importlib import import_module
from types import SimpleNamespace

import msgspec
import pytest

from rattish_compiler.contracts.catalog import NODE_TYPES
from rattish_compiler.graph import Node
from rattish_compiler.terms import Constant, Reference
from rattish_runtime.job import Preflight, Site
from rattish_runtime.outcomes import NodeError
from rattish_runtime.secrets import Secrets
from tests.runtime.outside.servers import Server

KEPT = ("PATH", "RATTISH_HOME", "XDG_CONFIG_HOME", "PYTEST_", "PYTHON")


@pytest.fixture(autouse=True)
def empty_environment(request, private_home, monkeypatch):
    # The one test that downloads a model needs the machine's way to the hub.
    if "downloads" not in request.fixturenames:
        for name in list(os.environ):
            if not name.startswith(KEPT):
                monkeypatch.delenv(name)
        monkeypatch.setenv("HOME", str(private_home / "user"))
    monkeypatch.setenv("RATTISH_SETTINGS", str(private_home / "settings.toml"))


@pytest.fixture
def downloads():
    """Asked for by a test that fetches from Hugging Face."""


@pytest.fixture
def settings(private_home):
    return private_home / "settings.toml"


@pytest.fixture
def serve():
    """Start a server on loopback, which answers with a function of the request."""
    servers = []

    def start(answer, tls=None):
        servers.append(server := Server(answer, tls))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


class Nodes:
    """Runs single handlers. Fields are given with `_` for `-`; `from_data` names those that aren't in the file."""

    def __init__(self, site):
        self.site = site
        self.notices, self.spent = [], []
        self._count = 0

    async def run(self, type, /, *, from_data=(), locals=None, key=None, **fields):
        self._count += 1
        fields = {name.replace("_", "-"): value for name, value in fields.items()}
        key = key or f"each[{self._count}]/step"
        job = SimpleNamespace(
            site=self.site,
            node=self._node(type, fields, from_data),
            key=key,
            activation_id=f"{self.site.run_id} {key}",
            locals=locals or {},
            fallbacks=0,
            notice=self.notices.append,
            spend=lambda *figures: self.spent.append(figures),
        )
        return await self._handler(type).run(msgspec.convert(fields, NODE_TYPES[type].config), job)

    async def failure(self, type, /, **fields):
        with pytest.raises(NodeError) as caught:
            await self.run(type, **fields)
        return caught.value.failure

    def preflight(self, type, /, **fields):
        node = self._node(type, {name.replace("_", "-"): value for name, value in fields.items()}, ())
        check = Preflight(node, self.site.root, os.environ, first=True)
        return [problem.failure.message for problem in self._handler(type).preflight(check)]

    def _node(self, type, fields, from_data):
        data = Reference("input.x", "input", "x")
        return Node("step", type, config={k: data if k in from_data else Constant(v) for k, v in fields.items()})

    def _handler(self, type):
        return import_module(f"rattish_runtime.handlers.{type.replace('-', '_')}")


@pytest.fixture
async def new_run(tmp_path, private_home):
    """A run's nodes. The same name again is that run, resumed."""
    sites = []

    def start(name):
        (folder := private_home / "runs" / name).mkdir(parents=True, exist_ok=True)
        sites.append(Site(name, tmp_path, folder, Secrets(), source="workflow.rattish"))
        return Nodes(sites[-1])

    yield start
    for site in sites:
        await site.close()


@pytest.fixture
def nodes(new_run):
    return new_run("first")
