from typing import Never

from rattish_compiler.contracts.flow import Fail
from rattish_runtime.job import Job
from rattish_runtime.outcomes import NodeError


async def run(config: Fail, job: Job) -> Never:
    raise NodeError("workflow_control", config.message, "RATTISH_FAIL")
