"""The proxy is a server of the test's own, which answers for every host."""

import pytest

from tests.runtime.outside.servers import chat, reply


@pytest.fixture
def proxy(serve, monkeypatch):
    server = serve(lambda request: reply("proxied", set_cookie="session=1"))
    for name in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, server.url.replace("//", "//me:made-up@"))
    return server


async def test_a_written_host_is_called_through_the_proxy_without_cookies(nodes, proxy):
    for _ in range(2):
        assert (await nodes.run("http-request", url="http://shop.test/a", params={"b": 1}))["body"] == "proxied"

    request = proxy.requests[1]
    assert (request.path, request.headers["cookie"]) == ("http://shop.test/a?b=1", None)
    assert request.headers["proxy-authorization"] == "Basic bWU6bWFkZS11cA=="


async def test_a_proxy_that_refuses_is_named(nodes, proxy):
    message = (await nodes.failure("http-request", url="https://shop.test/")).message

    assert "501" in message
    assert "names a proxy" in message
    assert "made-up" not in message


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
async def test_this_machine_is_called_directly(nodes, proxy, serve, settings, host):
    url = serve(lambda request: chat("direct")).url.replace("127.0.0.1", host)
    settings.write_text(f'[profiles.local]\nprovider = "openai-api"\nbase-url = "{url}"')

    assert "direct" in (await nodes.run("http-request", url=url))["body"]
    assert await nodes.run("agent", provider="openai-api", profile="local", prompt="Hi") == "direct"
    assert proxy.requests == []


async def test_a_proxy_that_is_no_address_is_named_and_not_quoted(nodes, proxy, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "gopher://me:made-up@127.0.0.1")

    message = (await nodes.failure("http-request", url=proxy.url)).message

    assert "HTTPS_PROXY" in message
    assert "made-up" not in message
