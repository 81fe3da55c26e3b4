"""Which locals a process gets as environment variables."""

import re

_RESERVED = frozenset(
    ["PATH", "HOME", "IFS", "ENV", "CDPATH", "SHELLOPTS", "BASHOPTS", "PS4", "PYTHONPATH", "PYTHONHOME"]
)


def variable_name(local: str) -> str:
    return local.upper().replace("-", "_")


def is_exported(local: str) -> bool:
    """False for a local whose variable would change how programs are found or started."""
    name = variable_name(local)
    return local != "stdin" and name not in _RESERVED and not name.startswith(("BASH_", "LD_", "DYLD_"))


def find_reading(script: str, local: str) -> re.Match[str] | None:
    """Where a shell or Python script reads a local's variable."""
    name = re.escape(variable_name(local))
    return re.search(rf"""\$\{{?#?{name}\b|(?:environ(?:\.get\(|\[)|getenv\()["']{name}["']""", script)


def not_exported(local: str, remedy: str) -> str:
    name = variable_name(local)
    return f"The local `{local}` is not exported, so `{name}` doesn't hold its value. {remedy}"
