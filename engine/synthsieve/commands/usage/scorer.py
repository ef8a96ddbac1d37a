"""The scorer behind both the `usage` command and the middleware. It takes each client's requests in order of time.

It keeps a row of totals for each client, and three tables whose rows per client are bounded:

recent: the requests of its last ten minutes; counted by the second if there are too many.
prompts: when it last sent each prompt. With too many, only those whose hash ends in `level` zero bits are kept, and
    each stands for 2^level.
sample: its outputs of lowest key.
"""

import numpy as np
import polars as pl

from synthsieve.checks.sampling import compacted, lowest_rows
from synthsieve.commands.usage.windows import distinct_in_window, requests_in_window
from synthsieve.support.columns import ints, to_column, to_texts
from synthsieve.support.devices import Devices
from synthsieve_kernels.bleu.spans import first_tokens, spans_of
from synthsieve_kernels.normalise import normalise
from synthsieve_kernels.texts import Ints

SAMPLE, TOKENS = 500, 256
SECOND = 1_000_000
RATE_MINUTES = 10
DAY = 86_400 * SECOND

_WINDOW = RATE_MINUTES * 60 * SECOND
_ROW_BYTES, _CLIENT_BYTES = 32, 400
_SUMS = {
    **dict.fromkeys(("requests", "with_prompt", "timed"), pl.Int64),
    **dict.fromkeys(("latency_sum", "latency_squares", "gap_squares"), pl.Float64),
}
_PEAKS = ("busiest_window", "busiest_day", "distinct", "level")
_CLIENTS = {"client": pl.String, **_SUMS, **dict.fromkeys(("group", "first", "last", *_PEAKS), pl.Int64)}
_TABLES: dict[str, dict[str, type[pl.DataType]]] = {
    "recent": {"group": pl.Int64, "time": pl.Int64, "count": pl.Int64},
    "prompts": {"group": pl.Int64, "time": pl.Int64, "prompt": pl.UInt64},
    "sample": {"group": pl.Int64, "key": pl.UInt64, "output": pl.String},
}


class Scorer:
    """Counts are exact up to `most_rows` distinct prompts, and as many requests in ten minutes, for one client."""

    def __init__(self, most_rows: int, threads: int = 1) -> None:
        self.clients = pl.DataFrame(schema=_CLIENTS)
        self._tables = {name: pl.DataFrame(schema=schema) for name, schema in _TABLES.items()}
        self._most, self._threads, self._numbered = most_rows, threads, 0

    def add(self, requests: pl.DataFrame) -> None:
        """`REQUESTS`, each client's together and in order, and none earlier than those it had before."""
        runs = requests["client"].rle().struct.unnest()
        seen = runs.select(client=compacted(runs["value"])).join(self.clients, "client", "left", maintain_order="left")
        seen = seen.with_columns(
            pl.col("group").fill_null(pl.int_range(pl.len()) + self._numbered), pl.col(*_SUMS, *_PEAKS).fill_null(0)
        )
        self._numbered += len(seen)
        requests = _by_group(requests.drop("client").with_columns(group=np.repeat(ints(seen["group"]), runs["len"])))
        seen = _summed(seen.sort("group"), requests)
        seen = self._count_prompts(self._count_recent(seen, requests), requests)
        self._draw(requests, seen["group"])
        others = self.clients.filter(~pl.col("group").is_in(seen["group"].implode()))
        self.clients = pl.concat([others, seen.select(list(_CLIENTS))], rechunk=True)

    def figures(self, which: pl.Expr) -> pl.DataFrame:
        """Return the totals of these clients, with `outputs_scored`, and the mean and spread of their `self_bleu`."""
        from synthsieve.metrics.bleu import score_batches

        clients = self.clients.filter(which).sort("client")
        sample = self._tables["sample"].filter(pl.col("group").is_in(clients["group"].implode())).sort("group", "key")
        scores = score_batches(sample["output"], ints(sample["group"]), Devices("cpu", self._threads))
        score = pl.col("score").fill_nan(None)
        drawn = (
            sample.with_columns(score=scores)
            .group_by("group")
            .agg(outputs_scored=score.count().cast(pl.Int64), self_bleu=score.mean(), self_bleu_spread=score.std())
        )
        return clients.join(drawn, "group", "left", maintain_order="left")

    def keep(self, which: pl.Expr) -> None:
        """Forget the other clients."""
        if len(kept := self.clients.filter(which)) < len(self.clients):
            self.clients = kept.with_columns(compacted(kept["client"]))
            stays = pl.col("group").is_in(kept["group"].implode())
            self._tables = {name: _released(table.filter(stays)) for name, table in self._tables.items()}

    def sizes(self) -> pl.Series:
        """Return about how many bytes are kept of each of `clients`."""
        rows = pl.concat(
            table.select("group", size=_ROW_BYTES + (pl.col("output").str.len_bytes() if name == "sample" else 0)).cast(
                pl.Int64
            )
            for name, table in self._tables.items()
        )
        sums = rows.group_by("group").sum()
        return self.clients["group"].replace_strict(sums["group"], sums["size"], default=0) + _CLIENT_BYTES

    def _taken(self, name: str, groups: pl.Series, new: pl.DataFrame) -> pl.DataFrame:
        """Remove these clients' rows from a table, and give them with the new ones."""
        table = self._tables[name]
        theirs = table["group"].is_in(groups.implode())
        self._tables[name] = table.filter(~theirs)
        return _by_group(pl.concat([table.filter(theirs), new.select(table.columns)]))

    def _put(self, name: str, rows: pl.DataFrame) -> None:
        self._tables[name] = _released(pl.concat([self._tables[name], rows], rechunk=True))

    def _count_recent(self, seen: pl.DataFrame, requests: pl.DataFrame) -> pl.DataFrame:
        rows = self._taken("recent", seen["group"], requests.with_columns(count=pl.lit(1, pl.Int64)))
        client, time = _places(seen, rows), ints(rows["time"])
        busiest = ints(seen["busiest_window"])
        np.maximum.at(busiest, client, requests_in_window(client, time, ints(rows["count"]), _WINDOW))
        inside = time > ints(seen["last"])[client] - _WINDOW
        rows, client = rows.filter(inside), client[inside]
        if (crowded := np.bincount(client) > self._most).any():
            rows = rows.with_columns(pl.col("time") - pl.col("time") % SECOND * pl.Series(crowded[client]))
            rows = rows.group_by("group", "time", maintain_order=True).sum()
        self._put("recent", rows)
        return seen.with_columns(busiest_window=busiest)

    def _count_prompts(self, seen: pl.DataFrame, requests: pl.DataFrame) -> pl.DataFrame:
        level, busiest = ints(seen["level"]), ints(seen["busiest_day"])

        def sampled(rows: pl.DataFrame) -> pl.DataFrame:
            low_bits = ((1 << level) - 1).astype(np.uint64)[_places(seen, rows)]
            return rows.filter(rows["prompt"].to_numpy() & low_bits == 0)

        rows = self._taken("prompts", seen["group"], sampled(requests.select(*_TABLES["prompts"]).drop_nulls()))
        client = _places(seen, rows)
        counts, latest = distinct_in_window(client, ints(rows["time"]), rows["prompt"], DAY)
        np.maximum.at(busiest, client, counts << level[client])
        rows = rows[latest]
        while ((kept := np.bincount(_places(seen, rows), minlength=len(seen))) > self._most).any():
            level += kept > self._most
            rows = sampled(rows)
        self._put("prompts", rows)
        return seen.with_columns(busiest_day=busiest, distinct=kept << level, level=level)

    def _draw(self, requests: pl.DataFrame, groups: pl.Series) -> None:
        new = lowest_rows(requests.filter(pl.col("output") != ""), SAMPLE)
        heads = to_column(first_tokens(spans_of(normalise(to_texts(new["output"]))), TOKENS))
        self._put("sample", lowest_rows(self._taken("sample", groups, new.with_columns(output=heads)), SAMPLE))


def _by_group(rows: pl.DataFrame) -> pl.DataFrame:
    return rows if rows["group"].is_sorted() else rows.sort("group", maintain_order=True)


def _places(seen: pl.DataFrame, rows: pl.DataFrame) -> Ints:
    """Return, for each row, its client's row of `seen`."""
    return np.searchsorted(seen["group"].to_numpy(), rows["group"].to_numpy())


def _released(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(compacted(table["output"])) if "output" in table.columns else table


def _summed(seen: pl.DataFrame, requests: pl.DataFrame) -> pl.DataFrame:
    time, latency = ints(requests["time"]), requests["latency"].fill_null(0).to_numpy()
    starts = np.searchsorted(requests["group"].to_numpy(), seen["group"].to_numpy())
    first, before = pl.Series(time[starts]), np.roll(time, 1)
    before[starts] = seen["last"].fill_null(first)
    present = (requests[name].is_not_null().to_numpy() for name in ("prompt", "latency"))
    terms = (np.ones(len(time), bool), *present, latency, latency**2, ((time - before) / SECOND) ** 2)
    sums = (np.add.reduceat(term, starts, dtype=np.result_type(term, np.int64)) for term in terms)
    return seen.with_columns(
        *(seen[name] + pl.Series(added) for name, added in zip(_SUMS, sums, strict=True)),
        pl.col("first").fill_null(first),
        last=np.maximum.reduceat(time, starts),
    )
