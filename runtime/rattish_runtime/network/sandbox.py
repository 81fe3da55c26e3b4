"""Confining a local MCP server with bubblewrap."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final

from rattish_runtime.home import home
from rattish_runtime.outcomes import NodeError

_CREDENTIALS: Final = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".password-store", ".mozilla", ".claude", ".codex"),
    *(".netrc", ".git-credentials", ".npmrc", ".pypirc", ".pgpass", ".cargo/credentials.toml"),
    *(".config/gcloud", ".config/gh", ".config/anthropic", ".config/google-chrome", ".config/chromium"),
    *(".local/share/keyrings", ".cache/huggingface/token"),
)
_SCRATCH: Final = Path("/tmp")


def sandbox_problems(sandbox: str, network: str | Sequence[str]) -> Iterator[NodeError]:
    """The settings that can't be honoured here."""
    if sandbox == "off":
        if not network or network == "any":
            return
        message = "`network` can't be limited with `sandbox: off`. Remove one of the two."
    elif network and not isinstance(network, str):
        message = "The sandbox can't limit a server to a list of hosts. Set `network` to `any`, or remove it for none."
    elif not shutil.which("bwrap"):
        message = (
            "The sandbox needs Linux and bubblewrap (bwrap). Install it, or set `sandbox: off` if you trust the server."
        )
    else:
        return
    yield NodeError("configuration", message, "RATTISH_MCP_SANDBOX_UNAVAILABLE")


def confined(command: Sequence[str], folder: Path, root: Path, *, online: bool) -> list[str]:
    """`command`, able to write only to `folder` and to a /tmp of its own."""
    options = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    options += ["--share-net"] if online else []
    options += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    # These two hold the sockets of Docker, ssh-agent and the desktop, which a read-only mount would leave usable.
    options += ["--tmpfs", "/run", "--tmpfs", str(_SCRATCH), "--setenv", "TMPDIR", str(_SCRATCH)]

    needed = [Path("/etc/resolv.conf").resolve(), Path("/run/current-system"), root]
    for path in map(Path, command):
        if _SCRATCH in path.parents:
            needed.append(_SCRATCH / path.relative_to(_SCRATCH).parts[0])
    for path in needed:
        options += ["--ro-bind-try", str(path), str(path)]
    options += ["--bind", str(folder), str(folder), "--chdir", str(folder)]

    for path in map(Path.resolve, [home(), *(Path.home() / name for name in _CREDENTIALS)]):
        if path.is_dir() and not folder.is_relative_to(path):
            options += ["--tmpfs", str(path)]
        elif path.is_file():
            options += ["--ro-bind", "/dev/null", str(path)]
    return [shutil.which("bwrap") or "bwrap", *options, "--", *command]
