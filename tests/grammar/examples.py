"""What the grammar's tests share: small files, and hypothesis strategies for whole ones."""

import json

from hypothesis import strategies as st

from rattish_grammar.parser import parse

HEAD = "Rattish: 1\n\nWorkflow:\n  name: Example\n\n"

RICH = """\
# Counts words.
Rattish: 1

Workflow:
  name: Wörter 🐀
  inputs:
    jobs:
      schema: {
        "type": "integer",
        "enum": [1, 2]
      }

Node each:  # the loop
  type: loop
  delay: 1h30m
  collect:
    words: integer(node.count.output.text) + 1
  to:
    - count when node.each.output["size"] > 0
    # or else
    - skip otherwise

Node count:
  type: bash-command
  command: |  # two lines
    # not a comment
    wc -w < {{node.each.output.path}}

      echo "done"
  env:
    API_KEY: "a\\tb"
  fallback:
    -
      provider: x
  # the end
"""


def value_of(written):
    """The value of a field written `x: <written>`, and its document."""
    document = parse(f"{HEAD}Node a:\n  x: {written}\n")
    return document.declarations[1].fields[0].value, document


def at(text, span):
    return text[span.start : span.end]


def fixed(text, fix):
    for edit in sorted(fix.edits, key=lambda edit: edit.span, reverse=True):
        text = text[: edit.span.start] + edit.text + text[edit.span.end :]
    return text


PIECES = [
    *["Rattish: 1", "Workflow:", "Node a:", "Node ", "Test t:", "to: ", "with:", "x: ", "if: ", "- ", "|", "#", " # c"],
    *["\n", "\n  ", "\n    ", "\n      ", "\r\n", "\r", "\t", " ", "\xa0", "\u2028", "\x0c", "\ufeff", "é", "🐀", "İ"],
    *['"', "'", "\\", "{", "}", "[", "]", "(", ")", "{{", "}}", ",", ":", ".", "-", " + ", " == ", "=", "1", "1e999"],
    *["node.a.output", "input.b", "state.c", " when ", " and ", "not ", "exists ", " is ", "null", "len(", '"s"', "a"],
]
soup = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@st.composite
def damaged_files(draw):
    text = RICH
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(text)))
        insertion = "".join(draw(st.lists(st.sampled_from(PIECES), max_size=3)))
        text = text[:start] + insertion + text[start + draw(st.integers(0, 6)) :]
    return text


any_text = st.one_of(damaged_files(), soup, soup.map(lambda text: f"{HEAD}Node a:\n  {text}"), st.text())

_JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["# no comment", "]", "é\n"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("zYa"), inner, max_size=3),
    max_leaves=5,
)
_INLINE = ["Echo It's", "echo '# Kept'", '"A # b"', "TRUE", "5S", "-1.50", "a: B", "Node.A.Output.Text", "|x", "- x"]
_COMMENT = st.sampled_from(["", "", "", " # note", "\t#", "   #  Two #s  "])
_BLOCK_LINE = st.sampled_from(["text", "# text", "", "  deeper  ", "\ttabbed", " odd", "Node x:", "   "])


@st.composite
def _value_lines(draw, opener, depth):
    def indent(levels):
        return "".join(draw(st.sampled_from(["  ", "\t"])) for _ in range(levels))

    lines = draw(st.lists(st.sampled_from(["", " ", "# margin", "   # odd", "\t\t\t# deep"]), max_size=2))
    start = indent(depth) + opener + draw(st.sampled_from([" ", "   ", "\t"]))
    form = draw(st.sampled_from(["inline", "inline", "json", "block", *(["map", "list"] if depth < 4 else [])]))
    if form == "inline":
        return [*lines, start + draw(st.sampled_from(_INLINE)) + draw(_COMMENT)]
    if form == "json":
        written = json.dumps([draw(_JSON)], indent=draw(st.sampled_from([None, 0, 3])))
        return lines + (start + written + draw(_COMMENT)).split("\n")
    if form == "block":
        body = [indent(depth + 1) + line for line in draw(st.lists(_BLOCK_LINE, max_size=4))]
        return [*lines, start + "|" + draw(_COMMENT), *body]
    lines.append(start + draw(_COMMENT))
    for _ in range(draw(st.integers(1, 3))):
        key = draw(st.sampled_from(["a:", "API_KEY:", "Path :", '"Any # key":']))
        lines += draw(_value_lines("-" if form == "list" else key, depth + 1))
    return lines


@st.composite
def untidy_files(draw):
    """Files that parse, in every layout that the language allows."""
    lines = [draw(st.sampled_from(["Rattish: 1", "rattish:1", "# top\nRADISH :  1"])) + draw(_COMMENT)]
    for header in ["WORKFLOW:", *draw(st.lists(st.sampled_from(["Node  A:", "node b :"]), max_size=2))]:
        lines.append(header + draw(_COMMENT))
        for key in draw(st.lists(st.sampled_from(["env:", "JSON:", "Args :"]), min_size=1, max_size=3)):
            lines += draw(_value_lines(key, 1))
    text = "\n".join(lines) + draw(st.sampled_from(["", "\n", "\n\n# end"]))
    return draw(st.sampled_from(["", "\ufeff"])) + text.replace("\n", draw(st.sampled_from(["\n", "\r\n", "\r"])))
