import itertools

import pytest

from rattish_runtime.handlers import read_web_page
from tests.runtime.outside.servers import reply

SENTENCE = "Rats are curious animals that learn the layout of a maze within a few visits. "
ARTICLE = f"""<!doctype html><html><head><title> Rat  facts </title><meta name="description" content="All about rats">
</head><body><nav><a href="/">Home menu</a></nav>
<article><h1>Rats</h1><p>{SENTENCE * 3} See <a href="mazes#top">the mazes</a> and <b>learn</b>.</p>
<p hidden>Hidden words</p><h2>Food</h2><ul><li>Grain of all kinds</li><li>Fruit, fresh or dried</li></ul>
<p>{SENTENCE * 2}</p></article><script>var tracker</script>
<footer>Small print <a href="mailto:a@shop.test">mail</a> <a href="mazes">again</a> <a href="http://[">broken</a></footer>
</body></html>"""


def page(html, content_type="text/html"):
    return lambda request: reply(html, **{"content_type": content_type} if content_type else {})


async def test_an_article_after_a_redirect(nodes, serve):
    server = serve(lambda r: reply("", 301, location="/notes/rats") if r.path == "/old" else page(ARTICLE)(r))

    output = await nodes.run("read-web-page", url=server.url + "/old")

    assert (output["title"], output["description"]) == ("Rat facts", "All about rats")
    assert output["final_url"] == f"{server.url}/notes/rats"
    assert output["links"] == [f"{server.url}/", f"{server.url}/notes/mazes"]
    for kept in (
        "# Rats",
        "## Food",
        "- Grain of all kinds",
        "**learn**",
        f"[the mazes]({server.url}/notes/mazes#top)",
    ):
        assert kept in output["text"]
    for dropped in ("Home menu", "Hidden words", "Small print", "tracker"):
        assert dropped not in output["text"]
    assert not (output["truncated"] or output["likely_needs_javascript"] or output["rendered"])


async def test_plain_text_is_cut_between_words(nodes, serve):
    output = await nodes.run("read-web-page", url=serve(page(ARTICLE)).url, format="text", max_chars=20)

    assert (output["text"], output["truncated"]) == ("Rats\nRats are", True)


@pytest.mark.parametrize(
    ("html", "content_type", "text"),
    [
        ("<p>Крыса и сыр</p>".encode("koi8-r"), "text/html; charset=koi8-r", "Крыса и сыр"),
        ('<meta charset="shift_jis"><p>ねずみとチーズ</p>'.encode("shift_jis"), "text/html", "ねずみとチーズ"),
        ('<meta charset="iso-8859-1"><p>Café</p>'.encode(), "text/html; charset=utf-8", "Café"),
        ('<meta charset="utf-16"><p>Café</p>'.encode(), "text/html", "Café"),
        (
            '<?xml version="1.0" encoding="utf-8"?><html><body><p>Café</p></body></html>',
            "application/xhtml+xml",
            "Café",
        ),
        ("<p>Café</p>".encode("utf-8-sig"), None, "Café"),
        ("<p>Café</p>".encode("utf-16"), "text/html", "Café"),
        ("1 < 2", "text/plain", "1 < 2"),
        ("", "text/html", ""),
        ("<html hidden><nav>Menu</nav></html>", "text/html", ""),
    ],
)
async def test_small_pages_in_any_charset(nodes, serve, html, content_type, text):
    assert (await nodes.run("read-web-page", url=serve(page(html, content_type)).url))["text"] == text


async def test_an_empty_app_is_flagged_and_kept_plain(nodes, serve):
    server = serve(page('<html><body><div id="root"></div><script src="app.js"></script></body></html>'))

    output = await nodes.run("read-web-page", url=server.url, render="auto")

    assert (output["likely_needs_javascript"], output["rendered"]) == (True, False)
    assert "checked but not run" in nodes.preflight("read-web-page", url=server.url, render="always")[0]


async def test_an_endless_page_gives_its_beginning(nodes, serve, monkeypatch):
    monkeypatch.setattr(read_web_page, "_LARGEST_PAGE", 5000)
    output = await nodes.run("read-web-page", url=serve(page(itertools.repeat(f"<p>{SENTENCE}</p>".encode()))).url)

    assert output["truncated"]
    assert output["text"].startswith("Rats are curious")


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (reply(b"%PDF", content_type="application/pdf"), "UNSUPPORTED_TYPE"),
        (reply("", 302, location="/again"), "REDIRECT"),
        (reply("", 302, location="file:///notes.txt"), "REDIRECT"),
        (reply("gone", 410), "HTTP_STATUS"),
    ],
)
async def test_failures_have_their_own_codes(nodes, serve, answer, code):
    failure = await nodes.failure("read-web-page", url=serve(lambda request: answer).url)

    assert failure.code == f"RATTISH_WEB_PAGE_{code}"
