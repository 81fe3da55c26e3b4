"""From the syntax tree to the graph, with all that is wrong on the way. `workflow.py` has the order of the passes."""
