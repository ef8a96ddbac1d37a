"""The two default models, and reading their files without torch, whose import takes several seconds.

A folder holds a default model if its weights have that model's digest and it pools them the same way. So a copy under
any name is recognised, and anything else is left to sentence-transformers.
"""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from synthsieve_kernels.semantic.pooling import Floats

WIDTH, HEADS = 384, 12  # both are BERT models of this shape
WORD_EMBEDDINGS = "embeddings.word_embeddings.weight"

_LAYER_PARTS = (
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "attention.output.LayerNorm",
    "intermediate.dense",
    "output.dense",
    "output.LayerNorm",
)
_ROWS_AT_ONCE = 1 << 13


@dataclass(frozen=True)
class DefaultModel:
    """`weights` is the start of the digest that `load_model` gives, and `most_tokens` what the model reads at once."""

    name: str
    weights: str
    vocabulary: int
    layers: int
    most_tokens: int


ENGLISH = DefaultModel(
    "sentence-transformers/all-MiniLM-L6-v2", weights="049947d53bb6dbf0", vocabulary=30_522, layers=6, most_tokens=256
)
MULTILINGUAL = DefaultModel(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    weights="78c0ea668e86fc3a",
    vocabulary=250_037,
    layers=12,
    most_tokens=128,
)


@dataclass(frozen=True)
class DefaultFiles:
    """A default model on this machine. `tensors` is its open safetensors file, and `weights` their whole digest."""

    model: DefaultModel
    weights: str
    tensors: Any
    tokenizer: Any

    def tensor(self, name: str) -> Floats:
        """Return one array of weights."""
        array: Floats = self.tensors.get_tensor(name)
        return array


@lru_cache(maxsize=2)
def read_default(folder: Path, files_digest: str) -> DefaultFiles | None:
    """Return the default model that the folder holds, or None. `files_digest` is there for the cache's key."""
    from safetensors import safe_open
    from tokenizers import Tokenizer

    try:
        if not _is_plain_mean(folder):
            return None
        tensors: Any = safe_open(folder / "model.safetensors", "numpy")
        vocabulary, _ = tensors.get_slice(WORD_EMBEDDINGS).get_shape()
        (model,) = (model for model in (ENGLISH, MULTILINGUAL) if model.vocabulary == vocabulary)
        weights = _weights_digest(tensors, model, modules=len(_json(folder / "modules.json")))
        if not weights.startswith(model.weights):
            return None
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    except Exception:  # whatever is wrong with the folder, sentence-transformers will say
        return None
    tokenizer.no_padding()
    tokenizer.enable_truncation(model.most_tokens)
    return DefaultFiles(model, weights, tensors, tokenizer)


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _is_plain_mean(folder: Path) -> bool:
    """Return whether a text's vector is the mean over its tokens, with no prompt before and no layer after."""
    kinds = [module["type"].rpartition(".")[2] for module in _json(folder / "modules.json")]
    pooling = _json(folder / "1_Pooling" / "config.json")
    modes = {name: value for name, value in pooling.items() if name.startswith("pooling_mode") and value}
    return (
        kinds in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
        and modes in ({"pooling_mode": "mean"}, {"pooling_mode_mean_tokens": True})
        and not _json(folder / "config_sentence_transformers.json").get("default_prompt_name")
    )


def _weights_digest(tensors: Any, model: DefaultModel, *, modules: int) -> str:
    """Return the digest that `load_model` gives: of each module's pooling mode, then of the parameters in order."""
    digest = hashlib.sha256(" ".join(["", "mean", ""][:modules]).encode())
    for name in _parameter_names(model.layers):
        stored = tensors.get_slice(name)
        rows = stored.get_shape()[0]
        for first in range(0, rows, _ROWS_AT_ONCE):
            digest.update(stored[first : min(first + _ROWS_AT_ONCE, rows)].data)
    return digest.hexdigest()


def _parameter_names(layers: int) -> Iterator[str]:
    """Yield the names of a BERT model's parameters, in torch's order."""
    yield from (f"embeddings.{kind}_embeddings.weight" for kind in ("word", "position", "token_type"))
    in_layers = [f"encoder.layer.{layer}.{part}" for layer in range(layers) for part in _LAYER_PARTS]
    for part in ("embeddings.LayerNorm", *in_layers, "pooler.dense"):
        yield from (f"{part}.weight", f"{part}.bias")
