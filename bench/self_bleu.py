"""Self-BLEU beside fast-bleu, on one thread, in CPU time.

    python bench/self_bleu.py [TEXTS.parquet] [--field text] [--count 10000]

Without a file it makes texts with Zipf-distributed words. synthsieve's time includes normalising and tokenising;
fast-bleu is handed the same tokens ready-made. The means differ a little if there are texts under four tokens, where
fast-bleu departs from NLTK.
"""

import argparse
import os
from itertools import pairwise

os.environ["OMP_NUM_THREADS"] = os.environ["POLARS_MAX_THREADS"] = "1"
if hasattr(os, "sched_setaffinity"):  # fast-bleu starts a thread for every core
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import numpy as np
import polars as pl
from fast_bleu import SelfBLEU

from synthsieve.commands.self_bleu import self_bleu
from synthsieve_kernels.bleu.tokens import tokenise
from synthsieve_kernels.normalise import normalise
from synthsieve_kernels.texts import pack
from timing import timed

TARGET = 50


def made_texts(count: int) -> list[str]:
    rng = np.random.default_rng(0)
    return [" ".join(f"w{rank:x}" for rank in rng.zipf(1.2, rng.integers(20, 180)) % 50_000) for _ in range(count)]


def token_lists(texts: list[str]) -> list[list[str]]:
    hashes, offsets = tokenise(normalise(pack(texts)), np.zeros(len(texts), np.int64))
    names = np.unique(hashes, return_inverse=True)[1].astype(str).tolist()
    return [names[start:end] for start, end in pairwise(offsets)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", nargs="?")
    parser.add_argument("--field", default="text")
    parser.add_argument("--count", type=int, default=10_000)
    options = parser.parse_args()
    if options.path:
        column = pl.read_parquet(options.path, columns=[options.field]).to_series().drop_nulls()
        texts = column.sample(min(options.count, len(column)), seed=0).to_list()
    else:
        texts = made_texts(options.count)
    tokens = token_lists(texts)

    self_bleu(texts[:2])  # loads the kernels
    runs = [timed(lambda: self_bleu(texts, threads=1, device="cpu")) for _ in range(5)]
    ours, scores = float(np.median([seconds for seconds, _ in runs])), runs[0][1]
    theirs, their_scores = timed(lambda: SelfBLEU(tokens, {4: (0.25,) * 4}, auto_reweight=True).get_score()[4])

    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    print(f"{len(texts):,} texts, {sum(map(len, tokens)):,} tokens, {megabytes:.1f} MB")
    print(f"synthsieve  {ours:8.3f} s  {megabytes / ours:7.2f} MB/s  mean {scores.mean():.6f}")
    print(f"fast-bleu   {theirs:8.3f} s  {megabytes / theirs:7.2f} MB/s  mean {np.mean(their_scores):.6f}")
    print(f"{theirs / ours:.0f} times fast-bleu (target {TARGET})")
    return int(theirs / ours < TARGET)


if __name__ == "__main__":
    raise SystemExit(main())
