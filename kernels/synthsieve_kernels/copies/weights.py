"""How the index stores what each word of the reference would disclose, and the words and runs that this is counted in.

The *weights* have one byte for each byte of the normalised reference. A word's weight stands at its first byte, so the
words need not be found again, and nothing depends on where in the reference a text lies. A *run* is the RUN bytes from
a word's start, and the rest of the word in which they end.
"""

import numpy as np

from synthsieve_kernels.characters import UNSPACED, WORD
from synthsieve_kernels.copies.anchors import hash_bytes
from synthsieve_kernels.copies.seeds import Words
from synthsieve_kernels.jit import inlined, kernel
from synthsieve_kernels.texts import Bytes, Ints, Texts, decode, text_at

RUN = 32  # bytes; unrelated prose seldom shares so many, while the fixed parts of a form are longer
LONGEST_WORD = 24  # bytes; a longer word, such as a key, counts as several

BETWEEN, WITHIN = 0, 1  # a byte outside the words, and one after a word's first
# Words that weigh nothing: those of a template, those of text that everyone knows, and numbers that only count.
TEMPLATE, COMMONPLACE, COUNTING = 2, 3, 4
WEIGHED = 5  # any other word has this, plus STEPS_PER_BIT for each of its bits
STEPS_PER_BIT = 8
OWN = 0x80  # added for a word that only a few texts have anywhere

HASH_SHIFT = 31  # an *entry* has the top of a hash above a position

_UNDERSCORE = ord("_")


@inlined
def bits_of(weight: int) -> float:
    """Return the bits of the word that has this weight."""
    return max((weight & ~OWN) - WEIGHED, 0) / STEPS_PER_BIT


@inlined
def word_end(weights: Bytes, at: int) -> int:
    """Return the end of the word that holds the byte before `at`, or `at` if none goes on there."""
    while weights[at] == WITHIN:
        at += 1
    return at


@inlined
def entry_of(key: np.uint64, at: int) -> np.uint64:
    """Return an entry. The hash's top byte chooses its partition, so the entry keeps the bits below that."""
    entry: np.uint64 = key >> np.uint64(23) << np.uint64(HASH_SHIFT) | np.uint64(at)
    return entry


@inlined
def run_key(data: Bytes, weights: Bytes, at: int) -> np.uint64:
    """Return the hash of the run that starts at a word."""
    return hash_bytes(data, at, word_end(weights, at + RUN) - at)


@kernel
def find_words(texts: Texts, classes: Bytes, start: int, stop: int, weights: Bytes) -> tuple[Words, Words, int]:
    """Mark the words that start in data[start:stop], as words of no bits. `start` lies within no word.

    Return their hashes, their entries, and where to go on.
    """
    keys, entries = np.empty(stop - start, np.uint64), np.empty(stop - start, np.uint64)  # a word has a byte or more
    data, text, at, count = texts.data, text_at(texts.offsets, start), start, 0
    while at < stop:
        while texts.offsets[text + 1] <= at:
            text += 1
        point, width = decode(data, at)
        end, kind = at + width, classes[point]
        if kind == UNSPACED or (kind == WORD and point != _UNDERSCORE):
            limit = min(texts.offsets[text + 1], at + LONGEST_WORD) if kind == WORD else end
            while end < limit:
                point, width = decode(data, end)
                if classes[point] != WORD or point == _UNDERSCORE:
                    break
                end += width
            for later in range(at + 1, end):
                weights[later] = WITHIN
            weights[at], keys[count] = WEIGHED, hash_bytes(data, at, end - at)
            entries[count] = entry_of(keys[count], at)
            count += 1
        at = end
    return keys[:count], entries[:count], at


@kernel
def find_runs(texts: Texts, weights: Bytes, start: int, stop: int) -> tuple[Words, Words]:
    """Return the hash and the entry of each run that starts in data[start:stop] and fits into its text."""
    starts, count = np.empty(stop - start + 1, np.int64), 0
    for at in range(start, stop):
        starts[count] = at
        count += weights[at] > WITHIN
    keys, entries = np.empty(count, np.uint64), np.empty(count, np.uint64)
    text, runs = text_at(texts.offsets, start), 0
    for at in starts[:count]:
        while texts.offsets[text + 1] <= at:
            text += 1
        if at + RUN <= texts.offsets[text + 1]:
            keys[runs] = run_key(texts.data, weights, at)
            entries[runs] = entry_of(keys[runs], at)
            runs += 1
    return keys[:runs], entries[:runs]


@kernel
def run_keys(data: Bytes, weights: Bytes, starts: Ints) -> Ints:
    """Return the hashes of the runs that start at these words."""
    keys = np.empty(len(starts), np.int64)
    for run in range(len(starts)):
        keys[run] = run_key(data, weights, starts[run])
    return keys
