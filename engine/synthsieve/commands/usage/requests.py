"""From a batch of log records to the few figures of each request that the scorer takes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.real import NO_LIST_ITEMS
from synthsieve.commands.usage.clients import client_names
from synthsieve.commands.usage.options import UsageOptions
from synthsieve.commands.usage.turns import prompts_and_outputs
from synthsieve.corpus import ReadOptions
from synthsieve.corpus.batch import Batch
from synthsieve.support.columns import ints, to_texts
from synthsieve.support.times import parse_times, time_faults
from synthsieve.support.values import parse_numbers, several
from synthsieve_kernels.bleu.spans import hash_places, hash_spans, spans_of
from synthsieve_kernels.bleu.tokens import Hashes

# time: microseconds since 1970. prompt: a hash. latency: seconds. output: its start. key: its place in the draw.
REQUESTS = pl.Schema(
    {
        "client": pl.String,
        "time": pl.Int64,
        "prompt": pl.UInt64,
        "latency": pl.Float64,
        "output": pl.String,
        "key": pl.UInt64,
    }
)

_TYPED = ("client", "timestamp", "latency", "end")
_OUTPUT_CHARACTERS = 4096  # far more than the tokens that are scored


class Read(NamedTuple):
    """faults: `file`, `row` and `cause` of the records that are no requests. roles: those that some record had."""

    requests: pl.DataFrame
    faults: pl.DataFrame
    roles: set[str]


def read_options(
    options: UsageOptions,
    *,
    encoding: str = "utf-8",
    exclude: Sequence[str] = (),
    format: str | None = None,
    tokenizer: str | None = None,
) -> ReadOptions:
    """Return how to read a log: prompts and outputs as strings, and the other roles as typed columns."""
    texts = (*options.fields_for("prompt"), *options.fields_for("output"))
    columns = tuple(name for role in _TYPED for name in options.fields_for(role))
    return ReadOptions(
        fields=texts,
        columns=columns,
        encoding=encoding,
        exclude=tuple(several(exclude)),
        format=format,
        tokenizer=tokenizer,
        usual_ids=(),
        scalars=NO_LIST_ITEMS,
        as_stored=True,
    )


def read_requests(batch: Batch, options: UsageOptions) -> Read:
    columns = {role: [batch.columns[name] for name in options.fields_for(role)] for role in _TYPED}
    given = {role: [column for column in columns[role] if column.count()] for role in _TYPED}

    def first(values: list[pl.Series], dtype: pl.DataType) -> pl.Series:
        nothing = pl.Series(dtype=dtype).clear(len(batch.records))
        return values[0] if len(values) == 1 else pl.select(pl.coalesce([*values, nothing])).to_series()

    def times(role: str) -> pl.Series:
        return first([parse_times(column, options.day_first).to_physical() for column in given[role]], pl.Int64())

    client, time = first([client_names(one, one.name) for one in given["client"]], pl.String()), times("timestamp")
    spans = [parse_numbers(one) / (1000 if one.name.lower().endswith("ms") else 1) for one in given["latency"]]
    latency = first([*spans, (times("end") - time) / 1e6], pl.Float64())
    prompt, output = prompts_and_outputs(batch, options.fields_for("prompt"), options.fields_for("output"))
    output = output.str.strip_chars_start().str.head(_OUTPUT_CHARACTERS)

    # The draw goes by content and time, so the order of the log's lines and files does not matter.
    prompts, keys = _hashes(prompt), _hashes(output)
    hash_places(keys, prompts.view(np.int64), ints(time.fill_null(0)))
    hashed = pl.Series(prompts).set(prompt.is_null(), None)
    requests = pl.DataFrame(dict(zip(REQUESTS, (client, time, hashed, latency, output, keys), strict=True)))

    wrong = client.is_null() | time.is_null()
    faults = batch.records.select("file", "row", cause=pl.lit("the client is missing; give it")).filter(wrong)
    if time.has_nulls():
        causes = first([time_faults(one.filter(wrong)) for one in given["timestamp"][:1]], pl.String())[: len(faults)]
        cause = "the timestamp " + causes.fill_null("is missing").replace("is missing", "is missing; give it")
        faults = faults.with_columns(cause=cause.zip_with(time.filter(wrong).is_null(), faults["cause"]))
    roles = {role for role in _TYPED if given[role]} | {name for name in ("prompt", "output") if requests[name].count()}
    return Read(requests.filter(~wrong) if len(faults) else requests, faults, roles)


def _hashes(texts: pl.Series) -> Hashes:
    return hash_spans(spans_of(to_texts(texts.fill_null(""))))
