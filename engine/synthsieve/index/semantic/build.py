"""Building the paraphrase part of an index."""

from pathlib import Path
from typing import Any

import numpy as np

from synthsieve.errors import SieveError
from synthsieve.index.reference import Reference
from synthsieve.index.semantic.encoder import Encoder, bare_tokenizer
from synthsieve.index.semantic.language import is_english
from synthsieve.index.semantic.model import (
    ENGLISH_MODEL,
    MULTILINGUAL_MODEL,
    ModelSource,
    describe_model,
    load_model,
    one_torch_thread,
)
from synthsieve.index.semantic.neighbours import pieces, save_neighbours
from synthsieve.index.semantic.store import SemanticIndex
from synthsieve.index.semantic.thorough import embed_windows
from synthsieve.index.semantic.windows import searchable_windows
from synthsieve.index.semantic.word_table import DIMENSIONS, as_int8, derive_table, read_vocabulary
from synthsieve.index.store import save_arrays
from synthsieve_kernels.semantic.pooling import Floats, pool, summarise
from synthsieve_kernels.semantic.windows import Windows, cut_windows, window_bags
from synthsieve_kernels.texts import Ints

# Calibrated cosines, by the start of the weights' digest, so that a local copy of a default model has its own too.
# The first is for a reference of up to _FEW_WINDOWS, in which fewer passages are near by chance.
_THRESHOLDS = {
    "049947d53bb6dbf0": (0.74, 0.78),  # ENGLISH_MODEL
    "78c0ea668e86fc3a": (0.78, 0.80),  # MULTILINGUAL_MODEL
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
    """Fill the folder, and give what the manifest is to record. The model runs on `device`."""
    default = ENGLISH_MODEL if model_name or is_english(reference.normalised) else MULTILINGUAL_MODEL
    source = ModelSource.named(model_name or default)
    model, encoder = load_model(source, device), Encoder(source, device)
    index = _derive(reference, *_input_embeddings(source, model.network))
    index.save(folder)
    if thorough:
        save_arrays(folder, model_vectors=embed_windows(reference.raw, index.windows, encoder, threads))
    count, calibrated = len(index.windows.firsts) - 1, _THRESHOLDS.get(model.weights[:16])
    return {
        "model": describe_model(source, model),
        "threshold": calibrated[count > _FEW_WINDOWS] if calibrated else _estimate_threshold(encoder),
        "windows": count,
        "faiss": save_neighbours(folder, index.vectors, threads),
        "thorough": thorough,
    }


def _derive(reference: Reference, tokens: list[str], embeddings: Floats) -> SemanticIndex:
    from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

    vocabulary = read_vocabulary(tokens)
    windows = cut_windows(reference.raw, vocabulary.lexicon)
    with threadpool_limits(1, "blas"):  # rounding, and so findings, would follow the number of threads
        table = derive_table(vocabulary, embeddings, _count_rows(windows, vocabulary.lexicon.rows))
    chosen, keys = searchable_windows(windows, table)
    chosen = chosen[np.sort(np.unique(keys, return_index=True)[1])]
    bags, vectors = window_bags(windows), np.empty((len(chosen), DIMENSIONS), np.int8)
    for piece in pieces(len(chosen)):
        vectors[piece] = as_int8(pool(bags, chosen[piece], table))
    return SemanticIndex(vocabulary.lexicon, table, windows, chosen, vectors)


def _count_rows(windows: Windows, rows: int) -> Ints:
    """How many distinct windows use each row: a passage is no less particular for standing many times."""
    bags = window_bags(windows)
    distinct = np.zeros(len(bags.offsets) - 1, np.bool_)
    distinct[np.unique(summarise(bags, np.zeros(rows, np.float32))[1], return_index=True)[1]] = True
    return np.bincount(bags.rows[np.repeat(distinct, np.diff(bags.offsets))], minlength=rows)


def _input_embeddings(source: ModelSource, network: Any) -> tuple[list[str], Floats]:
    """The text of each token, and its embedding."""
    import torch

    tables = [part.weight for part in network.modules() if isinstance(part, torch.nn.Embedding | torch.nn.EmbeddingBag)]
    if not tables or not hasattr(bare_tokenizer(network), "decode_batch"):
        raise SieveError(
            f"the model {source.name} has no token embeddings or no fast tokenizer; choose another --model"
        )
    tokenizer, table = bare_tokenizer(network), max(tables, key=len)
    tokens = tokenizer.decode_batch([[token] for token in range(min(tokenizer.get_vocab_size(), len(table)))])
    with one_torch_thread():
        return tokens, table.detach().cpu().float().numpy()


def _estimate_threshold(encoder: Encoder) -> float:
    vectors = encoder.encode(_UNRELATED)
    unrelated = float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())
    return round(unrelated + _TOWARDS_ONE * (1 - unrelated), 3)
