"""A job for the tests of sources and file nodes, which need no scheduler."""

import asyncio
import importlib
from types import SimpleNamespace

import msgspec

from rattish_compiler.contracts.catalog import NODE_TYPES, SOURCE_TYPES
from rattish_compiler.graph import Loop, Node
from rattish_runtime.job import Site
from rattish_runtime.secrets import Secrets
from rattish_runtime.sources.opening import open_source


def job_in(folder, node, events=(), notices=None, local_values=None):
    return SimpleNamespace(
        site=Site("run", folder, folder, Secrets()),
        node=node,
        key=node.id,
        activation_id="0",
        events=events,
        locals=local_values or {},
        notice=[].append if notices is None else notices.append,
        write=lambda channel, text: None,
    )


def configured(contract, fields):
    return msgspec.convert({name.replace("_", "-"): value for name, value in fields.items()}, contract.config)


async def opened(folder, source, needed=(), optional=(), events=(), notices=None, **fields):
    node = Node("each", "loop", loop=Loop(source, needed_columns=tuple(needed), optional_columns=tuple(optional)))
    return await open_source(configured(SOURCE_TYPES[source], fields), job_in(folder, node, events, notices))


def rows_of(folder, source, **fields):
    return list(asyncio.run(opened(folder, source, **fields)))


def handler_of(node_type):
    return importlib.import_module(f"rattish_runtime.handlers.{node_type.replace('-', '_')}")


async def running(folder, node_type, local_values=None, **fields):
    job = job_in(folder, Node("step", node_type), local_values=local_values)
    return await handler_of(node_type).run(configured(NODE_TYPES[node_type], fields), job)


def output_of(folder, node_type, **fields):
    return asyncio.run(running(folder, node_type, **fields))
