import json
from base64 import b64decode, b64encode
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rattish_runtime.home import private_folder
from rattish_runtime.outcomes import Refusal
from rattish_runtime.secrets import MASK, Secrets, read_env_file

KEY = '-----BEGIN KEY-----\nMIIEvQ/IBAD+"é"\n-----END KEY-----\n'


def secrets_of(**values):
    secrets = Secrets()
    for name, value in values.items():
        secrets.add(name, value)
    return secrets


@pytest.mark.parametrize(
    "form",
    [KEY, KEY.strip(), json.dumps(KEY)[1:-1], json.dumps(KEY, ensure_ascii=False)[1:-1], quote(KEY), quote_plus(KEY)],
)
def test_a_secret_is_masked_however_it_is_spelt(form):
    assert secrets_of(KEY=KEY).mask(f"<{form}>") == f"<{MASK}>"


def test_the_lines_of_a_secret_are_masked_when_they_come_apart():
    assert secrets_of(KEY=KEY).mask(KEY.replace("\n", "\r\n")) == f"{MASK}\r\n" * 3


def test_the_short_lines_of_a_secret_are_left_in_other_text():
    assert secrets_of(KEY='{\n"key": "abcdef"\n}').mask("{ }") == "{ }"


def test_an_empty_secret_hides_nothing():
    secrets = secrets_of(EMPTY="")
    assert not secrets
    assert secrets.mask("text") == "text"


def test_keys_and_numbers_are_masked_too():
    masked = secrets_of(PIN="4711").mask_json({"4711": [4711, 47, True, "pin 4711"]})
    assert masked == {MASK: [MASK, 47, True, f"pin {MASK}"]}


@given(st.lists(st.text("ab\n", min_size=1, max_size=5), max_size=3), st.lists(st.text("ab\n", max_size=6)))
def test_a_stream_is_masked_like_the_whole_text_wherever_it_is_split(values, pieces):
    secrets = secrets_of(**{f"S{number}": value for number, value in enumerate(values)})
    stream = secrets.stream()
    assert "".join(map(stream.feed, pieces)) + stream.flush() == secrets.mask("".join(pieces))


def test_a_stream_holds_back_only_what_could_begin_a_secret():
    stream = secrets_of(TOKEN="hunter2").stream()
    assert [stream.feed("go hun"), stream.feed("ting\n"), stream.flush()] == ["go ", "hunting\n", ""]


def test_a_sealed_value_is_filled_with_the_renewed_secret_in_the_same_spelling():
    sealed = secrets_of(TOKEN="old/one", PIN="4711").seal({"url": "?t=old%2Fone", "raw": "old/one", "n": 4711}, "f00d")
    assert "old" not in json.dumps(sealed) and "4711" not in json.dumps(sealed)
    renewed = secrets_of(TOKEN="new two", PIN="1234")
    assert renewed.unseal(sealed, "f00d") == {"url": "?t=new%20two", "raw": "new two", "n": 1234}
    assert Secrets().unseal(sealed, "f00d") == {"url": f"?t={MASK}", "raw": MASK, "n": MASK}


def test_a_reference_from_another_run_is_only_text():
    secrets = secrets_of(TOKEN="hunter2")
    foreign = secrets.seal("hunter2", "0ther")
    assert secrets.unseal(foreign, "f00d") == foreign


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_env_file_is_read_as_people_save_it(tmp_path, encoding, newline):
    text = "A=pa$$${HOME}é\n# note\n\nexport B = 'x #y'\nC=\"one\ntwo\"\nD=\n"
    (tmp_path / ".env").write_text(text, encoding=encoding, newline=newline)
    assert read_env_file(tmp_path / ".env") == {"A": "pa$$${HOME}é", "B": "x #y", "C": "one\ntwo", "D": ""}


@pytest.mark.parametrize("line", ["hunter2", "B='hunter2", "B: hunter2"])
def test_a_bad_line_of_an_env_file_is_named_and_not_quoted(tmp_path, line):
    (tmp_path / ".env").write_text(f"A=1\n\n{line}\n")
    with pytest.raises(Refusal, match="Line 3 of") as refused:
        read_env_file(tmp_path / ".env")
    assert "hunter2" not in str(refused.value)


def test_a_folder_of_the_home_is_made_private(private_home):
    (private_home / "runs").mkdir(mode=0o755)
    assert private_folder("runs").stat().st_mode & 0o777 == 0o700


def test_a_secret_is_found_at_any_depth():
    secrets = Secrets()
    secrets.add("KEY", "zebra123")
    deep = json.loads('[{"a":' * 2000 + '"zebra123"' + "}]" * 2000)
    sealed = secrets.seal(deep, "mark")
    assert "zebra123" not in json.dumps(sealed)
    assert json.dumps(secrets.unseal(sealed, "mark")) == json.dumps(deep)


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_a_password_is_found_in_an_http_basic_header(user):
    secrets = Secrets()
    secrets.add("KEY", "zebra12345")
    header = "Basic " + b64encode(f"{user}:zebra12345".encode()).decode()
    before, after = secrets.mask(header).split(MASK)
    assert len(before) <= len("Basic YWJjOn") and len(after.rstrip("=")) <= 1
    assert secrets.unseal(secrets.seal(header, "mark"), "mark") == header


def wrapped(data, width, gap):
    encoded = b64encode(data).decode()
    return "".join(encoded[start : start + width] + gap for start in range(0, len(encoded), width))


@given(
    st.sampled_from(["zebra12345", "zebra-" * 40, KEY]),
    st.integers(12, 80),
    st.sampled_from([20, 64, 76]),
    st.sampled_from(["\n", "\r\n", "\n    ", "\\n", "\\r\\n"]),
    st.integers(1, 90),
)
def test_base64_is_found_wherever_its_lines_are_broken(secret, lead, width, gap, piece):
    secrets = secrets_of(KEY=secret)
    data = bytes(lead) + secret.encode()
    text = wrapped(data, width, gap)
    masked = secrets.mask(text)
    assert masked.replace(gap, "") == secrets.mask(b64encode(data).decode())
    assert masked.count(MASK) == 1

    stream = secrets.stream()
    pieces = [stream.feed(text[start : start + piece]) for start in range(0, len(text), piece)]
    assert "".join(pieces) + stream.flush() == masked

    sealed = secrets.seal({"out": text}, "f00d")
    assert secrets.unseal(sealed, "f00d") == {"out": text}
    assert Secrets().unseal(sealed, "f00d")["out"].startswith(masked.split(MASK)[0] + MASK)


def test_wrapped_base64_is_filled_with_the_renewed_secret():
    sealed = secrets_of(KEY="old" * 30).seal(wrapped(b"old" * 30, 76, "\n"), "f00d")
    assert b64decode(secrets_of(KEY="new" * 50).unseal(sealed, "f00d")) == b"new" * 50


def test_a_stream_holds_back_no_line_of_ordinary_text():
    assert secrets_of(TOKEN="hunter2").stream().feed("enough\n") == "enough\n"
