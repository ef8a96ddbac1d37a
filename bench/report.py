"""The time and size of `report.html` for the demo's findings and for very many.

python bench/report.py [--findings 1000000]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import synthsieve
from synthsieve.commands.demo import REFERENCE, sample_records
from synthsieve.report.page import write_report
from synthsieve.results.findings import REPORT_FILE
from timing import cpu_seconds

FILES, ROW_GROUP = 100, 1 << 17


def measure(run: Path, summary: dict, title: str) -> None:
    (run / REPORT_FILE).unlink()
    seconds = cpu_seconds(lambda: write_report(run, summary, [], snippets=False))
    print(f"{title}: {seconds:.3f} CPU-s, {(run / REPORT_FILE).stat().st_size / 1000:.0f} KB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--findings", type=int, default=1_000_000)
    count, rng = parser.parse_args().findings, np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        run, corpus = Path(name), pl.DataFrame(sample_records())
        result = synthsieve.scan(corpus, run, reference=[*REFERENCE.values()], checks="verbatim,diversity")
        measure(run, result.summary, "the demo")

        # Every fourth record is a copy, and hardly two are of the same passage.
        file, row = np.divmod(np.arange(4 * count), -(-4 * count // FILES))
        records = pl.DataFrame({"file": file.astype(np.uint32), "row": row}).with_columns(
            disposition=pl.Series(["rejected", "accepted", "accepted", "accepted"])[np.arange(4 * count) % 4],
            generator=pl.format("model-{}", pl.col("row") % 7),
        )
        records.write_parquet(run / "dispositions.parquet", row_group_size=ROW_GROUP)
        start, copy = rng.integers(0, 20_000, count), result.findings.filter(kind="copy")
        copy[np.zeros(count, int)].with_columns(
            records[::4].select("row", file=pl.format("part-{}.jsonl", "file")),
        ).with_columns(
            reference_id=pl.Series(rng.integers(0, 10_000, count)).cast(pl.String),
            reference_start=start,
            reference_end=start + 300,
            score=rng.uniform(0.85, 1, count),
        ).write_parquet(run / "findings.parquet", row_group_size=ROW_GROUP)
        inputs = [{**result.summary["inputs"][0], "name": f"part-{number}.jsonl"} for number in range(FILES)]
        measure(run, result.summary | {"inputs": inputs}, f"{count:,} findings")


if __name__ == "__main__":
    main()
