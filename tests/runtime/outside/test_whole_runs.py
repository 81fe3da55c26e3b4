"""What the handlers and the scheduler do together."""

import json

import pytest

from tests.commands import rattish
from tests.runtime.outside.running import result_of
from tests.runtime.outside.servers import chat, in_turn, reply
from tests.workflows import source


@pytest.fixture
def workflow(tmp_path):
    def write(nodes, header=""):
        (path := tmp_path / "workflow.rattish").write_text(source(nodes.rstrip(), header))
        return path

    return write


def profile(name, server):
    return (
        f'[profiles.{name}]\nprovider = "openai-api"\nbase-url = "{server.url}"\ninput-price = 100\noutput-price = 0\n'
    )


def test_each_model_gets_all_its_retries_before_the_next_is_asked(workflow, serve, settings):
    busy, spare = serve(lambda request: reply("", 503)), serve(in_turn(reply("", 429), chat("Hello")))
    settings.write_text(profile("busy", busy) + profile("spare", spare))
    nodes = """
        Node ask:
          type: agent
          provider: openai-api
          profile: busy
          prompt: Hi
          retry-count: 1
          retry-delay: 1ms
          fallback: [{"provider": "codex"}, {"provider": "openai-api", "profile": "spare"}]
    """

    result = result_of("run", workflow(nodes, "outputs:\n  answer:\n    from: node.ask.output"))

    assert result["outputs"] == {"answer": "Hello"}
    assert (len(busy.requests), len(spare.requests)) == (2, 2)


@pytest.mark.parametrize("limit", ["max-tokens: 300", "max-cost-usd: 0.025"])
def test_a_budget_stops_a_loop_at_the_call_that_passes_it(workflow, serve, settings, limit):
    server = serve(lambda request: chat("Hello"))
    settings.write_text(profile("paid", server))
    nodes = """
        Node each:
          type: loop
          source:
            type: count
            count: 10
          to: ask
        Node ask:
          type: agent
          provider: openai-api
          profile: paid
          prompt: Hi
    """

    assert result_of("run", workflow(nodes, limit))["error"]["kind"] == "budget"
    assert len(server.requests) == 3


def test_a_failed_call_costs_one_item_shows_no_secret_and_is_all_that_a_resume_repeats(
    workflow, serve, monkeypatch, private_home
):
    monkeypatch.setenv("TOKEN", "made/up+token")
    server = serve(lambda request: reply(f"bad {request.path}", 404 if "b%20c" in request.path else 200))
    path = workflow(f"""
        Node each:
          type: loop
          source:
            type: list
            items: ["a", "b c", "d/e"]
          to: get
        Node get:
          type: http-request
          url: {server.url}/{{{{name}}}}
          params:
            t: "{{{{token}}}}"
          retry-count: 2
          with:
            name: node.each.output.item
            token: secret["TOKEN"]
    """)

    assert (rattish("run", path, "--dry-run").returncode, server.requests) == (0, [])
    failed = result_of("run", path)
    assert failed["error"]["details"]["body"] == "bad /b%20c?t=[REDACTED]"
    assert "made" not in json.dumps(failed)
    assert not any(b"made%2Fup" in file.read_bytes() for file in private_home.rglob("*") if file.is_file())

    server.answer = lambda request: reply("fine")
    assert result_of("resume", path)["outcome"] == "pass"
    assert [request.path.partition("?")[0] for request in server.requests] == ["/a", "/b%20c", "/d%2Fe", "/b%20c"]


def test_a_value_in_secret_fields_is_whole_after_a_resume(workflow, serve):
    server = serve(in_turn(reply("made-up-ticket"), reply("", 500), reply("fine")))
    path = workflow(f"""
        Node first:
          type: http-request
          url: {server.url}
          params:
            ticket: made-up-ticket
          secret-fields: ["ticket"]
          to: second
        Node second:
          type: http-request
          url: {server.url}
          method: POST
          with:
            body: node.first.output.body
    """)

    assert [result_of(command, path)["outcome"] for command in ("run", "resume")] == ["fail", "pass"]
    assert server.requests[-1].body == b"made-up-ticket"
