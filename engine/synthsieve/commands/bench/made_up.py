"""Seeded text of any size, with the word statistics of prose."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from synthsieve.support.devices import allowed_threads
from synthsieve.support.threads import map_all
from synthsieve_kernels.texts import Texts, pack, slices

BYTES_PER_TOKEN = 4.3  # of model-written English, for GPT-2's tokenizer

_MOST_WRITERS = 4  # each holds about half a gigabyte


@cache
def _vocabulary() -> tuple[Texts, NDArray[np.float64]]:
    """Return the words and their cumulative Zipf shares.

    The words are those of Python's own manual by frequency, then invented ones. The list stands three times: with a
    space, a comma and a full stop after each word.
    """
    from pydoc_data.topics import topics

    known = Counter(re.findall(r"\b[a-z]{1,14}\b", " ".join(topics.values()).lower()))
    rng = np.random.default_rng(0)
    syllables = [a + b + c for a in "bcdfghklmnprstvw" for b in "aeiou" for c in ("", "", "n", "r", "s", "l")]
    invented = ["".join(rng.choice(syllables, count)) for count in rng.integers(2, 4, 40_000)]
    words = [word for word, _ in known.most_common()] + invented
    shares = np.cumsum(1 / (np.arange(len(words)) + 2.7) ** 1.1)
    return pack(word + ending for ending in (" ", ", ", ". ") for word in words), shares / shares[-1]


def made_up(size: int, random_seed: int, words_per_text: int = 200) -> Texts:
    """Return about `size` bytes of sentences whose words follow Zipf's law."""
    words, shares = _vocabulary()
    rng = np.random.default_rng(random_seed)
    # Each word fills as many slots as its share, so that a uniform draw of a slot follows Zipf's law.
    slots = np.searchsorted(shares, (np.arange(1 << 20) + 0.5) / (1 << 20))
    count = max(int(size / np.diff(words.offsets)[slots].mean()) // words_per_text, 1) * words_per_text
    endings = np.array([0] * 18 + [1, 2])[rng.integers(0, 20, count)]  # one comma and one full stop in 20 words
    chosen = slots[rng.integers(0, len(slots), count)] + endings * len(shares)
    joined = slices(words.data, words.offsets[chosen], words.offsets[chosen + 1])
    return Texts(joined.data, joined.offsets[::words_per_text].copy())


def write_shards(folder: Path, texts: Sequence[str], size: int, random_seed: int = 0) -> int:
    """Write Parquet shards of about 64 MB of text each and `size` bytes in all, and return their true size.

    The texts are shuffled, and used again as often as that takes. With none, every shard is made up afresh.
    """
    shards = max(round(size / 64e6), 1)
    given = pa.array(texts, pa.large_string())

    def write(shard: int) -> int:
        if len(given):
            count = int(size / shards * len(given) / given.nbytes)
            order = np.random.default_rng([random_seed, shard]).permutation(len(given))
            column = given.take(np.resize(order, count))
        else:
            data, offsets = made_up(size // shards, 1000 * random_seed + shard + 1)
            buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
            column = pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)
        pq.write_table(pa.table({"text": column}), folder / f"part-{shard:04}.parquet", compression="zstd")
        return int(column.nbytes) - 8 * len(column)  # without the offsets

    folder.mkdir(parents=True, exist_ok=True)
    _vocabulary()  # once, not in every thread
    return sum(map_all(write, range(shards), min(allowed_threads(), _MOST_WRITERS)))
