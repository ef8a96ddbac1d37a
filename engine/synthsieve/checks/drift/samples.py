"""What is kept of a sampled record: `cells` of a table, or the start and length of a `text` and of its `input`."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from synthsieve.checks.drift.measures import Measures, TableMeasures, TextMeasures
from synthsieve.checks.real import without_fields
from synthsieve.checks.sampling import compacted, lowest_rows
from synthsieve.checks.tables import Columns
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.generated import generated_parts, outputs_are_labels
from synthsieve.support.columns import to_column, to_texts
from synthsieve_kernels.bleu.spans import first_tokens, spans_of
from synthsieve_kernels.texts import Ints

MOST_TOKENS = 256

_SPARE_BYTES = 8 * MOST_TOKENS  # a text this short is kept whole, and cut only if it is measured


def kept_texts(batch: Batch, rows: Ints, ignore: Sequence[str]) -> pl.DataFrame:
    """Return the start and the length of these records' texts and inputs."""
    parts = without_fields(batch, ignore).derived(generated_parts)
    columns = {}
    for name, spans in (("text", parts.texts.take(rows)), ("input", parts.inputs.take(rows))):
        columns[name] = to_column(first_tokens(spans, MOST_TOKENS, _SPARE_BYTES))
        columns[f"{name}_bytes"] = pl.Series(spans.ends - spans.starts)
    return pl.DataFrame(columns)


def thinned(rows: pl.DataFrame, most: int) -> pl.DataFrame:
    rows = lowest_rows(rows, most)
    return rows.with_columns(compacted(column) for column in rows if column.dtype == pl.String)


def with_scored_text(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the rows with the input in place of the text, where most texts are labels."""
    label = (pl.col("input") != "") & outputs_are_labels((pl.col("input") != "").sum(), (pl.col("text") != "").sum())
    return rows.with_columns(
        pl.when(label).then(f"input{end}").otherwise(f"text{end}").alias(f"text{end}") for end in ("", "_bytes")
    )


def measures_of(rows: pl.DataFrame, real: int, table: Columns, model: str | None) -> Measures:
    """Return the measures of a table or of texts. The first `real` rows are the real ones."""
    if table.names:
        cells = rows["cells"].to_numpy()
        return TableMeasures(cells, table.names, table.numeric(cells[:real]))
    texts, vectors = first_tokens(spans_of(to_texts(rows["text"])), MOST_TOKENS), None
    if model:
        from synthsieve.index.semantic.encoder import Encoder
        from synthsieve.index.semantic.model import ModelSource

        vectors = Encoder(ModelSource.named(model)).encode(to_column(texts).to_list())
    return TextMeasures(texts, rows["text_bytes"].to_numpy().astype(np.float64), vectors)
