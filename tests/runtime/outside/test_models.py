"""Against stand-in servers, with made-up keys."""

import itertools
import time

import pytest

from rattish_runtime import extras
from rattish_runtime.models import store
from rattish_runtime.network import bodies
from tests.runtime.outside.servers import chat, in_turn, reply

KEY = "made-up-key-123"
USAGE = {"input_tokens": 100, "output_tokens": 20}
SCHEMA = {"type": "object", "properties": {"label": {"enum": ["bug", "idea"]}}, "required": ["label"]}
LOCAL = {"provider": "openai-api", "profile": "test"}


def response(text, **more):
    output = [{"type": "reasoning"}, {"type": "message", "content": [{"type": "output_text", "text": text}]}]
    return reply({"status": "completed", "output": output, "usage": USAGE} | more)


def message(text, stop_reason="end_turn"):
    content = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": text}]
    return reply({"content": content, "stop_reason": stop_reason, "usage": USAGE})


@pytest.fixture
def model(serve, settings):
    """Start a stand-in, and make it the profile `test`."""

    def start(*replies, provider="openai-api", more=""):
        server = serve(in_turn(*replies))
        settings.write_text(f'[profiles.test]\nprovider = "{provider}"\nbase-url = "{server.url}"\n{more}')
        return server

    return start


def said(request):
    return [turn["content"] for turn in request.json["messages"]]


async def test_openai_from_the_environment(nodes, serve, monkeypatch):
    server = serve(in_turn(response("Hello")))
    monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/v1")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)

    assert await nodes.run("agent", provider="openai-api", prompt="Hi") == "Hello"

    [request] = server.requests
    assert (request.path, request.headers["authorization"]) == ("/v1/responses", f"Bearer {KEY}")
    assert request.json == {"model": "gpt-5-mini", "input": [{"role": "user", "content": "Hi"}], "store": False}
    assert nodes.spent == [(120, None)]


async def test_anthropic_through_a_profile_with_prices(nodes, model):
    more = 'api-key-env = "MY_KEY"\ninput-price = 3\noutput-price = 15\nextra-body = { top_k = 1 }'
    server = model(message("Hello"), provider="anthropic-api", more=more)

    answer = await nodes.run(
        "agent", provider="anthropic-api", profile="test", model="small", effort="low", prompt="Hi", env={"MY_KEY": KEY}
    )

    [request] = server.requests
    assert (answer, request.path, request.headers["authorization"]) == ("Hello", "/v1/messages", f"Bearer {KEY}")
    assert request.json.items() >= {"model": "small", "top_k": 1, "output_config": {"effort": "low"}}.items()
    assert nodes.spent == [(120, pytest.approx(0.0006))]


@pytest.mark.parametrize(("provider", "answer"), [("openai-api", chat("Hi")), ("anthropic-api", message("Hi"))])
async def test_a_makers_key_never_goes_to_another_server(nodes, model, monkeypatch, provider, answer):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, KEY)
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, f"X-Gateway-Key: {KEY}\nauthorization: Bearer {KEY}")
    server = model(answer, provider=provider)

    await nodes.run("agent", provider=provider, profile="test", prompt="Hi")

    assert KEY not in str(server.requests[0].headers)


@pytest.mark.parametrize(
    ("provider", "api", "answer"),
    [
        ("openai-api", "chat-completions", chat("Half", "length")),
        (
            "openai-api",
            "responses",
            response("H", status="incomplete", incomplete_details={"reason": "max_output_tokens"}),
        ),
        ("openai-api", "responses", response("Called complete, but as long as the limit")),
        ("anthropic-api", None, message("Half", "max_tokens")),
    ],
)
async def test_a_cut_off_answer_fails_and_is_still_counted(nodes, model, provider, api, answer):
    model(answer, provider=provider, more="max-output-tokens = 20\n" + (f'api = "{api}"' if api else ""))

    failure = await nodes.failure("agent", provider=provider, profile="test", prompt="Hi")

    assert "cut off" in failure.message
    assert nodes.spent == [(120, None)]


@pytest.mark.parametrize(
    ("answer", "cause", "details"),
    [
        (reply({"error": f"Bad key {KEY}"}, 401), "Check the key in MY_KEY", {"availability": "signed_out"}),
        (reply({}, 429, retry_after="7"), "429", {"availability": "rate_limit", "retry_after_ms": 7000}),
        (reply({"error": {"code": "insufficient_quota"}}, 429), "quota", {"retryable": False}),
        (reply("busy", 503), "busy", {"availability": "overloaded", "status": 503}),
        (reply(iter([b"{"]), content_length="99"), "can't be reached", {"availability": "overloaded"}),
        (reply("<html>", content_type="text/html"), "Check `base-url`", {}),
        (reply({"choices": []}), "empty answer", {}),
        (chat(None, "content_filter"), "content_filter", {}),
        (reply(itertools.repeat(b" " * 65536)), "larger than the limit", {"retryable": False}),
        (reply(itertools.repeat(b" " * 65536), 500), "larger than the limit", {"retryable": False}),
    ],
)
async def test_failures_name_their_cause(nodes, model, monkeypatch, answer, cause, details):
    monkeypatch.setenv("MY_KEY", KEY)
    monkeypatch.setattr(bodies, "LARGEST_RESPONSE", 1 << 20)
    server = model(answer, more='api-key-env = "MY_KEY"')

    failure = await nodes.failure("agent", prompt="Hi", **LOCAL)

    assert (failure.kind, len(server.requests)) == ("provider", 1)
    assert cause in failure.message
    assert KEY not in failure.message
    assert failure.details.items() >= details.items()


async def test_a_slow_model_times_out_and_does_not_fall_back(nodes, model):
    model(reply(time.sleep(0.02) or b" " for _ in itertools.count()), more="timeout-seconds = 0.1")

    failure = await nodes.failure("agent", prompt="Hi", fallback=[LOCAL], **LOCAL)

    assert failure.kind == "timeout"
    assert "fallback" not in failure.details


async def test_an_answer_is_repaired_until_it_fits(nodes, model):
    server = model(chat("It is a bug."), chat('{"label": "Bug"}'), chat('```json\n{"label": "bug"}\n```'))

    answer = await nodes.run("agent", prompt="Sort it", output_schema=SCHEMA, repair_attempts=2, **LOCAL)

    assert answer == {"label": "bug"}
    assert '"idea"' in said(server.requests[0])[0]
    assert '{"label": "Bug"}' in said(server.requests[2])[0]
    assert len(nodes.spent) == 3


async def test_without_repairs_a_misfit_fails(nodes, model):
    model(chat('Sure! {"label": "bug"}'))

    failure = await nodes.failure("agent", prompt="Sort it", output_schema=SCHEMA, **LOCAL)

    assert failure.kind == "output_validation"
    assert failure.details == {"repair_attempts": 0, "response": 'Sure! {"label": "bug"}'}


async def test_data_in_a_prompt_is_not_rendered_again(nodes, model, tmp_path):
    server = model(chat("a"), chat("b"))
    (tmp_path / "prompt.md").write_bytes("Read:\r\n{{text}}".encode("utf-8-sig"))
    locals = {"text": "{{token}}", "token": "hidden"}

    await nodes.run("agent", prompt_path="prompt.md", locals=locals, **LOCAL)
    await nodes.run("common-llm-task", target="{{token}}", instructions=" ", locals=locals, **LOCAL)

    assert said(server.requests[0]) == ["Read:\n{{token}}"]
    assert said(server.requests[1]) == ["Summarize the text below, briefly and clearly.\n\n## Text\n{{token}}"]


@pytest.mark.parametrize(("memory", "in_a_new_run"), [("run", []), ("all", ["one", "1", "two", "2 again"])])
async def test_memory_survives_a_resume_and_forgets_a_redone_turn(new_run, model, memory, in_a_new_run):
    server = model(chat("1"), chat("2"), chat("2 again"), chat("x"), chat("3"))
    first, resumed, other = new_run("first"), new_run("first"), new_run("other")

    await first.run("agent", prompt="one", key="each[0]/ask", memory=memory, **LOCAL)
    await first.run("agent", prompt="two", key="each[1]/ask", memory=memory, **LOCAL)
    await resumed.run("agent", prompt="two", key="each[1]/ask", memory=memory, **LOCAL)
    await resumed.run("agent", prompt="apart", key="another-node", memory=memory, **LOCAL)
    await other.run("agent", prompt="three", key="each[0]/ask", memory=memory, **LOCAL)

    assert [said(request) for request in server.requests[2:]] == [
        ["one", "1", "two"],
        ["apart"],
        [*in_a_new_run, "three"],
    ]


async def test_memory_keeps_the_last_forty_messages(nodes, model):
    server = model(*[chat("ok")] * 22)
    for number in range(22):
        await nodes.run("agent", prompt=str(number), memory="run", **LOCAL)

    assert said(server.requests[-1])[::2] == [str(number) for number in range(1, 22)]


async def test_the_cache_answers_the_same_request_for_free_until_it_is_old(new_run, model, monkeypatch):
    model(chat("first"), chat("other text"), chat("other model"), chat("fresh"))
    task = {"target": "rats", "cache": 3600, **LOCAL}
    later = new_run("later")

    assert await new_run("first").run("common-llm-task", **task) == "first"
    assert await later.run("common-llm-task", **task) == "first"
    assert later.spent == []
    assert await later.run("common-llm-task", **task | {"target": "mice"}) == "other text"
    assert await later.run("common-llm-task", **task | {"model": "large"}) == "other model"
    monkeypatch.setattr(store, "time", lambda: time.time() + 120)
    assert await later.run("common-llm-task", **task | {"cache": 60}) == "fresh"


async def test_no_secret_is_stored(nodes, model, private_home):
    server = model(*[chat("I saw hunter2hunter2")] * 3)
    nodes.site.secrets.add("PASSWORD", "hunter2hunter2")

    for kept in ({"cache": 60}, {"cache": 60}, {"memory": "all"}):
        await nodes.run("common-llm-task", target="hunter2hunter2", **kept, **LOCAL)

    assert len(server.requests) == 3
    stored = b"".join(path.read_bytes() for path in (private_home / "models").iterdir())
    assert b"I saw" in stored
    assert b"hunter2" not in stored


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"provider": "openai-api"}, "OPENAI_API_KEY isn't set"),
        ({"provider": "codex"}, "codex is checked but not run"),
        ({"provider": "openai-api", "profile": "tset"}, "It has: test"),
        ({"provider": "anthropic-api", "profile": "test"}, "is for openai-api"),
        ({**LOCAL, "tools": ["Bash"]}, "`tools` is for command-line providers"),
        ({**LOCAL, "prompt_path": "gone.md"}, "There is no file"),
    ],
)
def test_preflight_names_what_is_missing(nodes, model, fields, cause):
    model()
    [problem] = nodes.preflight("agent", **fields)

    assert cause in problem


def test_preflight_accepts_a_node_whose_fallback_can_answer(nodes, model):
    model()

    assert nodes.preflight("agent", provider="codex", fallback=[{"provider": "anthropic-api"}, LOCAL]) == []


def test_a_missing_extra_comes_with_its_install_command(nodes, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)

    assert "extra `models`" in nodes.preflight("agent", provider="openai-api")[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[profiles.test", "Expected ']'"),
        ('[profile.test]\nprovider = "openai-api"', "unknown field `profile`"),
        (
            '[profiles.test]\nprovider = "openai-api"\napi-key = "made-up"',
            "[profiles.test]: Object contains unknown field",
        ),
        ('[profiles.test]\nprovider = "openai-api"\ninput-price = 1', "or neither"),
    ],
)
def test_a_faulty_settings_file_is_named(nodes, settings, text, cause):
    settings.write_text(text, encoding="utf-8-sig")
    [problem] = nodes.preflight("agent", **LOCAL)

    assert str(settings) in problem
    assert cause in problem
