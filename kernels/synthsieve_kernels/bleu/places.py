"""Where the tokens of normalised texts stand."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.bleu.spans import Spans
from synthsieve_kernels.bleu.tokens import next_token
from synthsieve_kernels.characters import UNSPACED, WORD, token_classes
from synthsieve_kernels.jit import kernel
from synthsieve_kernels.texts import Bytes, Ints, Texts, decode


class TokenPlaces(NamedTuple):
    """For each token its bytes, the number of its text, and how many words it counts for.

    A mark is no word, and a character of a script without spaces is half a one.
    """

    spans: Spans
    text: Ints
    words: NDArray[np.float64]


def token_places(texts: Texts) -> TokenPlaces:
    """Return the tokens of all the texts, in order."""
    room = int(texts.offsets[-1] - texts.offsets[0])  # a token has a byte or more
    starts, ends, text = (np.empty(room, np.int64) for _ in range(3))
    words = np.empty(room)
    count = _place(texts, token_classes(), TokenPlaces(Spans(texts.data, starts, ends), text, words))
    return TokenPlaces(Spans(texts.data, starts[:count], ends[:count]), text[:count], words[:count])


@kernel
def _place(texts: Texts, classes: Bytes, out: TokenPlaces) -> int:
    count = 0
    for text in range(len(texts.offsets) - 1):
        at, end = texts.offsets[text], texts.offsets[text + 1]
        while at < end:
            start, at = next_token(texts.data, at, end, classes)
            kind = classes[decode(texts.data, start)[0]]
            out.spans.starts[count], out.spans.ends[count], out.text[count] = start, at, text
            out.words[count] = 1.0 if kind == WORD else 0.5 if kind == UNSPACED else 0.0
            count += 1
    return count
