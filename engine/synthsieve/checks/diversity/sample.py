"""Each lot's sample, drawn by a hash of content and row. The file's number plays no part, so neither do other files.

A sampled row has `lot`, `key`, `file`, `row`, the start of its `text`, the start of the input that it `labelled` if the
text is a label, and whether either was `cut`.
"""

import numpy as np
import polars as pl

from synthsieve.checks.diversity.about import FEWEST_TEXTS
from synthsieve.checks.diversity.options import DiversityOptions
from synthsieve.corpus.generated import Generated
from synthsieve.support.columns import to_column, to_texts
from synthsieve_kernels.bleu.spans import Spans, first_tokens
from synthsieve_kernels.texts import Ints

FEW_LOTS = 4  # in a group; more get one draw at most
LONG_TOKENS = 8192  # so much of a text is looked at where a frame may fill its start

_SHARED_DRAWS = 64  # among all large groups, which bounds the state; yet each gets one
_MOST_DRAWS_OF_A_GROUP = 32  # among its files
_SPARE_BYTES_PER_TOKEN = 8  # a text this short is kept whole: finding its last token would cost more than it saves


def quotas(totals: pl.DataFrame, options: DiversityOptions) -> pl.DataFrame:
    """Return `lot` and `quota`, the number of its records to keep. A quota never grows as more records are seen."""
    size = options.draw_size
    large_groups = int((totals.group_by("group").agg(pl.sum("texts"))["texts"] > size).sum())
    draws_of_group = max(1, _SHARED_DRAWS // max(large_groups, 1))
    of_group = size * min(draws_of_group, max(_MOST_DRAWS_OF_A_GROUP, options.draws))
    sharing = (pl.col("texts") > FEWEST_TEXTS).sum().over("group").clip(lower_bound=1).cast(pl.Int64)
    most = pl.when(sharing > FEW_LOTS).then(size).otherwise(options.most_sampled)
    quota = ((of_group + sharing - 1) // sharing).clip(upper_bound=most).clip(lower_bound=FEWEST_TEXTS)
    return totals.select("lot", "texts", quota=quota)


def highest_quota(totals: pl.DataFrame, options: DiversityOptions) -> int:
    """Return a number of records that is enough for each of these lots."""
    if len(totals) == 1:  # as in most batches
        return max(options.most_sampled, FEWEST_TEXTS)
    return int(quotas(totals, options)["quota"].to_numpy().max())


def within_quota(rows: pl.DataFrame, quota: pl.DataFrame) -> pl.DataFrame:
    """Return each lot's rows of lowest key, in the order of lots and keys."""
    ordered = rows.sort("lot", "key")
    most = ordered["lot"].replace_strict(quota["lot"], quota["quota"], return_dtype=pl.Int64)
    return ordered.filter(pl.int_range(pl.len()).over("lot") < most)


def compacted(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the rows with their texts copied, or each would keep alive the whole buffer that it came in."""
    return rows.with_columns(to_column(to_texts(rows[name])).alias(name) for name in ("text", "labelled"))


def starts_of(generated: Generated, chosen: Ints, tokens: int) -> list[pl.Series]:
    """Return the columns `text`, `labelled` and `cut` of the chosen records, with so many tokens or a few more."""
    columns, cut = [], np.zeros(len(chosen), np.bool_)
    for name, spans in (("text", generated.texts), ("labelled", generated.inputs)):
        whole: Spans = spans.take(chosen)
        start = first_tokens(whole, tokens, _SPARE_BYTES_PER_TOKEN * tokens)
        cut |= np.diff(start.offsets) < whole.ends - whole.starts
        columns.append(to_column(start).alias(name))
    return [*columns, pl.Series("cut", cut)]


def with_scored_text(rows: pl.DataFrame, lots_of_labels: pl.Series) -> pl.DataFrame:
    """Return the rows with the `text` that is scored. `of_input` says where that is the input of a label."""
    of_input = pl.col("lot").is_in(lots_of_labels.implode()) & (pl.col("labelled") != "")
    text = pl.when(of_input).then("labelled").otherwise("text")
    return rows.with_columns(text=text, of_input=of_input).drop("labelled")
