"""Strings in, the real model's unit vectors out."""

import threading
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import Any, Protocol

import numpy as np

from synthsieve.index.semantic.int8_network import Int8Network
from synthsieve.index.semantic.model import ModelSource, default_files
from synthsieve.index.semantic.torch_network import TorchNetwork
from synthsieve.support.models import broken_model
from synthsieve_kernels.semantic.pooling import Floats

REMEMBERED = 40_000  # strings; about 80 MB


class Network(Protocol):
    """A loaded model. `tokenizer` is a `tokenizers.Tokenizer`, and a text must have under `most_tokens`."""

    tokenizer: Any
    most_tokens: int

    def vectors(self, texts: list[str], tokens: list[list[int]]) -> Floats:
        """Return a vector for each text, given its tokens."""


class Encoder:
    """An encoder may be called from many threads, and uses only the caller's. The first call loads the model.

    On the CPU a string's vector does not depend on its company, and a default model runs without torch.
    Every vector is finite: a string that overflows half precision is read again in float32.
    """

    def __init__(self, source: ModelSource, device: str = "cpu") -> None:
        self.device = device
        self._source = source
        self._lock = threading.Lock()
        self._known: dict[str, Floats] = {}

    def encode(self, strings: Sequence[str]) -> Floats:
        """Return a unit vector for each string. There must be at least one."""
        with self._lock:
            network = self._network
            vectors = {string: self._known[string] for string in strings if string in self._known}
        if new := [string for string in dict.fromkeys(strings) if string not in vectors]:
            vectors.update(zip(new, self._finite_vectors(network, new), strict=True))
            with self._lock:
                if len(self._known) + len(new) > REMEMBERED:
                    self._known.clear()
                self._known.update((string, vectors[string]) for string in new[:REMEMBERED])
        return np.stack([vectors[string] for string in strings])

    @cached_property
    def _network(self) -> Network:
        files = default_files(self._source) if self.device == "cpu" else None
        return Int8Network(files) if files else TorchNetwork(self._source, self.device)

    @cached_property
    def _wide_network(self) -> Network:
        network = TorchNetwork(self._source, self.device, wide=True)
        if not np.any(_unit_vectors(network, ["ready"])):
            raise broken_model(self._source.name, "gives vectors of zeros")
        return network

    def _finite_vectors(self, network: Network, strings: list[str]) -> Floats:
        """Return the vectors, reading again in float32 the strings that overflow.

        An overflow gives NaN, or zeros where a model divides a vector by its infinite length.
        """
        vectors = _unit_vectors(network, strings)
        doubtful = np.flatnonzero(~np.isfinite(vectors).all(axis=1) | ~vectors.any(axis=1))
        if len(doubtful):
            with self._lock:
                network = self._wide_network
            vectors[doubtful] = _unit_vectors(network, [strings[number] for number in doubtful])
            if not np.isfinite(vectors).all():
                raise broken_model(self._source.name, "gives NaN or infinity even in float32")
        return vectors


def _unit_vectors(network: Network, strings: list[str]) -> Floats:
    """Return the unit vectors. A string over the model's limit gets the mean of its halves, by their length."""
    owners, texts, tokens = zip(*_cut_to_fit(network, strings), strict=True)
    vectors = _unit(network.vectors(list(texts), list(tokens)))
    if len(texts) == len(strings):
        return vectors
    lengths = np.array([len(of_text) for of_text in tokens], np.float32)
    sums = np.zeros((len(strings), vectors.shape[1]), np.float32)
    np.add.at(sums, np.array(owners), vectors * lengths[:, None])
    return _unit(sums)


def _cut_to_fit(network: Network, strings: list[str]) -> list[tuple[int, str, list[int]]]:
    """Return texts that the model can read whole, each as the number of its string, the text and its tokens."""
    fitting, waiting = [], list(enumerate(strings))
    while waiting:
        encodings = network.tokenizer.encode_batch_fast([text for _, text in waiting])
        too_long = []
        for (owner, text), encoding in zip(waiting, encodings, strict=True):
            tokens = list(compress(encoding.ids, encoding.attention_mask))  # the most, if the tokenizer has cut them
            if len(tokens) < network.most_tokens or len(text) < 2:
                fitting.append((owner, text, tokens))
            else:
                too_long += [(owner, half) for half in _halves(text)]
        waiting = too_long
    return fitting


def _halves(text: str) -> tuple[str, str]:
    """Return the text in two, cut at a space if one lies soon after the middle."""
    space = text.find(" ", len(text) // 2, len(text) * 3 // 4)
    middle = space if space > 0 else len(text) // 2
    return text[:middle], text[middle:]


def _unit(vectors: Floats) -> Floats:
    """Return the vectors at length 1. Zeros stay zeros, and one whose length is not finite becomes NaN."""
    with np.errstate(over="ignore"):
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(np.isfinite(lengths), np.maximum(lengths, 1e-20), np.nan), np.float32)
