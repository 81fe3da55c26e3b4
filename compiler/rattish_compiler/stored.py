"""A compiled graph as a file: versioned JSON, the same bytes for the same source."""

from typing import Any

import msgspec

from rattish_compiler.graph import FORMAT, Graph


class GraphError(ValueError):
    """The bytes are no graph that this version can run. The message is a sentence for the user."""


class _Versioned(msgspec.Struct):
    format: int


def dump_graph(graph: Graph) -> bytes:
    return msgspec.json.format(msgspec.json.encode(graph), indent=2) + b"\n"


def load_graph(content: bytes) -> Graph:
    from rattish_compiler.contracts.catalog import NODE_TYPES, SOURCE_TYPES

    try:
        version = msgspec.json.decode(content, type=_Versioned).format
        if version != FORMAT:
            raise GraphError(f"This graph is in format {version}, and this Rattish reads {FORMAT}. Compile it again.")
        graph = msgspec.json.decode(content, type=Graph)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise GraphError(f"This is not a compiled workflow: {error}.") from None

    unknown = {graph.main} - graph.workflows.keys()
    for workflow in graph.workflows.values():
        named = {workflow.finally_} if workflow.finally_ else set()
        for node in workflow.nodes.values():
            named.update([node.id, *node.needs], (route.target for route in node.routes + node.onward))
            named.update(node.loop.body if node.loop else ())
            unknown |= {node.type} - NODE_TYPES.keys()
            unknown |= {node.loop.source} - SOURCE_TYPES.keys() if node.loop else set()
            unknown |= {node.child} - graph.workflows.keys() if node.child else set()
        unknown |= {name for name in named if name not in workflow.nodes}
    if unknown:
        raise GraphError(f"This graph names `{min(unknown)}`, which it doesn't define. Compile it again.")
    return graph


def graph_schema() -> dict[str, Any]:
    """The JSON Schema of what `dump_graph` writes."""
    schema = msgspec.json.schema(Graph)
    schema["$defs"]["Graph"]["properties"]["format"] = {"const": FORMAT}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "$id": f"urn:rattish:graph:{FORMAT}", **schema}
