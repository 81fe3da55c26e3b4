from collections.abc import Iterator
from urllib.parse import quote, urlencode

import httpx2
import msgspec

from rattish_compiler.contracts.network import HttpRequest, HttpRequestOutput
from rattish_compiler.expressions.text import as_text
from rattish_compiler.values import Json
from rattish_runtime.job import Job, Preflight, Site
from rattish_runtime.network import calls
from rattish_runtime.network.hiding import hiding
from rattish_runtime.outcomes import NodeError


def preflight(check: Preflight) -> Iterator[NodeError]:
    return calls.literal_url_problems(check, "url")


async def run(config: HttpRequest, job: Job) -> HttpRequestOutput:
    with hiding(job.site, _secret_values(config)) as site:
        return await _call(config, job, site)


async def _call(config: HttpRequest, job: Job, site: Site) -> HttpRequestOutput:
    request = _request(config)
    call = calls.Call(
        request=request,
        shown_as=f"{request.method} {calls.without_credentials(request.url)}",
        trusted=calls.is_written(job, "url", request.url),
        allowlist=config.network_allowlist,
        timeout=config.request_timeout,
        expected=config.expected_statuses,
        transport_code="RATTISH_HTTP_TRANSPORT_ERROR",
        status_code="RATTISH_HTTP_UNEXPECTED_STATUS",
    )
    reply, attempts = await calls.resending(config.retry, lambda: call.send(site))
    body, status, mode = reply.text(), reply.response.status_code, config.response_mode

    parsed = None
    if (mode in ("auto", "json") or config.output_mapping) and body.strip():
        try:
            parsed = msgspec.json.decode(body)
        except (msgspec.DecodeError, RecursionError) as error:
            if mode == "json":
                start = calls.excerpt(site, body)
                message = f"{call.shown_as} didn't answer with JSON ({error}): {start}"
                raise NodeError("network", message, "RATTISH_HTTP_INVALID_JSON", status=status, body=start) from None
            if "json" in reply.response.headers.get("content-type", ""):
                job.notice(f"{job.node.id} got an answer that is called JSON but isn't valid, so its `json` is null.")

    headers = dict(reply.response.headers.items())
    if "set-cookie" in headers:
        headers["set-cookie"] = "\n".join(reply.response.headers.get_list("set-cookie"))
    parts = {"status": status, "headers": headers, "body": body, "json": parsed}
    return {
        "status": status,
        "attempts": attempts,
        "headers": headers,
        "body": body,
        "url": site.secrets.mask(str(request.url)) if config.secret_fields else str(request.url),
        "method": request.method,
        "json": parsed,
        "value": parsed if mode == "json" else None if mode == "none" else body,
        "selected": {name: select(parts, path) for name, path in config.output_mapping.items()},
    }


def _request(config: HttpRequest) -> httpx2.Request:
    url = calls.parse_url(config.url)
    if params := {name: as_text(value) for name, value in config.params.items() if value is not None}:
        # Appended as text, because parsing the query that is there would change its spelling, and break a signature.
        query = b"&".join(filter(None, [url.query, urlencode(params, quote_via=quote).encode()]))
        try:
            url = url.copy_with(query=query)
        except httpx2.InvalidURL as error:
            raise NodeError("configuration", f"The params don't fit in an address: {error}.") from None
    method = config.method.strip().upper()
    if config.json is None:
        return calls.build_request(method, url, config.headers, None if config.body is None else config.body.encode())
    if config.body is not None:
        raise NodeError("configuration", "Both `json` and `body` are given. A request can send only one.")
    return calls.json_request(method, url, config.headers, config.json)


def select(parts: dict[str, Json], path: str) -> Json:
    value: Json = parts
    for step in (path.lower() if path.startswith("headers.") else path).split("."):
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            there = f" There is: {', '.join(list(value)[:20])}." if isinstance(value, dict) and value else ""
            message = f"The output-mapping path {path!r} finds no {step!r} in the response.{there}"
            raise NodeError("configuration", message, "RATTISH_HTTP_OUTPUT_MAPPING_INVALID")
    return value


def _secret_values(config: HttpRequest) -> Iterator[str]:
    if not (names := {name.lower().rpartition(".")[2] for name in config.secret_fields}):
        return
    pending: list[tuple[str, Json]] = [("headers", config.headers), ("params", config.params), ("json", config.json)]
    for place, value in pending:
        if isinstance(value, dict | list):
            members = value.items() if isinstance(value, dict) else enumerate(value)
            pending += [(f"{place}.{key}", member) for key, member in members]
        elif value and names.intersection(place.lower().split(".")):
            yield as_text(value)
