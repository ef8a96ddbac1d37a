"""The fairness check beside fairlearn, on one thread, in CPU time.

    python bench/fairness.py [--rows 1000000]

Both give rates by sex and race, from a frame in memory. synthsieve's time covers both attributes, their
intersection and all intervals; fairlearn's is one `MetricFrame`, for the intersection, with no interval.
The target is for `audit_fairness`. A `scan` also digests its input and writes a run folder.
"""

import argparse
import os
import tempfile
from functools import partial
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["POLARS_MAX_THREADS"] = "1"

import numpy as np
import polars as pl
from fairlearn import metrics

from synthsieve import scan
from synthsieve.commands.bench.meter import command
from synthsieve.commands.fairness import audit_fairness
from timing import timed

TARGET = 10


def people(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    sex, race = rng.integers(2, size=rows), rng.integers(5, size=rows)
    label = rng.random(rows) < 0.3 + 0.05 * sex + 0.02 * race
    return pl.DataFrame(
        {
            "sex": pl.Series(["female", "male"]).gather(sex),
            "race": pl.Series(["asian", "black", "native", "other", "white"]).gather(race),
            "label": label.astype(np.int64),
            "guess": (label ^ (rng.random(rows) < 0.1)).astype(np.int64),
        }
    )


def scanned(frame: pl.DataFrame, **section) -> dict:
    return scan(frame, checks="fairness", policy={"fairness": section}, threads=1).summary["checks"]["fairness"]


def ours(frame: pl.DataFrame, with_errors: bool, way=scanned) -> float:
    figures = way(frame, group=["sex", "race"], outcome="label", **({"prediction": "guess"} if with_errors else {}))
    both = figures["intersections"]["sex & race"]
    return (both["prediction"] if with_errors else both)["disparate_impact"]


def theirs(frame, with_errors: bool) -> float:
    names = ["selection_rate", *(["false_positive_rate", "false_negative_rate"] if with_errors else [])]
    found = metrics.MetricFrame(
        metrics={name: getattr(metrics, name) for name in names},
        y_true=frame["label"],
        y_pred=frame["guess" if with_errors else "label"],
        sensitive_features=frame[["sex", "race"]],
    )
    return found.ratio()["selection_rate"]


def command_seconds(frame: pl.DataFrame) -> float:
    with tempfile.TemporaryDirectory() as folder:
        frame.write_parquet(Path(folder, "people.parquet"))
        Path(folder, "policy.toml").write_text('[fairness]\ngroup = ["sex", "race"]\noutcome = "label"\n')
        options = ("--checks", "fairness", "--policy", f"{folder}/policy.toml", "--threads", 1)
        return command("scan", f"{folder}/people.parquet", "-o", f"{folder}/run", *options).cpu


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    frame = people(parser.parse_args().rows)
    pandas_frame, ratios = frame.to_pandas(), []
    ours(frame[:100], True), theirs(pandas_frame[:100], True)  # imports and kernels
    for with_errors in (False, True):
        their_time, their_value = timed(partial(theirs, pandas_frame, with_errors))
        print(f"{'With error rates' if with_errors else 'Positive rates'}: fairlearn {their_time:.2f} s")
        for name, way in (("audit_fairness", audit_fairness), ("scan", scanned)):
            our_time, our_value = sorted(timed(partial(ours, frame, with_errors, way)) for _ in range(3))[1]
            assert abs(our_value - their_value) < 1e-12
            ratios += [their_time / our_time] if way is audit_fairness else []
            print(f"  {name:<15} {our_time:.3f} s  {their_time / our_time:.1f} times")
    print(f"command, start-up included: {command_seconds(frame):.2f} s; target {TARGET} times, on {len(frame):,} rows")
    return int(min(ratios) < TARGET)


if __name__ == "__main__":
    raise SystemExit(main())
