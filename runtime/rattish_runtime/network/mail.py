"""Sending one email."""

import smtplib
import socket
import ssl
from contextlib import suppress
from email.errors import MessageError
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from threading import Event
from typing import Final

from rattish_compiler.contracts.network import Notification
from rattish_runtime.network.calls import cause_of
from rattish_runtime.outcomes import NodeError
from rattish_runtime.threads import abandonable

INVALID: Final = "RATTISH_NOTIFICATION_CONFIGURATION_INVALID"
SEND_FAILED: Final = "RATTISH_NOTIFICATION_SEND_FAILED"
IMPLICIT_TLS_PORT = 465


def _message(config: Notification) -> EmailMessage:
    message = EmailMessage()
    try:
        message["From"] = config.email_from
        message["To"] = ", ".join(config.email_to)
    except ValueError, MessageError, IndexError:
        raise NodeError("configuration", "email-from or email-to holds more than an address.", INVALID) from None
    for field, header, count in (("email-from", "From", 1), ("email-to", "To", len(config.email_to))):
        # An entry that came from data can't add a second recipient.
        addresses = message[header].addresses
        if len(addresses) != count or not all(address.username and address.domain for address in addresses):
            raise NodeError("configuration", f"Each entry of {field} must be one address: {message[header]}", INVALID)
    message["Subject"] = " ".join(config.title.split())
    message["Date"] = formatdate(localtime=True)
    message["Message-ID"] = make_msgid(domain=message["From"].addresses[0].domain)
    if config.urgency != "normal":
        message["Importance"] = "low" if config.urgency == "low" else "high"
    message.set_content(config.body, cte="quoted-printable")
    return message


async def send_email(config: Notification) -> None:
    message, host = _message(config), config.smtp_host or ""
    implicit_tls = config.smtp_port == IMPLICIT_TLS_PORT
    signs_in = bool(config.smtp_username or config.smtp_password)
    if signs_in and not (implicit_tls or config.smtp_starttls):
        raise NodeError("configuration", "A password is never sent without TLS. Set `smtp-starttls: true`.", INVALID)
    connections: list[smtplib.SMTP] = []
    given_up = Event()

    def deliver() -> list[str]:
        tls = ssl.create_default_context()
        if implicit_tls:
            smtp: smtplib.SMTP = smtplib.SMTP_SSL(host, config.smtp_port, timeout=config.request_timeout, context=tls)
        else:
            smtp = smtplib.SMTP(host, config.smtp_port, timeout=config.request_timeout)
        connections.append(smtp)
        try:
            if config.smtp_starttls and not implicit_tls:
                smtp.starttls(context=tls)
            if signs_in:
                smtp.login(config.smtp_username or "", config.smtp_password or "")
            refused = {} if given_up.is_set() else smtp.send_message(message)
            # The message is accepted by now. A failed goodbye must not make a retry send it again.
            with suppress(OSError):
                smtp.quit()
            return list(refused)
        finally:
            smtp.close()

    def failed(reason: str, *, retryable: bool) -> NodeError:
        return NodeError("network", f"The mail server {host} {reason}", SEND_FAILED, retryable=retryable)

    try:
        refused = await abandonable(deliver)
    except smtplib.SMTPRecipientsRefused as error:
        passing = all(code < 500 for code, _ in error.recipients.values())
        raise failed(f"refused every recipient: {', '.join(error.recipients)}.", retryable=passing) from None
    except smtplib.SMTPResponseException as error:
        said = error.smtp_error.decode(errors="replace") if isinstance(error.smtp_error, bytes) else error.smtp_error
        raise failed(f"answered {error.smtp_code}: {said}", retryable=error.smtp_code < 500) from None
    except smtplib.SMTPNotSupportedError as error:
        raise failed(f"lacks what this message needs, so nothing was sent: {error}", retryable=False) from None
    except UnicodeError:
        raise NodeError("configuration", "smtp-host, smtp-username or smtp-password isn't ASCII.", INVALID) from None
    except OSError as error:
        raise failed(f"can't be reached: {cause_of(error)}.", retryable=True) from None
    finally:
        given_up.set()
        for smtp in connections:
            with suppress(OSError):
                if connection := smtp.sock:
                    connection.shutdown(socket.SHUT_RDWR)
    if refused:
        raise failed(f"refused {', '.join(refused)}. The other recipients got the message.", retryable=False)
