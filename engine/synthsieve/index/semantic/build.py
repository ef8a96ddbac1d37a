"""Building what an index needs for a search by meaning: a table of words, the windows, and the gate."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np

from synthsieve.errors import SieveError
from synthsieve.index.arrays import growing_arrays, load_array, release, save_arrays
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
from synthsieve.index.semantic.placement import PlacedEncoder
from synthsieve.index.semantic.reference_windows import BYTES_AT_ONCE, count_rows, save_windows
from synthsieve.index.semantic.store import SemanticIndex, load_texts
from synthsieve.index.semantic.thorough import window_vectors
from synthsieve.index.semantic.word_table import derive_vectors, language_bits, rarity, read_vocabulary
from synthsieve.reading.disguises import Disguises
from synthsieve.support.devices import Devices
from synthsieve.support.threads import one_torch_thread
from synthsieve_kernels.semantic.lexicon import Lexicon
from synthsieve_kernels.semantic.pooling import Floats
from synthsieve_kernels.texts import PADDING, slices

# Cosines calibrated with the paraphrase benchmark. The key is the start of the weights' digest, so that a local copy
# of a default model has its own too.
# The first is for a reference of up to _FEW_WINDOWS, in which fewer passages are near by chance.
_THRESHOLDS = {ENGLISH.weights: (0.73, 0.755), MULTILINGUAL.weights: (0.77, 0.78)}
_FEW_WINDOWS = 10_000
# Any other model's threshold lies this far from its cosine for unrelated text to 1.
_TOWARDS_ONE = 0.78
_OLD_HALF_WEIGHT = 0.001  # formats 2 and 3 stored this over its sum with a word's share of all words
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
    reference: Reference, folder: Path, model_name: str | None, thorough: bool, devices: Devices
) -> dict[str, Any]:
    """Fill the folder, and return what the manifest is to record."""
    default = ENGLISH_MODEL if model_name or is_english(reference.normalised) else MULTILINGUAL_MODEL
    source = ModelSource.named(model_name or default)
    model = describe_model(source)
    encoder = PlacedEncoder(source, devices, len(reference.raw.data)) if thorough else None
    release(*reference.normalised)
    _save_texts(reference, folder / "texts")
    part = _save_words_and_windows(folder, *_input_embeddings(source))
    if encoder:
        index = SemanticIndex.open(folder, part)
        with growing_arrays(folder) as append:
            for vectors in window_vectors(index.texts, index.windows, encoder, devices.threads):
                append(model_vectors=vectors)
    threshold = _calibrated_threshold(model, part["windows"]) or _estimated_threshold(Encoder(source))
    return {"model": model, "threshold": threshold, **part, "thorough": thorough}


def upgrade_semantic(
    old_folder: Path, old_part: dict[str, Any], old: Reference, folder: Path, new: Reference
) -> dict[str, Any]:
    """Do what `build_semantic` does, without the model. `new` has the old texts, and perhaps readings between them.

    The windows come out as they were, so the model's vectors of them stay true.
    """
    if old.has_readings:
        shutil.copytree(old_folder / "texts", folder / "texts", copy_function=shutil.copyfile)
    else:  # format 2 cut its windows from the stored texts
        sizes = np.zeros(len(new.sizes), np.int64)
        sizes[new.is_stored] = np.diff(old.raw.offsets)
        save_arrays(folder / "texts", data=old.raw.data, offsets=np.append(0, sizes.cumsum()) + old.raw.offsets[0])
    (folder / "words").mkdir()
    for name in ("slots.npy", "words/vectors.npy", *["model_vectors.npy"] * old_part["thorough"]):
        shutil.copyfile(old_folder / name, folder / name)
    texts, known_bits = load_texts(folder), _stored_bits(old_folder / "words", old_part)
    lexicon = Lexicon(load_array(folder, "slots"), len(known_bits))
    counts = count_rows(texts, lexicon)
    bits = rarity(known_bits, counts)
    save_arrays(folder / "words", bits=bits)
    part = save_windows(texts, lexicon, bits, int(counts.sum()), folder)
    threshold = _calibrated_threshold(old_part["model"], part["windows"]) or old_part["threshold"]
    return {"model": old_part["model"], "threshold": threshold, **part, "thorough": old_part["thorough"]}


def _stored_bits(folder: Path, part: dict[str, Any]) -> Floats:
    """Return the rarity of each word of an index, of whatever format."""
    if "rare_bits" in part:
        return load_array(folder, "bits")
    shares = _OLD_HALF_WEIGHT / load_array(folder, "weights") - _OLD_HALF_WEIGHT
    return np.asarray(-np.log2(shares.clip(min=np.finfo(np.float32).eps)), np.float32)


def _save_words_and_windows(folder: Path, tokens: list[str], embeddings: Floats) -> dict[str, Any]:
    """Write all that `SemanticIndex` opens beside the texts, and return what the manifest is to record of it."""
    from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

    texts, vocabulary = load_texts(folder), read_vocabulary(tokens)
    counts = count_rows(texts, vocabulary.lexicon)
    bits = rarity(language_bits(vocabulary), counts)
    with threadpool_limits(1, "blas"):  # rounding, and so findings, would follow the number of threads
        save_arrays(folder / "words", vectors=derive_vectors(vocabulary, embeddings, bits), bits=bits)
    save_arrays(folder, slots=vocabulary.lexicon.slots)
    return save_windows(texts, vocabulary.lexicon, bits, int(counts.sum()), folder)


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


def _calibrated_threshold(model: dict[str, Any], windows: int) -> float | None:
    """Return the cosine from which passages at the bar are paraphrases, if this is a default model."""
    for_few, for_many = _THRESHOLDS.get(model["weights"][:16], (None, None))
    return for_few if windows <= _FEW_WINDOWS else for_many


def _estimated_threshold(encoder: Encoder) -> float:
    """Return the cosine from which passages are paraphrases, for a model that has no calibrated one."""
    vectors = encoder.encode(_UNRELATED)
    unrelated = float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())
    return round(unrelated + _TOWARDS_ONE * (1 - unrelated), 3)
