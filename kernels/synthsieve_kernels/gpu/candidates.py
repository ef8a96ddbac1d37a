"""`copies.votes.find_candidates` on a GPU: the very same candidates, in the same order."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from synthsieve_kernels.copies.seeds import LADDER
from synthsieve_kernels.copies.table import LINE, SUFFICIENT, SeedTable
from synthsieve_kernels.copies.votes import REACH
from synthsieve_kernels.gpu import lanes, seeding
from synthsieve_kernels.gpu.memory import free_bytes, retry_smaller
from synthsieve_kernels.gpu.worker import Pieces, Worker
from synthsieve_kernels.texts import Ints, Texts

_WORKING_BYTES = 64  # of device memory per byte of ordinary text
_LONGEST_PART = 1 << 27  # even with eight hits a byte, hits can be counted in 32 bits


class _Buckets(NamedTuple):
    first: int
    end: int
    lines: Tensor
    first_posting: int
    postings: Tensor


class _Part(NamedTuple):
    """`size` bytes of a batch, with a few more behind them. texts[i] is the text of byte i, within `offsets`."""

    size: int
    texts: Tensor
    offsets: Tensor


class CandidateFinder:
    def __init__(self, table: SeedTable, worker: Worker) -> None:
        self._table, self._worker = table, worker
        self._buckets = len(table.buckets) // LINE
        self._pieces = Pieces(worker, self._buckets, table.buckets.nbytes + table.postings.nbytes, self._load)
        self._longest = min(max(free_bytes(worker.device) // (2 * _WORKING_BYTES), 1 << 16), _LONGEST_PART)
        self._common, self._ladder = retry_smaller(
            lambda _: (worker.upload(table.common), worker.upload(np.array(LADDER, np.int32)))
        )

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
        low = int(np.min(starts, where=lines[4::LINE] != 0, initial=len(self._table.postings) - 1))  # of those in use
        postings = self._table.postings[low : max(int(starts.max()), low) + LINE]
        return _Buckets(first, end, self._worker.upload(lines), low, self._worker.upload(postings))

    def _search(self, texts: Texts, start: int, stop: int, parts: int) -> Ints:
        """The candidates in data[start:stop]. The votes come from up to REACH bytes before."""
        base = max(start - REACH, int(texts.offsets[0]))
        first, last = np.searchsorted(texts.offsets, [base, stop - 1], "right")
        length = (stop - base + LADDER[-1]) // 8 * 8 + 16
        words = self._worker.upload(texts.data[base : base + length]).view(torch.int64)
        offsets = self._worker.upload(texts.offsets[first - 1 : last + 1] - base)
        with self._worker.turn():
            starts = torch.zeros(stop - base, dtype=torch.int32, device=words.device)
            starts.index_add_(0, offsets[1:-1], starts.new_ones(last - first))
            part = _Part(stop - base, starts.cumsum(0, dtype=torch.int32), offsets)
            at, postings = self._hits(words, part, parts)
            chosen = _vote(at, postings, part, start - base)
            found: Ints = ((at[chosen].long() + base << 32) | postings[chosen] & SUFFICIENT - 1).cpu().numpy()
            return found

    def _hits(self, words: Tensor, part: _Part, parts: int) -> tuple[Tensor, Tensor]:
        """The position and the posting of every hit, in order."""
        codes, grid = words.new_empty(part.size), lanes.grid(part.size)
        seeding.find_codes[grid](
            words,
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
        firsts, counts, found = torch.empty_like(part.texts), torch.empty_like(part.texts), []
        for piece in self._pieces.each(parts):
            headers = piece.lines.view(torch.int32)
            seeding.look_up[grid](codes, part.size, piece.lines, headers, piece.first, piece.end, firsts, counts)
            ends = counts.cumsum(0, dtype=torch.int32)
            at = counts.new_empty(int(ends[-1]))
            postings = torch.empty_like(at)
            if len(at):
                seeding.list_hits[grid](
                    firsts, counts, ends, part.size, piece.postings, piece.first_posting, at, postings
                )
            found.append((at, postings))
            at[:1].cpu()  # the piece's memory is free for the next upload only when the kernels are done with it
        if len(found) == 1:
            return found[0]
        at, order = torch.cat([at for at, _ in found]).sort(stable=True)
        return at, torch.cat([postings for _, postings in found])[order]


def _vote(at: Tensor, postings: Tensor, part: _Part, start: int) -> Tensor:
    bands, chosen, grid = torch.empty_like(at), torch.empty_like(at, dtype=torch.int8), lanes.grid(len(at))
    if len(at):
        seeding.find_bands[grid](at, postings, len(at), part.texts, part.offsets, bands)
        bands, order = bands.sort(stable=True)
        seeding.vote[grid](bands, order, at, postings, len(at), part.texts, part.offsets, start, chosen)
    return chosen.nonzero()[:, 0]
