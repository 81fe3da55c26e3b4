import sys
from tempfile import TemporaryDirectory

from dbos import DBOS
from work import add, shell

count, width, command = int(sys.argv[1]), int(sys.argv[2]), " ".join(sys.argv[3:])


@DBOS.step()
def step(total: int, index: int) -> int:
    return total + len(shell(command, index)) if command else add(total, index)


@DBOS.workflow()
def loop(first: int) -> int:
    total = 0
    for index in range(first, count, width):
        total = step(total, index)
    return total


with TemporaryDirectory() as folder:
    database = f"sqlite:///{folder}/dbos.sqlite"
    DBOS(config={"name": "bench", "system_database_url": database, "run_admin_server": False, "enable_otlp": False})
    DBOS.launch()
    # One workflow for each lane, which is quicker than a queue.
    lanes = [DBOS.start_workflow(loop, first) for first in range(1, width)]
    print(loop(0) + sum(lane.get_result() for lane in lanes))
    DBOS.destroy()
