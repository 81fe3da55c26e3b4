"""A picture as a Mermaid flowchart."""

import re

from rattish_compiler.picture.model import Picture


def to_mermaid(picture: Picture) -> str:
    """Each loop is a subgraph that holds the loop's own node and its body."""
    # The name is only a comment: in a title Mermaid strips what looks like HTML, and knows no escapes.
    lines = ["flowchart TD", f"  %% {_escape(picture.name)}"]
    for box, closing in picture.walk():
        indent = "  " * (box.depth + 1)
        label = "<br>".join(map(_escape, [box.id, box.caption, *box.marks]))
        if closing:
            lines.append(f"{indent}end")
        elif box.is_loop:
            lines += [f'{indent}subgraph loop_{_name(box.id)}[" "]', f'{indent}  node_{_name(box.id)}(["{label}"])']
        else:
            lines.append(f'{indent}node_{_name(box.id)}["{label}"]')
    for arrow in picture.arrows:
        line = "-.->" if arrow.kind == "break" else "==>" if arrow.kind == "then" else "-->"
        label = f'|"{_escape(arrow.label)}"|' if arrow.label else ""
        lines.append(f"  node_{_name(arrow.source)} {line}{label} node_{_name(arrow.target)}")
    return "\n".join(lines)


def _name(node: str) -> str:
    """Ids hold no underscore, so this keeps them apart."""
    return node.replace("-", "_")


def _escape(text: str) -> str:
    """Mermaid reads HTML, Markdown, maths and icon names in a label. Its numeric entities are only ever text."""
    return re.sub(r"[\"#$%&*:;<>\[\\\]_`{|}~]", lambda match: f"#{ord(match[0])};", text)
