"""Throughput with `--cluster`, on a real scheduler and two worker processes with 16 slots between them.

Run it from the project's folder: `python -m benchmarks.cluster`. Times are from a loop's opening to its end.
"""

import asyncio
import time
from pathlib import Path

from benchmarks.measuring import workflow, workshop
from rattish_compiler.analysis import analyse_file
from rattish_runtime.cluster.delegate import on_cluster
from rattish_runtime.running import begin
from rattish_runtime.scheduler.ports import Observer
from tests.runtime.dask_cluster import Cluster

SLOTS = 16
NODES = """\
Node each:
  type: loop
  source:
    type: count
    count: {count}
  parallel: {parallel}
  to: step

Node step:
  {step}
"""
TASKS = "import time\ndef nap(): time.sleep(0.1)\ndef nothing(): pass\n"


class Stopwatch(Observer):
    def loop_opened(self, loop):
        self.opened = time.perf_counter(), time.process_time()

    def run_finished(self, verdict):
        self.seconds, self.cpu_seconds = time.perf_counter() - self.opened[0], time.process_time() - self.opened[1]


def measure(folder: Path, address: str | None, step: str, count: int, parallel: int) -> Stopwatch:
    kind = "type: python-function\n  function" if step.startswith("tasks.py:") else "type: bash-command\n  command"
    file = workflow(folder / "workflow.rattish", NODES.format(count=count, parallel=parallel, step=f"{kind}: {step}"))
    stopwatch = Stopwatch()
    run = begin(analyse_file(file).graph, folder, {})
    verdict = asyncio.run(run.execute([stopwatch], delegate=on_cluster(address) if address else None))
    assert verdict.status == "pass", verdict
    return stopwatch


def main() -> None:
    with workshop() as folder, Cluster(folder, threads=SLOTS // 2) as cluster:
        (folder / "tasks.py").write_text(TASKS)
        for step in "sleep 0.1", "tasks.py:nap":
            here, there = (
                100 * 0.1 / measure(folder, address, step, 100 * SLOTS, SLOTS).seconds
                for address in (None, cluster.address)
            )
            print(
                f"100 ms items on {SLOTS} slots, `{step}`: {there:.1%} of the ideal (goal 90%), {here:.1%} without it"
            )
        for step in "echo hi", "tasks.py:nothing":
            here, there = (measure(folder, address, step, 2000, 1).seconds / 2 for address in (None, cluster.address))
            print(f"One at a time, `{step}`: {there:.2f} ms an item on the cluster, {here:.2f} ms without it")
            cost = measure(folder, cluster.address, step, 2000, SLOTS).cpu_seconds / 2
            print(
                f"{SLOTS} at a time: {cost:.2f} ms of the caller's CPU an item, so at most {1000 / cost:,.0f} a second"
            )


if __name__ == "__main__":
    main()
