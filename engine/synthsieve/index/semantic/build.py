"""Building what an index needs for a search by meaning: windows, their vectors, and FAISS's index of those."""

from pathlib import Path
from typing import Any

import numpy as np

from synthsieve.errors import SieveError
from synthsieve.index.arrays import growing_arrays, release
from synthsieve.index.reference import Reference, text_ranges
from synthsieve.index.semantic.default_models import ENGLISH, MULTILINGUAL, WORD_EMBEDDINGS
from synthsieve.index.semantic.encoder import Encoder
from synthsieve.index.semantic.language import is_english
from synthsieve.index.semantic.model import (
    ENGLISH_MODEL,
    MULTILINGUAL_MODEL,
    ModelSource,
    bare_tokenizer,
    default_files,
    describe_model,
    load_model,
)
from synthsieve.index.semantic.neighbours import save_neighbours
from synthsieve.index.semantic.static import BYTES_AT_ONCE, save_static
from synthsieve.index.semantic.store import SemanticIndex, load_texts
from synthsieve.index.semantic.thorough import window_vectors
from synthsieve.reading.disguises import Disguises
from synthsieve.support.threads import one_torch_thread
from synthsieve_kernels.semantic.pooling import Floats
from synthsieve_kernels.texts import PADDING, slices

# Cosines calibrated with the paraphrase benchmark. The key is the start of the weights' digest, so that a local copy
# of a default model has its own too.
# The first is for a reference of up to _FEW_WINDOWS, in which fewer passages are near by chance.
_THRESHOLDS = {
    ENGLISH.weights: (0.74, 0.78),
    MULTILINGUAL.weights: (0.78, 0.80),
}
_FEW_WINDOWS = 10_000
# Any other model's threshold lies this far from its cosine for unrelated text to 1.
_TOWARDS_ONE = 0.78
_UNRELATED = (
    "The ferry to the islands leaves twice a day in summer.",
    "Stir the flour into the melted butter over a low heat.",
    "A judge dismissed the appeal for lack of evidence.",
    "This function returns the number of bytes that were written.",
    "Her second novel is set in a mining town after the war.",
    "Interest rates rose again, and fewer houses were sold.",
    "The goalkeeper saved a penalty in the last minute.",
    "Most frogs lay their eggs in shallow ponds in spring.",
)


def build_semantic(
    reference: Reference, folder: Path, model_name: str | None, thorough: bool, threads: int, device: str = "cpu"
) -> dict[str, Any]:
    """Fill the folder, and return what the manifest is to record. The model runs on `device`."""
    default = ENGLISH_MODEL if model_name or is_english(reference.normalised) else MULTILINGUAL_MODEL
    source = ModelSource.named(model_name or default)
    model, encoder = describe_model(source), Encoder(source, device)
    release(*reference.normalised)
    _save_texts(reference, folder / "texts")
    save_static(load_texts(folder), folder, *_input_embeddings(source))
    index = SemanticIndex.open(folder)
    if thorough:
        with growing_arrays(folder) as append:
            for vectors in window_vectors(index.texts, index.windows, encoder, threads):
                append(model_vectors=vectors)
    count = len(index.windows.firsts) - 1
    return {
        "model": model,
        "threshold": _threshold(model["weights"], count, encoder),
        "windows": count,
        "faiss": save_neighbours(folder, index.vectors, threads),
        "thorough": thorough,
    }


def _save_texts(reference: Reference, folder: Path) -> None:
    """Write each stored text with its disguises undone in place, and an empty text for each reading.

    A passage that stood in two forms would have two chances to be near a record by accident.
    """
    (data, offsets), is_stored = reference.raw, reference.is_stored
    padding, written = np.zeros(PADDING, np.uint8), 0
    with growing_arrays(folder) as append:
        append(data=padding, offsets=np.array([PADDING], np.int64))
        for first, after in text_ranges(reference.raw, BYTES_AT_ONCE):
            starts, ends = offsets[first:after], offsets[first + 1 : after + 1]
            texts = Disguises(slices(data, starts, np.where(is_stored[first:after], ends, starts))).undone()
            append(data=texts.data[PADDING : texts.offsets[-1]], offsets=texts.offsets[1:] + written)
            written += texts.offsets[-1] - PADDING
            release(data)
        append(data=padding)


def _input_embeddings(source: ModelSource) -> tuple[list[str], Floats]:
    """Return the text of each token, and its embedding."""
    files = default_files(source)
    tokenizer, table = (files.tokenizer, files.tensor(WORD_EMBEDDINGS)) if files else _token_table(source)
    return tokenizer.decode_batch([[token] for token in range(min(tokenizer.get_vocab_size(), len(table)))]), table


def _token_table(source: ModelSource) -> tuple[Any, Floats]:
    """Return the tokenizer of any model, and its table of input embeddings."""
    import torch

    network = load_model(source).network
    tables = [part.weight for part in network.modules() if isinstance(part, torch.nn.Embedding | torch.nn.EmbeddingBag)]
    if not tables or not hasattr(bare_tokenizer(network), "decode_batch"):
        raise SieveError(
            f"the model {source.name} has no token embeddings or no fast tokenizer; choose another --model"
        )
    with one_torch_thread():
        return bare_tokenizer(network), max(tables, key=len).detach().float().numpy()


def _threshold(weights: str, windows: int, encoder: Encoder) -> float:
    """Return the cosine from which passages are paraphrases: a calibrated one, or for other models an estimate."""
    if calibrated := _THRESHOLDS.get(weights[:16]):
        for_few, for_many = calibrated
        return for_few if windows <= _FEW_WINDOWS else for_many
    vectors = encoder.encode(_UNRELATED)
    unrelated = float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())
    return round(unrelated + _TOWARDS_ONE * (1 - unrelated), 3)
