"""The readable part of a page."""

import re
import warnings
from contextlib import suppress
from urllib.parse import urldefrag, urljoin, urlsplit

import lxml.html
import webencodings
from lxml.etree import ParserError
from msgspec import Struct

with warnings.catch_warnings(action="ignore"):
    # Its own downloader, which we don't use, warns of a missing SOCKS library.
    import trafilatura

_DECLARED_CHARSET = re.compile(rb"""<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?\s*([\w-]+)""", re.IGNORECASE)
_NOT_CONTENT = (
    "//nav | //aside | //footer | //header[not(ancestor::article or ancestor::main)] | //button | //iframe | //script"
    " | //style | //noscript | //template | //body//*[@hidden or @aria-hidden='true']"
    " | //body//*[contains(translate(@style, ' ', ''), 'display:none')]"
)


class Page(Struct, frozen=True):
    text: str
    title: str = ""
    description: str = ""
    links: list[str] = []
    needs_javascript: bool = False


def read_html(content: bytes, charset: str | None, url: str, *, markdown: bool) -> Page:
    declared = _DECLARED_CHARSET.search(content, 0, 4096)
    # A declaration that can be read as ASCII isn't in UTF-16, whatever it says.
    label = re.sub(r"(?i)utf-16.*", "utf-8", declared[1].decode()) if declared else ""
    encoding = webencodings.lookup(charset or "") or webencodings.lookup(label)
    # With no charset stated anywhere, the extractor's own guess is the best there is.
    source = webencodings.decode(content, encoding)[0] if encoding else trafilatura.utils.decode_file(content)
    try:
        tree = lxml.html.document_fromstring(source.encode(), lxml.html.HTMLParser(encoding="utf-8", huge_tree=True))
    except ParserError:
        return Page("")

    def first(path: str) -> str:
        return str(tree.xpath(f"normalize-space({path})"))

    title = first("//title") or first("//h1")
    description = first("//meta[translate(@name, 'D', 'd')='description']/@content")
    description = description or first("//meta[@property='og:description']/@content")
    links = _resolve_links(tree, _absolute(url, first("//base/@href")) or url)
    has_scripts = bool(tree.xpath("//script"))
    is_app = bool(tree.xpath("//noscript | //*[@id='root' or @id='app' or @id='__next' or @id='__nuxt'] | //app-root"))

    for element in tree.xpath(_NOT_CONTENT):
        element.drop_tree()
    text = trafilatura.extract(
        tree,
        output_format="markdown" if markdown else "txt",
        include_links=markdown,
        include_comments=False,
        favor_recall=True,
    )
    text = (text or trafilatura.html2txt(tree)).strip()
    return Page(text, title, description, links, (len(text) < 200 and is_app) or (len(text) < 50 and has_scripts))


def _resolve_links(tree: lxml.html.HtmlElement, base: str) -> list[str]:
    """Make the tree's links absolute, and list those that lead to the web."""
    links: dict[str, None] = {}
    for anchor in tree.xpath("//a[@href] | //area[@href]"):
        if address := _absolute(base, anchor.get("href")):
            anchor.set("href", address)
            links[urldefrag(address).url] = None
    return list(links)


def _absolute(base: str, link: str) -> str | None:
    with suppress(ValueError):
        address = urljoin(base, link.strip())
        if (parts := urlsplit(address)).scheme in ("http", "https") and parts.hostname:
            return address
    return None
