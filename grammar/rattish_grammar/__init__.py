"""The syntax of Rattish: grammar, syntax tree and formatter. Knows nothing of node types."""
