"""A picture in Graphviz's DOT language."""

from rattish_compiler.picture.model import Picture

ARROW_STYLES = {"to": "", "each": "", "then": ", style=bold", "break": ", style=dashed, constraint=false"}


def to_dot(picture: Picture) -> str:
    """Each loop is a cluster that holds the loop's own node and its body."""
    lines = [
        "digraph workflow {",
        f'  graph [label={_quote(picture.name)}, labelloc=t, fontname="sans-serif"]',
        '  node [shape=box, style=rounded, fontname="sans-serif"]',
        '  edge [fontname="sans-serif", fontsize=11]',
    ]
    for box, closing in picture.walk():
        indent = "  " * (box.depth + 1)
        node = f"{_quote(box.id)} [label={_quote(box.id, box.caption, *box.marks)}"
        if closing:
            lines.append(f"{indent}}}")
        elif box.is_loop:
            lines += [
                f"{indent}subgraph {_quote(f'cluster-{box.id}')} {{",
                f'{indent}  graph [label="", style=rounded]',
                f'{indent}  {node}, style="rounded,filled"]',
            ]
        else:
            lines.append(f"{indent}{node}]")
    for arrow in picture.arrows:
        attributes = f"label={_quote(arrow.label)}{ARROW_STYLES[arrow.kind]}"
        lines.append(f"  {_quote(arrow.source)} -> {_quote(arrow.target)} [{attributes}]")
    return "\n".join([*lines, "}"])


def _quote(*lines: str) -> str:
    """Graphviz expands backslash escapes and HTML entities in a plain label."""
    escapes = str.maketrans({"\\": r"\\", '"': r"\"", "&": "&amp;"})
    return '"' + r"\n".join(line.translate(escapes) for line in lines) + '"'
