"""Time and peak memory as a loop grows. The body does nothing, so all of the cost is ours."""

from benchmarks.measuring import RATTISH, measure, table, workflow, workshop

BODY = "  to: work\n\nNode work:\n  type: value\n  with:\n    seen: node.each.output.index\n"
LOOPS = {
    "table rows": '  source: {{"type": "tabular", "path": "rows.csv"}}\n',
    "an infinite loop": '  source: {{"type": "infinite"}}\n  max-iterations: {count}\n',
}

with workshop() as folder:
    rows = []
    for count in (10_000, 1_000_000):
        with (folder / "rows.csv").open("w") as rows_file:
            rows_file.write("id,city,amount\n")
            rows_file.writelines(f"{index},City {index % 977},{index * 7 % 1000}.5\n" for index in range(count))
        for name, fields in LOOPS.items():
            file = workflow(folder / "loop.rattish", "Node each:\n  type: loop\n" + fields.format(count=count) + BODY)
            cost = measure([RATTISH, "run", file], folder)
            rows.append([name, f"{count:,}", f"{cost.seconds:.2f}", f"{cost.megabytes:.0f}"])
    table(["loop", "items", "s", "peak MB"], *sorted(rows, key=lambda row: row[0]))
