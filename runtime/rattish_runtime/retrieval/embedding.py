"""`embedding-strategy: model`: any model that sentence-transformers can load."""

import logging
import math
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256
from threading import Lock
from typing import Any

import numpy as np
import torch
import transformers
from sentence_transformers import SentenceTransformer

from rattish_runtime.home import private_folder
from rattish_runtime.outcomes import NodeError

# Their bars and advice would be drawn over the run's display.
transformers.logging.disable_progress_bar()
for _library in ("huggingface_hub", "sentence_transformers", "transformers"):
    logging.getLogger(_library).setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module=_library)


def _load(name: str) -> SentenceTransformer:
    """Once a model is whole on this machine, the network isn't asked again."""
    # Half a download can load too, with defaults for the missing files, and would give wrong vectors.
    whole = private_folder("models") / f"loaded-{sha256(name.encode()).hexdigest()[:32]}"
    if whole.exists():
        with suppress(OSError):
            return SentenceTransformer(name, local_files_only=True)
    model = SentenceTransformer(name)
    whole.touch()
    return model


class Embedder:
    def __init__(self, name: str) -> None:
        self._name = name
        self._turn = Lock()  # a tokenizer can't be used by two threads at once
        try:
            self._model = _load(name)
        except Exception as error:  # The libraries' errors have no narrower base class.
            reason = str(error).strip().partition("\n")[0]
            raise NodeError(
                "configuration",
                f"The embedding model {name} can't be loaded: {reason.removesuffix('.')}. Give the folder or "
                "Hugging Face name of a sentence-transformers model, such as sentence-transformers/all-MiniLM-L6-v2.",
            ) from None
        digest = sha256()
        for weights in self._model.parameters():
            digest.update(weights.detach().cpu().flatten().view(torch.uint8).numpy().data)
        self.fingerprint = digest.hexdigest()[:16]

    def embed(self, texts: Sequence[str]) -> list[bytes]:
        """Vectors of length 1, as little-endian float32."""
        return [vector.astype("<f4").tobytes() for vector in self._vectors(texts, self._model.encode_document)]

    def scores(self, query: str, vectors: Sequence[bytes]) -> list[float]:
        [wanted] = self._vectors([query], self._model.encode_query)
        # Without joining them, which would copy the whole index for each search.
        return [float(np.frombuffer(vector, "<f4").dot(wanted)) for vector in vectors]

    def _vectors(self, texts: Sequence[str], encode: Callable[..., Any]) -> list[Any]:
        """A blank text has the zero vector, which is near nothing."""
        try:
            with self._turn:
                parts = [(owner, part) for owner, text in enumerate(texts) for part in self._parts(text)]
                vectors = encode([part for _, part in parts], normalize_embeddings=True, show_progress_bar=False)
        except Exception as error:
            raise NodeError("configuration", f"{self._name} doesn't run as an embedding model: {error}") from None
        sums = np.zeros((len(texts), vectors.shape[1]), np.float32)
        for (owner, part), vector in zip(parts, vectors, strict=True):
            sums[owner] += vector * len(part.strip())
        return [total / (np.linalg.norm(total) or 1) for total in sums]

    def _parts(self, text: str) -> list[str]:
        """A text that is too long for the model is halved, so that its end counts too."""
        longest = self._model.max_seq_length or math.inf
        if len(text) < 2 or longest == math.inf or len(self._model.tokenizer.encode(text)) <= longest:
            return [text]
        middle = len(text) // 2
        cut = text.rfind(" ", middle // 2, middle) + 1 or middle
        return self._parts(text[:cut]) + self._parts(text[cut:])
