import asyncio
import gzip
import itertools
import ssl
import time
import tracemalloc
from email.utils import formatdate

import pytest
import trustme

from rattish_runtime.network import calls, policy
from tests.runtime.outside.servers import in_turn, reply


async def test_a_call_sends_its_parts_and_reads_json(nodes, serve):
    server = serve(lambda request: reply({"items": [{"id": 7}]}, 201, X_Next="2", set_cookie=["a=1", "b=2"]))

    output = await nodes.run(
        "http-request",
        url=f"{server.url}/things?sig=a%2Bb+c&flag",
        method="post",
        params={"q": "rats & mice", "Page": 2, "cursor": None},
        headers={"X-Name": "Zoë", "X-Absent": None, "Content-Length": 1},
        json={"Name": "é"},
        output_mapping={"id": "json.items.0.id", "next": "headers.X-Next"},
    )

    [request] = server.requests
    assert (request.method, request.path) == ("POST", "/things?sig=a%2Bb+c&flag&q=rats%20%26%20mice&Page=2")
    assert request.json == {"Name": "é"}
    assert request.headers["content-type"] == "application/json"
    assert "x-absent" not in request.headers
    assert (output["status"], output["selected"]) == (201, {"id": 7, "next": "2"})
    assert output["headers"]["set-cookie"] == "a=1\nb=2"
    assert output["value"] == output["body"]


async def test_calls_share_a_connection_but_no_cookie(nodes, serve):
    server = serve(lambda request: reply("hi", set_cookie="session=1"))
    for _ in range(3):
        await nodes.run("http-request", url=server.url)

    assert len({request.client_port for request in server.requests}) == 1
    assert not any("cookie" in request.headers for request in server.requests)


@pytest.mark.parametrize(
    "answer",
    [
        reply(gzip.compress("café".encode()), content_encoding="gzip"),
        reply("café".encode("cp1252"), content_type="text/plain; charset=ISO-8859-1"),
        reply("café".encode("utf-16"), content_type="text/plain"),
        reply("café".encode("utf-8-sig"), content_type="text/plain; charset=made-up"),
    ],
    ids=["gzip", "latin-1", "utf-16", "marked utf-8"],
)
async def test_bodies_are_unpacked_and_decoded(nodes, serve, answer):
    assert (await nodes.run("http-request", url=serve(lambda request: answer).url))["body"] == "café"


async def test_a_bad_status_fails_with_the_body_and_hides_the_password(nodes, serve):
    server = serve(lambda request: reply("no such rat", 404))
    url = server.url.replace("//", "//me:hunter2@")

    failure = await nodes.failure("http-request", url=url, output_mapping={"id": "json.id"})

    assert failure.code == "RATTISH_HTTP_UNEXPECTED_STATUS"
    assert failure.message == f"GET {server.url}/ answered 404 Not Found: no such rat"
    assert failure.details == {"status": 404, "body": "no such rat", "attempts": 1}
    assert server.requests[0].headers["authorization"] == "Basic bWU6aHVudGVyMg=="


async def test_a_redirect_is_named_and_not_followed(nodes, serve):
    server = serve(lambda request: reply("", 301, location="/new"))

    assert "pointing to /new" in (await nodes.failure("http-request", url=server.url)).message
    assert (await nodes.run("http-request", url=server.url, expected_statuses=[301]))["status"] == 301
    assert len(server.requests) == 2


async def test_retry_waits_as_long_as_the_server_asks(nodes, serve):
    server = serve(in_turn(reply("", 429, retry_after="0.2"), reply("ok")))
    started = time.monotonic()

    output = await nodes.run("http-request", url=server.url, retry={"attempts": 3, "retry-on-statuses": [429]})

    assert output["attempts"] == 2
    assert time.monotonic() - started >= 0.2


@pytest.mark.parametrize("as_date", [False, True])
async def test_a_wait_of_over_five_minutes_is_not_sat_out(nodes, serve, as_date):
    asked = formatdate(time.time() + 3600, usegmt=True) if as_date else "3600"
    server = serve(lambda request: reply("", 503, retry_after=asked))

    failure = await nodes.failure("http-request", url=server.url, retry={"attempts": 3, "retry-on-statuses": [503]})

    assert failure.details["retryable"] is False
    assert 3_500_000 < failure.details["retry_after_ms"] <= 3_600_000
    assert len(server.requests) == 1


async def test_a_cut_off_body_fails_and_a_post_is_resent_only_on_request(nodes, serve):
    server = serve(lambda request: reply(iter([b"half"]), content_length="100"))

    failure = await nodes.failure("http-request", url=server.url, method="POST", body="x")
    assert (failure.code, len(server.requests)) == ("RATTISH_HTTP_TRANSPORT_ERROR", 1)

    failure = await nodes.failure("http-request", url=server.url, method="POST", body="x", retry={"attempts": 2})
    assert (failure.details["attempts"], len(server.requests)) == (2, 3)


def drip():
    while True:
        yield b"."
        time.sleep(0.02)


async def test_the_timeout_covers_a_body_that_trickles(nodes, serve):
    failure = await nodes.failure("http-request", url=serve(lambda request: reply(drip())).url, request_timeout=0.2)

    assert "took longer than 0.2s" in failure.message


async def test_a_cancelled_call_frees_its_connection(nodes, serve):
    server = serve(lambda request: reply(drip()) if request.path == "/slow" else reply("fine"))
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(nodes.run("http-request", url=server.url + "/slow"), 0.2)

    assert (await nodes.site.shared("http", None))._pool.connections == []
    assert (await nodes.run("http-request", url=server.url))["body"] == "fine"


@pytest.mark.parametrize("packed", [False, True], ids=["endless", "gzip bomb"])
async def test_an_oversized_response_is_cut_off_in_bounded_memory(nodes, serve, monkeypatch, packed):
    monkeypatch.setattr(calls, "LARGEST_RESPONSE", 1 << 20)
    bomb = gzip.compress(bytes(40 << 20), 1) if packed else None
    server = serve(lambda _: reply(bomb, content_encoding="gzip") if bomb else reply(itertools.repeat(bytes(65536))))
    await nodes.failure("http-request", url=server.url)  # so that imports aren't counted

    tracemalloc.start()
    failure = await nodes.failure("http-request", url=server.url)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert "larger than the limit" in failure.message
    assert peak < 10 << 20


async def test_tls_is_verified_against_the_name_even_when_the_address_is_pinned(nodes, serve, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("shop.test").configure_cert(tls)
    port = serve(lambda request: reply(request.headers["host"]), tls).server_port

    async def resolve(host):
        return ["127.0.0.1"]

    monkeypatch.setattr(policy, "system_resolver", resolve)
    pinned = {"from_data": ["url"], "network_allowlist": ["127.0.0.1"]}
    assert "SSL_CERT_FILE" in (await nodes.failure("http-request", url=f"https://shop.test:{port}", **pinned)).message

    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    assert (await nodes.run("http-request", url=f"https://shop.test:{port}", **pinned))["body"] == f"shop.test:{port}"
    assert "certificate" in (await nodes.failure("http-request", url=f"https://other.test:{port}", **pinned)).message


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"headers": {"x": "a\r\nHost: b"}}, "line break"),
        ({"headers": {"x y": "a"}}, "not a header's name"),
        ({"method": "GET /other"}, "not an HTTP method"),
        ({"json": {}, "body": ""}, "only one"),
        ({"url": "file:///notes.txt"}, "not a web address"),
        ({"url": "shop.test/x"}, "must start with http"),
        ({"url": "http://127.0.0.1:99999"}, "not a web address"),
        ({"response_mode": "json"}, "didn't answer with JSON"),
        ({"output_mapping": {"a": "headers.nope"}}, "finds no 'nope'"),
    ],
)
async def test_mistakes_are_named(nodes, serve, fields, cause):
    failure = await nodes.failure("http-request", **{"url": serve(lambda request: reply("<p>")).url} | fields)

    assert cause in failure.message


async def test_secret_fields_are_masked_in_failures_and_in_the_url(nodes, serve):
    url = serve(lambda request: reply(f"{'x' * 290}{request.path}", 200 if "rat" in request.path else 403)).url
    fields = {"url": url, "params": {"Sig": "s3cr3t/x"}, "secret_fields": ["sig"]}

    failure = await nodes.failure("http-request", **fields)
    output = await nodes.run("http-request", **fields | {"url": f"{url}/rat"})

    assert "s3" not in failure.message
    assert failure.details["body"].endswith("?Sig=[REDACTED]")
    assert output["url"] == f"{url}/rat?Sig=[REDACTED]"


async def test_an_answer_that_is_called_json_but_is_not_gets_a_notice(nodes, serve):
    url = serve(lambda request: reply('{"a": NaN}', content_type="application/json")).url

    assert (await nodes.run("http-request", url=url))["json"] is None
    assert "isn't valid" in nodes.notices[0]
