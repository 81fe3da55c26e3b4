"""Runs the process handlers with no scheduler around them."""

import asyncio
import os
from types import SimpleNamespace

import psutil
import pytest

from rattish_compiler.contracts.processes import BashCommand
from rattish_compiler.graph import Node
from rattish_compiler.shell.planning import plan_command
from rattish_grammar.expression_tree import Placeholder
from rattish_grammar.templates import parse_template
from rattish_runtime.handlers import bash_command
from rattish_runtime.job import Site
from rattish_runtime.secrets import Secrets


def open_site(folder):
    (folder / "project").mkdir(exist_ok=True)
    (folder / "run").mkdir(exist_ok=True)
    return Site("run", folder / "project", folder / "run", Secrets())


@pytest.fixture
async def site(tmp_path):
    opened = open_site(tmp_path)
    yield opened
    await opened.close()


def job(site, **locals_):
    printed, notices = {"stdout": "", "stderr": ""}, []

    def write(channel, text):
        printed[channel] += text

    return SimpleNamespace(
        site=site,
        node=Node("step", "bash-command"),
        locals={name.replace("_", "-"): value for name, value in locals_.items()},
        activation_id=os.urandom(8).hex(),
        is_alone=True,
        write=write,
        notice=notices.append,
        printed=printed,
        notices=notices,
    )


def script(command, values):
    template = parse_template(command).value
    names = [part.reference.root.text for part in template.parts if isinstance(part, Placeholder)]
    return plan_command(template).value.fill([values[name] for name in names])


async def bash(job, command, **fields):
    return await bash_command.run(BashCommand(command=script(command, job.locals), **fields), job)


async def until(condition):
    async with asyncio.timeout(60):
        while not (result := condition()):
            await asyncio.sleep(0.01)
    return result


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def cancel(task):
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
