"""Applying earlier decisions to a scan, so that its verdict is about what is new."""

from pathlib import Path
from typing import Any

import polars as pl

from synthsieve.audit.scans import tables_in
from synthsieve.decisions.holds import ACCEPT, KEY, REJECT, Asked, fates_under, read_asked
from synthsieve.decisions.identities import Identifier
from synthsieve.decisions.kept import RULING
from synthsieve.results.findings import DISPOSITIONS, DISPOSITIONS_FILE, LEVELS, VERDICTS
from synthsieve.results.items import SETTLED_FILE
from synthsieve.results.summary import Summary
from synthsieve.run.job import Job


def settle_run(draft: Path, summary: Summary, job: Job) -> Summary:
    """Change the dispositions in a draft run folder as the job's earlier decisions say. Return the new summary.

    Findings stay as they are. SETTLED_FILE says which of them were decided, how and by whom.
    """
    assert job.earlier
    asked = read_asked(draft, summary, {name: (draft / name).read_bytes() for name in tables_in(draft)})
    holds = asked.holds.hstack(job.earlier.rulings(asked.holds, Identifier(asked, job.indexes, job.corpus)))
    settled = holds.drop_nulls("decision")
    settled.select(pl.col("sort").cast(pl.String), "number", "finding", *RULING).unique(
        maintain_order=True
    ).write_parquet(draft / SETTLED_FILE)
    records = fates_under(asked.records, holds)
    records.select(asked.records.columns).write_parquet(draft / DISPOSITIONS_FILE)

    checks = dict(summary["checks"])
    for name in settled["check"].unique():
        checks[name] = checks[name] | {"verdict": _verdict_of(name, holds, asked)}
    worst = max((entry["verdict"] for entry in checks.values()), key=VERDICTS.index)
    figures: dict[str, Any] = {
        "files": job.earlier.files,
        "questions": settled.select(KEY).n_unique(),
        "released": int(records["released"].sum()),
        "refused": int(records["refused"].sum()),
    }
    return summary | {
        "verdict": "incomplete" if summary["verdict"] == "incomplete" else worst,
        "records": summary["records"] | {fate: int((records["disposition"] == fate).sum()) for fate in DISPOSITIONS},
        "checks": checks,
        "decisions": figures,
    }


def _verdict_of(check: str, holds: pl.DataFrame, asked: Asked) -> str:
    """Return a check's verdict: that of its holds that were not accepted, and of its findings that hold no record."""
    standing = holds.filter(pl.col("decision").ne_missing(ACCEPT), pl.col("check") == check)
    rejects = standing["rejects"] | standing["decision"].eq_missing(REJECT)
    of_groups = asked.links.join(asked.groups, "item", "semi")["finding"]
    loose = asked.findings.filter(pl.col("row").is_null(), ~pl.col("finding").is_in(of_groups.implode()), check=check)
    actions = [
        *loose.select("action").unique().collect()["action"],
        *(REJECT if one else "review" for one in rejects.unique()),
    ]
    return VERDICTS[max(map(LEVELS.__getitem__, actions), default=0)]
