"""Completion in half-typed text, for the editor and the REPL. Nothing here imports pygls."""
