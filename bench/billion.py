"""A billion tokens with planted leaks: time, peak memory and recall, beside shares of them.

    python bench/billion.py [--tokens 1e9] [--checks verbatim default] [--shares 0.1 0.5 1]
        [--reference A.parquet ...] [--folder DIR]

Every shard is made up afresh, so nothing repeats. Each holds the same number of edited passages of the reference.
Time is linear if each further GB, over the share before it or over a tiny scan, costs the same.
"""

import argparse
import tempfile
from pathlib import Path

from verbatim import planted  # isort: skip (it sizes the thread pools)
import polars as pl

from corpora import texts_or_made_up
from synthsieve.commands.bench.made_up import BYTES_PER_TOKEN, write_shards
from synthsieve.commands.bench.meter import command

LEAKS_PER_SHARD = 100


def make_corpus(folder: Path, size: int, reference: list[str]) -> None:
    write_shards(folder, [], size)
    shards = sorted(folder.iterdir())
    hosts = pl.read_parquet(shards[0])["text"][:1000].to_list()
    leaks = planted(reference, hosts, LEAKS_PER_SHARD * len(shards))
    for number, shard in enumerate(shards):
        own = pl.DataFrame({"id": "leak", "text": leaks[number * LEAKS_PER_SHARD :][:LEAKS_PER_SHARD]})
        records = pl.concat([pl.read_parquet(shard), own], how="diagonal")
        records.sample(fraction=1, shuffle=True, seed=number).write_parquet(shard, row_group_size=10_000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tokens", type=float, default=1e9)
    parser.add_argument("--checks", nargs="+", default=["verbatim", "default"])
    parser.add_argument("--shares", type=float, nargs="+", default=[0.1, 0.5, 1])
    parser.add_argument("--reference", type=Path, nargs="*", default=[])
    parser.add_argument("--folder", type=Path, help="keep the corpus and the index here, for the next run")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder, run = options.folder or Path(name), Path(name) / "run"
        if not (folder / "index").exists():
            reference = texts_or_made_up(options.reference, 27_000_000, seed=0)
            make_corpus(folder / "corpus", int(options.tokens * BYTES_PER_TOKEN), reference)
            pl.DataFrame({"text": reference}).write_parquet(folder / "reference.parquet")
            command("index", folder / "reference.parquet", "-o", folder / "index")
        shards = sorted((folder / "corpus").iterdir())
        pl.read_parquet(shards[0])[:100].write_parquet(tiny := Path(name) / "tiny.parquet")
        for checks in options.checks:
            chosen = () if checks == "default" else ("--checks", checks)
            common = ("--index", folder / "index", "-o", run, "--overwrite", "--device", "cpu", *chosen)
            cpu_before, size_before = command("scan", tiny, *common, repeats=2).cpu, 0
            for part in (shards[: max(round(len(shards) * share), 1)] for share in options.shares):
                cost = command("scan", *part, *common)
                size = sum(pl.read_parquet(shard)["text"].str.len_bytes().sum() for shard in part)
                flagged = pl.read_parquet(run / "findings.parquet").drop_nulls("row")
                found = flagged.filter(id="leak", action="reject").n_unique(["file", "row"])
                others = flagged.filter(pl.col("id").is_null()).n_unique(["file", "row"])
                further = (cost.cpu - cpu_before) / (size - size_before) * 1e9
                cpu_before, size_before = cost.cpu, size
                print(
                    f"{checks}: {size / 1e9:.2f} GB in {cost.wall:.1f} s, {cost.cpu:.1f} CPU-s; "
                    f"{further:.2f} for each further GB; peak {cost.peak_mb:.0f} MB; "
                    f"recall {found / LEAKS_PER_SHARD / len(part):.2%}; {others:,} other records flagged",
                    flush=True,
                )


if __name__ == "__main__":
    main()
