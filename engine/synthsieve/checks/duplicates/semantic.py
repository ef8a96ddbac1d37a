"""Semantic duplicates: records whose vectors from a sentence model are nearly the same.

The model is a thousand times slower than MinHash, and texts that it finds nearly the same nearly always share a good
part of their words. So only the records that `shortlist.py` chooses by their words are embedded. All of those are then
compared with each other.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.checks.duplicates.clustering import Clustering
from synthsieve.checks.duplicates.linking import Linker
from synthsieve.checks.duplicates.nearby import Pairs, close_pairs, clusters_of
from synthsieve.checks.duplicates.options import DuplicatesOptions
from synthsieve.checks.duplicates.shortlist import sharing_words
from synthsieve.checks.duplicates.store import Store
from synthsieve.checks.duplicates.wording import Wording, wording_of
from synthsieve.errors import SieveError
from synthsieve.index.semantic.language import is_english
from synthsieve.index.semantic.model import ENGLISH_MODEL, MULTILINGUAL_MODEL, ModelSource
from synthsieve.index.semantic.placement import PlacedEncoder
from synthsieve.support.columns import to_column, to_texts
from synthsieve.support.devices import Devices
from synthsieve.support.progress import progress
from synthsieve.support.threads import map_ahead
from synthsieve_kernels.duplicates.shingles import Numbers
from synthsieve_kernels.texts import Ints

_SAMPLED = 500  # records, from which the language is told
_READ_CHARACTERS = 1000  # of a text, by the model: about its 256 tokens. The shared words are those of the whole
_REPORTED_AT_ONCE = 1 << 18
_LONG_PROMPT = 40  # shingles
_ENCODED_AT_ONCE, _ENCODED_AT_ONCE_ON_GPU = 64, 1024


class Rewordings:
    """`embedded` counts the records that the model read, and `model` and `device` say which did and where."""

    def __init__(
        self, store: Store, linker: Linker, clustering: Clustering, options: DuplicatesOptions, devices: Devices
    ) -> None:
        self._store, self._options, self._devices = store, options, devices
        self._wording: Callable[[Ints], Wording] = partial(
            wording_of, store=store, frames=clustering.frames, ngram=options.ngram
        )
        staying = linker.those(clustering.stay_with_text)
        chosen = sharing_words(store, linker, staying, self._wording, devices.threads)
        self._records = np.concatenate([np.empty(0, np.int64), *store.slices(chosen)])
        self.embedded = len(self._records)
        self.model: str | None = None
        self.device: str | None = None

    def duplicates(self) -> Iterator[pl.DataFrame]:
        """Yield each `record` but the first of its cluster: that `first`, an `other` like it, and their `score`."""
        if not self.embedded:
            return
        records = self._records
        clusters = clusters_of(self._pairs(), len(records))
        for some in clusters.iter_slices(_REPORTED_AT_ONCE):
            numbers = {name: records[some[name].to_numpy()] for name in ("record", "first", "other")}
            yield some.with_columns(pl.col("score").round(4).clip(upper_bound=1), **numbers)

    def _pairs(self) -> Iterator[Pairs]:
        """Yield the close pairs, less those that differ in media or frame, or are close only for a shared input."""
        store, records = self._store, self._records
        vectors, settings = self._vectors()
        for pairs in close_pairs(vectors, self._options.semantic_threshold, self._devices.threads):
            later, earlier, _ = pairs
            prompts = store.prompts[records[later]]
            was_read_whole = settings[later] == store.media[records[later]]
            is_long = prompts.astype(np.uint32) >= _LONG_PROMPT  # the lower half of a prompt's key is its size
            same_long_prompt = was_read_whole & is_long & (prompts == store.prompts[records[earlier]])
            kept = (settings[later] == settings[earlier]) & ~same_long_prompt
            yield Pairs(*(values[kept] for values in pairs))
            store.release()

    def _default_model(self) -> str:
        """Return the default model for the records' language."""
        sampled = self._records[:: -(-len(self._records) // _SAMPLED)]
        return ENGLISH_MODEL if is_english(to_texts(self._read(sampled)[0])) else MULTILINGUAL_MODEL

    def _read(self, records: Ints) -> tuple[pl.Series, Numbers]:
        """Return what the model reads of these records, and their `Wording.settings`."""
        texts, settings = self._wording(records)
        return to_column(texts).str.head(_READ_CHARACTERS), settings

    def _vectors(self) -> tuple[NDArray[np.float16], Numbers]:
        """Return the vectors of the records, as an array on disk, and their `Wording.settings`."""
        records, devices = self._records, self._devices
        self.model = self._options.model or self._default_model()
        sampled = self._read(records[:: -(-len(records) // _SAMPLED)])[0].str.len_bytes().to_numpy()
        encoder = PlacedEncoder(ModelSource.named(self.model), devices, int(sampled.mean() * len(records)))
        settings = np.empty(len(records), np.uint32)

        def encoded(first: int) -> NDArray[Any]:
            texts, settings[first : first + step] = self._read(records[first : first + step])
            return encoder.encode(texts.to_list())

        try:
            width = encoder.encode(["ready"]).shape[1]
        except SieveError as error:
            cause = str(error).rpartition("; ")[0] or error
            raise SieveError(f'{cause}; under [duplicates], name a `model` or set `semantic = "off"`') from None
        vectors = self._store.zeros("vectors", np.float16, len(records) * width).reshape(-1, width)
        step = _ENCODED_AT_ONCE_ON_GPU if encoder.gpus() else _ENCODED_AT_ONCE
        firsts = range(0, len(records), step)
        with progress("Embedding", len(records), "records") as advance:
            for first, some in zip(firsts, map_ahead(encoded, firsts, devices.threads), strict=True):
                vectors[first : first + step] = some
                advance(len(some))
                self._store.release()
        self.device = ", ".join(sorted(encoder.used))
        return vectors, settings
