"""Writing the reference's windows and the gate's tables, in bounded memory."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from synthsieve.index.arrays import growing_arrays, release
from synthsieve.index.reference import some_texts, text_ranges
from synthsieve.index.semantic.store import SemanticIndex
from synthsieve.index.semantic.word_table import telling
from synthsieve.support.columns import Flags
from synthsieve_kernels.semantic.gate import sign
from synthsieve_kernels.semantic.lexicon import Lexicon
from synthsieve_kernels.semantic.pairs import BUCKET, SPAN, add_pairs
from synthsieve_kernels.semantic.pooling import Floats
from synthsieve_kernels.semantic.windows import Windows, cut_windows
from synthsieve_kernels.texts import PADDING, Ints, Texts

BYTES_AT_ONCE = 4 << 20

# The bits from which a word is rare, by the doublings of the reference's words. In a large one they are half of those,
# so that chance puts the commonest pair there no more often than in a small one.
_DOUBLINGS, _RARE_BITS = (18, 22, 40), (7, 11, 20)
_SLOTS_PER_KEY = 1.6  # repeated keys take less, so the table is under half full
_FEWEST_BUCKETS = 1 << 12


def count_rows(raw: Texts, lexicon: Lexicon) -> Ints:
    """Return how often the distinct windows use each row: a passage is no less particular for standing many times."""
    every_word = np.ones(lexicon.rows, np.bool_)
    keys = [_keys(windows) for _, windows in _some_windows(raw, lexicon, every_word)]
    is_first = np.zeros(sum(map(len, keys)), np.bool_)
    is_first[np.unique(np.concatenate(keys), return_index=True)[1]] = True
    counts, done = np.zeros(lexicon.rows, np.int64), 0
    for _, windows in _some_windows(raw, lexicon, every_word):
        sizes = np.diff(windows.offsets[windows.firsts])
        counts += np.bincount(
            windows.rows[np.repeat(is_first[done : done + len(sizes)], sizes)], minlength=lexicon.rows
        )
        done += len(sizes)
    return counts


def save_windows(raw: Texts, lexicon: Lexicon, bits: Floats, distinct_words: int, folder: Path) -> dict[str, Any]:
    """Write the windows and the gate beside the texts and the word table, and return what the manifest is to record."""
    rare_bits = float(np.interp(math.log2(distinct_words + 1), _DOUBLINGS, _RARE_BITS))
    windows = sentences = words = keys = 0
    with growing_arrays(folder / "windows") as append:
        append(firsts=np.zeros(1, np.int64), offsets=np.zeros(1, np.int64))
        for first, cut in _some_windows(raw, lexicon, telling(bits)):
            shift, signatures = raw.offsets[first] - PADDING, sign(cut)
            placed = cut._replace(
                firsts=cut.firsts[1:] + sentences,
                texts=cut.texts + first,
                starts=cut.starts + shift,
                ends=cut.ends + shift,
                offsets=cut.offsets[1:] + words,
            )
            append(**placed._asdict(), signatures=signatures)
            windows, sentences, words = windows + len(signatures), sentences + len(cut.texts), words + len(cut.rows)
            keys += len(cut.rows) + SPAN * int(np.count_nonzero(bits[cut.rows] >= rare_bits))
    part = {"windows": windows, "rare_bits": rare_bits}
    _save_pairs(folder, part, max(int(keys * _SLOTS_PER_KEY) // BUCKET, _FEWEST_BUCKETS))
    return part


def _some_windows(raw: Texts, lexicon: Lexicon, wanted: Flags) -> Iterator[tuple[int, Windows]]:
    """Yield the number of a text, and the windows of some texts from there on."""
    for first, after in text_ranges(raw, BYTES_AT_ONCE):
        yield first, cut_windows(some_texts(raw, first, after), lexicon, wanted)
        release(*raw)


def _keys(windows: Windows) -> Ints:
    """Return for each window a number that those of the same stems share."""
    sums = np.append(0, np.square(windows.stems.astype(np.int64)).cumsum())
    return np.diff(sums[windows.offsets[windows.firsts]])


def _save_pairs(folder: Path, part: dict[str, Any], buckets: int) -> None:
    """Write the table of pairs. It is filled in its file, so that a large one need not fit in memory."""
    with growing_arrays(folder) as append:  # written out, so that a full disk is an error here and no crash later
        for first in range(0, buckets, BYTES_AT_ONCE):
            append(pairs=np.zeros(min(buckets - first, BYTES_AT_ONCE) * BUCKET, np.uint32))
    index, slots = SemanticIndex.open(folder, part), np.load(folder / "pairs.npy", mmap_mode="r+")
    add_pairs(index.windows, index.pairs._replace(slots=np.asarray(slots)))
    slots.flush()
