"""Simulated API logs."""

import numpy as np
import polars as pl

NOON = 1_750_075_200  # in UTC, so that a day's requests fall on two dates


def essays(count, seed=0, words=25):
    """Texts that share common words, but few phrases."""
    ranks = np.random.default_rng(seed).zipf(1.1, (count, words)) % 20_000
    return pl.Series(ranks).cast(pl.List(pl.String)).list.join(" ")


def traffic(client, per_minute, minutes, *, repeats=1, outputs=None, start=NOON):
    """Evenly spaced requests, in which each prompt is sent `repeats` times."""
    count = round(per_minute * minutes)
    texts = essays(min(count, 5000)) if outputs is None else pl.Series(outputs)
    step = pl.int_range(count)
    return pl.select(
        client=pl.lit(client),
        timestamp=start + step * 60 / per_minute,
        prompt=pl.format("Tell me about case {}", step // repeats),
        output=pl.lit(texts).gather(step % len(texts)),
    )


def collector(client="collector", minutes=12):
    return traffic(client, 150, minutes, outputs=["positive", "negative", "neutral"])


def by_client(sessions):
    return {row["client"]: row for row in sessions.to_dicts()}
