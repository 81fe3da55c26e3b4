"""One module for each node type that runs, named after it (`read-file` is `read_file.py`) and imported when used.

It holds `async def run(config, job)`, which returns the output or raises `NodeError`, and may hold
`def preflight(check)`, which yields a `NodeError` for whatever is sure to fail. A handler knows nothing of
retries, timeouts or the journal. It is cancelled as any asyncio task is, and must then leave nothing running.
"""
