"""Graphviz and Mermaid themselves must show each label as it was written."""

import json
import subprocess
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from rattish_compiler.picture.dot import to_dot
from rattish_compiler.picture.mermaid import to_mermaid
from tests.compiler.test_pictures import NESTED, picture

pytestmark = pytest.mark.full

MERMAID = Path(__file__).parents[2] / ".tools/mermaid/node_modules/mermaid/dist/mermaid.min.js"
AWKWARD = [
    r'"<b>a</b> &amp; \"q\" > \\N \\"',
    "\"`c` **d** _e_ [f](g) #35; | %% {h} $$x$$ fa:fa-user 'é🐀' --> end\"",
    r'"a\nb www.example.org me@example.org"',
]
CONDITIONS = [f"when node.end.output.text == {text}" for text in AWKWARD]
TITLE = 'A "B" <i>&amp;</i>: \\N #1 %%{init: {}}%% --- é'
PAGE = """<meta charset="utf-8"><pre id="result"></pre><script src="mermaid.js"></script><script>
mermaid.render("drawing", %s).then(({ svg }) => {
  const drawing = document.createElement("div");
  drawing.innerHTML = svg;
  const texts = (selector) => [...drawing.querySelectorAll(selector)].map((element) => element.textContent);
  return { labels: texts("g.edgeLabel"), nodes: texts("g.node"), boxes: texts("g.cluster") };
}, String).then((shown) => { result.textContent = encodeURIComponent(JSON.stringify(shown)); });
</script>"""


@pytest.fixture(scope="module")
def awkward():
    """The nodes are named after words of the two languages."""
    targets = ["graph", "subgraph", "class"]
    routes = "".join(f"    - {target} {when}\n" for target, when in zip(targets, CONDITIONS, strict=True))
    nodes = f"Node end:\n  JOB\n  to:\n{routes}" + "".join(f"Node {target}:\n  JOB\n" for target in targets)
    return replace(picture(NESTED + nodes), name=TITLE)


def test_graphviz(awkward):
    drawn = subprocess.run(["dot", "-Tsvg"], input=to_dot(awkward).encode(), capture_output=True, check=True)

    svg = ElementTree.fromstring(drawn.stdout)
    assert drawn.stderr == b""
    assert {element.text for element in svg.findall(".//{*}text")} >= {TITLE, *CONDITIONS}
    assert len(svg.findall(".//*[@class='cluster']")) == 2
    assert len(svg.findall(".//*[@class='node']")) == len(awkward.boxes)


def unspaced(texts):
    """Where Mermaid wraps a line, the space goes."""
    return {text.replace(" ", "") for text in texts}


def test_mermaid(awkward, tmp_path):
    (tmp_path / "mermaid.js").symlink_to(MERMAID)
    (tmp_path / "page.html").write_text(PAGE % json.dumps(to_mermaid(awkward)).replace("<", "\\u003c"))
    flags = ["--headless", "--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path}"]
    command = ["chromium", *flags, "--virtual-time-budget=60000", "--dump-dom", tmp_path / "page.html"]

    page = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout

    shown = json.loads(unquote(page.partition('id="result">')[2].partition("<")[0]))
    assert unspaced(shown["labels"]) >= unspaced([*CONDITIONS, "then", "break files"])
    assert (len(shown["boxes"]), len(shown["nodes"])) == (2, len(awkward.boxes))
