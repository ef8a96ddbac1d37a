"""Whether enough of a training mix is verified real data, and a mix of which enough is."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

import polars as pl

from synthsieve.audit import check_log, record
from synthsieve.audit.seal import seal_of
from synthsieve.checks.policy import PolicySource, load_policy, load_section
from synthsieve.commands.mixing.copies import copying_places
from synthsieve.commands.mixing.custody import (
    MIX_FOLDER,
    STANDINGS,
    Custody,
    Standing,
    refuse_unscanned,
    without_held_back,
)
from synthsieve.commands.mixing.shares import Amount, advice, amount, room_beside, sample, shares
from synthsieve.commands.mixing.sides import Reader, Side
from synthsieve.commands.mixing.writing import write_side
from synthsieve.corpus import ReadOptions, Source, open_corpus
from synthsieve.corpus.batch import files_and_rows
from synthsieve.corpus.writing.names import output_names
from synthsieve.corpus.writing.saved import open_saved
from synthsieve.errors import UsageError
from synthsieve.results.result import Judged
from synthsieve.support.devices import allowed_threads
from synthsieve.support.folders import SUMMARY_FILE, new_folder, scratch_folder, write_manifest
from synthsieve.support.values import several, stated
from synthsieve.support.version import __version__

UNCOUNTED_FILE = "uncounted.parquet"
SIDES = ("real", "synthetic")
REASONS = ("generator_provenance", "copies_synthetic", "no_text", "unverified", "repeat")


@dataclass(frozen=True)
class MixOptions:
    min_real: float = 0.2

    def __post_init__(self) -> None:
        if not 0 < self.min_real <= 1:
            raise ValueError("min_real must be above 0 and at most 1, as in 0.2")


@dataclass(frozen=True)
class MixResult(Judged):
    """summary: the content of `summary.json`. uncounted: `file`, `row` and `reason` of the real that don't count."""

    uncounted: pl.DataFrame = field(repr=False)

    @property
    def real_fraction(self) -> float:
        return float(self.summary["real_fraction"])


def check_mix(
    real: Source,
    synthetic: Source,
    output: str | Path | None = None,
    *,
    verified_by: str | None = None,
    min_real: float | None = None,
    write: bool = False,
    scanned: str | Path | Sequence[str | Path] = (),
    allow_unscanned: bool = False,
    seed: int = 0,
    policy: PolicySource = None,
    fields: Sequence[str] = (),
    encoding: str = "utf-8",
    exclude: Sequence[str] = (),
    format: str | None = None,
    tokenizer: str | None = None,
    threads: int | None = None,
    audit_log: str | Path | None = None,
    overwrite: bool = False,
) -> MixResult:
    """Return whether enough of a training mix is verified real data.

    The verdict is on the inputs as given. With `write`, `output/mix` gets a part of them that complies.
    Only data that passed a scan is written: a sealed `accepted/`, or files that passed as they are in one of the run
    folders in `scanned`. `allow_unscanned` lets other data in, and is logged. What `filter` held back never gets in.
    """
    if verified_by is not None and stated(pl.Series([verified_by]))[0] is None:
        raise UsageError("--verified-by needs the name of who vouches for the real data")
    if (write and output is None) or seed < 0:
        raise UsageError("writing a mix needs an output folder, and a seed of 0 or more")
    options = load_section(policy, "mix", MixOptions, {"min_real": min_real})
    mapped = load_policy(policy, "provenance", {}).options("provenance").columns
    reader = Reader(tuple(several(fields)), mapped, threads or allowed_threads())
    reading = ReadOptions(
        columns=reader.columns,
        encoding=encoding,
        exclude=tuple(several(exclude)),
        format=format,
        tokenizer=tokenizer,
        scalars=1,
    )
    custody = Custody([scanned] if isinstance(scanned, str | Path) else scanned or ())
    check_log(audit_log, output)
    with (
        scratch_folder() as scratch,
        new_folder(output or scratch / "out", "mix", SUMMARY_FILE, overwrite=overwrite) as draft,
    ):
        corpora = [
            open_saved(source, reading, scratch / f"saved-{side}") if write else open_corpus(source, reading)
            for side, source in zip(SIDES, (real, synthetic), strict=True)
        ]
        corpora = [without_held_back(corpus, side) for corpus, side in zip(corpora, SIDES, strict=True)]
        inputs = [corpus.describe_all() for corpus in corpora]
        standings = [custody.standings(corpus, described) for corpus, described in zip(corpora, inputs, strict=True)]
        if write and not allow_unscanned:
            for corpus, of_files, side in zip(corpora, standings, SIDES, strict=True):
                refuse_unscanned(corpus, of_files, side)
        names = [output_names(corpus.files, str(output)) for corpus in corpora if write]
        real_side, synthetic_side = reader.read_both(*corpora)
        judged = _with_reasons(real_side, synthetic_side, verified_by is not None, reader, scratch)
        least = Fraction(str(options.min_real))
        figures = _figures(judged, synthetic_side.records, least)
        figures["files"] = dict(zip(SIDES, map(_counted, standings), strict=True))
        figures["scans"] = custody.heads([*standings[0], *standings[1]])
        kept = _compliant(judged, synthetic_side.records, least, seed) if write else ()
        for at, rows in enumerate(kept):
            screens = list(map(custody.screen, standings[at]))
            write_side(corpora[at], rows["place"], inputs[at], names[at], screens, draft / MIX_FOLDER / SIDES[at])
        figures["written"] = _written(*(amount(rows["size"].to_numpy()) for rows in kept)) if kept else None
        (uncounted := _uncounted(real_side, judged)).write_parquet(draft / UNCOUNTED_FILE)
        verdict = "reject" if any(figures["advice"]["drop"].values()) else "pass"
        facts = {
            "verified_by": verified_by,
            "stamped_by": real_side.verifiers,
            **synthetic_side.origins,
            "inputs": dict(zip(SIDES, inputs, strict=True)),
            "settings": {
                **asdict(options),
                "write": write,
                "allow_unscanned": allow_unscanned,
                "seed": seed,
                "fields": list(reader.fields),
            },
            "sealed": seal_of(draft, MIX_FOLDER) if kept else None,
        }
        summary = {"format_version": 1, "synthsieve_version": __version__, "verdict": verdict, **figures, **facts}
        logged = {**facts, "decision": verdict, "figures": figures}
        summary["audit"] = record(draft, "mix", logged, audit_log, output=output, results=[UNCOUNTED_FILE])
        write_manifest(draft / SUMMARY_FILE, "mix", summary)
    return MixResult(summary, uncounted)


def _counted(standings: Sequence[Standing]) -> dict[str, int]:
    return {kind: sum(standing.kind == kind for standing in standings) for kind in STANDINGS}


def _with_reasons(real: Side, synthetic: Side, vouched: bool, reader: Reader, scratch: Path) -> pl.DataFrame:
    """Return the real side's records, with the `reason` why one does not count.

    What taints a record taints its repeats.
    """
    records = real.records.with_columns(
        generated=pl.col("generated").any().over("key"),
        copied=pl.col("key").is_in(synthetic.records["key"].implode()),
        verified=pl.col("stamped") | vouched,
    )
    clean = records.filter(~pl.col("generated"), ~pl.col("copied"), "verified").unique("key", keep="first")
    copies = copying_places(
        real.corpus, clean["place"].sort(), synthetic.corpus, reader.fields, reader.threads, scratch
    )
    tests = (
        pl.col("generated"),
        (pl.col("copied") | pl.col("place").is_in(copies.implode()).any().over("key")) & (pl.col("size") > 0),
        pl.col("size") == 0,
        ~pl.col("verified").any().over("key"),
        ~pl.col("place").is_in(clean["place"].implode()),
    )
    reasons = (
        pl.when(test).then(pl.lit(reason, pl.Enum(REASONS))) for test, reason in zip(tests, REASONS, strict=True)
    )
    return records.select("place", "size", reason=pl.coalesce(reasons))


def _figures(real: pl.DataFrame, synthetic: pl.DataFrame, least: Fraction) -> dict[str, Any]:
    """Return the shares and counts of the summary.

    A repeat of real data is left out. All else that is not verified real weighs on the other side, each time.
    """
    counted = amount(real.filter(pl.col("reason").is_null())["size"].to_numpy())
    other = amount(pl.concat((synthetic["size"], real.filter(pl.col("reason") != "repeat")["size"])).to_numpy())
    return {
        **shares(counted, other),
        "real": {"read": len(real), **counted._asdict()},
        "synthetic": amount(synthetic["size"].to_numpy())._asdict(),
        "uncounted": {reason: int((real["reason"] == reason).sum()) for reason in REASONS},
        "advice": advice(counted, other, least),
    }


def _compliant(real: pl.DataFrame, synthetic: pl.DataFrame, least: Fraction, seed: int) -> tuple[pl.DataFrame, ...]:
    if (counted := real.filter(pl.col("reason").is_null())).is_empty():
        return ()
    room = room_beside(amount(counted["size"].to_numpy()), least)
    return counted, synthetic[sample(synthetic["size"].to_numpy(), room, seed)]


def _written(real: Amount, synthetic: Amount) -> dict[str, Any]:
    return {**shares(real, synthetic), "real": real._asdict(), "synthetic": synthetic._asdict()}


def _uncounted(real: Side, judged: pl.DataFrame) -> pl.DataFrame:
    judged = judged.drop_nulls("reason")
    files, rows = files_and_rows(judged["place"].to_numpy())
    names = real.corpus.names.gather(files)
    return pl.DataFrame({"file": names, "row": rows, "reason": judged["reason"].cast(pl.String)})
