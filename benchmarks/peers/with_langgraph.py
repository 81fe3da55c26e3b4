import operator
import sqlite3
import sys
from tempfile import TemporaryDirectory
from typing import Annotated, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send
from work import add, shell

count, width, command = int(sys.argv[1]), int(sys.argv[2]), " ".join(sys.argv[3:])


class State(TypedDict):
    index: int
    total: int
    sizes: Annotated[int, operator.add]


def step(state: State) -> dict[str, int]:
    if command:
        return {"index": state["index"] + 1, "sizes": len(shell(command, state["index"]))}
    return {"index": state["index"] + 1, "total": add(state["total"], state["index"])}


graph = StateGraph(State)
if width == 1:
    graph.add_node("step", step)
    graph.add_edge(START, "step")
    graph.add_conditional_edges("step", lambda state: "step" if state["index"] < count else END)
else:
    graph.add_node("step", lambda state: {"sizes": step(state)["sizes"]})
    graph.add_conditional_edges(START, lambda _: [Send("step", {"index": index}) for index in range(count)])

with TemporaryDirectory() as folder:
    saver = SqliteSaver(sqlite3.connect(f"{folder}/checkpoints.db", check_same_thread=False))
    settings = {"configurable": {"thread_id": "1"}, "recursion_limit": count + 10, "max_concurrency": width}
    print(graph.compile(checkpointer=saver).invoke({"index": 0, "total": 0}, settings, durability="sync"))
