"""One workflow that uses most of the language, and ways to damage it."""

import re

from hypothesis import strategies as st

from tests.compiler.checking.marked import source

FILES = {
    "tasks.py": "def score(text: str, best: float = 0) -> tuple[float, bool]: ...\n",
    "rows.csv": "name,size\nAda,3\n",
    "child.rattish": source("", 'interface-version: 1\ninputs:\n  n:\n    schema: {"type": "number"}'),
}
SAMPLE = source(
    """
    Node rows:
      type: loop
      source:
        type: tabular
        path: rows.csv
        columns: {"size": "integer"}
      tolerate: input.jobs
      state:
        best: 0
        seen: []
      update:
        best: max(list(state.best, node.score.output.points))
        seen: state.seen + list(node.rows.output.name)
      collect:
        texts: node.fetch.output.body
      until: node.score.output.done
      to: fetch when node.rows.output.size > 0
      then: summary

    Node fetch:
      type: http-request
      url: https://example.test/{{row.name}}
      headers: {"Authorization": "Bearer {{token}}"}
      retry:
        attempts: 2
      allow-fail: true
      with:
        row: node.rows.output
        token: secret["TOKEN"]
      to:
        - score when succeeded
        - stop otherwise

    Node score:
      type: python-function
      function: tasks.py:score
      returns: ["points", "done"]
      needs: fetch
      with:
        text:
          from: node.fetch.output.body
          default: ""
        best: state.best

    Node stop:
      type: break
      loop: rows

    Node summary:
      type: value
      with:
        all: node.rows.result
      to: show

    Node show:
      type: bash-command
      if: input.jobs > 0
      creates: out/{{r.best}}.txt
      command: |
        echo "{{r.best}}" {{node.rows.result.texts | words}}
      env:
        MODE: "{{r.iterations}}"
      timeout: 1m30s
      with:
        r: node.summary.output.all
      to: child

    Node child:
      type: workflow
      workflow-path: child.rattish
      with:
        n: node.rows.result.best

    Node tidy:
      type: agent
      provider: codex
      prompt: Tidy up
      output-schema: {"type": "object", "properties": {"ok": {"type": "boolean"}}}
      fallback:
        -
          provider: claude-code
    """,
    """
    finally: tidy
    inputs:
      jobs:
        schema: {"type": "integer"}
        default: 2
    outputs:
      best:
        from: node.rows.result.best
        schema: {"type": "number"}
    """,
)

_WORD = re.compile(r"[\w-]+|\S")
_VALUES = ["none", "null", "3", "-1", "1.5", "true", "5s", '""', '"\\u0000"', "[]", "{}", "[1]", '{"a": null}', "|", ""]
_VALUES += [
    '"{{r}}"',
    "node.rows.output",
    "state.best",
    "input.jobs",
    'secret["A"]',
    "rows",
    "a b",
    "[{}]",
    "[[]]",
    "~a",
]


@st.composite
def edits(draw, text):
    """The text with one line, word, field name, node type or value changed."""
    from rattish_compiler.contracts.catalog import NODE_TYPES, SOURCE_TYPES
    from rattish_compiler.contracts.fields import fields_of
    from rattish_compiler.contracts.flow import NodeFields

    lines = text.split("\n")
    at = draw(st.integers(0, len(lines) - 1))
    name, _, value = lines[at].partition(":")
    match draw(st.sampled_from(["drop", "copy", "word", "word", "value", "value", "field", "type", "noise"])):
        case "drop":
            del lines[at]
        case "copy":
            lines.insert(at, draw(st.sampled_from(lines)))
        case "word" if words := list(_WORD.finditer(lines[at])):
            word = draw(st.sampled_from(words))
            lines[at] = (
                lines[at][: word.start()] + draw(st.sampled_from(_WORD.findall(SAMPLE))) + lines[at][word.end() :]
            )
        case "value":
            lines[at] = f"{name}: {draw(st.sampled_from(_VALUES))}"
        case "field":
            configs = [NodeFields, *(each.config for each in (*NODE_TYPES.values(), *SOURCE_TYPES.values()))]
            names = sorted({field for config in configs for field in fields_of(config)})
            lines[at] = f"{name[: len(name) - len(name.lstrip())]}{draw(st.sampled_from(names))}:{value}"
        case "type" if typed := [index for index, line in enumerate(lines) if " type: " in line]:
            at = draw(st.sampled_from(typed))
            lines[at] = f"{lines[at].partition(':')[0]}: {draw(st.sampled_from([*NODE_TYPES, *SOURCE_TYPES]))}"
        case _:
            column = draw(st.integers(0, len(lines[at])))
            lines[at] = lines[at][:column] + draw(st.text(max_size=3)) + lines[at][column:]
    return "\n".join(lines)
