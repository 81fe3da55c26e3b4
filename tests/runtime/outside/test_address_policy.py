"""No test here opens a connection: names are resolved by a table, and the transport is a fake."""

from contextlib import nullcontext

import httpcore2
import httpx2
import pytest

from rattish_compiler.graph import Node
from rattish_compiler.terms import Apply, Constant, Reference, Template
from rattish_runtime.network import policy
from rattish_runtime.network.pool import PinningBackend, pinned

PUBLIC = "93.184.216.34"
NAMES = {
    "shop.test": [PUBLIC],
    "wiki.corp.test": ["10.1.2.3"],
    "corp.test": ["10.0.0.1"],
    "mixed.test": [PUBLIC, "::1"],
}
NAMES |= {"2130706433": ["127.0.0.1"], "metadata.google.internal": [PUBLIC]}


async def resolve(host):
    return NAMES[host.lower().removesuffix(".")]


@pytest.mark.parametrize(
    "host",
    [
        *("127.0.0.1", "0.0.0.0", "10.0.0.1", "172.16.0.1", "192.168.1.1", "169.254.169.254", "100.64.0.1"),
        *("224.0.0.1", "240.0.0.1", "168.63.129.16", "::1", "::", "fe80::1", "fd00:ec2::254", "fec0::1", "ff0e::1"),
        *("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "2001:0:1::1"),
        *("2130706433", "wiki.corp.test", "mixed.test", "Metadata.Google.Internal."),
    ],
)
async def test_what_is_not_public_is_refused(host):
    with pytest.raises(policy.Forbidden, match="network-allowlist"):
        await policy.checked_addresses(host, [], resolve)


@pytest.mark.parametrize("host", ["shop.test", PUBLIC, "2606:2800::1", "64:ff9b::5db8:d822"])
async def test_an_allowlist_never_narrows(host):
    assert await policy.checked_addresses(host, ["corp.test"], resolve)


@pytest.mark.parametrize("entry", ["WIKI.corp.test", "*.corp.test", "10.1.2.3", "10.0.0.0/8"])
async def test_an_allowlist_makes_exceptions(entry):
    assert await policy.checked_addresses("wiki.corp.test", [entry], resolve) == ("10.1.2.3",)


async def test_a_wildcard_leaves_out_the_bare_domain():
    with pytest.raises(policy.Forbidden):
        await policy.checked_addresses("corp.test", ["*.corp.test"], resolve)


DATA = Reference("input.x", "input", "x")
BASE = Reference("base", "local", "base")


@pytest.mark.parametrize(
    ("url", "hosts"),
    [
        (Constant("http://Wiki.test/a"), ["wiki.test"]),
        (Template(("http://me@[::1]:", DATA, "/a")), ["::1"]),
        (Template(("http://me:", DATA, "@wiki.test/a")), ["wiki.test"]),
        (Template(("http://", DATA, ".corp.test/a")), []),
        (Template((BASE, "/", DATA)), ["base.test"]),
        (Apply("", "+", (BASE, DATA)), ["base.test"]),
        (Apply("", "default", (DATA, BASE)), ["base.test"]),
        (Template(("http://", DATA, "/a")), []),
        (Template((DATA, "/http://wiki.test")), []),
        (DATA, []),
    ],
)
def test_which_hosts_are_written_in_the_file(url, hosts):
    node = Node("get", "http-request", locals={"base": Constant("https://base.test")}, config={"url": url})

    assert list(policy.written_hosts(node, "url")) == hosts


@pytest.fixture
async def requested(nodes, monkeypatch):
    """What reached the transport, with the addresses that it was pinned to. `/go?URL` redirects."""
    seen = []

    def answer(request):
        seen.append((request.url.host, pinned.get()))
        if request.url.path == "/go":
            return httpx2.Response(302, headers={"location": request.url.query.decode()})
        return httpx2.Response(200, text="hello")

    monkeypatch.setattr(policy, "system_resolver", resolve)
    await nodes.site.shared("http", lambda: nullcontext(httpx2.MockTransport(answer)))
    return seen


@pytest.mark.parametrize(
    ("type", "field", "more"),
    [("http-request", "url", {}), ("read-web-page", "url", {}), ("notification", "webhook-url", {"channel": "slack"})],
)
async def test_a_written_host_is_trusted_and_one_from_data_is_not(nodes, requested, type, field, more):
    await nodes.run(type, **{field: "http://corp.test"}, **more)
    await nodes.run(type, **{field: "http://shop.test"}, from_data=[field], **more)
    failure = await nodes.failure(type, **{field: "http://corp.test"}, from_data=[field], **more)

    assert requested == [("corp.test", ()), ("shop.test", (PUBLIC,))]
    assert failure.code.endswith("NETWORK_POLICY")
    assert failure.details["retryable"] is False


@pytest.mark.parametrize("target", ["http://wiki.corp.test/", "http://corp.test:6379/"])
async def test_a_redirect_away_from_the_written_host_is_checked(nodes, requested, target):
    failure = await nodes.failure("read-web-page", url=f"http://corp.test/go?{target}")

    assert failure.code == "RATTISH_WEB_PAGE_NETWORK_POLICY"
    assert requested == [("corp.test", ())]


async def test_a_proxy_gets_only_the_hosts_that_the_workflow_names(nodes, requested, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "http://proxy.test")
    proxied = []
    proxy = httpx2.MockTransport(lambda request: proxied.append(request.url.host) or httpx2.Response(200))
    await nodes.site.shared("proxied", lambda: httpx2.AsyncClient(transport=proxy))

    await nodes.run("http-request", url="http://corp.test")
    await nodes.run("http-request", url="http://wiki.corp.test", from_data=["url"], network_allowlist=["*.corp.test"])
    await nodes.run("http-request", url="http://shop.test", from_data=["url"])
    failure = await nodes.failure("http-request", url="http://mixed.test", from_data=["url"])

    assert (proxied, requested) == (["corp.test", "wiki.corp.test"], [("shop.test", (PUBLIC,))])
    assert failure.code == "RATTISH_HTTP_NETWORK_POLICY"


async def test_the_connection_tries_the_checked_addresses_and_never_the_name(monkeypatch):
    tried = []

    async def connect(self, host, *rest):
        tried.append(host)
        raise httpcore2.ConnectError

    monkeypatch.setattr(httpcore2.AnyIOBackend, "connect_tcp", connect)
    with pinned.set(("2606:2800::1", PUBLIC)), pytest.raises(httpcore2.ConnectError):
        await PinningBackend().connect_tcp("shop.test", 80)

    assert tried == ["2606:2800::1", PUBLIC]
