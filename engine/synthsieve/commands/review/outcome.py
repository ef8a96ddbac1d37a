"""What a person's decisions, and earlier ones, make of each record.

A hold gets the decision on its own question if there is one, else that on its pool, else the earlier one. But a
decision on a pool does not lift an earlier rejection: that takes one on the question itself.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from synthsieve.audit.entries import current_user
from synthsieve.commands.review.items import as_items, as_questions, list_items
from synthsieve.commands.review.names import Draw
from synthsieve.commands.review.queue import Queue, Scope
from synthsieve.commands.review.reading import RIGHT, WRONG, read_decisions
from synthsieve.commands.review.reasons import discreet_reasons
from synthsieve.decisions.holds import ACCEPT, KEY, PLACE, POOL, REJECT, SAMPLE, fates_under
from synthsieve.decisions.kept import RULING, Kept, read_kept
from synthsieve.errors import SieveError
from synthsieve.metrics.intervals import CONFIDENCE, share_interval
from synthsieve.run.review_options import ReviewOptions
from synthsieve.support.progress import log

_LOGGED = (
    *("item", "decision", "reviewer", "records", "check", "kind", "file", "row", "id"),
    *("action", "reason", "date", "earlier"),
)


class Decided(NamedTuple):
    """records: `file`, `row`, the new `disposition`, and `reviewed` if a person settled it.

    decisions: a row for each that applied. figures: JSON for `review` in `filter.json`.
    kept: these decisions and all the earlier ones, for later runs.
    """

    records: pl.DataFrame
    decisions: pl.DataFrame
    figures: dict[str, Any]
    kept: Kept

    @property
    def overruled(self) -> pl.DataFrame:
        """Return the decisions that accept what the scan rejected."""
        return self.decisions.filter(action=REJECT, decision=ACCEPT)


def apply_decisions(
    queue: Queue, paths: Sequence[str | Path], options: ReviewOptions, reviewer: str | None, encoding: str | None
) -> Decided:
    """Return what these review files, of which there may be none, and the queue's earlier decisions come to."""
    made, draw, files = read_decisions(paths, queue, encoding)
    if paths and options.sample and (draw.size < options.sample or draw.seed != options.seed):
        raise SieveError(
            f"{paths[0]} lacks the policy's sample of {options.sample:,} with seed {options.seed}; "
            "export the queue again with that policy"
        )
    made = made.with_columns(
        pl.col("reviewer").fill_null(reviewer or current_user()),
        discreet_reasons(queue, made),
        date=pl.lit(datetime.now(UTC).isoformat(timespec="milliseconds")),
    )
    holds = _ruled(queue, made)

    # The sample is drawn again, so a row that was deleted is one that is not marked.
    marks = made.filter(sort=SAMPLE).unique(KEY, keep="first")
    sample = queue.sample(draw).join(marks, KEY, "left").with_columns(mark=pl.col("decision").fill_null("unmarked"))
    rates = _error_rates(sample, options.max_error_rate)
    records = fates_under(queue.asked.records, holds).join(
        sample.select(*PLACE, "mark"), PLACE, "left", maintain_order="left"
    )
    records = _spot_checked(records, [rate["generator"] for rate in rates if rate["held_back"]])

    decisions = _decisions(queue, holds, marks, draw)
    new = decisions.filter(~pl.col("earlier"))
    undecided = holds.filter(queue.listed(Scope()), pl.col("decision").is_null())
    overruling = holds.filter("rejects", decision=ACCEPT)
    earlier_files = [*queue.summary.get("decisions", {}).get("files", ()), *queue.earlier.files]
    figures = {
        "files": files,
        "reviewers": decisions["reviewer"].unique().sort().to_list(),
        "items": {
            "accepted": int((new["decision"] == ACCEPT).sum()),
            "rejected": int((new["decision"] == REJECT).sum()),
            "undecided": as_items(undecided).select(KEY).n_unique(),
        },
        "records": records.select(pl.col("reviewed", "released", "refused", "held_back").sum()).row(0, named=True),
        "overruled": {
            "items": len(decisions.filter(action=REJECT, decision=ACCEPT)),
            "released": len(records.filter("released").join(overruling, PLACE, "semi")),
        },
        "earlier": {"files": earlier_files, "items": len(decisions) - len(new)},
        "sample": None,
    }
    if draw.size:
        limits = {"max_error_rate": options.max_error_rate, "confidence": CONFIDENCE}
        figures["sample"] = {**draw._asdict(), **limits, "generators": rates}
    kept = _all_earlier(queue).adding(holds.filter(pl.col("made_on").is_not_null()), queue.identifier)
    return Decided(records.select(*PLACE, "disposition", "reviewed"), decisions, figures, kept)


def _ruled(queue: Queue, made: pl.DataFrame) -> pl.DataFrame:
    """Return the queue's holds with the RULING that counts.

    For a new one, `made_on` says whether it was made on the `question` or the `pool`, and `ending` is its item's.
    """
    holds, candidates = queue.holds.with_row_index("hold"), []
    for flags, rulings in made.group_by(Scope._fields, maintain_order=True):
        listed = holds.filter(queue.listed(Scope(*flags))).select("hold", *KEY, "pool", was="decision")
        rulings = rulings.select(*KEY, "ending", *RULING)
        on_question = listed.join(rulings, KEY).with_columns(made_on=pl.lit("question"))
        on_pool = listed.filter(pl.col("was").ne_missing(REJECT)).join(
            rulings.filter(sort=POOL).drop("sort"), left_on="pool", right_on="number"
        )
        candidates += [on_question, on_pool.with_columns(made_on=pl.lit("pool"))]
    columns = pl.Schema({"hold": pl.UInt32(), "made_on": pl.String(), "ending": pl.String(), **RULING})
    new = pl.concat((columns.to_frame(), *(rows.select(columns.names()) for rows in candidates)))
    new = new.sort(pl.col("made_on") == "pool", maintain_order=True).unique("hold", keep="first")
    ruled = holds.join(new, "hold", "left", suffix="_new", maintain_order="left")
    is_new = pl.col("made_on").is_not_null()
    latest = (pl.when(is_new).then(f"{name}_new").otherwise(name).alias(name) for name in RULING)
    return ruled.with_columns(latest).select(*queue.holds.columns, "made_on", "ending")


def _decisions(queue: Queue, holds: pl.DataFrame, marks: pl.DataFrame, draw: Draw) -> pl.DataFrame:
    """Return a row of _LOGGED for each item that was decided, the new ones first.

    A pool that earlier decisions cover has a row for each of those, with the records that it covers.
    """
    decided = holds.drop_nulls("decision").with_columns(earlier=pl.col("made_on").is_null())
    on_question = pl.col("made_on").eq_missing("question")
    itemised = pl.concat((as_questions(decided.filter(on_question)), as_items(decided.filter(~on_question))))
    ending = queue.ending(Scope(again=True), draw)
    items = list_items(queue, itemised, draw, ending).items.drop("item", "records").with_row_index("rank")
    ruling = [*KEY, *RULING, "earlier", "ending"]
    rulings = itemised.select(*ruling, *PLACE).unique().group_by(ruling).agg(records=pl.len())
    rulings = pl.concat((rulings, marks.with_columns(earlier=False).select(*ruling, records=1)), how="vertical_relaxed")
    named = rulings.with_columns(item=pl.concat_str(*KEY, pl.col("ending").fill_null(ending), separator="-"))
    return named.join(items, KEY).sort("earlier", "rank", *RULING).select(_LOGGED)


def _all_earlier(queue: Queue) -> Kept:
    """Return the decisions that `filter` was given, and those that the scan was given if they are still there."""
    kept = queue.earlier
    for path in queue.summary["settings"].get("decisions", ()):
        try:
            kept = kept.joined(read_kept([path]))
        except SieveError as error:
            log.warning("The decisions that the scan was given apply, but are not kept for later runs: %s", error)
    return kept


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


def _spot_checked(records: pl.DataFrame, held: list[str | None]) -> pl.DataFrame:
    """Return the records as their `mark` and the generators that are held back leave them."""
    mark = pl.col("mark").fill_null("")
    refused = pl.col("refused") | (mark == WRONG)
    fit = (pl.col("disposition") == "accepted") & ~refused
    doubted = mark == "unmarked"
    if held:
        doubted |= pl.col("generator").is_in(pl.Series(held, dtype=pl.String).implode(), nulls_equal=True)
    fate = pl.when(refused).then(pl.lit("rejected")).when(fit & doubted).then(pl.lit("review")).otherwise("disposition")
    return records.with_columns(
        disposition=fate,
        reviewed=refused | pl.col("released") | (fit & (mark == RIGHT)),
        released=pl.col("released") & fit & ~doubted,
        refused=refused,
        held_back=fit & doubted,
    )
