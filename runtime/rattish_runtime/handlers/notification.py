from collections.abc import Callable, Iterator
from html import escape
from typing import Final

from rattish_compiler.contracts.network import Notification, NotificationOutput
from rattish_compiler.values import ABSENT, Json
from rattish_runtime.job import Job, Preflight
from rattish_runtime.network import calls, desktop
from rattish_runtime.network.mail import INVALID, SEND_FAILED, send_email
from rattish_runtime.outcomes import NodeError

_NEEDED: Final = {
    "email": ("smtp-host", "email-from", "email-to"),
    **dict.fromkeys(("slack", "teams", "webhook"), ("webhook-url",)),
}


def preflight(check: Preflight) -> Iterator[NodeError]:
    if (channel := check.literal("channel", "desktop")) is not ABSENT:
        try:
            _check_channel(channel, check.literal)
        except NodeError as problem:
            yield problem


async def run(config: Notification, job: Job) -> NotificationOutput:
    _check_channel(config.channel, lambda field: getattr(config, field.replace("-", "_")))
    if config.channel == "desktop":
        await desktop.notify(job, config.title, config.body, config.urgency)
    elif config.channel == "email":
        await calls.resending(config.retry, lambda: send_email(config))
    else:
        await _post(config, job)
    return {
        "sent": True,
        "title": config.title,
        "body": config.body,
        "channel": config.channel,
        "urgency": config.urgency,
    }


def _check_channel(channel: str, value_of: Callable[[str], Json]) -> None:
    if channel == "phone":
        raise NodeError("configuration", "`channel: phone` is checked but not run. Choose another channel.", INVALID)
    if channel == "desktop":
        desktop.require_notifier()
    elif lacking := [field for field in _NEEDED[channel] if not value_of(field)]:
        raise NodeError("configuration", f"The channel {channel} needs {', '.join(lacking)}.", INVALID)


async def _post(config: Notification, job: Job) -> None:
    url = calls.parse_url(config.webhook_url or "", INVALID)
    call = calls.Call(
        request=calls.json_request("POST", url, config.headers, _payload(config)),
        # A webhook's path is its password.
        shown_as=f"The webhook at {url.host}",
        trusted=calls.is_written(job, "webhook-url", url),
        allowlist=config.network_allowlist,
        timeout=config.request_timeout,
        expected=config.expected_statuses,
        transport_code=SEND_FAILED,
        status_code=SEND_FAILED,
    )
    await calls.resending(config.retry, lambda: call.send(job.site))


def _payload(config: Notification) -> Json:
    if config.payload is not None:
        return config.payload
    if config.channel == "webhook":
        return {"title": config.title, "body": config.body, "urgency": config.urgency, "channel": config.channel}
    # Unescaped, data such as <!channel> would alert everyone.
    title, body = escape(config.title, quote=False), escape(config.body, quote=False)
    text = f"*{title}*\n{body}" if config.channel == "slack" else f"**{title}**\n\n{body}"
    return {"text": text.strip()}
