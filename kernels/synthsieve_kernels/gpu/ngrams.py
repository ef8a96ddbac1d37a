"""Tokens and clipped n-gram counts as torch operations: the same hashes and counts as `bleu/`, by sorting.

The host only copies text to the device and counts back. A job too large for the device goes in parts: the texts
are tokenised a slab at a time, and the n-grams counted a range of hashes at a time.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from synthsieve_kernels.bleu.ngrams import GRAM_STEP, ORDERS, Counts, Mapper
from synthsieve_kernels.bleu.tokens import BATCH_STEP, MIX_FIRST, MIX_SECOND, PLACE_STEP
from synthsieve_kernels.characters import SPACE, WORD, token_classes
from synthsieve_kernels.gpu.memory import free_bytes, retry_smaller
from synthsieve_kernels.texts import Ints, Texts

_WORK_PER_BYTE = 32  # device memory for a byte of prose; denser text is left to the retry
_MOST_PART_BYTES = 1 << 30  # torch sorts fewer than 2 ** 31 keys at once
_MOST_RESIDENT_PARTS = 4  # with more, the tokens themselves would crowd the device, and wait on the host

# torch computes in signed integers, which wrap to the same bits.
_GRAM_STEP, _BATCH_STEP, _PLACE_STEP, _MIX_FIRST, _MIX_SECOND = (
    int(factor.view(np.int64)) for factor in (GRAM_STEP, BATCH_STEP, PLACE_STEP, MIX_FIRST, MIX_SECOND)
)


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


def _upload(pieces: Sequence[Texts], device: torch.device, each: Mapper) -> tuple[Tensor, Tensor]:
    """The texts end to end, followed by eight spaces, and their offsets."""
    starts = np.cumsum([0, *(piece.offsets[-1] - piece.offsets[0] for piece in pieces)]).tolist()
    data = torch.full((starts[-1] + 8,), ord(" "), dtype=torch.uint8, device=device)

    def copy(p: int) -> Ints:
        source, offsets = pieces[p]
        staged = torch.empty(starts[p + 1] - starts[p], dtype=torch.uint8, pin_memory=device.type == "cuda")
        staged.numpy()[:] = source[offsets[0] : offsets[-1]]
        data[starts[p] : starts[p + 1]].copy_(staged, non_blocking=True)
        moved: Ints = offsets[1:] + (starts[p] - offsets[0])
        return moved

    return data, torch.from_numpy(np.concatenate([[0], *each(copy, range(len(pieces)))])).to(device)


def _tokenise(data: Tensor, offsets: Tensor, first_text: int, salts: Tensor) -> _Slab:
    starts, sizes = _token_spans(data, offsets)
    lengths = torch.searchsorted(starts, offsets).diff()
    texts = torch.arange(first_text, first_text + len(lengths), dtype=torch.int32, device=data.device)
    owners = texts.repeat_interleave(lengths, output_size=len(starts))
    return _Slab(_hash_tokens(data, starts, sizes).add_(salts.index_select(0, owners)), owners, lengths)


def _token_spans(data: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
    """Each token's start and size."""
    kinds = _byte_classes(data)
    word, inside = kinds == WORD, kinds[:-1] != SPACE
    parted = data & 0xC0 != 0x80  # whether no token runs from the byte before into this one
    parted[1:] &= ~(word[1:] & word[:-1])
    parted[offsets] = True
    starts = _where(inside & parted[:-1])
    return starts, _where(inside & parted[1:]).sub_(starts).add_(1)


def _byte_classes(data: Tensor) -> Tensor:
    """For each byte, the class of the character that it belongs to."""
    classes = torch.from_numpy(token_classes()).to(data.device)
    kinds = classes.index_select(0, data.int())
    leads = _where(data >= 0xC0)
    lead = data[leads].int()
    trailing = 1 + (lead >= 0xE0).int() + (lead >= 0xF0).int()
    points = lead & (0x3F >> trailing)
    for k in (1, 2, 3):
        points = torch.where(trailing >= k, points << 6 | data[leads + k] & 0x3F, points)
    found = classes[points]
    for k in (0, 1, 2, 3):
        kinds[leads + trailing.clamp(max=k)] = found
    return kinds


def _hash_tokens(data: Tensor, starts: Tensor, sizes: Tensor) -> Tensor:
    hashes = _mix(_load_words(data, starts, sizes).add_(_PLACE_STEP))
    long = _where(sizes > 8)
    further = (sizes[long] - 1) >> 3  # words after the first
    which = torch.repeat_interleave(further)
    places = torch.arange(1, len(which) + 1, device=data.device) - (further.cumsum(0) - further)[which]
    tokens = long[which]
    words = _load_words(data, starts[tokens] + 8 * places, sizes[tokens] - 8 * places)
    return hashes.index_add_(0, tokens, _mix(words + (places + 1) * _PLACE_STEP))


def _load_words(data: Tensor, starts: Tensor, sizes: Tensor) -> Tensor:
    """The first eight bytes from each start, or `sizes` if fewer, as little-endian integers."""
    masks = torch.tensor([(1 << 8 * size) - 1 for size in range(8)] + [-1], device=data.device)
    words = data.unfold(0, 8, 1)[starts].contiguous().view(torch.int64).view(-1)
    return words.bitwise_and_(masks[sizes.clamp(max=8)])


def _mix(words: Tensor) -> Tensor:
    """`bleu.tokens.mix`, in place."""
    for shift, factor in ((30, _MIX_FIRST), (27, _MIX_SECOND), (31, None)):
        words ^= (words >> shift).bitwise_and_((1 << 64 - shift) - 1)
        if factor:
            words *= factor
    return words


def _ngram_keys(slab: _Slab, order: int) -> Tensor:
    """A key for every token. One whose n-gram runs over the end of its text takes in a mark of that text, and so
    matches nothing: that is cheaper than leaving it out."""
    lasts = slab.lengths.cumsum(0)[slab.lengths > 0] - 1
    marked = slab.hashes[lasts] + _mix(~slab.owners[lasts].long())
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
    return keys, owners[places]


def _share(slab: _Slab, order: int, part: int, parts: int) -> tuple[Tensor, Tensor]:
    keys = _ngram_keys(slab, order)
    chosen = _where((keys >> 32).remainder_(parts) == part)
    return keys[chosen], slab.owners[chosen]


def _add_losses(keys: Tensor, owners: Tensor, losses: Tensor) -> None:
    """Take from each n-gram's top text its lead over the second. A run is one text's occurrences of one n-gram."""
    new_gram = _changes(keys)
    new_run = new_gram | _changes(owners)
    # Most runs have one occurrence. Such a run loses it if it is the n-gram's only run, and otherwise nothing.
    alone = owners[_where(new_gram[:-1] & new_gram[1:])]
    losses.index_add_(0, alone, torch.ones_like(alone))

    starts = _where(new_run[:-1] & ~new_run[1:])
    ends = _where(~new_run[:-1] & new_run[1:]) + 1
    shared = ~(new_gram[starts] & new_gram[ends])
    new_gram = _changes(keys[starts])
    # Sorting the longer runs by count within each n-gram finds the top two without contended atomic operations.
    ranked, places = (new_gram[:-1].cumsum(0) << 32 | ends - starts).sort()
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
