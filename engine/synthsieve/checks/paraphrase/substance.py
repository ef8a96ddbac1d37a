"""Whether a likeness between two passages would suggest that one came from the other.

Headings are alike by chance. So are short pieces of code and lists of numbers, as there are few ways to write them.
"""

import polars as pl

# These were set by trial, on the false flags that the paraphrase benchmark counts.
_SHORTEST = 28  # bytes
_LEAST_EARNED_BY_CODE = 10  # rare words in common

_CODE = r"[=\[\]{}<>_\\^]|[A-Za-z]\(|://| --|^\P{L}*$"
# Seven plain words in a row, or ten letters of a script without spaces.
_PROSE = r"(?:[\p{L}\p{M}\d$%,.'’-]+[ \n]){6}\p{L}|[\p{L}\p{M}，、--\p{Latin}]{10}"


def substantial(text: pl.Expr, reference_text: pl.Expr, earned: pl.Expr) -> pl.Expr:
    """Return whether each pair of passages is long enough and, if either is code, has enough rare words in common."""
    long_enough = pl.min_horizontal(text.str.len_bytes(), reference_text.str.len_bytes()) >= _SHORTEST
    return long_enough & (~(_is_code(text) | _is_code(reference_text)) | (earned >= _LEAST_EARNED_BY_CODE))


def _is_code(text: pl.Expr) -> pl.Expr:
    return text.str.contains(_CODE) & ~text.str.contains(_PROSE)
