"""Whether a reference is English, which decides the default model."""

import numpy as np
import polars as pl

from synthsieve_kernels.texts import Texts

# About a third of the words of English prose, and under a tenth in any other language.
_ENGLISH = (
    r"\b(the|of|and|to|a|an|in|is|are|was|were|be|been|it|its|that|this|for|with|as|on|at|by|from|or|not|but|if|has"
    r"|have|had|will|would|can|he|she|we|you|they|his|her|our|their|which|who|after|than|all)\b"
)
_EXCERPT_BYTES, _EXCERPTS = 400, 4000
_MOST_FOREIGN = 0.05  # the share of the sampled text that may be in another language

# What makes an excerpt foreign: letters of another script, or prose with few of the English words.
_MOST_OTHER_SCRIPT = 0.1  # a share of its characters
_LEAST_PROSE_WORDS, _MOST_PROSE_SYMBOLS = 8, 0.05  # distinct words; a share of its characters
_LEAST_ENGLISH = 0.1  # a share of its words


def is_english(normalised: Texts) -> bool:
    """Return whether the English model, which is the faster, will do.

    Code, numbers and names count as English. A little of another language does not.
    """
    if normalised.offsets[0] == normalised.offsets[-1]:
        return True
    text = pl.col("text")
    size, words = text.str.len_chars(), text.str.extract_all(r"[\p{L}\p{M}]+")
    other_script = text.str.count_matches(r"[\p{L}&&\P{Latin}]") > _MOST_OTHER_SCRIPT * size
    symbols = text.str.count_matches(r"[^\p{L}\p{M} .,'’]")
    prose = (words.list.n_unique() >= _LEAST_PROSE_WORDS) & (symbols < _MOST_PROSE_SYMBOLS * size)
    foreign = other_script | (prose & (text.str.count_matches(_ENGLISH) < _LEAST_ENGLISH * words.list.len()))
    share = pl.DataFrame({"text": _excerpts(normalised)}).select(size.filter(foreign).sum() / size.sum()).item()
    return not share > _MOST_FOREIGN  # so that NaN, from excerpts with no characters, is English


def _excerpts(texts: Texts) -> list[str]:
    """Return excerpts at even steps through the texts. In a small reference each text also starts one."""
    start, end = texts.offsets[0], texts.offsets[-1]
    step = max(_EXCERPT_BYTES, int(end - start) // _EXCERPTS)
    starts = np.arange(start, end, step)
    if step == _EXCERPT_BYTES:
        starts = np.union1d(starts, texts.offsets[:-1][:_EXCERPTS])
    ends = np.minimum(np.append(starts[1:], end), starts + _EXCERPT_BYTES)
    return [
        texts.data[first:after].tobytes().decode(errors="ignore") for first, after in zip(starts, ends, strict=True)
    ]
