"""Runs the process and Python nodes on the workers of a Dask cluster.

Dask finds the workers and secures the connections. The nodes themselves are not Dask tasks: a task can't pass on its
output as it comes, can't be cancelled once it runs, and keeps its arguments on the scheduler. Instead the caller holds
one connection to each worker, where a *host* runs the ordinary handlers.
"""
