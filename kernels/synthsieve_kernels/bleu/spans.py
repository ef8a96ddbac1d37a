"""What choosing and sampling texts must know of them."""

from typing import NamedTuple

import numpy as np

from synthsieve_kernels.bleu.tokens import PLACE_STEP, Hashes, hash_bytes, mix, next_token
from synthsieve_kernels.characters import UNSPACED, token_classes
from synthsieve_kernels.jit import kernel
from synthsieve_kernels.texts import Bytes, Ints, Texts, decode, slices

_COUNTED_BYTES = 192
_SHORTEST_DIGEST = 32


class Spans(NamedTuple):
    """Text i is data[starts[i]:ends[i]], where `data` is that of some `Texts`."""

    data: Bytes
    starts: Ints
    ends: Ints

    def take(self, chosen: Ints) -> "Spans":
        return Spans(self.data, self.starts[chosen], self.ends[chosen])


def spans_of(texts: Texts) -> Spans:
    return Spans(texts.data, texts.offsets[:-1], texts.offsets[1:])


def hash_spans(spans: Spans) -> Hashes:
    """The same on every machine and with every library version, unlike the hashes of Python and Polars."""
    hashes = np.empty(len(spans.starts), np.uint64)
    _hash_spans(spans, hashes)
    return hashes


def count_words(spans: Spans) -> Ints:
    """Roughly how many words the start of each normalised text has; none if it is a hexadecimal digest or a UUID.

    Where there are no spaces to go by, two characters make a word.
    """
    words = np.zeros(len(spans.starts), np.int64)
    _count_words(spans, token_classes(), words)
    return words


def first_tokens(spans: Spans, most: int, spare_bytes: int = 0) -> Texts:
    """Copy normalised texts up to their first `most` tokens; those of at most `spare_bytes` are copied whole."""
    cut = spans._replace(ends=spans.ends.copy())
    _cut(cut, most, max(most, spare_bytes), token_classes())
    return slices(*cut)


@kernel
def hash_places(hashes: Hashes, files: Ints, rows: Ints) -> None:
    """Mix each record's place into its hash, so that duplicates differ."""
    for i in range(len(hashes)):
        hashes[i] = mix(mix(hashes[i] + np.uint64(files[i]) * PLACE_STEP) + np.uint64(rows[i]))


@kernel
def _hash_spans(spans: Spans, hashes: Hashes) -> None:
    for i in range(len(hashes)):
        start, end = spans.starts[i], spans.ends[i]
        hashes[i] = mix(hash_bytes(spans.data, start, end) + np.uint64(end - start))


@kernel
def _count_words(spans: Spans, classes: Bytes, words: Ints) -> None:
    for i in range(len(words)):
        text = spans.data[spans.starts[i] : min(spans.ends[i], spans.starts[i] + _COUNTED_BYTES)]
        spaces = hexadecimal = high = np.uint8(0)
        for at in range(len(text)):
            byte = text[at]
            spaces = np.uint8(spaces + np.uint8(byte == 0x20))
            hexadecimal = np.uint8(
                hexadecimal + ((np.uint8(byte - 48) < 10) | (np.uint8(byte - 97) < 6) | (byte == 45))
            )
            high = np.uint8(high | byte)
        if len(text) == 0 or hexadecimal == len(text) >= _SHORTEST_DIGEST:
            continue
        unspaced = 0
        for at in range(len(text) if high >= 0xE0 else 0):
            if text[at] >= 0xE0:
                unspaced += classes[decode(spans.data, spans.starts[i] + at)[0]] == UNSPACED
        words[i] = spaces + max(1, (unspaced + 1) // 2)


@kernel
def _cut(spans: Spans, most: int, spare_bytes: int, classes: Bytes) -> None:
    for i in range(len(spans.ends)):
        at, end, count = spans.starts[i], spans.ends[i], 0
        if end - at > spare_bytes:
            while at < end and count < most:
                at, count = next_token(spans.data, at, end, classes)[1], count + 1
            spans.ends[i] = at
