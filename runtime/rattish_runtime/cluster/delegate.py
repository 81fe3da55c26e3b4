"""The way into this package, which is safe to import when Dask isn't installed."""

from contextlib import AbstractAsyncContextManager

from rattish_runtime.attempts import Answerer
from rattish_runtime.extras import missing_extra
from rattish_runtime.outcomes import Refusal
from rattish_runtime.running import Delegate, Run


def on_cluster(address: str) -> Delegate:
    """`address` is a Dask scheduler's, or `local`."""

    def delegate(local: Answerer, run: Run) -> AbstractAsyncContextManager[Answerer]:
        for problem in missing_extra("cluster", "distributed", "cryptography"):
            raise Refusal(str(problem), problem.failure.code, status=1)
        from rattish_runtime.cluster.answering import cluster_answerer

        return cluster_answerer(address, local, run.graph, run.site)

    return delegate
