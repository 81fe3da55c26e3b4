import asyncio
import re
from collections.abc import Iterator
from typing import Final

import httpx2

from rattish_compiler.contracts.network import ReadWebPage, ReadWebPageOutput
from rattish_runtime.extras import missing_extra, require_extra
from rattish_runtime.job import Job, Preflight
from rattish_runtime.network import calls
from rattish_runtime.network.policy import Forbidden
from rattish_runtime.outcomes import NodeError

_LARGEST_PAGE: Final = 5 << 20
_MOST_REDIRECTS: Final = 10
_HTML_TYPES: Final = ("text/html", "application/xhtml+xml")
_TEXT_TYPES: Final = ("text/plain", "text/markdown")
_ACCEPT: Final = {"accept": "text/html, application/xhtml+xml, text/plain;q=0.9, */*;q=0.1"}


def preflight(check: Preflight) -> Iterator[NodeError]:
    yield from missing_extra("web", "trafilatura")
    if check.literal("render") == "always":
        yield _no_browser("RATTISH_PREFLIGHT_NO_BROWSER")
    yield from calls.literal_url_problems(check, "url")


async def run(config: ReadWebPage, job: Job) -> ReadWebPageOutput:
    require_extra("web", "trafilatura")
    from rattish_runtime.network.pages import Page, read_html

    if config.render == "always":
        raise _no_browser("RATTISH_WEB_PAGE_NO_BROWSER")
    reply = await _fetch(config, job)
    url = reply.response.url.copy_with(userinfo=b"", fragment=None)
    kind = reply.response.headers.get("content-type", "").partition(";")[0].strip().lower() or _guess_type(reply)
    if kind in _HTML_TYPES:
        charset, markdown = reply.response.charset_encoding, config.format == "markdown"
        page = await asyncio.to_thread(read_html, reply.content, charset, str(url), markdown=markdown)
    elif kind in _TEXT_TYPES:
        page = Page(reply.text().strip())
    else:
        message = f"{calls.without_credentials(url)} is {kind}, not a page. Use http-request to fetch it."
        raise NodeError("network", message, "RATTISH_WEB_PAGE_UNSUPPORTED_TYPE", retryable=False)
    return {
        "title": page.title,
        "description": page.description,
        "text": _shortened(page.text, config.max_chars),
        "final_url": str(url),
        "links": page.links,
        "truncated": reply.cut or len(page.text) > config.max_chars,
        "likely_needs_javascript": page.needs_javascript,
        "rendered": False,
    }


async def _fetch(config: ReadWebPage, job: Job) -> calls.Reply:
    first = url = calls.parse_url(config.url, "RATTISH_WEB_PAGE_INVALID_URL")
    written = calls.is_written(job, "url", first)
    shown = calls.without_credentials(first)
    try:
        async with asyncio.timeout(config.request_timeout):
            for _ in range(_MOST_REDIRECTS + 1):
                reply = await calls.fetch(
                    job.site,
                    calls.build_request("GET", url, _ACCEPT),
                    trusted=written and (url.host, url.port) == (first.host, first.port),
                    allowlist=config.network_allowlist,
                    limit=_LARGEST_PAGE,
                )
                if reply.response.is_success:
                    return reply
                if not reply.response.has_redirect_location:
                    raise calls.status_error(job.site, reply, shown, "RATTISH_WEB_PAGE_HTTP_STATUS")
                url = _follow(url, reply.response.headers["location"])
    except Forbidden as refusal:
        raise NodeError("network", str(refusal), "RATTISH_WEB_PAGE_NETWORK_POLICY", retryable=False) from None
    except TimeoutError:
        message = f"{shown} took longer than {config.request_timeout:g}s. Raise request-timeout to wait longer."
        raise NodeError("timeout", message, "RATTISH_WEB_PAGE_TIMEOUT") from None
    except (httpx2.RequestError, OSError) as error:
        message = f"{shown} can't be read: {calls.cause_of(error)}."
        raise NodeError("network", message, "RATTISH_WEB_PAGE_TRANSPORT_ERROR") from None
    message = f"{shown} redirects more than {_MOST_REDIRECTS} times."
    raise NodeError("network", message, "RATTISH_WEB_PAGE_REDIRECT", retryable=False)


def _follow(url: httpx2.URL, location: str) -> httpx2.URL:
    try:
        return calls.parse_url(str(url.join(location)))
    except NodeError, httpx2.InvalidURL, ValueError:
        message = f"{calls.without_credentials(url)} redirects to {location!r}, which is not a web address."
        raise NodeError("network", message, "RATTISH_WEB_PAGE_REDIRECT", retryable=False) from None


def _guess_type(reply: calls.Reply) -> str:
    start = reply.text()[:1024].lstrip()
    return "text/html" if start.startswith("<") else "binary data" if "\0" in start else "text/plain"


def _shortened(text: str, length: int) -> str:
    """Cut between words, if one ends near enough."""
    if len(text) <= length:
        return text
    gap = re.compile(r"\s+\S*$").search(text, max(1, length - 80), length + 1)
    return text[: gap.start() if gap else length]


def _no_browser(code: str) -> NodeError:
    return NodeError("configuration", "`render: always` is checked but not run. Use `auto` for the plain page.", code)
