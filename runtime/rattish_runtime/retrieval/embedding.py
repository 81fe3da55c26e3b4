"""`embedding-strategy: model`: a sentence-embedding model in ONNX form, run on the CPU."""

import json
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import file_digest
from itertools import batched
from pathlib import Path
from typing import Any, Final

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from rattish_runtime.outcomes import NodeError

_WEIGHTS: Final = ("onnx/model.onnx", "model.onnx")
_SETTINGS: Final = ("sentence_bert_config.json", "tokenizer_config.json", "modules.json", "1_Pooling/config.json")
_LONGEST_WINDOW: Final = 512
_BATCH: Final = 16


def download(name: str) -> Path:
    """The folder of a Hugging Face model. Once it is on this machine, the network isn't asked again."""
    from httpx2 import HTTPError
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    files = [*_WEIGHTS, *(f"{weights}_data" for weights in _WEIGHTS), "tokenizer.json", *_SETTINGS]
    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(name, allow_patterns=files, local_files_only=True))
        if _weights(folder) and (folder / "tokenizer.json").is_file():
            return folder
    try:
        with disable_progress_bars():
            return Path(snapshot_download(name, allow_patterns=files))
    except (OSError, ValueError, HTTPError) as error:
        reason = str(error).strip().partition("\n")[0]
        message = f"The embedding model {name} is no folder here, and can't be had from Hugging Face: {reason}"
        raise NodeError("configuration", message) from None


def _weights(folder: Path) -> Path | None:
    return next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)


class Embedder:
    def __init__(self, name: str, folder: Path) -> None:
        self._name = name
        weights = _weights(folder)
        if weights is None or not (folder / "tokenizer.json").is_file():
            raise NodeError(
                "configuration",
                f"The embedding model {name} lacks onnx/model.onnx or tokenizer.json. "
                "Name an ONNX export of it, such as Xenova/all-MiniLM-L6-v2.",
            )
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        try:
            sentence, tokenizer, modules, pooling = (_read_json(folder / file) for file in _SETTINGS)
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
            self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # Neither library's errors have a narrower base class.
            raise NodeError("configuration", f"The embedding model {name} can't be loaded: {error}") from None
        self._window = min(sentence.get("max_seq_length") or tokenizer.get("model_max_length") or 512, _LONGEST_WINDOW)

        outputs = [output.name for output in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        modes = {key.removeprefix("pooling_mode_") for key, on in pooling.items() if on is True} - {"include_prompt"}
        modes = modes or {pooling.get("pooling_mode", "mean")}
        pooled_by_us = self._output != "sentence_embedding"
        dense = any(module["type"].endswith("Dense") for module in modules)
        if pooled_by_us and (dense or len(modes) > 1 or not modes <= _POOLINGS.keys()):
            raise NodeError("configuration", f"The embedding model {name} needs steps that its ONNX file lacks.")
        self._pool: Callable[..., NDArray[Any]] = _POOLINGS.get(modes.pop(), _mean)
        with weights.open("rb") as file:
            self.fingerprint = file_digest(file, "sha256").hexdigest()[:16]

    def embed(self, texts: Sequence[str]) -> list[bytes]:
        """Vectors of length 1, as little-endian float32. A blank text has the zero vector, which is near nothing."""
        pieces = [(owner, piece) for owner, text in enumerate(texts) for piece in self._windows(text)]
        # Like lengths together, so that little is spent on padding.
        pieces.sort(key=lambda entry: len(entry[1]))
        sums: list[Any] = [0] * len(texts)
        for batch in batched(pieces, _BATCH, strict=False):
            for (owner, piece), vector in zip(batch, self._run([piece for _, piece in batch]), strict=True):
                sums[owner] = sums[owner] + _unit(vector) * len(piece) * bool(texts[owner].strip())
        return [_unit(total).astype("<f4").tobytes() for total in sums]

    def _windows(self, text: str) -> list[Encoding]:
        """A text that is too long for the model is halved, so that its end counts too."""
        encoding = self._tokenizer.encode(text, padding=None, truncation=None)
        if len(encoding) <= self._window or len(text) < 2:
            return [encoding]
        middle = len(text) // 2
        cut = text.rfind(" ", middle // 2, middle) + 1 or middle
        return self._windows(text[:cut]) + self._windows(text[cut:])

    def _run(self, batch: list[Encoding]) -> NDArray[Any]:
        ids = np.zeros((len(batch), max(map(len, batch))), np.int64)
        mask = np.zeros_like(ids)
        for row, encoding in enumerate(batch):
            ids[row, : len(encoding)] = encoding.ids
            mask[row, : len(encoding)] = 1
        offered = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        try:
            feed = {wanted.name: offered[wanted.name] for wanted in self._session.get_inputs()}
            output: NDArray[Any] = self._session.run([self._output], feed)[0]
        except Exception as error:
            raise NodeError("configuration", f"{self._name} doesn't run as an embedding model: {error}") from None
        return output if output.ndim == 2 else self._pool(output, mask)


def _mean(tokens: NDArray[Any], mask: NDArray[Any]) -> Any:
    # The sum will do, since the vector is scaled afterwards.
    return (tokens * mask[:, :, None].astype(tokens.dtype)).sum(axis=1)


def _first(tokens: NDArray[Any], mask: NDArray[Any]) -> Any:
    return tokens[:, 0]


_POOLINGS: Final[dict[str, Callable[..., NDArray[Any]]]] = {
    **dict.fromkeys(("mean", "mean_tokens"), _mean),
    **dict.fromkeys(("cls", "cls_token"), _first),
}


def _unit(vector: Any) -> Any:
    return vector / (np.linalg.norm(vector) or 1)


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def matrix(vectors: Sequence[bytes]) -> NDArray[np.float32]:
    return np.frombuffer(b"".join(vectors), "<f4").reshape(len(vectors), -1)
