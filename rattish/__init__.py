"""Rattish from Python: `check`, `compile` and `run`. See docs/python-api.md."""

TYPE_CHECKING = False  # without importing `typing`: every command passes through here

__all__ = ["Checked", "Refusal", "Result", "check", "compile", "run", "run_async"]

if TYPE_CHECKING:
    from rattish.api import Checked, Refusal, Result, check, compile, run, run_async
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'rattish' has no attribute {name!r}")
        from rattish import api

        return getattr(api, name)
