"""`check --fix` gives back the very workflow that was meant."""

import re

from hypothesis import given
from hypothesis import strategies as st

from rattish.checking import check_paths
from tests.compiler.checking.sample import FILES, SAMPLE

MEANT = SAMPLE.replace("Node stop:", "# Give up.\nNode stop:  # for good")
# Slips that can mean only one thing.
SLIPS = [
    (r"allow-fail:", "allow_fail:"),
    (r"workflow-path:", "workflow_path:"),
    (r"(?m): true$", ": yes"),
    (r"(?m)^(Node \w+):$", r"\1"),
    (r"(?m)^Node (\w+):$", r"Node: \1"),
    (r"type: (\w+)-", r"type: \1_"),
    (r"needs: (\w+)", r'needs: "\1"'),
    (r"(?m)^    (row|token|all|best|texts):", r'    "\1":'),
    (r"(?m)^    - (\w+ when.*)\n    - ", r"  - \1\n  - "),
    (r"(?m)Rattish: 1$", "Rattish: 1.0"),
    (r"\ARattish: 1\n\n", ""),
]


@st.composite
def slipped(draw):
    text = MEANT
    for pattern, replacement in draw(st.lists(st.sampled_from(SLIPS), min_size=1, max_size=6)):
        if matches := list(re.finditer(pattern, text)):
            match = draw(st.sampled_from(matches))
            text = text[: match.start()] + match.expand(replacement) + text[match.end() :]
    return text


@given(text=slipped(), line_end=st.sampled_from(["\n", "\r\n"]), mark=st.sampled_from(["", "\ufeff"]))
def test_safe_fixes_undo_any_mix_of_slips(tmp_path_factory, text, line_end, mark):
    folder = tmp_path_factory.mktemp("fix")
    for name, content in FILES.items():
        (folder / name).write_text(content)
    path = folder / "workflow.rattish"
    path.write_text(mark + text, encoding="utf-8", newline=line_end)

    assert check_paths([path], fix=True) == 0
    assert path.read_bytes().decode() == mark + MEANT.replace("\n", line_end)
