"""Made-up tables and logs, seeded and of any size."""

import random
from pathlib import Path

import numpy as np
import polars as pl

from synthsieve.commands.bench.made_up import write_shards

_REQUESTS_PER_SHARD = 250_000
_STAMP = {
    "generator_model_id": "acme/writer",
    "generation_temperature": 0.8,
    "generation_prompt_hash": "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
    "generated_by": "data team",
    "base_dataset": "tickets",
    "base_dataset_version": "7",
}


def _names(count: int, random_seed: int) -> pl.Series:
    syllables = [a + b + c for a in "bcdfghklmnprstvw" for b in "aeiou" for c in ("", "n", "r")]
    rng = random.Random(random_seed)
    return pl.Series(["".join(rng.choices(syllables, k=rng.randint(2, 3))).title() for _ in range(count)])


def customer_table(rows: int, random_seed: int) -> pl.DataFrame:
    """Return customers whose names come from short lists. An e-mail address follows its name, a city its postcode."""
    rng = np.random.default_rng(random_seed)

    def skewed(count: int) -> np.ndarray:
        return (count * rng.random(rows) ** 2).astype(np.int64)

    first, last, postcode = _names(1000, 1).gather(skewed(1000)), _names(5000, 2).gather(skewed(5000)), skewed(20_000)
    return pl.DataFrame(
        {
            "name": first + " " + last,
            "email": first + "." + last + pl.Series(rng.integers(0, 1000, rows)).cast(pl.String) + "@example.org",
            "account": rng.integers(10**11, 10**12, rows),
            "date": pl.Series(rng.integers(-10_000, 12_000, rows), dtype=pl.Int32).cast(pl.Date),
            "postcode": 10_000 + postcode,
            "city": _names(2000, 3).gather(postcode // 10),
            "sex": rng.choice(["Female", "Male"], rows),
            "plan": rng.choice(["basic", "standard", "premium"], rows),
            "amount": rng.lognormal(6, 1, rows).round(2),
        }
    )


def outcome_table(rows: int) -> pl.DataFrame:
    """Return people whose `label` depends a little on sex and race, with a `guess` that is wrong one time in ten."""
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


def write_membership_tables(folder: Path, rows: int, table: Path | None = None) -> list[str]:
    """Deal a table into train, holdout and a corpus of which a fifth is from train. Return the column names."""
    if table:
        whole = pl.read_parquet(table).drop("id", strict=False)
    else:
        rng = np.random.default_rng(0)
        numbers = {f"n{n}": rng.lognormal(size=3 * rows) for n in range(6)}
        categories = {f"c{n}": np.char.add("v", (rng.zipf(1.7, 3 * rows) % 12).astype(str)) for n in range(9)}
        whole = pl.DataFrame(numbers | categories)
    train, fresh, holdout = whole.sample(3 * rows, shuffle=True, seed=0).iter_slices(rows)
    corpus = pl.concat((train[: rows // 5], fresh[rows // 5 :]))
    for name, frame in {"train": train, "corpus": corpus, "holdout": holdout}.items():
        frame.write_parquet(folder / f"{name}.parquet", mkdir=True)
    return whole.columns


def write_stamped(folder: Path, texts: list[str], size: int) -> pl.DataFrame:
    """Write `bare/`, the same records with provenance as `stamped.parquet`, and a `policy.toml` that they meet.

    Return the stamped records. Each has its own time and seed, and one of three generator versions.
    """
    write_shards(folder / "bare", texts, size)
    row = pl.int_range(pl.len())
    stamped = pl.read_parquet(folder / "bare").with_columns(
        generator_model_version=pl.format("v{}", row % 3),
        generation_timestamp=pl.from_epoch(1_741_083_300 + row).dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        seed=row,
        **{name: pl.lit(value) for name, value in _STAMP.items()},
    )
    stamped.write_parquet(folder / "stamped.parquet")
    entry = '[[generator]]\nid = "acme/writer"\nversion = "v{}"\nstatus = "active"\nlicence = "Apache-2.0"\n'
    (folder / "generators.toml").write_text("".join(map(entry.format, range(3))))
    policy = '[provenance]\nregistry = "generators.toml"\n[licence]\ndatasets = { tickets = "MIT OR CC-BY-4.0" }\n'
    (folder / "policy.toml").write_text(policy)
    return stamped


def write_api_log(folder: Path, requests: int, clients: int) -> None:
    """Write a week of distinct prompts in random order. One client sends half, which no split by client can bound."""
    rng = np.random.default_rng(0)
    outputs = pl.Series(rng.zipf(1.1, (50_000, 20)) % 20_000).cast(pl.List(pl.String)).list.join(" ")
    for first in range(0, requests, _REQUESTS_PER_SHARD):
        rows = min(_REQUESTS_PER_SHARD, requests - first)
        client = np.where(rng.random(rows) < 0.5, 0, rng.integers(clients, size=rows))
        pl.select(
            client=pl.format("client-{}", pl.Series(client)),
            timestamp=pl.Series(1_750_000_000_000 + rng.integers(7 * 86_400_000, size=rows)).cast(pl.Datetime("ms")),
            prompt=pl.format("Explain case {} in plain words", pl.int_range(first, first + rows)),
            output=outputs.gather(rng.integers(len(outputs), size=rows)),
        ).write_parquet(folder / f"{first}.parquet", mkdir=True)


def log_lines(count: int, random_seed: int) -> pl.Series:
    """Return one-line records of about 150 bytes from a single template."""
    rng = np.random.default_rng(random_seed)

    def number(low: int, high: int) -> pl.Series:
        return pl.Series(rng.integers(low, high, count))

    def one_of(*choices: str) -> pl.Series:
        return pl.Series(choices).gather(rng.integers(0, len(choices), count))

    return pl.select(
        pl.format(
            "{} {} gateway: user {} from 10.{}.{}.{} requested /api/v2/{}/{} and got status {} in {} ms, session {}",
            (number(1_700_000_000, 1_730_000_000) * 1000).cast(pl.Datetime("ms")).dt.strftime("%Y-%m-%d %H:%M:%S"),
            one_of("INFO", "INFO", "WARN"),
            number(100_000, 1_000_000),
            *(number(0, 256) for _ in range(3)),
            one_of("orders", "invoices", "patients", "messages"),
            number(10_000, 100_000),
            one_of("200", "200", "404", "500"),
            number(1, 2000),
            number(10**9, 10**10),
        )
    ).to_series()
