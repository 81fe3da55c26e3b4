from rattish_compiler.contracts.flow import Value
from rattish_compiler.values import Json
from rattish_runtime.job import Job


async def run(config: Value, job: Job) -> dict[str, Json]:
    return dict(job.locals)
