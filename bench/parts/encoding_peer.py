"""The baseline of the paraphrase check: `SentenceTransformer.encode` in float32 on every window, and a flat search."""

import numpy as np

import synthsieve
from parts.texts import megabytes_of
from parts.timing import timed
from synthsieve.index.semantic.store import SemanticIndex
from synthsieve.index.semantic.windows import window_strings
from synthsieve_kernels.texts import pack

_SAMPLE_MEGABYTES = 0.1


class PlainEncoder:
    """It uses the model, the windows and the threshold of an index."""

    def __init__(self, index: synthsieve.Index) -> None:
        from sentence_transformers import SentenceTransformer

        folder, self._manifest = index.part("paraphrase")
        self._model = SentenceTransformer(self._manifest["model"]["name"], device="cpu")
        self._index = SemanticIndex.open(folder, self._manifest)

    def speed(self, texts: list[str]) -> float:
        """Return MB per CPU-second on a sample. A flat search costs the same whatever it holds, so it holds noise."""
        import faiss

        sample = texts[:: max(int(megabytes_of(texts) / _SAMPLE_MEGABYTES), 1)]
        flat = faiss.IndexFlatIP(len(self._model.encode("warm")))
        flat.add(np.random.default_rng(0).standard_normal((self._manifest["windows"], flat.d), np.float32))
        return megabytes_of(sample) / timed(lambda: flat.search(self._vectors(sample), 10)).seconds

    def finds(self, original: str, paraphrase: str) -> bool:
        """Return whether a window of the one reaches the threshold with a window of the other."""
        cosines = self._vectors([original]) @ self._vectors([paraphrase]).T
        return cosines.max() >= self._manifest["threshold"]

    def _vectors(self, texts: list[str]) -> np.ndarray:
        packed = pack(texts)
        windows = self._index.cut(packed)
        strings = window_strings(packed, windows, np.arange(len(windows.firsts) - 1))
        return self._model.encode(strings or texts, normalize_embeddings=True)
