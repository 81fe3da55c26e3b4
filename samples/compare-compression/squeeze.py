import bz2
import gzip
from pathlib import Path

METHODS = {"gzip": gzip.compress, "bz2": bz2.compress}


def compressed_size(path: str, method: str, level: int) -> int:
    return len(METHODS[method](Path(path).read_bytes(), level))
