"""Every node type and source. Import the tables from here, so that they are complete."""

from rattish_compiler.contracts import files, flow, models, network, processes, retrieval, sources  # noqa: F401
from rattish_compiler.contracts.declare import NODE_TYPES, SOURCE_TYPES

__all__ = ["NODE_TYPES", "SOURCE_TYPES"]
