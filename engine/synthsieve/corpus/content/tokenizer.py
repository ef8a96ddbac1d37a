"""Turning token ids into text, and telling whether the tokenizer is the one that made them.

Any tokenizer with a large enough vocabulary decodes any ids, the wrong one to nonsense in which nothing is found.
But text that is encoded again gives back the same ids only if the tokenizer would have cut it there itself, and
nonsense is often cut elsewhere. So a sample makes that round trip, and the ids that are lost on it are counted.
"""

from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.corpus.options import tokenizer_file
from synthsieve.errors import SieveError
from synthsieve.support.stamps import stamp_of
from synthsieve_kernels.texts import Ints

# The sample goes by a record's row in its file, so that the size of a batch changes nothing.
_FIRST_ROWS, _LATER_ROW_STEP = 256, 64
_SAMPLED_IDS = 256  # from the start of each list
_EDGE_IDS = 3  # not counted at either end, where a word or a character may be cut

# Set by trial with five common tokenizers on English, Chinese and code. They leave room for the ids of a model's own
# sampling, which are now and then cut otherwise than its tokenizer would.
_MISMATCH_SHARE, _MISMATCH_IDS = 0.03, 10

# WordPiece keeps no spaces, and its decoder puts them around all punctuation. These take them out again where the
# spelling without is by far the commoner, so that addresses and numbers are whole.
_WORDPIECE_MENDS = (
    (r"\b ([-@_/+']) \b", "${1}"),
    (r"\( ", "("),
    (r" \)", ")"),
    *[(r"(\d) ?([.:]) (\d)", "${1}${2}${3}")] * 2,  # twice, as the matches in 10. 0. 0. 1 overlap
    (r"(@[\w-]+)\. \b", "${1}."),
    *[(r"(@[\w.-]+)\. (com|org|net|edu|gov|uk|au|nz|jp|cn|br|de|fr)\b", "${1}.${2}")] * 2,  # as in nhs.gov.uk
)


class RoundTrip(NamedTuple):
    """How many sampled ids of a field were tried and lost, and the number of the first file that has one."""

    field: str
    tried: int
    lost: int
    file: int

    @property
    def is_mismatch(self) -> bool:
        return self.lost >= max(_MISMATCH_IDS, _MISMATCH_SHARE * self.tried)


def are_sampled(rows: Ints) -> NDArray[np.bool_]:
    """Return for each row whether its ids make the round trip."""
    sampled: NDArray[np.bool_] = (rows < _FIRST_ROWS) | (rows % _LATER_ROW_STEP == 0)
    return sampled


class Tokenizer(NamedTuple):
    library: Any  # a `tokenizers.Tokenizer`
    size: int  # one more than the largest id
    is_wordpiece: bool

    def decode(self, lists: pl.Series) -> pl.Series:
        """Return the text of each list of ids."""
        texts = pl.Series(self.library.decode_batch(lists.to_list(), skip_special_tokens=True), dtype=pl.String)
        for spaced, mended in _WORDPIECE_MENDS if self.is_wordpiece else ():
            texts = texts.str.replace_all(spaced, mended)
        return texts

    def round_trip(self, lists: pl.Series) -> pl.DataFrame:
        """Return for each list how many different ids were `tried`, and how many of them were `lost`."""
        before = lists.list.head(_SAMPLED_IDS)
        texts = self.library.decode_batch(before.to_list(), skip_special_tokens=False)
        after = [encoded.ids for encoded in self.library.encode_batch_fast(texts, add_special_tokens=False)]
        inner_length = (pl.col("before").list.len().cast(pl.Int64) - 2 * _EDGE_IDS).clip(lower_bound=0)
        inner = pl.col("before").list.slice(_EDGE_IDS, inner_length).list.unique()
        both = pl.DataFrame({"before": before, "after": pl.Series(after, dtype=pl.List(pl.Int64))})
        return both.select(tried=inner.list.len(), lost=inner.list.set_difference("after").list.len())


def load_tokenizer(name: str) -> Tokenizer:
    """Return the tokenizer of a name on the Hugging Face hub, a folder, or a `tokenizer.json`."""
    try:
        file = tokenizer_file(name)
        return _loaded(name, file, stamp_of(file.stat()) if file else None)
    except Exception as error:  # the library raises plain Exceptions
        raise SieveError(
            f"--tokenizer {name} cannot be loaded ({type(error).__name__}); "
            "name a model on the Hugging Face hub, or a folder that holds a tokenizer.json"
        ) from None


@lru_cache(maxsize=4)
def _loaded(name: str, file: Path | None, _stamp: str | None) -> Tokenizer:
    """The stamp makes a file that has changed load again."""
    import tokenizers

    library = tokenizers.Tokenizer.from_file(str(file)) if file else tokenizers.Tokenizer.from_pretrained(name)
    library.no_truncation()
    library.no_padding()
    size = max(library.get_vocab().values(), default=-1) + 1
    return Tokenizer(library, size, is_wordpiece=isinstance(library.decoder, tokenizers.decoders.WordPiece))
