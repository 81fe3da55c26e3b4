"""The scheduler closes the loop when it sees this output, so that a resume closes it too."""

from rattish_compiler.contracts.flow import Break, BreakOutput
from rattish_runtime.job import Job


async def run(config: Break, job: Job) -> BreakOutput:
    return {"loop": config.loop, "message": config.message}
