"""Whether a likeness between two passages would suggest that one came from the other.

Headings are alike by chance. So are short pieces of code and lists of numbers, as there are few ways to write them.
"""

import polars as pl

# These were set by trial, on the false flags that the paraphrase benchmark counts.
_SHORTEST = 28  # bytes
_MOST_NUMBERS = 4  # for each word; more are a list, which nobody rewords
_PROSE_SIGNS, _CODE_SIGNS = 0.15, 0.45  # signs for each word: prose has up to the first, and code from the second
_CODE_COST = 18  # the evidence that code needs beyond prose
_FORMULA_SHARE = 0.1  # of that cost, for a whole item that is told in words

_WORD, _NUMBER = r"\p{Han}{1,2}|\p{L}+", r"\d+"
_SIGN = rf"[=\[\]{{}}<>\\^|+*;/]|\w\(|\w\.[a-zA-Z]|{_NUMBER}"
# Seven plain words in a row, or ten letters of a script without spaces.
_PROSE = r"(?:[\w$%,.'’-]+[ \n]){6}\p{L}|[\p{L}\p{M}，、--\p{Latin}]{10}"


def substantial(passages: pl.DataFrame) -> pl.DataFrame:
    """Return the pairs of passages that may be paraphrases, with their `margin` lowered by how much of them is code."""
    text, reference_text = pl.col("text"), pl.col("reference_text")
    signs = pl.max_horizontal(_for_each_word(text, _SIGN), _for_each_word(reference_text, _SIGN))
    code_share = ((signs - _PROSE_SIGNS) / (_CODE_SIGNS - _PROSE_SIGNS)).clip(0, 1)
    is_told = (pl.col("allowance") > 0) & text.str.contains(_PROSE)
    cost = _CODE_COST * code_share * pl.when(is_told).then(_FORMULA_SHARE).otherwise(1)
    return passages.with_columns(margin=pl.col("margin") - cost).filter(
        pl.col("margin") + pl.col("allowance") >= 0,
        pl.min_horizontal(text.str.len_bytes(), reference_text.str.len_bytes()) >= _SHORTEST,
        pl.max_horizontal(_for_each_word(text, _NUMBER), _for_each_word(reference_text, _NUMBER)) <= _MOST_NUMBERS,
    )


def _for_each_word(text: pl.Expr, pattern: str) -> pl.Expr:
    return text.str.count_matches(pattern) / (text.str.count_matches(_WORD) + 1)
