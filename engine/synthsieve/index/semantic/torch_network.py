"""Any model on any device, through sentence-transformers.

The model is given the tokens that the caller's thread has made. Texts are sorted by length, and those of about one
length make a *pass*. On a GPU, the texts of all the callers that wait are sorted together.
"""

from collections.abc import Iterator
from copy import deepcopy
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from synthsieve.index.semantic.model import ModelSource, bare_tokenizer, load_model
from synthsieve.support.feeder import feeder_for
from synthsieve.support.threads import one_torch_thread
from synthsieve_kernels.semantic.pooling import Floats
from synthsieve_kernels.texts import Ints

_PADDING = 8  # tokens; a pass's width is a multiple of this
_MOST_TOKENS, _FEWEST_TOKENS = 512, 16  # bounds on what a model is taken to read at once
_CPU_PASS_TOKENS, _GPU_PASS_TOKENS = 1 << 10, 1 << 16
_GPU_SPARE_SHARE = 16  # a pass on a GPU may give one token in so many to widening shorter texts, to save a pass
_PROMPT_TOKENS = 16  # left for a model's default prompt
_PROBES = [" Two Words, 3 ÉCOLES.\n", "ok", "病人发热"]
_PLAIN_FEATURES = {"input_ids", "attention_mask", "token_type_ids", "modality"}


class _Tokenised(NamedTuple):
    """Texts, their tokens end to end, and how many each has."""

    texts: list[str]
    tokens: Ints
    lengths: Ints


def passes(lengths: Ints, most_tokens: int, spare: int) -> Iterator[tuple[Ints, int]]:
    """Yield the texts of each pass and its width, from the longest texts on.

    A pass has up to `most_tokens` with its padding, or one text. Beyond rounding each length up, it pads by `spare`.
    """
    order = np.argsort(-lengths, kind="stable")
    widths = -(-lengths[order].clip(min=1) // _PADDING) * _PADDING
    first = 0
    while first < len(order):
        width = int(widths[first])
        widening = np.cumsum(width - widths[first : first + max(most_tokens // width, 1)])
        count = int(np.searchsorted(widening, spare, "right"))
        yield order[first : first + count], width
        first += count


class TorchNetwork:
    """It may be called from many threads. If `wide`, it computes in float32.

    On the CPU it uses only the caller's thread, and a text's vector does not depend on its company.
    """

    def __init__(self, source: ModelSource, device: str, *, wide: bool = False) -> None:
        self._device = device
        self._network = network = load_model(source, device, wide=wide).network
        spare = _PROMPT_TOKENS if network.default_prompt_name else 0
        self.most_tokens = max(min(network.max_seq_length or _MOST_TOKENS, _MOST_TOKENS) - spare, _FEWEST_TOKENS)
        self.tokenizer = deepcopy(bare_tokenizer(network))  # the library changes the settings of its own
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(self.most_tokens)
        probed = [encoding.ids for encoding in self.tokenizer.encode_batch_fast(_PROBES)]
        self._takes_tokens = _takes_plain_tokens(network, probed)
        self.vectors(_PROBES, probed)  # the library's first call is not safe beside other threads

    def vectors(self, texts: list[str], tokens: list[list[int]]) -> Floats:
        """Return a vector for each text, given its tokens."""
        lengths = np.fromiter(map(len, tokens), np.int64)
        given = _Tokenised(texts, np.fromiter(chain.from_iterable(tokens), np.int64), lengths)
        if self._device != "cpu":
            return feeder_for(self._device).submit(self._pooled, given).result()
        with one_torch_thread():
            return self._run(given, _CPU_PASS_TOKENS, spare=0)

    def _pooled(self, requests: list[_Tokenised]) -> list[Floats]:
        from torch.nn.attention import SDPBackend, sdpa_kernel

        from synthsieve_kernels.gpu.memory import retry_smaller

        texts, tokens, lengths = zip(*requests, strict=True)
        pool = _Tokenised([*chain(*texts)], np.concatenate(tokens), np.concatenate(lengths))

        def run(parts: int) -> Floats:
            most_tokens = _GPU_PASS_TOKENS // parts
            return self._run(pool, most_tokens, spare=most_tokens // _GPU_SPARE_SHARE)

        # cuDNN's attention builds a plan for every new shape, and nearly every pass has one.
        with sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
            return np.split(retry_smaller(run), np.cumsum([*map(len, lengths)])[:-1])

    def _run(self, given: _Tokenised, most_tokens: int, spare: int) -> Floats:
        """Return the vectors. The tokens go to the device in one copy, and the vectors come back in one."""
        import torch

        planned = list(passes(given.lengths, most_tokens, spare))
        order = np.concatenate([rows for rows, _ in planned])
        starts = np.cumsum(given.lengths) - given.lengths
        with torch.inference_mode():
            tokens, starts_in_order, lengths_in_order, places = (
                torch.from_numpy(array).to(self._device)
                for array in (np.append(given.tokens, 0), starts[order], given.lengths[order], np.argsort(order))
            )
            counts = [len(rows) for rows, _ in planned]
            bounds = zip(torch.split(starts_in_order, counts), torch.split(lengths_in_order, counts), strict=True)
            found = [
                self._of_tokens(tokens, *bound, width) if self._takes_tokens else self._of_texts(given.texts, rows)
                for (rows, width), bound in zip(planned, bounds, strict=True)
            ]
            return np.asarray(torch.cat(found)[places].float().cpu())

    def _of_tokens(self, tokens: Any, starts: Any, lengths: Any, width: int) -> Any:
        import torch

        columns = torch.arange(width, device=tokens.device)
        is_token = columns < lengths[:, None]
        ids = tokens[(starts[:, None] + columns) * is_token].where(is_token, self._network.tokenizer.pad_token_id)
        return self._network({"input_ids": ids, "attention_mask": is_token.long()})["sentence_embedding"]

    def _of_texts(self, texts: list[str], rows: Ints) -> Any:
        pads = self._network.tokenizer is not bare_tokenizer(self._network)  # static models don't
        options: dict[str, Any] = {"processing_kwargs": {"text": {"pad_to_multiple_of": _PADDING}}} if pads else {}
        chosen = [texts[row] for row in rows]
        return self._network.encode(
            chosen, batch_size=len(chosen), show_progress_bar=False, convert_to_tensor=True, **options
        )


def _takes_plain_tokens(network: Any, probed: list[list[int]]) -> bool:
    """Return whether `encode` would give the model just these tokens of the probes, padded on the right.

    If not, as with a prompt, a template or a static model, the library has to tokenise the texts again.
    """
    if network.default_prompt_name or network.truncate_dim:
        return False
    features = network.preprocess(_PROBES)
    if not {"input_ids", "attention_mask"} <= features.keys() <= _PLAIN_FEATURES:
        return False
    width, pad = max(map(len, probed)), network.tokenizer.pad_token_id
    padded = [tokens + [pad] * (width - len(tokens)) for tokens in probed]
    return features["input_ids"].tolist() == padded and not np.asarray(features.get("token_type_ids", 0)).any()
