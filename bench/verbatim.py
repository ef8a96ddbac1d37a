"""`scan --checks verbatim` beside its peers: speed, threads, memory, start-up and recall.

    python bench/verbatim.py [--corpus A.parquet ...] [--reference B.parquet ...] [--megabytes 1000] [--all-peers]

Files need a `text` column; with none, text is made up. Our figures are for the whole process, with a built index.
The peers' leave out start-up, indexing and reading. Recall is of edited passages planted in the corpus's texts.
"""

import argparse
import json
import os
import random
import tempfile
import time
from pathlib import Path

os.environ["POLARS_MAX_THREADS"] = os.environ["RAYON_NUM_THREADS"] = "1"

import polars as pl

import peers
import synthsieve
from corpora import read_texts, texts_or_made_up
from synthsieve.commands.bench.hardware import describe_hardware
from synthsieve.commands.bench.made_up import write_shards
from synthsieve.commands.bench.meter import Cost, command
from synthsieve.planting import EDITS


def planted(reference: list[str], hosts: list[str], count: int = 2000) -> pl.Series:
    rng, sources, leaks = random.Random(0), [text for text in reference if len(text) > 1000], []
    while len(leaks) < count:
        source, length, host = rng.choice(sources), rng.choice([150, 300, 600, 1000]), rng.choice(hosts)
        passage = " ".join(source[(at := rng.randrange(len(source) - length)) : at + length].split())
        copy = rng.choice(list(EDITS.values()))(passage, rng.uniform(0, 0.15), rng)
        if len(copy) > 120 and synthsieve.ratio(" ".join(copy.lower().split()), passage.lower()) > 0.85:
            leaks.append(rng.choice([copy, f"{host[:300]} {copy} {host[300:600]}"]))
    return pl.Series(leaks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--corpus", type=Path, nargs="*", default=[])
    parser.add_argument("--reference", type=Path, nargs="*", default=[])
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--all-peers", action="store_true", help="also the slow ones")
    parser.add_argument("--json", type=Path, help="write recall and speed here, for plot.py")
    options = parser.parse_args()
    reference, texts = texts_or_made_up(options.reference, 27_000_000, seed=0), read_texts(options.corpus)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pl.DataFrame({"text": reference}).write_parquet(folder / "reference.parquet")
        sizes = {"large": options.megabytes, "tenth": options.megabytes / 10, "tiny": 0.05}
        sizes = {part: write_shards(folder / part, texts, int(size * 1e6)) / 1e6 for part, size in sizes.items()}
        sample = pl.read_parquet(folder / "large/part-0000.parquet")["text"]
        leaks = planted(reference, sample.to_list())

        common = ("--checks", "verbatim", "--device", "cpu", "--overwrite", "--threads")
        indexing = command("index", folder / "reference.parquet", "-o", folder / "index", *common, 1, repeats=2)
        index_mb = synthsieve.open_index(folder / "index").manifest["bytes"] / 1e6

        def scan(part: str, threads: int) -> Cost:
            return command(
                "scan", folder / part, "--index", folder / "index", "-o", folder / "run", *common, threads, repeats=3
            )

        tiny, tenth, one, two = scan("tiny", 1), scan("tenth", 2), scan("large", 1), scan("large", 2)
        found = synthsieve.scan(leaks, index=folder / "index", checks="verbatim").summary["records"]["rejected"]

    speed = sizes["large"] / one.cpu
    print(f"{'':<18}{'MB/CPU-s':>9}{'ours/it':>9}{'recall':>8}{'indexing, CPU-s':>17}")
    print(f"{'synthsieve':<18}{speed:>9.1f}{1:>9.1f}{found / len(leaks):>8.1%}{indexing.cpu:>17.1f}")
    scanners = {"synthsieve": {"mb_per_cpu_second": speed, "recall": found / len(leaks)}}
    others = [(peers.datasketch_usual, 4), (peers.rensa_tuned, 40)] if options.all_peers else []
    for peer, thinning in [(peers.rensa_usual, 1), *others]:
        part, started = sample.gather_every(thinning), time.process_time()
        scanner, built = peer(pl.Series(reference)), time.process_time()
        scanner(part)
        theirs = part.str.len_bytes().sum() / 1e6 / (time.process_time() - built)
        recall = sum(scanner(leaks)) / len(leaks)
        scanners[peer.__name__] = {"mb_per_cpu_second": theirs, "recall": recall}
        print(f"{peer.__name__:<18}{theirs:>9.1f}{speed / theirs:>9.1f}{recall:>8.1%}{built - started:>17.1f}")
    print(
        f"{sizes['large']:.0f} MB: {one.wall:.2f} s on one thread, {two.wall:.2f} s on two, {one.wall / two.wall:.2f}x"
    )
    print(
        f"peak memory: {tenth.peak_mb:.0f} MB for a tenth, {two.peak_mb:.0f} MB for all; the index is {index_mb:.0f} MB"
    )
    print(f"tiny scan {tiny.wall:.2f} s, --help {command('--help', repeats=3).wall:.2f} s")
    if options.json:
        options.json.write_text(json.dumps({"hardware": describe_hardware([]), "scanners": scanners}, indent=2))


if __name__ == "__main__":
    main()
