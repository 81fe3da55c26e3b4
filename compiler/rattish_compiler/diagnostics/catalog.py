"""The table of all codes."""

import pkgutil
from importlib import import_module

from rattish_compiler.diagnostics import codes
from rattish_compiler.diagnostics.model import CODES, Code


def all_codes() -> dict[str, Code]:
    """Every code by its full name, in alphabetical order."""
    for module in pkgutil.iter_modules(codes.__path__):
        import_module(f"{codes.__name__}.{module.name}")
    return dict(sorted(CODES.items()))
