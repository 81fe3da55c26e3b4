"""Sources with marks: `‸` is the cursor, and `«…»` a range that is expected."""

import re
from textwrap import dedent

from rattish_compiler.analysis import analyse
from rattish_grammar.spans import LineIndex, Span

HEADER = "Rattish: 1\n\nWorkflow:\n  name: Example\n"


class Marked:
    """The version line and `Workflow:` are added unless the source has the first. Its own lines may continue them."""

    def __init__(self, source, path=None, newline="\n"):
        source = dedent(source).removeprefix("\n")
        source = (source if "Rattish" in source or "Ratt‸" in source else HEADER + source).replace("\n", newline)
        self.text = re.sub("[‸«»]", "", source)
        places = {"‸": [], "«": [], "»": []}
        for removed, mark in enumerate(re.finditer("[‸«»]", source)):
            places[mark[0]].append(mark.start() - removed)
        self.cursor = next(iter(places["‸"]), 0)
        self.ranges = [Span(*ends) for ends in zip(places["«"], places["»"], strict=True)]
        self.lines = LineIndex(self.text)
        self.path = path

    @property
    def analysis(self):
        return analyse(self.text, self.path)
