"""Clipped n-gram counts on a GPU: the same counts as `bleu.ngrams`, by sorting.

The host only copies text to the device and counts back. A job too large for the device goes in parts: the texts
are tokenised a slab at a time, and the n-grams counted a range of hashes at a time.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from synthsieve_kernels.bleu.ngrams import GRAM_STEP, ORDERS, Counts, Mapper
from synthsieve_kernels.bleu.tokens import BATCH_STEP, MIX_FIRST
from synthsieve_kernels.gpu.lanes import Value, grid, lanes
from synthsieve_kernels.gpu.memory import free_bytes, retry_smaller
from synthsieve_kernels.gpu.tokens import tokenise
from synthsieve_kernels.texts import Ints, Texts

_WORK_PER_BYTE = 32  # device memory for a byte of prose; denser text is left to the retry
_MOST_PART_BYTES = 1 << 30  # torch sorts fewer than 2 ** 31 keys at once
_MOST_RESIDENT_PARTS = 4  # with more, the tokens themselves would crowd the device, and wait on the host

# torch computes in signed integers, which wrap to the same bits.
_GRAM_STEP, _BATCH_STEP, _END_STEP = (int(factor.view(np.int64)) for factor in (GRAM_STEP, BATCH_STEP, MIX_FIRST))


class _Slab(NamedTuple):
    """The tokens of consecutive texts: each one's hash and text, and how many each text has."""

    hashes: Tensor
    owners: Tensor
    lengths: Tensor

    def to(self, device: torch.device) -> "_Slab":
        return _Slab(*(tensor.to(device) for tensor in self))


def count_ngrams(pieces: Sequence[Texts], batches: Ints, device: str, each: Mapper = map) -> Counts:
    """As `bleu.ngrams.count_ngrams`. `each` spreads the copies to the device over the host's threads."""
    size = sum(int(piece.offsets[-1] - piece.offsets[0]) for piece in pieces)
    parts = size // max(1, min(free_bytes(device) // _WORK_PER_BYTE, _MOST_PART_BYTES)) + 1
    return retry_smaller(lambda parts: _count(pieces, batches, torch.device(device), each, parts), parts)


def _count(pieces: Sequence[Texts], batches: Ints, device: torch.device, each: Mapper, parts: int) -> Counts:
    home = device if parts <= _MOST_RESIDENT_PARTS else torch.device("cpu")
    salts = torch.from_numpy(batches).to(device) * _BATCH_STEP
    slabs, first, stride = [], 0, -(-len(pieces) // parts)
    for at in range(0, len(pieces), stride):
        slabs.append(_tokenise(*_upload(pieces[at : at + stride], device, each), first, salts).to(home))
        first += len(slabs[-1].lengths)
    lengths = torch.cat([slab.lengths for slab in slabs]).to(device)
    losses = torch.zeros((ORDERS, len(lengths)), dtype=torch.int32, device=device)
    for n in range(ORDERS):
        for part in range(parts):
            _add_losses(*_sorted_ngrams(slabs, n + 1, part, parts, device), losses[n])
        losses[n] -= lengths.clamp(max=n)  # those that ran over the text's end
    return Counts(lengths.cpu().numpy(), losses.cpu().numpy())


def _upload(pieces: Sequence[Texts], device: torch.device, each: Mapper) -> tuple[Tensor, Tensor, int]:
    """The texts end to end, their offsets and their size."""
    starts = np.cumsum([0, *(piece.offsets[-1] - piece.offsets[0] for piece in pieces)]).tolist()
    data = torch.empty(starts[-1] // 8 * 8 + 16, dtype=torch.uint8, device=device)

    def copy(p: int) -> Ints:
        source, offsets = pieces[p]
        staged = torch.empty(starts[p + 1] - starts[p], dtype=torch.uint8, pin_memory=device.type == "cuda")
        staged.numpy()[:] = source[offsets[0] : offsets[-1]]
        data[starts[p] : starts[p + 1]].copy_(staged, non_blocking=True)
        moved: Ints = offsets[1:] + (starts[p] - offsets[0])
        return moved

    return data, torch.from_numpy(np.concatenate([[0], *each(copy, range(len(pieces)))])).to(device), starts[-1]


def _tokenise(data: Tensor, offsets: Tensor, size: int, first_text: int, salts: Tensor) -> _Slab:
    hashes, lengths = tokenise(data, offsets, size)
    texts = torch.arange(first_text, first_text + len(lengths), dtype=torch.int32, device=data.device)
    owners = texts.repeat_interleave(lengths, output_size=len(hashes))
    return _Slab(hashes.add_(salts.index_select(0, owners)), owners, lengths)


def _ngram_keys(slab: _Slab, order: int) -> Tensor:
    """A key for every token. One whose n-gram runs over the end of its text takes in a mark of that text, and so
    matches nothing: that is cheaper than leaving it out."""
    lasts = slab.lengths.cumsum(0)[slab.lengths > 0] - 1
    marked = slab.hashes[lasts] + ~slab.owners[lasts].long() * _END_STEP
    keys = slab.hashes
    for _ in range(order - 1):
        longer = torch.empty_like(keys)
        torch.add(slab.hashes[:-1], keys[1:], alpha=_GRAM_STEP, out=longer[:-1])
        longer[lasts] = marked
        keys = longer
    return keys


def _sorted_ngrams(
    slabs: list[_Slab], order: int, part: int, parts: int, device: torch.device
) -> tuple[Tensor, Tensor]:
    """The keys in one part of the hash range and their texts, sorted by key and then by text."""
    if parts == 1:
        keys, owners = _ngram_keys(slabs[0], order), slabs[0].owners
    else:
        shares = [_share(slab.to(device), order, part, parts) for slab in slabs]
        keys, owners = (torch.cat(column) for column in zip(*shares, strict=True))
        del shares
    keys, places = keys.sort(stable=True)
    return keys, owners.index_select(0, places)


def _share(slab: _Slab, order: int, part: int, parts: int) -> tuple[Tensor, Tensor]:
    keys = _ngram_keys(slab, order)
    chosen = _where((keys >> 32).remainder_(parts) == part)
    return keys[chosen], slab.owners[chosen]


@triton.jit
def _joins(keys: Value, owners: Value, at: Value, count: Value) -> tuple[Value, Value]:
    """Whether entries at - 1 and at are of one n-gram, and whether of one text as well."""
    both = (at > 0) & (at < count)
    same_gram = both & (tl.load(keys + at - 1, both, 0) == tl.load(keys + at, both, 0))
    return same_gram, same_gram & (tl.load(owners + at - 1, both, 0) == tl.load(owners + at, both, 0))


@triton.jit(do_not_specialize=["count"])
def _mark_runs(keys: Value, owners: Value, count: Value, losses: Value, edges: Value) -> None:
    """Most runs have one occurrence. Such a run loses it if it is the n-gram's only run, and otherwise nothing.

    Mark both ends of the longer runs: 1, or 2 where another text's run of the n-gram lies next to it.
    """
    at = lanes()
    gram_before, run_before = _joins(keys, owners, at, count)
    gram_after, run_after = _joins(keys, owners, at + 1, count)
    alone = (at < count) & ~gram_before & ~gram_after
    tl.atomic_add(losses + tl.load(owners + at, alone, 0), 1, alone, sem="relaxed")
    tl.store(edges + at, tl.where(run_before != run_after, (gram_before & gram_after).to(tl.int8) + 1, 0), at < count)


def _add_losses(keys: Tensor, owners: Tensor, losses: Tensor) -> None:
    """Take from each n-gram's top text its lead over the second. A run is one text's occurrences of one n-gram."""
    edges = torch.empty_like(owners, dtype=torch.int8)
    _mark_runs[grid(len(keys))](keys, owners, len(keys), losses, edges)
    starts, lasts = _where(edges).view(-1, 2).unbind(1)
    shared = edges[starts] + edges[lasts] > 2
    new_gram = _changes(keys[starts])
    # Sorting the longer runs by count within each n-gram finds the top two without contended atomic operations.
    ranked, places = (new_gram[:-1].cumsum(0) << 32 | lasts + 1 - starts).sort()
    counts, tops = ranked.bitwise_and_(0xFFFFFFFF), _where(new_gram[1:])
    second = torch.where(new_gram[tops], shared[tops].long(), counts[tops - 1])
    losses.index_add_(0, owners[starts[places[tops]]], (counts[tops] - second).int())


def _changes(values: Tensor) -> Tensor:
    """Whether each value differs from the one before, with True at the start and once more at the end."""
    changes = torch.ones(len(values) + 1, dtype=torch.bool, device=values.device)
    torch.ne(values[1:], values[:-1], out=changes[1:-1])
    return changes


def _where(mask: Tensor) -> Tensor:
    return mask.nonzero().view(-1)
