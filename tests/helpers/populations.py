"""Made-up populations with long tails, for the checks that compare a corpus with real data."""

import numpy as np
import polars as pl

from synthsieve import scan


def census(count, seed):
    rng = np.random.default_rng(seed)
    age = 17 + rng.gamma(3, 7, count).astype(int)
    return pl.DataFrame(
        {
            "id": [f"r{seed}-{number}" for number in range(count)],
            "age": age,
            "income": (rng.lognormal(6, 0.6, count) * age).round(2),
            "hours_per_week": rng.normal(40, 9, count).astype(int),
            "job": [None if rank == 3 else f"job {rank % 40}" for rank in rng.zipf(1.5, count)],
            "married": rng.random(count) < age / 90,
            "born": np.datetime64("2020-01-01") - age * 365 - rng.integers(0, 365, count),
        }
    )


def people(count, seed):
    """Return a census with more columns, so that few rows are near each other, and a label that follows from some."""
    rng, rows = np.random.default_rng([seed, 1]), census(count, seed).drop("born")
    answers = {f"q{number}": rng.choice(list("abcd"), count) for number in range(8)}
    label = (rows["income"].log() + rows["married"] + rng.normal(0, 0.5, count) > 10.2).cast(pl.Int64)
    return rows.with_columns(**answers, label=label)


def shuffled(rows, *columns):
    """Return the rows with each of these columns, or of all, in an order of its own."""
    return rows.with_columns(rows[name].shuffle(seed) for seed, name in enumerate(columns or rows.columns))


def survey(count, seed):
    """Return answers with so few possible rows that most have twins."""
    rng = np.random.default_rng(seed)
    return pl.DataFrame({f"q{number}": [f"a{rank % 5}" for rank in rng.zipf(1.6, count)] for number in range(5)})


def notes(count, seed, vocabulary=20_000):
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, vocabulary + 1)
    lengths = 8 + rng.lognormal(3, 0.5, count).astype(int)
    words = np.split(rng.choice(vocabulary, lengths.sum(), p=shares / shares.sum()), lengths.cumsum()[:-1])
    return pl.DataFrame({"text": [" ".join(f"w{word}" for word in text) for text in words]})


def noisy(rows, size=0.02):
    rng = np.random.default_rng(0)
    if "text" in rows.columns:
        texts = [" ".join("x" if rng.random() < 5 * size else word for word in text.split()) for text in rows["text"]]
        return rows.with_columns(text=pl.Series(texts))
    return rows.with_columns(pl.col("income") * pl.Series(rng.normal(1, size, len(rows))))


def saved(folder, name, rows):
    if not isinstance(rows, pl.DataFrame):
        return rows
    rows.write_parquet(path := folder / f"{name}.parquet")
    return path


def run(check, folder, corpus, scanning=(), **section):
    section = {key: saved(folder, key, value) for key, value in section.items()}
    return scan(corpus, checks=check, policy={check: section}, **{"threads": 1, **dict(scanning)})
