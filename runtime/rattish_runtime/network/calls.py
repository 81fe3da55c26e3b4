"""One HTTP exchange for a node: the policy, the deadline, and what went wrong in words."""

import asyncio
import os
import re
import socket
import ssl
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from typing import Final

import httpx2
import msgspec
import webencodings
from msgspec import Struct

from rattish_compiler.contracts.network import Resend, Scalar
from rattish_compiler.expressions.text import as_text
from rattish_compiler.values import Json
from rattish_runtime.job import Job, Preflight, Site
from rattish_runtime.network import policy
from rattish_runtime.network.bodies import LARGEST_RESPONSE, Oversized, read_up_to, retry_advice
from rattish_runtime.network.pool import Pool, pinned
from rattish_runtime.network.proxies import ProxiedClient, proxy_is_set
from rattish_runtime.outcomes import NodeError

_TOKEN: Final = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROL: Final = re.compile(r"[\0-\x08\n-\x1f\x7f]")
_USUAL_HEADERS: Final = {"accept": b"*/*", "accept-encoding": b"gzip, deflate", "user-agent": b"rattish"}
_BODY_IN_ERRORS: Final = 64_000


class Reply(Struct, frozen=True):
    response: httpx2.Response
    content: bytes
    cut: bool

    def text(self) -> str:
        charset = webencodings.lookup(self.response.charset_encoding or "") or "utf-8"
        text: str = webencodings.decode(self.content, charset)[0]
        return text


def parse_url(text: str, code: str | None = None) -> httpx2.URL:
    try:
        url = httpx2.URL(text.strip())
        if url.scheme in ("http", "https") and url.host and 0 < (url.port or 80) < 65536:
            return url
        reason = "it must start with http:// or https:// and a host, with any port below 65536"
    except (httpx2.InvalidURL, UnicodeError) as error:
        reason = str(error).removesuffix(".")
    raise NodeError("configuration", f"{text!r} is not a web address: {reason}.", code)


def literal_url_problems(check: Preflight, field: str) -> Iterator[NodeError]:
    if isinstance(url := check.literal(field), str):
        try:
            parse_url(url, "RATTISH_PREFLIGHT_NETWORK_POLICY")
        except NodeError as problem:
            yield problem


def build_request(
    method: str, url: httpx2.URL, headers: Mapping[str, Scalar], content: bytes | None = None
) -> httpx2.Request:
    if not _TOKEN.fullmatch(method):
        raise NodeError("configuration", f"{method!r} is not an HTTP method.")
    fields = dict(_USUAL_HEADERS)
    for name, value in headers.items():
        # How the body is framed follows from the body, whatever a copied header says.
        if value is None or name.lower() in ("content-length", "transfer-encoding"):
            continue
        text = as_text(value).strip(" \t")
        if not _TOKEN.fullmatch(name):
            raise NodeError("configuration", f"{name!r} is not a header's name.")
        if _CONTROL.search(text):
            # Often a credential, so the value isn't quoted.
            raise NodeError("configuration", f"The header {name} holds a line break or another control character.")
        fields[name.lower()] = text.encode()
    request = httpx2.Request(method, url, headers=[(n.encode(), v) for n, v in fields.items()], content=content)
    if url.userinfo and "authorization" not in fields:
        return next(httpx2.BasicAuth(url.username, url.password).auth_flow(request))
    return request


def json_request(method: str, url: httpx2.URL, headers: Mapping[str, Scalar], value: Json) -> httpx2.Request:
    return build_request(method, url, {"content-type": "application/json", **headers}, msgspec.json.encode(value))


def is_written(job: Job, field: str, url: httpx2.URL) -> bool:
    return url.host in policy.written_hosts(job.node, field)


async def fetch(site: Site, request: httpx2.Request, *, trusted: bool, allowlist: Sequence[str], limit: int) -> Reply:
    """May raise `policy.Forbidden`, `httpx2.RequestError` or `OSError`."""
    pool = await site.shared("http", Pool)
    behind_proxy = await site.shared("proxy is set", lambda: nullcontext(proxy_is_set()))
    host = request.url.raw_host.decode()
    trusted = trusted or policy.is_listed(host, allowlist)
    try:
        if trusted and behind_proxy:
            # Sent as it was built, so the client adds no cookie.
            response = await (await site.shared("proxied", ProxiedClient)).send(request, stream=True)
        else:
            addresses = () if trusted else await policy.checked_addresses(host, allowlist, policy.system_resolver)
            with pinned.set(addresses):
                response = await pool.handle_async_request(request)
    except (httpx2.ConnectError, httpx2.ProxyError, socket.gaierror) as error:
        if behind_proxy:
            direct = f'A host from data goes through the proxy only if network-allowlist names it, as "{host}"'
            error.add_note("The environment names a proxy: check it, and NO_PROXY" if trusted else direct)
        raise
    except UnicodeError:
        raise httpx2.ConnectError("the host's name has an empty or overlong part") from None
    response.request = request
    return Reply(response, *await read_up_to(response, limit))


def cause_of(error: BaseException) -> str:
    """Why a connection failed, with any advice that was noted on the way."""
    return ". ".join([_root_cause(error), *getattr(error, "__notes__", ())])


def _root_cause(error: BaseException) -> str:
    """The libraries' own messages are often empty, so this looks beneath them."""
    cause: BaseException | None = error
    while cause is not None:
        match cause:
            case Oversized():
                return str(cause)
            case ssl.SSLCertVerificationError():
                return f"its certificate isn't trusted ({cause}). To trust a private authority, set SSL_CERT_FILE"
            case socket.gaierror():
                return f"the host's name can't be found ({cause.strerror})"
            case ConnectionError(errno=int(number)):
                return os.strerror(number).lower()
            case BaseExceptionGroup():
                cause = cause.exceptions[0]
            case _:
                cause = cause.__cause__ or cause.__context__
    return str(error).removesuffix(".") or "the connection was lost"


def excerpt(site: Site, text: str, length: int = 300) -> str:
    """Masked before it is cut, since half of a secret would no longer be recognised."""
    line = " ".join(site.secrets.mask(text).split(maxsplit=length))
    return line if len(line) <= length else line[:length] + "…"


def status_error(site: Site, reply: Reply, who: str, code: str) -> NodeError:
    response, body = reply.response, reply.text()
    message = f"{who} answered {response.status_code} {response.reason_phrase}".rstrip()
    advice = retry_advice(response)
    if response.has_redirect_location:
        message += f", pointing to {response.headers['location']}. Redirects aren't followed: use that address."
    elif advice.get("retryable") is False:
        message += f", and asks for a wait of {advice['retry_after_ms'] // 60_000} minutes. Resume the run later."
    else:
        message += f": {said}" if (said := excerpt(site, body)) else "."
    if len(body) > _BODY_IN_ERRORS:
        body = site.secrets.mask(body)[:_BODY_IN_ERRORS]
    return NodeError("network", message, code, status=response.status_code, body=body, **advice)


async def resending[T](plan: Resend | None, send: Callable[[], Awaitable[T]]) -> tuple[T, int]:
    """Send until it works or `plan` is used up. Gives the result and the number of tries."""
    plan = plan or Resend()
    attempt = 1
    while True:
        try:
            return await send(), attempt
        except NodeError as error:
            details = error.failure.details
            details["attempts"] = attempt
            passing = "status" not in details or details["status"] in plan.retry_on_statuses
            if attempt == plan.attempts or error.failure.kind != "network" or not passing:
                raise
            if details.get("retryable") is False:
                raise
        await asyncio.sleep(max(plan.backoff, details.get("retry_after_ms", 0) / 1000))
        attempt += 1


class Call(Struct, frozen=True, kw_only=True):
    """A request that follows no redirect, and how its failures are named."""

    request: httpx2.Request
    shown_as: str
    trusted: bool
    allowlist: Sequence[str]
    timeout: float
    expected: Sequence[int]
    transport_code: str
    status_code: str

    async def send(self, site: Site) -> Reply:
        try:
            async with asyncio.timeout(self.timeout):
                reply = await fetch(
                    site, self.request, trusted=self.trusted, allowlist=self.allowlist, limit=LARGEST_RESPONSE
                )
        except policy.Forbidden as refusal:
            raise NodeError("network", str(refusal), "RATTISH_HTTP_NETWORK_POLICY", retryable=False) from None
        except TimeoutError:
            message = f"{self.shown_as} took longer than {self.timeout:g}s. Raise request-timeout to wait longer."
            raise NodeError("network", message, self.transport_code) from None
        except (httpx2.RequestError, OSError) as error:
            raise NodeError("network", f"{self.shown_as} failed: {cause_of(error)}.", self.transport_code) from None
        if reply.cut:
            raise NodeError("network", f"{self.shown_as} failed: {Oversized()}.", self.transport_code, retryable=False)
        if not (reply.response.status_code in self.expected if self.expected else reply.response.is_success):
            raise status_error(site, reply, self.shown_as, self.status_code)
        return reply


def without_credentials(url: httpx2.URL) -> str:
    """For messages: no password and no query."""
    return f"{url.scheme}://{url.netloc.decode()}{url.raw_path.partition(b'?')[0].decode()}"
