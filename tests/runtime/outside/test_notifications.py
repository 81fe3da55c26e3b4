import asyncio
import email
import email.policy
import json
import ssl
import sys

import pytest
import trustme
from aiosmtpd.smtp import SMTP, AuthResult

from rattish_runtime.network import mail
from tests.runtime.outside.servers import in_turn, reply


@pytest.mark.parametrize(
    ("fields", "sent"),
    [
        ({"channel": "slack"}, {"text": "*Done*\n&lt;!channel&gt; R&amp;D"}),
        ({"channel": "teams"}, {"text": "**Done**\n\n&lt;!channel&gt; R&amp;D"}),
        (
            {"channel": "webhook"},
            {"title": "Done", "body": "<!channel> R&D", "urgency": "normal", "channel": "webhook"},
        ),
        ({"channel": "slack", "payload": {"Blocks": []}}, {"Blocks": []}),
    ],
)
async def test_what_each_webhook_gets(nodes, serve, fields, sent):
    server = serve(lambda request: reply("", 204))

    output = await nodes.run("notification", title="Done", body="<!channel> R&D", webhook_url=server.url, **fields)

    assert output["sent"]
    assert [request.json for request in server.requests] == [sent]


async def test_a_failure_keeps_the_webhooks_path_to_itself(nodes, serve):
    server = serve(in_turn(reply("busy", 500), reply("no_service", 404)))
    retry = {"attempts": 3, "retry-on-statuses": [500]}

    failure = await nodes.failure("notification", channel="slack", webhook_url=server.url + "/T0/abc", retry=retry)

    assert failure.message == "The webhook at 127.0.0.1 answered 404 Not Found: no_service"
    assert failure.details["attempts"] == 2


class Mailbox:
    def __init__(self):
        self.letters, self.logins = [], []

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody"):
            return "550 no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.letters.append(
            (envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default))
        )
        return "250 OK"

    def sign_in(self, server, session, envelope, mechanism, login):
        self.logins.append(login.password)
        return AuthResult(success=True)


@pytest.fixture
async def mail_server(tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    servers = []

    async def start(tls=None):
        box = Mailbox()
        options = {"hostname": "mail.test", "authenticator": box.sign_in, "auth_require_tls": False}
        server = await asyncio.get_running_loop().create_server(
            lambda: SMTP(box, tls_context=context if tls == "starttls" else None, **options),
            "127.0.0.1",
            0,
            ssl=context if tls == "implicit" else None,
        )
        servers.append(server)
        port = server.sockets[0].getsockname()[1]
        if tls == "implicit":
            monkeypatch.setattr(mail, "IMPLICIT_TLS_PORT", port)
        addresses = {"email_from": "Rattish <me@shop.test>", "email_to": ["you@shop.test"]}
        return box, {"channel": "email", "smtp_host": "127.0.0.1", "smtp_port": port, **addresses}

    yield start
    for server in servers:
        server.close()


LOGIN = {"smtp_username": "me", "smtp_password": "made-up"}


@pytest.mark.parametrize("tls", ["starttls", "implicit"])
async def test_an_email_over_tls(nodes, mail_server, tls):
    box, fields = await mail_server(tls)

    await nodes.run("notification", title="Käse\nBcc: x@shop.test", body="Grüße\n.\nend", **fields, **LOGIN)

    [(recipients, letter)] = box.letters
    assert (recipients, box.logins) == (["you@shop.test"], [b"made-up"])
    assert letter["subject"] == "Käse Bcc: x@shop.test"
    assert letter.get_content().splitlines() == ["Grüße", ".", "end"]


@pytest.mark.parametrize("starttls", [True, False], ids=["not offered", "turned off"])
async def test_no_password_is_sent_without_tls(nodes, mail_server, starttls):
    box, fields = await mail_server()

    failure = await nodes.failure("notification", smtp_starttls=starttls, **fields, **LOGIN)

    assert "TLS" in failure.message
    assert box.logins == box.letters == []


async def test_nor_to_a_server_that_is_not_trusted(nodes, mail_server, monkeypatch):
    box, fields = await mail_server("starttls")
    monkeypatch.delenv("SSL_CERT_FILE")

    assert "certificate" in (await nodes.failure("notification", **fields, **LOGIN)).message
    assert box.logins == []


async def test_a_refused_recipient_fails_the_node_without_a_second_copy_for_the_rest(nodes, mail_server):
    box, fields = await mail_server()
    fields["email_to"].append("nobody@shop.test")

    failure = await nodes.failure("notification", smtp_starttls=False, retry={"attempts": 3}, **fields)

    assert "refused nobody@shop.test" in failure.message
    assert len(box.letters) == 1


@pytest.mark.parametrize("entry", ["a@shop.test, b@shop.test", "a@shop.test\nBcc: b@shop.test", "nobody", "a@"])
async def test_an_entry_is_one_address(nodes, mail_server, entry):
    box, fields = await mail_server()

    assert (await nodes.failure("notification", **fields | {"email_to": [entry]})).kind == "configuration"
    assert box.letters == []


@pytest.fixture
def desktop(tmp_path, monkeypatch):
    """Stand-ins for the desktop's programs, and nothing else, on the PATH. Gives the last one's arguments."""
    (programs := tmp_path / "bin").mkdir()
    for name in ("notify-send", "osascript", "xdg-open", "open", "editor"):
        script = f"#!{sys.executable} -IS\nimport json, sys\njson.dump(sys.argv[1:], open('called', 'w'))\n"
        (programs / name).write_text(script + "sys.exit('it broke' if 'break' in sys.argv else 0)\n")
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(programs))
    return lambda: json.loads((tmp_path / "called").read_text())


async def test_a_desktop_notice_is_masked_and_stays_text(nodes, desktop):
    nodes.site.secrets.add("TOKEN", "made-up")

    await nodes.run("notification", title="--help", body="with made-up")

    assert desktop()[-3:] == ["--", "--help", "with [REDACTED]"]


def test_preflight_names_what_a_channel_lacks(nodes, monkeypatch):
    monkeypatch.setenv("PATH", "")

    assert "choose another `channel`" in nodes.preflight("notification")[0]
    assert nodes.preflight("notification", channel="email", smtp_host="x") == [
        "The channel email needs email-from, email-to."
    ]
    assert "checked but not run" in nodes.preflight("notification", channel="phone")[0]


async def test_opening_files_addresses_and_programs(nodes, desktop, tmp_path):
    (tmp_path / "-report.txt").touch()

    assert (await nodes.run("open-resource", target=" -report.txt\n"))["resource_type"] == "file"
    assert desktop() == [str(tmp_path / "-report.txt")]
    assert (await nodes.run("open-resource", target="bin"))["resource_type"] == "folder"
    assert (await nodes.run("open-resource", target="mailto:me@shop.test"))["resource_type"] == "url"
    await nodes.run("open-resource", target="editor", resource_type="app", args=["a b", "$HOME"])
    assert desktop() == ["a b", "$HOME"]


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({"target": "ssh://shop.test"}, "configuration"),
        ({"target": "https://shop.test/\x1b"}, "configuration"),
        ({"target": "editor"}, "filesystem"),
        ({"target": "editor", "resource_type": "app", "args": ["break"]}, "command"),
    ],
)
async def test_what_is_not_opened(nodes, desktop, fields, kind):
    assert (await nodes.failure("open-resource", **fields)).kind == kind
