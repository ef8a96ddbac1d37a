"""The stretches of the texts that may be disguised: each block that shows a sign, with a margin around it."""

import numpy as np

from synthsieve_kernels.copies.seeds import first_bits
from synthsieve_kernels.disguises.signs import FEW_ESCAPES_ONLY, STRIDE, is_plain, signs_in
from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.texts import Bytes, Ints, Texts, with_room

# The columns of a stretch: its text, where it starts and ends in the data, and the signs of all its blocks.
COLUMNS = 4
TEXT, START, END, SIGNS = range(COLUMNS)

LONGEST = 1 << 18  # bytes of one stretch; a longer one is cut, with an overlap, so that a draft stays small

# Bytes kept on either side of a block. More plain text than the first beside a disguise is a copy by itself. The
# second is room for the rest of a value, and for the word that says what it is.
_PASSAGE_MARGIN, _VALUE_MARGIN = 128, 48
_LONGEST_WORD = 256  # bytes by which a stretch may grow so as not to cut a word, a key or a URL


@inlined
def _last_block(begin: int, end: int) -> int:
    """Return the limit for the starts of a text's blocks: past it, the block before has seen all that is left."""
    return max(end - (64 - STRIDE), begin + (end > begin))


@step
def signs_between(data: Bytes, begin: int, end: int) -> int:
    """Return all the signs that data[begin:end] shows."""
    signs = 0
    for block in range(begin, _last_block(begin, end), STRIDE):
        valid = first_bits(end - block)
        if not is_plain(data, block, valid):
            signs |= signs_in(data, block, valid)
    return signs


@inlined
def _character_start(data: Bytes, at: int) -> int:
    while data[at] & 0xC0 == 0x80:
        at -= 1
    return at


@step
def _word_edge(data: Bytes, at: int, limit: int, direction: int) -> int:
    """Return the nearest white space from `at` towards the text's `limit`, or that, or `at` if both are too far."""
    for distance in range(_LONGEST_WORD):
        place = at + direction * distance
        if place == limit or data[place] <= 0x20:
            return place
    return at


@step
def _next_suspect(data: Bytes, block: int, limit: int, end: int) -> tuple[int, int]:
    """Return the first block from this one on that shows a sign, and its signs, which are 0 if there is none."""
    while block < limit:
        valid = first_bits(end - block)
        signs = 0 if is_plain(data, block, valid) else signs_in(data, block, valid)
        if signs:
            return block, signs
        block += STRIDE
    return block, 0


@kernel
def find_suspects(texts: Texts) -> Ints:
    """Return the suspect stretches in order, as rows of COLUMNS laid end to end. None cuts a character."""
    data, rows, size = texts.data, np.empty(0, np.int64), 0
    for text in range(len(texts.offsets) - 1):
        begin, end = texts.offsets[text], texts.offsets[text + 1]
        limit = _last_block(begin, end)
        block, signs = _next_suspect(data, begin, limit, end)
        while signs:
            margin = _VALUE_MARGIN if signs & FEW_ESCAPES_ONLY else _PASSAGE_MARGIN
            start = _character_start(data, max(block - margin, begin))
            stop = _character_start(data, min(block + 64 + margin, end))
            last = size - COLUMNS
            goes_on = size > 0 and rows[last + TEXT] == text and start <= rows[last + END]
            if goes_on and stop - rows[last + START] <= LONGEST:
                rows[last + END], rows[last + SIGNS] = max(stop, rows[last + END]), signs | rows[last + SIGNS]
            else:
                rows = with_room(rows, size + COLUMNS)
                rows[size + TEXT], rows[size + START], rows[size + END] = text, start, stop
                rows[size + SIGNS], size = signs, size + COLUMNS
            block, signs = _next_suspect(data, block + STRIDE, limit, end)
    for row in range(0, size, COLUMNS):
        begin, end = texts.offsets[rows[row + TEXT]], texts.offsets[rows[row + TEXT] + 1]
        rows[row + START] = _word_edge(data, rows[row + START], begin, -1)
        rows[row + END] = _word_edge(data, rows[row + END], end, 1)
    return rows[:size]
