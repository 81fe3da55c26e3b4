"""`make bench`, or `make bench ONLY="items checking"`. Run it on an idle machine."""

import os
import platform
import subprocess
import sys

BENCHMARKS = ("items", "scale", "checking", "commands", "editor", "http", "cluster")

print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}", flush=True)
for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
