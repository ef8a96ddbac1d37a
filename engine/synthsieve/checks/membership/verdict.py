"""From the merged state to figures, findings and what becomes of each record."""

from typing import Any

import numpy as np
import polars as pl

from synthsieve.checks.base import Action, Conclusion, State
from synthsieve.checks.membership.chance import auc_with_interval, members_rank_higher
from synthsieve.checks.membership.groups import TESTS, Evidence, crowded, judge_groups
from synthsieve.checks.membership.options import MembershipOptions
from synthsieve.checks.membership.space import HOLDOUT, TRAIN, Space
from synthsieve.checks.membership.table_space import TableSpace
from synthsieve.checks.membership.too_close import BEYOND_HOLDOUT, TWIN, Baseline, Rejection, rejection
from synthsieve.checks.tables import Columns, absent_columns
from synthsieve.errors import SieveError
from synthsieve_kernels.bleu.tokens import BATCH_STEP, PLACE_STEP, Hashes
from synthsieve_kernels.compare.tree import Floats
from synthsieve_kernels.texts import Ints

_ADVICE = "train the generator with more regularisation or with differential privacy"
_TWINS_ITEM = 1 << 32  # no file's number
_TWINS_FINDING = pl.select(
    kind=pl.lit("too_close"),
    action=pl.lit("review"),
    detail=pl.lit("more rows equal a train record and no holdout record than can be listed"),
    item=pl.lit(_TWINS_ITEM, pl.UInt64),
)


def record_group(group: Hashes, file: np.ndarray, level: np.ndarray) -> Hashes:
    """Return a key for the records that share their fate."""
    keys: Hashes = group + file.astype(np.uint64) * PLACE_STEP + level.astype(np.uint64) * BATCH_STEP
    return keys


def conclude(state: State, space: Space, baseline: Baseline, table: Columns, options: MembershipOptions) -> Conclusion:
    counts, sample = state["counts"], state["sample"].sort("key")
    records, compared = int(counts["records"].sum()), int(counts["compared"].sum())
    lacking = (
        _files_lacking_columns(counts, space, table) if isinstance(space, TableSpace) else counts[["file"]].clear()
    )
    if not compared:
        raise SieveError(
            "the corpus has nothing to compare with [membership] train; check that both are the right input"
        )
    rule = rejection(space, baseline, state["hits"], compared, options.significance)
    kept = sample["kept"].to_numpy()
    nearest = space.measure(kept)
    levels = baseline.suspect_levels(nearest, sample["grain"].to_numpy())
    evidence = Evidence(space, nearest, np.isin(levels, rule.levels), options)
    named = counts.group_by("group").agg(pl.col("batch", "by").first(), pl.col("records").sum())
    groups = judge_groups(named, sample["group"].to_numpy(), evidence, options.significance / TESTS)

    reach = state["reach"]["distance"].to_numpy() if "reach" in state else space.reach(kept)
    auc, interval = auc_with_interval(-reach, space.member[space.targets])
    gone = state["closest"].filter(_is_rejected(rule))["record"].to_numpy()
    if not any(group["reason"] for group in groups):
        reason = _attack(space, reach, auc, gone, "reach" in state and len(sample) < compared, options)
        for group in groups:
            group["reason"] = reason

    leaking = [group for group in groups if group["reason"]]
    leaks = options.strict or bool(leaking) or len(gone) > 0
    if leaks:
        rule = rule._replace(levels=sorted({*rule.levels, *BEYOND_HOLDOUT}))
    rows = _row_findings(state["closest"] if leaks else state["closest"].clear(), rule, space, baseline)
    # Twins that go to review do so by their own findings, unless they are too many to list.
    unlisted = leaks and TWIN not in rule.levels and len(rows) < counts.filter(pl.col("level") > 0)["records"].sum()
    actions, items = _actions(counts, rule, [group["group"] for group in leaking], lacking["file"], unlisted)
    by_level = int(counts.filter(pl.col("level").is_in(rule.levels))["records"].sum())
    share, sampled = float(evidence.to_train.mean()), len(sample)
    figures = {
        "note": f"AUC {auc:.3f}; {share:.1%} nearer to train, against {evidence.expected:.1%} by chance"
        + (f", in a sample of {sampled:,}; every record was tested for being too close" if sampled < compared else ""),
        "kind": "table" if table.names else "text",
        "columns": np.array(table.names)[space.used].tolist() if isinstance(space, TableSpace) else None,
        "records": records,
        "compared": compared,
        "sampled": sampled,
        "train_records": len(space.sides[TRAIN]),
        "holdout_records": len(space.sides[HOLDOUT]),
        "dcr": {
            "synthetic_to_train": _quantiles(nearest.distances[:, TRAIN]),
            "synthetic_to_holdout": _quantiles(nearest.distances[:, HOLDOUT]),
            "holdout_to_train": _quantiles(baseline.distances) | {"min": 0.0 if baseline.twins else baseline.limit},
        },
        "closer_to_train": share,
        "expected_closer_to_train": evidence.expected,
        "overfitting_score": min(2 * (1 - space.overfitting(kept, nearest)), 1.0),
        "auc": auc,
        "auc_interval": interval,
        "attack_targets": len(reach),
        "attack_records": compared if "reach" in state else sampled,
        "too_close": {
            "limit": baseline.limit,
            "holdout_twins": baseline.twins,
            "records": int(counts.filter(pl.col("level") > 0)["records"].sum()),
            "rejected": by_level + len(rows.filter(~pl.col("level").is_in(rule.levels), action="reject")),
            "listed": len(rows),
        },
        "batches": [_entry(group) for group in groups],
    }
    findings = pl.concat(
        (rows, lacking, _group_findings(leaking), _TWINS_FINDING.head(int(unlisted))), how="diagonal_relaxed"
    )
    return Conclusion(figures, findings, actions, items)


def _files_lacking_columns(counts: pl.DataFrame, space: TableSpace, table: Columns) -> pl.DataFrame:
    """Return a finding for each file that lacks a column: there, a copy is no nearer its source than any other."""
    files = counts.group_by("file").agg(pl.col("row").min(), pl.col("records", "^filled .*$").sum())
    filled, records = files.select("^filled .*$").to_numpy(), files["records"].to_numpy()
    everywhere = absent_columns(filled.sum(axis=0), records.sum(), space.gaps)
    table.require(everywhere, "the corpus", "membership")
    absent = absent_columns(filled, records[:, None], space.gaps)
    first = pl.Series(table.names).gather(absent.argmax(axis=1))
    detail = pl.format(
        "not judged: this file has no usable values in column '{}'; write it as train does", pl.lit(first)
    )
    found = files.select("file", "row", kind=pl.lit("missing_column"), action=pl.lit("review"), detail=detail)
    return found.with_columns(item=pl.col("file").cast(pl.UInt64)).filter(absent.sum(axis=1) > 0)


def _attack(
    space: Space, reach: Floats, auc: float, gone: Ints, beyond_sample: bool, options: MembershipOptions
) -> str | None:
    """Return why the attack succeeds, on the whole or on a few records. The copies of `gone` are rejected."""
    significance = options.significance / TESTS
    if auc > options.max_auc and members_rank_higher(-reach, space.member[space.targets], significance):
        return f"an attack on the corpus tells train from holdout records with an AUC of {auc:.3f}"
    if not beyond_sample:
        return None
    left = ~np.isin(space.content[space.targets], space.content[gone])
    targets, expected = space.targets[left], float(space.member[space.targets].mean())
    return crowded(space, targets, reach[left], space.apart(targets), expected, significance)


def _is_rejected(rule: Rejection) -> pl.Expr:
    return pl.col("level").is_in(rule.levels) | (pl.col("closeness") < rule.alone)


def _row_findings(rows: pl.DataFrame, rule: Rejection, space: Space, baseline: Baseline) -> pl.DataFrame:
    twin = pl.lit("equals a train record and no holdout record")
    near = f"closer to a train record than holdout records get (their least distance is {baseline.limit:.3g})"
    detail = pl.when(pl.col("level") >= TWIN).then(twin).otherwise(pl.lit(near))
    return rows.select(
        *("file", "row", "id", "level"),
        kind=pl.lit("too_close"),
        action=pl.when(_is_rejected(rule)).then(pl.lit("reject")).otherwise(pl.lit("review")),
        reference_id=space.ids.gather(rows["record"]),
        score=1 - pl.col("distance").cast(pl.Float64),
        detail=pl.when(_is_rejected(rule)).then(detail).otherwise(twin + "; real records have such twins too"),
    )


def _group_findings(leaking: list[dict[str, Any]]) -> pl.DataFrame:
    details = [f"batch {group['batch']!r}: {group['reason']}; {_ADVICE}" for group in leaking]
    found = pl.DataFrame(
        {"score": [group["closer_to_train"] for group in leaking], "detail": details},
        {"score": pl.Float64, "detail": pl.String},
    )
    items = pl.Series([group["group"] for group in leaking], dtype=pl.UInt64)
    return found.with_columns(kind=pl.lit("leaks_membership"), action=pl.lit("review"), item=items)


def _actions(
    counts: pl.DataFrame, rule: Rejection, groups: list[int], files: pl.Series, twins: bool
) -> tuple[dict[int, Action], dict[int, list[int]]]:
    """Return the action and the review items for each key of `record_group`.

    The items are its group if that leaks, its file if that lacks a column, and the twins.
    """
    group, file, level = (counts[name].to_numpy() for name in ("group", "file", "level"))
    keys, items = record_group(group, file, level), dict[int, list[int]]()
    for item, doubtful in (
        (group, np.isin(group, np.array(groups, np.uint64))),
        (file, np.isin(file, files)),
        (np.full(len(level), _TWINS_ITEM), (level == TWIN) & twins),
    ):
        for key, number in zip(keys[doubtful].tolist(), item[doubtful].tolist(), strict=True):
            items.setdefault(key, []).append(number)
    actions: dict[int, Action] = dict.fromkeys(items, "review")
    actions.update(dict.fromkeys(keys[np.isin(level, rule.levels)].tolist(), "reject"))
    return actions, items


def _entry(group: dict[str, Any]) -> dict[str, Any]:
    shown = {key: value for key, value in group.items() if key != "group"}
    return {**shown, "verdict": "review" if group["reason"] else "pass"}


def _quantiles(distances: Floats) -> dict[str, float]:
    return dict(zip(("min", "p5", "median"), np.quantile(distances, (0, 0.05, 0.5)).tolist(), strict=True))
