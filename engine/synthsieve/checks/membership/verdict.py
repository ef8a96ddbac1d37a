"""From the merged state of a comparison with a holdout to figures, findings and what becomes of each record."""

from typing import Any

import numpy as np
import polars as pl

from synthsieve.checks.base import Action, Conclusion, State
from synthsieve.checks.membership.evidence import Evidence
from synthsieve.checks.membership.groups import group_findings, judge_groups
from synthsieve.checks.membership.options import MembershipOptions
from synthsieve.checks.membership.space import HOLDOUT, TRAIN, Nearest, Space
from synthsieve.checks.membership.table_space import TableSpace
from synthsieve.checks.membership.too_close import BEYOND_HOLDOUT, COMMON_TWIN, Baseline, least_rejected
from synthsieve.checks.tables import absent_columns
from synthsieve.errors import SieveError
from synthsieve.metrics.intervals import auc_with_interval
from synthsieve_kernels.bleu.tokens import BATCH_STEP, PLACE_STEP, Hashes
from synthsieve_kernels.compare.tree import Floats

_NO_LEVEL = 1000  # above every row's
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


def conclude(state: State, space: Space, baseline: Baseline, options: MembershipOptions) -> Conclusion:
    """Judge the single rows, then each group on the rows that are left, and last the attack on the whole corpus."""
    counts, closest, sample = state["counts"], state["closest"], state["sample"].sort("key")
    compared, sampled = int(counts["compared"].sum()), len(sample)
    lacking = _files_lacking_columns(counts, space) if isinstance(space, TableSpace) else counts[["file"]].clear()
    if not compared:
        raise SieveError(
            "the corpus has nothing to compare with [membership] train; check that both are the right input"
        )
    rejected_from = least_rejected(space, baseline, state["hits"], compared, options.significance) or _NO_LEVEL

    kept = sample["kept"].to_numpy()
    nearest = space.measure(kept)
    is_rejected = baseline.suspect_levels(nearest, sample["grain"].to_numpy()) >= rejected_from
    evidence = Evidence(space, kept, nearest, is_rejected, options)
    groups = judge_groups(counts, sample, evidence.leak, options.significance)

    reach = state["reach"]["distance"].to_numpy() if "reach" in state else space.reach(kept)
    attack_records = compared if "reach" in state else sampled
    auc, interval = auc_with_interval(-reach, space.member[space.targets])
    if not any(one.leak for one in groups):
        gone = closest.filter(pl.col("level") >= rejected_from)["record"].to_numpy()
        leak = evidence.attack(reach, auc, gone if attack_records > sampled else None)
        groups = [one._replace(leak=leak) for one in groups]

    leaking = [one.group for one in groups if one.leak]
    if options.strict or leaking:  # then no row gets the benefit of the doubt
        rejected_from = min(rejected_from, BEYOND_HOLDOUT)
    rows = _row_findings(closest.clear() if rejected_from == _NO_LEVEL else closest, rejected_from, space, baseline)
    close = int(counts.filter(pl.col("level") > 0)["records"].sum())
    # Twins that go to review do so by their own findings, unless they are too many to list.
    unlisted = rejected_from == BEYOND_HOLDOUT and len(rows) < close and COMMON_TWIN in counts["level"]
    actions, items = _actions(counts, rejected_from, leaking, lacking["file"], unlisted)

    share = float(evidence.to_train.mean())
    shares = dict(sample.select("group", to_train=evidence.to_train).group_by("group").agg(_steady_mean()).iter_rows())
    figures = {
        "note": f"AUC {auc:.3f}; {share:.1%} nearer to train, against {evidence.expected:.1%} by chance"
        + (f", in a sample of {sampled:,}; every record was tested for being too close" if sampled < compared else ""),
        "kind": "table" if isinstance(space, TableSpace) else "text",
        "columns": space.columns.names if isinstance(space, TableSpace) else None,
        "records": int(counts["records"].sum()),
        "compared": compared,
        "sampled": sampled,
        "train_records": len(space.sides[TRAIN]),
        "holdout_records": len(space.sides[HOLDOUT]),
        "dcr": _closest_distances(nearest, baseline),
        "closer_to_train": share,
        "expected_closer_to_train": evidence.expected,
        "overfitting_score": min(2 * (1 - space.overfitting(kept, nearest)), 1.0),
        "auc": auc,
        "auc_interval": interval,
        "attack_targets": len(reach),
        "attack_records": attack_records,
        "too_close": {
            "limit": baseline.limit,
            "holdout_twins": baseline.twins,
            "records": close,
            "rejected": int(counts.filter(pl.col("level") >= rejected_from)["records"].sum()),
            "listed": len(rows),
        },
        "batches": [one.figures() | {"closer_to_train": shares.get(one.group)} for one in groups],
    }
    findings = (rows, lacking, group_findings(groups), _TWINS_FINDING.head(int(unlisted)))
    return Conclusion(figures, pl.concat(findings, how="diagonal_relaxed"), actions, items)


def _steady_mean() -> pl.Expr:
    """Return the mean of `to_train`, summed in the rows' order so that the number of threads does not round it."""
    return pl.col("to_train").implode().list.mean()


def _files_lacking_columns(counts: pl.DataFrame, space: TableSpace) -> pl.DataFrame:
    """Return a finding for each file that lacks a column: there, a copy is no nearer its source than any other."""
    files = counts.group_by("file").agg(pl.col("row").min(), pl.col("records", "^filled .*$").sum())
    filled, records = files.select("^filled .*$").to_numpy(), files["records"].to_numpy()
    everywhere = absent_columns(filled.sum(axis=0), records.sum(), space.gaps)
    space.columns.require(everywhere, "the corpus", "membership")
    absent = absent_columns(filled, records[:, None], space.gaps)
    first = pl.Series(space.columns.names).gather(absent.argmax(axis=1))
    detail = pl.format(
        "not judged: this file has no usable values in column '{}'; write it as train does", pl.lit(first)
    )
    found = files.select("file", "row", kind=pl.lit("missing_column"), action=pl.lit("review"), detail=detail)
    return found.with_columns(item=pl.col("file").cast(pl.UInt64)).filter(absent.sum(axis=1) > 0)


def _row_findings(rows: pl.DataFrame, rejected_from: int, space: Space, baseline: Baseline) -> pl.DataFrame:
    is_rejected, twin = pl.col("level") >= rejected_from, pl.lit("equals a train record and no holdout record")
    near = f"closer to a train record than holdout records get (their least distance is {baseline.limit:.3g})"
    detail = pl.when(pl.col("distance") == 0).then(twin).otherwise(pl.lit(near))
    return rows.select(
        *("file", "row", "id"),
        kind=pl.lit("too_close"),
        action=pl.when(is_rejected).then(pl.lit("reject")).otherwise(pl.lit("review")),
        reference_id=space.ids.gather(rows["record"]),
        score=1 - pl.col("distance").cast(pl.Float64),
        detail=pl.when(is_rejected).then(detail).otherwise(twin + "; real records have such twins too"),
    )


def _actions(
    counts: pl.DataFrame, rejected_from: int, groups: list[int], files: pl.Series, twins: bool
) -> tuple[dict[int, Action], dict[int, list[int]]]:
    """Return the action and the review items for each key of `record_group`.

    The items are its group if that leaks, its file if that lacks a column, and the twins.
    """
    group, file, level = (counts[name].to_numpy() for name in ("group", "file", "level"))
    keys, items = record_group(group, file, level), dict[int, list[int]]()
    for item, doubtful in (
        (group, np.isin(group, np.array(groups, np.uint64))),
        (file, np.isin(file, files)),
        (np.full(len(level), _TWINS_ITEM), (level == COMMON_TWIN) & twins),
    ):
        for key, number in zip(keys[doubtful].tolist(), item[doubtful].tolist(), strict=True):
            items.setdefault(key, []).append(number)
    actions: dict[int, Action] = dict.fromkeys(items, "review")
    actions.update(dict.fromkeys(keys[level >= rejected_from].tolist(), "reject"))
    return actions, items


def _closest_distances(nearest: Nearest, baseline: Baseline) -> dict[str, Any]:
    """Return the figure `dcr`."""
    return {
        "synthetic_to_train": _quantiles(nearest.distances[:, TRAIN]),
        "synthetic_to_holdout": _quantiles(nearest.distances[:, HOLDOUT]),
        "holdout_to_train": _quantiles(baseline.distances) | {"min": 0.0 if baseline.twins else baseline.limit},
    }


def _quantiles(distances: Floats) -> dict[str, float]:
    return dict(zip(("min", "p5", "median"), np.quantile(distances, (0, 0.05, 0.5)).tolist(), strict=True))
