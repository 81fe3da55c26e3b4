"""The work that every tool does. A peer is called as `PEER COUNT WIDTH [COMMAND]`; with no command, it adds numbers."""

import subprocess


def add(total: int, index: int) -> int:
    return total + index


def shell(command: str, index: int) -> str:
    return subprocess.run(["bash", "-c", f"{command} {index}"], capture_output=True, text=True, check=True).stdout
