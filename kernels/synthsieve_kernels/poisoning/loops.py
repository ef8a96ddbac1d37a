"""Loops: stretches of tokens that repeat with a fixed period. And where a run of tokens stands in its text.

In a loop, so many tokens in a row equal those one period later. It is enough to probe at that stride, for each period.
"""

from typing import NamedTuple

import numpy as np

from synthsieve_kernels.bleu.tokens import Tokens, next_token
from synthsieve_kernels.characters import token_classes
from synthsieve_kernels.jit import kernel
from synthsieve_kernels.texts import Bytes, Ints, Texts

LONGEST_PERIOD = 256


class Loops(NamedTuple):
    """Tokens `first` to `after` of a text, counted from its start, repeat every `period`."""

    text: Ints
    first: Ints
    after: Ints
    period: Ints


def find_loops(tokens: Tokens, least_tokens: int, least_repeats: int) -> Loops:
    """The loops of so many tokens and repeats, by text. Of loops that overlap, the one of shortest period."""
    # Loops seldom overlap by half. The kernel stops when the room is full.
    room = np.empty((4, 2 * len(tokens.hashes) // least_tokens + 1), np.int64)
    count = _find_loops(tokens, least_tokens, least_repeats, np.zeros(len(tokens.hashes), np.uint8), room)
    return Loops(*room[:, :count].copy())


def token_bounds(texts: Texts, chosen: Ints, first: Ints, after: Ints) -> tuple[Ints, Ints]:
    """Where these runs of tokens start and end in the data. Quickest if they are in order."""
    starts, ends = np.empty_like(first), np.empty_like(first)
    _token_bounds(texts, chosen, first, after, token_classes(), starts, ends)
    return starts, ends


@kernel
def _find_loops(tokens: Tokens, least_tokens: int, least_repeats: int, looped: Bytes, out: Ints) -> int:
    hashes, count = tokens.hashes, 0
    for text in range(len(tokens.offsets) - 1):
        start, end = tokens.offsets[text], tokens.offsets[text + 1]
        for period in range(1, min((end - start) // least_repeats, LONGEST_PERIOD) + 1):
            needed = max(least_tokens, least_repeats * period) - period
            for at in range(start + needed - 1, end - period, needed):
                if hashes[at] != hashes[at + period] or looped[at]:
                    continue
                first, after = at, at + 1
                while first > start and hashes[first - 1] == hashes[first - 1 + period]:
                    first -= 1
                while after < end - period and hashes[after] == hashes[after + period]:
                    after += 1
                if after - first >= needed and count < out.shape[1]:
                    out[0, count], out[1, count], out[2, count] = text, first - start, after + period - start
                    out[3, count], count = period, count + 1
                    for inside in range(first, after + period):
                        looped[inside] = 1
    return count


@kernel
def _token_bounds(
    texts: Texts, chosen: Ints, first: Ints, after: Ints, classes: Bytes, starts: Ints, ends: Ints
) -> None:
    at = token = 0
    for run in range(len(chosen)):
        if run == 0 or chosen[run] != chosen[run - 1] or first[run] < token:
            at, token = texts.offsets[chosen[run]], 0
        while token < after[run]:
            start, at = next_token(texts.data, at, texts.offsets[chosen[run] + 1], classes)
            if token == first[run]:
                starts[run] = start
            token += 1
        ends[run] = at
