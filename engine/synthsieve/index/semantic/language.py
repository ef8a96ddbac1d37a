"""Whether a reference is English, which decides the default model."""

import numpy as np
import polars as pl

from synthsieve_kernels.texts import Texts

# About a third of the words of English prose, and under a tenth in any other language.
_ENGLISH = (
    r"\b(the|of|and|to|a|an|in|is|are|was|were|be|been|it|its|that|this|for|with|as|on|at|by|from|or|not|but|if|has"
    r"|have|had|will|would|can|he|she|we|you|they|his|her|our|their|which|who|after|than|all)\b"
)
_PIECE, _PIECES = 400, 4000  # bytes, and how many are sampled
_MOST_FOREIGN = 0.05


def is_english(normalised: Texts) -> bool:
    """Code, numbers and names count as English, which has the faster model. A little of another language does not."""
    offsets = normalised.offsets
    if offsets[0] == offsets[-1]:
        return True
    step = max(_PIECE, int(offsets[-1] - offsets[0]) // _PIECES)
    starts = np.union1d(np.arange(offsets[0], offsets[-1], step), offsets[:-1][: _PIECES * (step == _PIECE)])
    ends = np.minimum(np.append(starts[1:], offsets[-1]), starts + _PIECE)
    pieces = [normalised.data[a:b].tobytes().decode(errors="ignore") for a, b in zip(starts, ends, strict=True)]
    text = pl.col("text")
    size, words = text.str.len_chars(), text.str.extract_all(r"[\p{L}\p{M}]+")
    other_script = text.str.count_matches(r"[\p{L}&&\P{Latin}]") > 0.1 * size
    prose = (words.list.n_unique() >= 8) & (text.str.count_matches(r"[^\p{L}\p{M} .,'’]") < 0.05 * size)
    foreign = other_script | (prose & (text.str.count_matches(_ENGLISH) < 0.1 * words.list.len()))
    share = pl.DataFrame({"text": pieces}).select(size.filter(foreign).sum() / size.sum()).item()
    return not share > _MOST_FOREIGN
