"""`rattish check` beside `miniwdl check`, which is also Python on lark, on equal chains of steps."""

from benchmarks.measuring import BIN, RATTISH, side_by_side, table, workflow, workshop

WDL_TASK = """
task say {
  input {
    Int number
    String text
  }
  command <<< echo ~{number} '~{text}' >>>
  output { String out = read_string(stdout()) }
}
"""


def rattish_chain(steps: int) -> str:
    def node(step: int) -> str:
        given = f"node.step-{step - 1}.output.text" if step else "start"
        onward = f"  to: step-{step + 1}\n" if step + 1 < steps else ""
        command = f"  command: echo {step} {{{{text}}}}\n"
        return f"Node step-{step}:\n  type: bash-command\n{command}  with:\n    text: {given}\n{onward}"

    return "\n".join(map(node, range(steps)))


def wdl_chain(steps: int) -> str:
    """All the steps call one task, which is the least work for miniwdl."""

    def call(step: int) -> str:
        given = f"step_{step - 1}.out" if step else '"start"'
        return f"  call say as step_{step} {{ input: number = {step}, text = {given} }}\n"

    return f"version 1.0\nworkflow chain {{\n{''.join(map(call, range(steps)))}}}\n{WDL_TASK}"


if __name__ == "__main__":
    with workshop() as folder:
        rows = []
        for steps in (3, 1000):
            (folder / "chain.wdl").write_text(wdl_chain(steps))
            ours = [RATTISH, "check", workflow(folder / "chain.rattish", rattish_chain(steps))]
            theirs = [BIN / "miniwdl", "check", "--no-shellcheck", "chain.wdl"]
            seconds = side_by_side({"ours": ours, "theirs": theirs}, folder, rounds=7)
            ratio = seconds["theirs"] / seconds["ours"]
            rows.append([f"{steps:,}", f"{seconds['ours']:.3f}", f"{seconds['theirs']:.3f}", f"{ratio:.1f} ×"])
        table(["steps", "rattish check, s", "miniwdl check, s", "as fast"], *rows)
