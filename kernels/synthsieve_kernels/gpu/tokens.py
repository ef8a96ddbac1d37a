"""`bleu.tokens` on a GPU: the same hashes."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from synthsieve_kernels.bleu.tokens import MIX_FIRST, MIX_SECOND, PLACE_STEP
from synthsieve_kernels.characters import SPACE, WORD, token_classes
from synthsieve_kernels.gpu.lanes import BLOCK, Value, grid, lanes, load8

_SPACE, _WORD = tl.constexpr(SPACE), tl.constexpr(WORD)
_PLACE_STEP, _MIX_FIRST, _MIX_SECOND = (tl.constexpr(int(factor)) for factor in (PLACE_STEP, MIX_FIRST, MIX_SECOND))


@triton.jit
def _class_at(data: Value, at: Value, classes: Value, mask: Value) -> Value:
    point = tl.load(data + at, mask, 32).to(tl.int32)
    trailing = (point >= 0xC0).to(tl.int32) + (point >= 0xE0).to(tl.int32) + (point >= 0xF0).to(tl.int32)
    point = tl.where(trailing > 0, point & (tl.full([BLOCK], 0x3F, tl.int32) >> trailing), point & 0x7F)
    for k in tl.static_range(1, 4):
        point = tl.where(trailing >= k, point << 6 | tl.load(data + at + k, trailing >= k, 0) & 0x3F, point)
    return tl.load(classes + point)


@triton.jit(do_not_specialize=["size"])
def _mark_starts(data: Value, size: Value, classes: Value, marks: Value) -> None:
    at = lanes()
    leads = (at < size) & (tl.load(data + at, at < size, 0) & 0xC0 != 0x80)
    before, follows = at - 1, leads & (at > 0)
    for _ in tl.static_range(3):
        before -= (tl.load(data + before, follows, 0) & 0xC0 == 0x80).to(tl.int32)
    kind = _class_at(data, at, classes, leads)
    joined = (kind == _WORD) & (_class_at(data, before, classes, follows) == _WORD)
    tl.store(marks + at, (kind != _SPACE) & ~joined, at < size)


@triton.jit(do_not_specialize=["count"])
def _hash_tokens(data: Value, words: Value, starts: Value, count: Value, hashes: Value) -> None:
    """A token ends where the next starts, or a space before that."""
    token = lanes()
    at, end = tl.load(starts + token, token < count, 0), tl.load(starts + token + 1, token < count, 0)
    end -= (tl.load(data + end - 1, token < count, 0) == 32).to(tl.int64)
    total, place = tl.zeros([BLOCK], tl.uint64), tl.zeros([BLOCK], tl.uint64)
    while tl.max(end - at) > 0:
        place += _PLACE_STEP
        beyond = (64 - 8 * tl.minimum(tl.maximum(end - at, 1), 8)).to(tl.uint64)
        word = (load8(words, at, at < end) << beyond >> beyond) + place
        word = (word ^ word >> 30) * _MIX_FIRST
        word = (word ^ word >> 27) * _MIX_SECOND
        total = tl.where(at < end, total + (word ^ word >> 31), total)
        at += 8
    tl.store(hashes + token, total.to(tl.int64, bitcast=True), token < count)


def tokenise(data: Tensor, offsets: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Every token's hash, and how many each text has.

    data[:size] is normalised texts end to end. `data` is whole 8-byte words, with one to spare.
    """
    marks = data.new_empty(size + 1, dtype=torch.int8)
    _mark_starts[grid(size)](data, size, torch.from_numpy(token_classes()).to(data.device), marks)
    marks[offsets] = 1
    starts = marks.nonzero()[:, 0]
    hashes = starts.new_empty(len(starts) - 1)
    _hash_tokens[grid(len(hashes))](data, data.view(torch.int64), starts, len(hashes), hashes)
    return hashes, torch.searchsorted(starts, offsets).diff()
