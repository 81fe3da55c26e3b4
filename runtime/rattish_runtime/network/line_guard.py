"""Runs a program and passes on its output, until a line is too long: `python line_guard.py LIMIT PROGRAM ARGUMENT…`.

The MCP SDK buffers a local server's line without limit. This stands between the two, and imports nothing of ours.
"""

import os
import subprocess
import sys


def main(limit: int, command: list[str]) -> int | str:
    try:
        server = subprocess.Popen(command, stdout=subprocess.PIPE)
    except OSError as error:
        return f"{command[0]}: {error.strerror}"
    assert server.stdout is not None
    length = 0
    while piece := os.read(server.stdout.fileno(), 1 << 16):
        end = piece.rfind(b"\n")
        length = length + len(piece) if end < 0 else len(piece) - end
        if length > limit:
            server.kill()
            return f"It was stopped, because one message was larger than the limit of {limit >> 20} MiB."
        sys.stdout.buffer.write(piece)
        sys.stdout.buffer.flush()
    status = server.wait()
    return f"Exit status {status}." if status else 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
