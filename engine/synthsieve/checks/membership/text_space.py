"""Texts under the Jaccard distance of their uncommon phrases. A record's text is all its strings but the metadata."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from synthsieve.checks.membership.space import Nearest, Space, Survey
from synthsieve.checks.real import RealData, without_fields
from synthsieve.checks.tables import Cells
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.generated import joined_texts
from synthsieve.errors import SieveError
from synthsieve.support.columns import ints
from synthsieve_kernels.bleu.spans import spans_of
from synthsieve_kernels.bleu.tokens import Tokens, tokenise
from synthsieve_kernels.compare.phrases import MOST_TEXTS, build_phrases, nearest_texts, whole_hashes
from synthsieve_kernels.texts import Ints, Texts, slices

_MOST_TOKENS = 50_000_000  # of each side
_NO_STRING = r"^(?i:-?[0-9.]{1,24}(e[-+]?[0-9]+)?|true|false|[0-9]{4}-[0-9]{2}-[0-9]{2}([t ][-+0-9:.z]+)?)$"


class TextSpace(Space):
    def __init__(self, train: RealData, holdout: RealData, ignore: Sequence[str]) -> None:
        self._ignore = ignore
        of_train, of_holdout = self._read(train), self._read(holdout)
        super().__init__(*(pl.concat(ids for _, _, ids in side) for side in (of_train, of_holdout)))
        parts = of_train + of_holdout
        hashes, lengths = np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
        self._tokens, self._lengths = Tokens(hashes, np.append(0, lengths.cumsum())), lengths[self.order]
        wholes = whole_hashes(self._tokens)[self.order]
        _, firsts, self.content = np.unique(wholes, return_index=True, return_inverse=True)
        names = np.full((len(firsts), 2), -1)
        for side, records in enumerate(self.sides):
            contents, first = np.unique(self.content[records], return_index=True)
            names[contents, side] = records[first]
        self._index = build_phrases(self._tokens, self.order[firsts], names)

    def survey(self, batch: Batch, radius: float) -> Survey:
        tokens = self._tokens_of(batch)
        lengths = np.diff(tokens.offsets)
        distances, records, reach = nearest_texts(self._index, tokens, np.arange(len(lengths)), True)
        kept, filled = np.hstack((distances, records), dtype=np.float64), np.empty((len(lengths), 0), bool)
        nearest = Nearest(distances, records)
        return Survey(lengths > 0, nearest, _grain(lengths), kept, filled, reach[self.content[self.targets]])

    def measure(self, kept: Cells) -> Nearest:
        return Nearest(kept[:, :2].astype(np.float32), kept[:, 2:].astype(np.int64))

    def around(self, records: Ints, radius: float = 1, twins: bool = True) -> Nearest:
        return Nearest(*nearest_texts(self._index, self._tokens, self.order[records], twins)[:2])

    def grain(self, records: Ints) -> Cells:
        return _grain(self._lengths[records])

    def size(self, records: Ints) -> Cells:
        return self._lengths[records].astype(np.float64)

    def _tokens_of(self, batch: Batch) -> Tokens:
        batch = without_fields(batch, self._ignore)
        strings, record, count = spans_of(batch.normalised), ints(batch.strings["record"]), len(batch.records)
        wanted = (batch.strings["role"] != "metadata").to_numpy() & (strings.ends > strings.starts)
        # Beside text, a label or a date would count in a CSV file and not in its Parquet twin.
        words = wanted & ~batch.strings["text"].str.contains(_NO_STRING).to_numpy()
        members = np.flatnonzero(np.where(np.bincount(record[words], minlength=count)[record] > 0, words, wanted))
        texts = joined_texts(strings, members, record, count)
        return tokenise(Texts(*slices(*texts)), np.zeros(count, np.int64))

    def _read(self, data: RealData) -> list[tuple[np.ndarray, Ints, pl.Series]]:
        """Return for each batch its tokens, and the length and id of each record that has some."""
        parts, tokens, records = [], 0, 0
        for (hashes, offsets), ids in data.read(lambda batch: (self._tokens_of(batch), data.ids(batch))):
            lengths = np.diff(offsets)
            parts.append((hashes, lengths[lengths > 0], ids.filter(lengths > 0)))
            tokens, records = tokens + len(hashes), records + len(parts[-1][1])
            if tokens > _MOST_TOKENS or records > MOST_TEXTS // 2:
                raise SieveError(
                    f"{data.key} is over the limit of {_MOST_TOKENS:,} tokens or {MOST_TEXTS // 2:,} records;"
                    " check against one part of it at a time"
                )
        data.require(records)
        return parts


def _grain(lengths: Ints) -> Cells:
    """Return the grain of texts of these lengths. Short ones are equal by chance far more often than long ones."""
    grain: Cells = 1 / lengths.clip(1) ** 2
    return grain
