"""Any model on any device, through sentence-transformers."""

from typing import Any

import numpy as np

from synthsieve.index.semantic.model import ModelSource, bare_tokenizer, load_model
from synthsieve.support.threads import one_torch_thread
from synthsieve_kernels.semantic.pooling import Floats

_PADDING = 8  # tokens; on the CPU a text is padded to a multiple of this
_MOST_TOKENS, _FEWEST_TOKENS = 512, 16  # bounds on what a model is taken to read at once
_CPU_BATCH_TOKENS, _GPU_BATCH_TEXTS = 1 << 10, 1 << 10
_SPARE_TOKENS = 16  # for a model's default prompt


class TorchNetwork:
    """It may be called from many threads, and uses only the caller's. If `wide`, it computes in float32.

    Each text is padded by its own length alone, so on the CPU its vector does not depend on its company.
    """

    def __init__(self, source: ModelSource, device: str, *, wide: bool = False) -> None:
        self._device = device
        self._network = network = load_model(source, device, wide=wide).network
        self.tokenizer = bare_tokenizer(network)
        spare = _SPARE_TOKENS if network.default_prompt_name else 0
        self.most_tokens = max(min(network.max_seq_length or _MOST_TOKENS, _MOST_TOKENS) - spare, _FEWEST_TOKENS)
        # A tokenizer changes its settings at the first call, which is not safe beside other threads.
        with one_torch_thread():
            self._run(["ready"], batch_size=1)

    def vectors(self, texts: list[str], tokens: list[list[int]]) -> Floats:
        """Return a vector for each text, given its tokens."""
        with one_torch_thread():
            return self._run_on_cpu(texts, tokens) if self._device == "cpu" else self._run_on_gpu(texts)

    def _run_on_cpu(self, texts: list[str], tokens: list[list[int]]) -> Floats:
        padded = -(-np.array([len(of_text) for of_text in tokens]) // _PADDING) * _PADDING
        groups = [np.flatnonzero(padded == length) for length in np.unique(padded)]
        sizes = [_CPU_BATCH_TOKENS // max(int(padded[group[0]]), 1) for group in groups]
        found = [self._run([texts[i] for i in group], size) for group, size in zip(groups, sizes, strict=True)]
        return np.concatenate(found)[np.argsort(np.concatenate(groups))]

    def _run_on_gpu(self, texts: list[str]) -> Floats:
        """Return the vectors. A pass costs the host more than the card, so the library is asked for large batches."""
        from torch.nn.attention import SDPBackend, sdpa_kernel

        from synthsieve_kernels.gpu.memory import retry_smaller
        from synthsieve_kernels.gpu.worker import worker_for

        # cuDNN's attention builds a plan for every new shape, and nearly every batch has one.
        with worker_for(self._device).turn(), sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
            return retry_smaller(lambda parts: self._run(texts, max(_GPU_BATCH_TEXTS // parts, 1)))

    def _run(self, texts: list[str], batch_size: int) -> Floats:
        pads = self._network.tokenizer is not self.tokenizer  # static models don't
        options: dict[str, Any] = {"processing_kwargs": {"text": {"pad_to_multiple_of": _PADDING}}} if pads else {}
        vectors = self._network.encode(
            texts, batch_size=batch_size, show_progress_bar=False, convert_to_tensor=True, **options
        )
        return np.asarray(vectors.float().cpu())
