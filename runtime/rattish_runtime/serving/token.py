"""The webhook's token. It is never an argument, which other users could read, and no command inherits it."""

import os
from pathlib import Path

from rattish_compiler.text_lines import DataError, decode_text
from rattish_runtime.outcomes import Refusal

VARIABLE = "RATTISH_WEBHOOK_TOKEN"


def take_token(file: Path | None, variable: str) -> str:
    """The token, or an empty text. Its variable is removed from this process's environment."""
    from_variable = os.environ.pop(variable, "")
    os.environ.pop(VARIABLE, None)
    if file is None:
        return from_variable.strip()
    try:
        return decode_text(file.read_bytes()).strip()
    except OSError as error:
        raise Refusal(f"Can't read the token from {file}: {error.strerror}.") from None
    except DataError:
        raise Refusal(f"The token in {file} is not UTF-8 text.") from None
