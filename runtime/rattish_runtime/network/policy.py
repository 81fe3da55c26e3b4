"""The address policy: a host that the workflow's author didn't write may not lead into a private network."""

import asyncio
import re
import socket
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx2

from rattish_compiler.graph import Node
from rattish_compiler.terms import Apply, Constant, Reference, Template, Term

type Address = IPv4Address | IPv6Address
type Resolver = Callable[[str], Awaitable[Sequence[str]]]

_METADATA_HOSTS = {
    "metadata",
    "metadata.google.internal",
    "metadata.goog",
    "instance-data",
    "instance-data.ec2.internal",
}
# Azure's host agent answers on an address that is public on paper.
_AZURE_AGENT = IPv4Address("168.63.129.16")
_NAT64 = ip_network("64:ff9b::/96")
_SCHEME_AND_HOST = re.compile(r"\s*(https?://)(?:[^/?#]*@)?(\[[^\]]*\]|[^:/?#\s\0]+)", re.IGNORECASE)


class Forbidden(Exception):
    """The policy refuses a host."""


async def system_resolver(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


async def checked_addresses(host: str, allowlist: Sequence[str], resolve: Resolver) -> tuple[str, ...]:
    """The addresses at which `host` may be reached. The connection must go to one of these, not to a new lookup."""
    name = host.lower().removesuffix(".")
    listed = is_listed(host, allowlist)
    remedy = f'If that is meant, add "{name}" to network-allowlist.'
    if name in _METADATA_HOSTS and not listed:
        raise Forbidden(f"{name} is a cloud metadata service, and isn't written in the workflow. {remedy}")
    try:
        addresses = [ip_address(name)]
    except ValueError:
        addresses = [ip_address(text) for text in await resolve(host)]
    for address in addresses:
        if not (listed or _is_public(address) or any(_covers(entry, address) for entry in allowlist)):
            where = name if name == str(address) else f"{name} ({address})"
            raise Forbidden(f"{where} is not a public address, and came from data or a redirect. {remedy}")
    return tuple(map(str, addresses))


def is_listed(host: str, allowlist: Sequence[str]) -> bool:
    """Whether the allowlist names `host`, whatever its addresses are."""
    return any(_names(entry, host.lower().removesuffix(".")) for entry in allowlist)


def written_hosts(node: Node, field: str) -> Iterator[str]:
    """The hosts that the workflow spells out for a field that holds an address."""
    for opening in _openings(node.config.get(field), node):
        if found := _SCHEME_AND_HOST.match(opening):
            with suppress(httpx2.InvalidURL, UnicodeError):
                yield httpx2.URL(found[1] + found[2]).host


def _openings(term: Term | None, node: Node) -> Iterator[str]:
    """The written texts that a term's value may start with, with a NUL for each placeholder."""
    match term:
        case Constant(value=str(text)):
            yield text
        case Template(parts):
            first = next(filter(None, parts), "")
            if isinstance(first, str):
                # All of it, since the host may follow a placeholder that is a password.
                yield "".join(part if isinstance(part, str) else "\0" for part in parts)
            else:
                yield from _openings(first, node)
        case Reference(root="local", name=name, selectors=()):
            yield from _openings(node.locals.get(name), node)
        case Apply(name="+", arguments=(first, _)):
            yield from _openings(first, node)
        case Apply(name="default", arguments=branches) | Apply(name="if", arguments=(_, *branches)):
            for branch in branches:
                yield from _openings(branch, node)


def _unwrapped(address: Address) -> Address:
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return IPv4Address(address.packed[-4:])
        return address.ipv4_mapped or address.sixtofour or address
    return address


def _is_public(address: Address) -> bool:
    address = _unwrapped(address)
    if isinstance(address, IPv6Address) and address.is_site_local:
        return False
    return address.is_global and not (address.is_multicast or address.is_reserved or address == _AZURE_AGENT)


def _names(entry: str, host: str) -> bool:
    entry = entry.strip().lower().removesuffix(".")
    return host.endswith(entry[1:]) if entry.startswith("*.") else host == entry


def _covers(entry: str, address: Address) -> bool:
    try:
        network = ip_network(entry.strip(), strict=False)
    except ValueError:
        return False
    return address in network or _unwrapped(address) in network
