"""From source text to a checked graph. Reads files only through what it is handed, and runs no user code."""
