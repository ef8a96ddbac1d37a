"""`copies.votes.find_candidates` on a GPU: the very same candidates, in the same order."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from synthsieve_kernels.copies.columns import CANDIDATE_SHIFT
from synthsieve_kernels.copies.seeds import LADDER
from synthsieve_kernels.copies.skeleton import KEPT
from synthsieve_kernels.copies.table import HEADER, LINE, POSITION, SeedTable
from synthsieve_kernels.copies.votes import REACH
from synthsieve_kernels.gpu import lanes, seeding
from synthsieve_kernels.gpu.memory import free_bytes, retry_smaller
from synthsieve_kernels.gpu.worker import Pieces, Worker
from synthsieve_kernels.texts import Bytes, Ints, Texts

_WORKING_BYTES = 80  # of device memory per byte of ordinary text
_LONGEST_PART = 1 << 27  # even with eight hits a byte, hits can be counted in 32 bits


class _Buckets(NamedTuple):
    first: int
    end: int
    lines: Tensor
    first_posting: int
    postings: Tensor


class _Part(NamedTuple):
    """The skeleton of a stretch of a batch: `size` bytes to seed, and those that their keys may take in.

    Byte i stands at places[i] in the stretch, in text texts[i] of `offsets`, and intos[i] after that text's first.
    """

    size: int
    words: Tensor
    offsets: Tensor
    texts: Tensor
    places: Tensor
    intos: Tensor


class CandidateFinder:
    def __init__(self, table: SeedTable, worker: Worker) -> None:
        self._table, self._worker = table, worker
        self._buckets = len(table.buckets) // LINE
        self._pieces = Pieces(worker, self._buckets, table.buckets.nbytes + table.postings.nbytes, self._load)
        self._longest = min(max(free_bytes(worker.device) // (2 * _WORKING_BYTES), 1 << 16), _LONGEST_PART)
        constants: tuple[NDArray[Any], ...] = (table.common, np.array(LADDER, np.int32), KEPT)
        self._common, self._ladder, self._kept = retry_smaller(lambda _: [*map(worker.upload, constants)])

    def __call__(self, texts: Texts) -> Ints:
        begin, end = int(texts.offsets[0]), int(texts.offsets[-1])

        def work(parts: int) -> Ints:
            cuts = sorted({begin + (end - begin) * part // parts for part in range(parts + 1)})
            found = [self._search(texts, start, stop, parts) for start, stop in pairwise(cuts)]
            return np.concatenate([np.empty(0, np.int64), *found])

        return retry_smaller(work, (end - begin) // self._longest + 1)

    def _load(self, first: int, end: int) -> _Buckets:
        lines = self._table.buckets[first * LINE : end * LINE]
        starts = lines.view(np.uint32)[:: LINE // 4]
        low = int(
            np.min(starts, where=lines[HEADER::LINE] != 0, initial=len(self._table.postings) - 1)
        )  # of those in use
        postings = self._table.postings[low : max(int(starts.max()), low) + LINE]
        return _Buckets(first, end, self._worker.upload(lines), low, self._worker.upload(postings))

    def _search(self, texts: Texts, start: int, stop: int, parts: int) -> Ints:
        """Return the candidates in data[start:stop]. The votes come from up to REACH bytes before."""
        base = max(start - REACH, int(texts.offsets[0]))
        first, last = np.searchsorted(texts.offsets, [base, stop - 1], "right")
        end = _past_skeleton(texts.data, stop, int(texts.offsets[last]), LADDER[-1], 1)
        origin = _past_skeleton(texts.data, int(texts.offsets[first - 1]), stop, 1, 0) - base
        data = self._worker.upload(texts.data[base:end])
        offsets = self._worker.upload(texts.offsets[first - 1 : last + 1] - base)
        with self._worker.turn():
            part = _skeleton(data, offsets, self._kept, stop - base, origin)
            at, postings = self._hits(part, parts)
            chosen = _vote(at, postings, part, start - base)
            places = part.places[at[chosen]].long() + base
            found: Ints = (places << CANDIDATE_SHIFT | postings[chosen] & POSITION).cpu().numpy()
            return found

    def _hits(self, part: _Part, parts: int) -> tuple[Tensor, Tensor]:
        """Return the position and the posting of every hit, in order."""
        codes, grid = part.words.new_empty(part.size), lanes.grid(part.size)
        seeding.find_codes[grid](
            part.words,
            part.texts,
            part.offsets,
            part.size,
            self._ladder,
            self._common,
            len(self._common),
            self._buckets,
            codes,
            len(LADDER),
        )
        firsts, counts, found = part.texts.new_empty(part.size), part.texts.new_empty(part.size), []
        for buckets in self._pieces.each(parts):
            headers = buckets.lines.view(torch.int32)
            seeding.look_up[grid](codes, part.size, buckets.lines, headers, buckets.first, buckets.end, firsts, counts)
            ends = counts.cumsum(0, dtype=torch.int32)
            at = counts.new_empty(int(ends[-1:].sum()))
            postings = torch.empty_like(at)
            if len(at):
                seeding.list_hits[grid](
                    firsts, counts, ends, part.size, buckets.postings, buckets.first_posting, at, postings
                )
            found.append((at, postings))
            at[:1].cpu()  # the buckets' memory is free for the next upload only when the kernels are done with it
        if len(found) == 1:
            return found[0]
        at, order = torch.cat([at for at, _ in found]).sort(stable=True)
        return at, torch.cat([postings for _, postings in found])[order]


def _past_skeleton(data: Bytes, start: int, end: int, count: int, beyond: int) -> int:
    """Return the place of the skeleton's `count`th byte in data[start:end] plus `beyond`, or `end` if too few."""
    for at in range(start, end, 1 << 12):
        kept = np.flatnonzero(KEPT[data[at : min(at + (1 << 12), end)]])
        if len(kept) >= count:
            return at + int(kept[count - 1]) + beyond
        count -= len(kept)
    return end


def _skeleton(data: Tensor, offsets: Tensor, kept: Tensor, stop: int, origin: int) -> _Part:
    """Return the skeleton of `data`. `origin` is where the first text's begins, which may be before the data."""
    places = kept.index_select(0, data.int()).nonzero()[:, 0].int()
    bare = data.new_empty(len(places) // 8 * 8 + 16)
    torch.index_select(data, 0, places, out=bare[: len(places)])
    offsets = torch.searchsorted(places, offsets.int())
    starts = places.new_zeros(len(places) + 1).index_add_(0, offsets[1:-1], places.new_ones(len(offsets) - 2))
    texts = starts[:-1].cumsum(0, dtype=torch.int32)
    origins = torch.nn.functional.pad(places, (0, 1))[offsets]
    origins[0] = origin
    size = int(torch.searchsorted(places, stop))
    return _Part(size, bare.view(torch.int64), offsets, texts, places, places - origins.index_select(0, texts))


def _vote(at: Tensor, postings: Tensor, part: _Part, start: int) -> Tensor:
    bands, chosen, grid = torch.empty_like(at), torch.empty_like(at, dtype=torch.int8), lanes.grid(len(at))
    if len(at):
        seeding.find_bands[grid](at, postings, len(at), part.intos, bands)
        bands, order = bands.sort(stable=True)
        seeding.vote[grid](bands, order, at, postings, len(at), part.places, part.intos, start, chosen)
    return chosen.nonzero()[:, 0]
