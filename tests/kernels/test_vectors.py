import numpy as np

from synthsieve_kernels.jit import kernel
from synthsieve_kernels.vectors import keep_bytes, keep_words, list_bits


@kernel
def packed(data, words, mask):
    """The bytes and the words are packed in place."""
    data, words, places = data.copy(), words.copy(), np.empty(64, np.uint32)
    keep_bytes(data, 0, data, 0, mask)
    keep_words(words, 0, words, 0, mask)
    list_bits(places, 0, 1000, mask)
    return data, words, places


def test_the_chosen_items_are_packed_in_order():
    rng = np.random.default_rng(0)
    for share in np.linspace(0, 1, 500):
        chosen, data, words = rng.random(64) < share, rng.integers(0, 256, 64, np.uint8), rng.integers(0, 1 << 62, 8)
        results = packed(data, words, np.packbits(chosen, bitorder="little").view(np.int64)[0])
        expected = data[chosen], words[chosen[:8]], 1000 + np.flatnonzero(chosen)
        for result, items in zip(results, expected, strict=True):
            assert result[: len(items)].tolist() == items.tolist()
