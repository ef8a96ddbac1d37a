"""Refusing a pretrained model that would find nothing."""

from typing import Any

from synthsieve.errors import SieveError


def broken_model(name: str, fault: str) -> SieveError:
    """Return the error for a model whose numbers would compare as unlike everything, and so let all pass."""
    return SieveError(f"the model {name} {fault}, so it could find nothing; fetch it again, or choose another model")


def require_vocabulary(tokenizer: Any) -> None:
    """Without its files, as after half a download, a tokenizer of transformers loads and knows no word."""
    if hasattr(tokenizer, "all_special_tokens") and len(tokenizer) <= 2 * len(tokenizer.all_special_tokens):
        raise FileNotFoundError("its tokenizer's vocabulary is missing")
