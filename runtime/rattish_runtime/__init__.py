"""Runs a compiled graph: scheduler, sources, node handlers and journal."""
