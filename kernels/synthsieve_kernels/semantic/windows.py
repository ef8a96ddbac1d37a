"""Words to sentences, and sentences to windows.

Every word of a text of FEWEST_WORDS or more is in exactly one sentence, and every sentence in exactly one window.
A sentence that runs on is cut at clause marks or, failing those, by length. A window is a run of whole sentences
with WINDOW_WORDS or more, unless its paragraph or its text ends first.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import as_int
from synthsieve_kernels.semantic.lexicon import Lexicon
from synthsieve_kernels.semantic.words import (
    CLAUSE,
    LONGEST_WORD,
    PARAGRAPH,
    SENTENCE,
    WIDE_GAP,
    WORD_SIZE,
    Tables,
    Words,
    new_tables,
    new_words,
    read_words,
)
from synthsieve_kernels.texts import Bytes, Ints, Texts

FEWEST_WORDS = 5
WINDOW_WORDS = 10
LONGEST_SENTENCE = 40
PIECE_WORDS = 14  # the shortest piece of a sentence that runs on

_USUAL_BYTES = 16  # sentences are seldom shorter on average
_OPENS = np.isin(np.arange(256), list(b"\"'([{<$#*`"))


class Windows(NamedTuple):
    """Window w is sentences firsts[w]:firsts[w + 1].

    Sentence s is data[starts[s]:ends[s]], which are code points start_points[s]:end_points[s] of text texts[s].
    Its words are offsets[s]:offsets[s + 1] of `rows` and `stems`: those that are not too common to tell anything.
    """

    firsts: Ints
    texts: Ints
    starts: Ints
    ends: Ints
    start_points: Ints
    end_points: Ints
    offsets: Ints
    rows: NDArray[np.int32]
    stems: NDArray[np.uint32]


class Bags(NamedTuple):
    """Bag i is rows[offsets[i]:offsets[i + 1]] of the word table."""

    offsets: Ints
    rows: NDArray[np.int32]


def cut_windows(texts: Texts, lexicon: Lexicon, telling: NDArray[np.bool_]) -> Windows:
    """Return the texts' windows, with the words whose row is `telling`."""
    size = texts.offsets[-1] - texts.offsets[0]  # a byte gives an entry at most, and an entry a sentence
    for room in (size // _USUAL_BYTES + 2, size + 2):
        # As one table, the sentences touch few pages of memory.
        out = Windows._make([*np.empty((room, 7), np.int64).T, np.empty(size, np.int32), np.empty(size, np.uint32)])
        windows, sentences = _cut(texts, new_tables(lexicon), new_words(texts), telling, out)
        if sentences < room - 1:
            break
    lengths = (windows + 1, *[sentences] * 5, sentences + 1, *[out.offsets[sentences]] * 2)
    return Windows._make(np.ascontiguousarray(np.asarray(array)[:end]) for array, end in zip(out, lengths, strict=True))


@inlined
def first_word(windows: Windows, window: int) -> int:
    return windows.offsets[windows.firsts[window]]  # type: ignore[no-any-return]


@inlined
def follows(windows: Windows, window: int) -> bool:
    """Return whether there is such a window, and the one before it is in the same text."""
    sentence = windows.firsts[window]
    return 0 < sentence < len(windows.texts) and windows.texts[sentence] == windows.texts[sentence - 1]  # type: ignore[no-any-return]


@inlined
def _sentence(words: Words, first: int, last: int) -> tuple[int, int]:
    """The entry after the sentence that starts at entry `first`, and the sentence's size."""
    size, cut, cut_size, at_clause = 0 + words.sizes[first], first, 0, False
    for entry in range(first + 1, last):
        kind = words.breaks[np.uint64(entry)]
        if kind >= SENTENCE:
            return entry, size
        if size >= PIECE_WORDS * WORD_SIZE and words.sizes[np.uint64(entry)]:
            if size >= LONGEST_SENTENCE * WORD_SIZE:
                return cut, cut_size
            if cut == first or (kind == CLAUSE and not at_clause):
                cut, cut_size, at_clause = entry, size, kind == CLAUSE
        size += words.sizes[np.uint64(entry)]
    return last, size


@step
def _too_few(words: Words, first: int, last: int) -> bool:
    size = 0
    while first < last and size < FEWEST_WORDS * WORD_SIZE:
        size, first = size + words.sizes[first], first + 1
    return size < FEWEST_WORDS * WORD_SIZE


@inlined
def _opening(data: Bytes, at: int, earliest: int) -> int:
    """Go back from a word over its quotes, brackets or currency sign."""
    earliest = max(earliest, at - 4)
    while at > earliest and _OPENS[data[at - 1]]:
        at -= 1
    return at


@inlined
def _closing(data: Bytes, word: int, latest: int) -> int:
    """Go on from a sentence's last word over its punctuation, to white space."""
    at, latest = word, min(latest, word + LONGEST_WORD + WIDE_GAP)
    while (at < latest and data[at] > 32) or data[at] & 0xC0 == 0x80:
        at += 1
    return at


@step
def _count_points(data: Bytes) -> int:
    count = 0
    for at in range(len(data)):
        count += data[at] & 0xC0 != 0x80
    return count


@kernel
def _cut(texts: Texts, tables: Tables, words: Words, telling: NDArray[np.bool_], out: Windows) -> tuple[int, int]:
    """Fill `out`; give the numbers of windows and sentences. Stop when there is no room for another."""
    data, window, sentence, kept = texts.data, 0, 0, 0
    out.firsts[0] = out.offsets[0] = 0
    for text in range(len(texts.offsets) - 1):
        first, filled = as_int(0), 0
        last = read_words(data, texts.offsets[text], texts.offsets[text + 1], tables, words)
        if _too_few(words, first, last):
            continue
        start = _opening(data, words.starts[first], texts.offsets[text])
        end, points = texts.offsets[text], 0
        while first < last:
            if sentence + 1 == len(out.offsets):
                return window, sentence
            after, size = _sentence(words, first, last)
            for entry in range(first, after):
                row = np.uint32(words.rows[np.uint64(entry)])
                out.rows[np.uint64(kept)], out.stems[np.uint64(kept)] = row, words.stems[np.uint64(entry)]
                kept += telling[row]
            final = words.starts[after - 1]
            following = _opening(data, words.starts[after], final) if after < last else texts.offsets[text + 1]
            out.start_points[sentence] = points = points + _count_points(data[end:start])
            end = _closing(data, final, following)
            out.end_points[sentence] = points = points + _count_points(data[start:end])
            out.texts[sentence], out.starts[sentence], out.ends[sentence] = text, start, end
            sentence, filled, first, start = sentence + 1, filled + size, after, following
            out.offsets[sentence] = kept
            enough = FEWEST_WORDS if after < last and words.breaks[after] == PARAGRAPH else WINDOW_WORDS
            if after == last or (filled >= enough * WORD_SIZE and not _too_few(words, after, last)):
                window, filled = window + 1, 0
                out.firsts[window] = sentence
    return window, sentence
