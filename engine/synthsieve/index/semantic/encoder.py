"""Strings in, the real model's unit vectors out."""

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from synthsieve.index.semantic.model import ModelSource, load_model
from synthsieve.support.models import broken_model
from synthsieve.support.threads import one_torch_thread
from synthsieve_kernels.semantic.pooling import Floats

_PADDING = 8  # tokens; on the CPU a string is padded to a multiple of this
_MOST_TOKENS, _FEWEST_TOKENS = 512, 16  # bounds on what a model is taken to read at once
_CPU_BATCH_TOKENS, _GPU_BATCH_STRINGS = 1 << 10, 1 << 10
_REMEMBERED = 40_000  # strings; about 80 MB
_SPARE_TOKENS = 16  # for a model's default prompt


class Encoder:
    """An encoder may be called from many threads, and uses only the caller's. The first call loads the model.

    Each string is padded by its own length alone, so on the CPU its vector does not depend on its company.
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
            with one_torch_thread():
                vectors.update(zip(new, self._finite_vectors(network, new), strict=True))
            with self._lock:
                if len(self._known) + len(new) > _REMEMBERED:
                    self._known.clear()
                self._known.update((string, vectors[string]) for string in new[:_REMEMBERED])
        return np.stack([vectors[string] for string in strings])

    @cached_property
    def _network(self) -> Any:
        return self._loaded(wide=False)

    @cached_property
    def _wide_network(self) -> Any:
        network = self._loaded(wide=True)
        if not np.any(self._encode(network, ["ready"])):
            raise broken_model(self._source.name, "gives vectors of zeros")
        return network

    def _loaded(self, *, wide: bool) -> Any:
        network = load_model(self._source, self.device, wide=wide).network
        # A tokenizer changes its settings at the first call, which is not safe beside other threads.
        with one_torch_thread():
            _run(network, ["ready"], 1)
        return network

    def _finite_vectors(self, network: Any, strings: list[str]) -> Floats:
        """Return the vectors, reading again in float32 the strings that overflow.

        An overflow gives NaN, or zeros where a model divides a vector by its infinite length.
        """
        vectors = self._encode(network, strings)
        doubtful = np.flatnonzero(~np.isfinite(vectors).all(axis=1) | ~vectors.any(axis=1))
        if len(doubtful):
            with self._lock:
                network = self._wide_network
            vectors[doubtful] = self._encode(network, [strings[number] for number in doubtful])
            if not np.isfinite(vectors).all():
                raise broken_model(self._source.name, "gives NaN or infinity even in float32")
        return vectors

    def _encode(self, network: Any, strings: list[str]) -> Floats:
        """Return the unit vectors. A string over the model's limit gets the mean of its halves, by their length."""
        owners, texts, counts = zip(*_cut_to_fit(network, strings), strict=True)
        lengths = np.array(counts)
        if self.device == "cpu":
            padded = -(-lengths // _PADDING) * _PADDING
            groups = [np.flatnonzero(padded == length) for length in np.unique(padded)]
            sizes = [_CPU_BATCH_TOKENS // max(int(padded[group[0]]), 1) for group in groups]
            vectors = np.concatenate(
                [_run(network, [texts[i] for i in group], size) for group, size in zip(groups, sizes, strict=True)]
            )
        else:
            groups, vectors = [np.arange(len(texts))], _run_on_gpu(network, list(texts), self.device)
        order, sums = np.concatenate(groups), np.zeros((len(strings), vectors.shape[1]), np.float32)
        np.add.at(sums, np.array(owners)[order], _unit(vectors) * lengths[order, None].astype(np.float32))
        return _unit(sums)


def _cut_to_fit(network: Any, strings: list[str]) -> list[tuple[int, str, int]]:
    """Return texts that the model can read whole, each as the number of its string, the text and its tokens' count."""
    spare = _SPARE_TOKENS if network.default_prompt_name else 0
    limit = max(min(network.max_seq_length or _MOST_TOKENS, _MOST_TOKENS) - spare, _FEWEST_TOKENS)
    fitting, waiting = [], list(enumerate(strings))
    while waiting:
        encodings = bare_tokenizer(network).encode_batch_fast([text for _, text in waiting])
        too_long = []
        for (owner, text), encoding in zip(waiting, encodings, strict=True):
            length = sum(encoding.attention_mask)  # the limit itself, if the tokenizer has cut it
            if length < limit or len(text) < 2:
                fitting.append((owner, text, length))
            else:
                too_long += [(owner, half) for half in _halves(text)]
        waiting = too_long
    return fitting


def bare_tokenizer(network: Any) -> Any:
    """Return the model's `tokenizers.Tokenizer`."""
    return getattr(network.tokenizer, "backend_tokenizer", network.tokenizer)


def _run(network: Any, texts: list[str], batch_size: int) -> Floats:
    pads = network.tokenizer is not bare_tokenizer(network)  # static models don't
    options = {"processing_kwargs": {"text": {"pad_to_multiple_of": _PADDING}}} if pads else {}
    vectors = network.encode(texts, batch_size=batch_size, show_progress_bar=False, convert_to_tensor=True, **options)
    return np.asarray(vectors.float().cpu())


def _run_on_gpu(network: Any, texts: list[str], device: str) -> Floats:
    """Return the vectors. A pass costs the host more than the card, so the library is asked for large batches."""
    from torch.nn.attention import SDPBackend, sdpa_kernel

    from synthsieve_kernels.gpu.memory import retry_smaller
    from synthsieve_kernels.gpu.worker import worker_for

    # cuDNN's attention builds a plan for every new shape, and nearly every batch has one.
    with worker_for(device).turn(), sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        return retry_smaller(lambda parts: _run(network, texts, max(_GPU_BATCH_STRINGS // parts, 1)))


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
