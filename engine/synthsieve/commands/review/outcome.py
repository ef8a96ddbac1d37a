"""What a person's decisions make of each record."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from synthsieve.audit.entries import current_user
from synthsieve.commands.review.items import list_items
from synthsieve.commands.review.names import SAMPLE
from synthsieve.commands.review.queue import KEY, Queue
from synthsieve.commands.review.reading import ACCEPT, REJECT, RIGHT, WRONG, read_decisions
from synthsieve.errors import SieveError
from synthsieve.metrics.intervals import CONFIDENCE, share_interval
from synthsieve.run.review_options import ReviewOptions

_PLACE = ["file", "row"]
_LOGGED = ("item", "decision", "reviewer", "records", "check", "kind", "file", "row", "id")


class Decided(NamedTuple):
    """records: `file`, `row`, the new `disposition`, and `reviewed` if a person settled it.

    decisions: a row for each that was made. figures: JSON for `review` in `filter.json`.
    """

    records: pl.DataFrame
    decisions: pl.DataFrame
    figures: dict[str, Any]


def apply_decisions(
    queue: Queue, paths: Sequence[str | Path], options: ReviewOptions, reviewer: str | None, encoding: str | None
) -> Decided:
    made, draw, files = read_decisions(paths, queue, encoding)
    if options.sample and (draw.size < options.sample or draw.seed != options.seed):
        raise SieveError(
            f"{paths[0]} lacks the policy's sample of {options.sample:,} with seed {options.seed}; "
            "export the queue again with that policy"
        )
    made = made.with_columns(pl.col("reviewer").fill_null(reviewer or current_user()))
    decision = pl.col("decision")
    settled = (
        queue.holds.join(made, KEY, "left")
        .group_by(_PLACE)
        .agg(released=decision.eq_missing(ACCEPT).all(), refused=decision.eq_missing(REJECT).any())
    )
    # The sample is drawn again, so a row that was deleted is one that is not marked.
    sample = queue.sample(draw).join(made, KEY, "left").with_columns(mark=decision.fill_null("unmarked"))
    rates = _error_rates(sample, options.max_error_rate)
    records = queue.records.join(settled, _PLACE, "left", maintain_order="left")
    records = records.join(sample.select(*_PLACE, "mark"), _PLACE, "left", maintain_order="left")
    records = _disposed(records, [rate["generator"] for rate in rates if rate["held_back"]])

    items = list_items(queue, draw)
    decisions = items.join(made, KEY, maintain_order="left")
    counts = decisions["decision"].value_counts().rows_by_key("decision", unique=True)
    total = {word: counts.get(word, [0])[0] for word in (ACCEPT, REJECT)}
    figures = {
        "files": files,
        "reviewers": made["reviewer"].unique().sort().to_list(),
        "items": {
            "accepted": total[ACCEPT],
            "rejected": total[REJECT],
            "undecided": int((items["sort"] != SAMPLE).sum()) - sum(total.values()),
        },
        "records": records.select(pl.col("reviewed", "released", "refused", "held_back").sum()).row(0, named=True),
        "sample": None,
    }
    if draw.size:
        limits = {"max_error_rate": options.max_error_rate, "confidence": CONFIDENCE}
        figures["sample"] = {**draw._asdict(), **limits, "generators": rates}
    return Decided(records.select(*_PLACE, "disposition", "reviewed"), decisions.select(_LOGGED), figures)


def _error_rates(sample: pl.DataFrame, limit: float) -> list[dict[str, Any]]:
    """Return each generator's error rate in the sample.

    An unmarked record counts as wrong, so that skipping the bad ones gains nothing.
    """
    counts = {mark: (pl.col("mark") == mark).sum() for mark in (RIGHT, WRONG, "unmarked")}
    rates = sample.group_by("generator").agg(sampled=pl.len(), **counts).sort("generator").to_dicts()
    for rate in rates:
        errors, sampled = rate["sampled"] - rate[RIGHT], rate["sampled"]
        rate.update(error_rate=errors / sampled, interval=share_interval(errors, sampled))
        rate["held_back"] = errors / sampled > limit
    return rates


def _disposed(records: pl.DataFrame, held: list[str | None]) -> pl.DataFrame:
    was, mark = pl.col("disposition"), pl.col("mark").fill_null("")
    refused = pl.col("refused").fill_null(False) | (mark == WRONG)
    released = pl.col("released").fill_null(False)
    fit = ((was == "accepted") | released) & ~refused
    doubted = mark == "unmarked"
    if held:
        doubted |= pl.col("generator").is_in(pl.Series(held, dtype=pl.String).implode(), nulls_equal=True)
    rejected = pl.when(refused | (was == "rejected")).then(pl.lit("rejected"))
    return records.with_columns(
        disposition=rejected.when(fit & ~doubted).then(pl.lit("accepted")).otherwise(pl.lit("review")),
        reviewed=refused | released | (fit & (mark == RIGHT)),
        released=released & fit & ~doubted,
        refused=refused,
        held_back=fit & doubted,
    )
