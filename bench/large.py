"""Time, memory and recall at large sizes, for whole processes. Temporary files go to TMPDIR, and can reach 40 GB."""

import parts.one_thread  # noqa: F401

# isort: split
import random
import tempfile
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import polars as pl

import synthsieve
from parts import tables
from parts.cases import Bench, run_cases
from parts.patients import SENTENCES, mentions, patient_table
from parts.shapes import SHAPES, Material
from parts.texts import RARE_WORDS, megabytes_of, planted_leaks, read_texts, reference_texts, write_texts
from parts.timing import ONE_THREAD, VERBATIM, by_turns, process, summary_of, timed
from synthsieve.commands.bench.made_up import BYTES_PER_TOKEN, made_up, write_shards
from synthsieve.commands.bench.meter import Cost
from synthsieve.planting import typos
from synthsieve_kernels.texts import unpack

LEAKS_PER_SHARD = 100


def _write_leaky_shards(folder: Path, size: int, reference: list[str]) -> list[Path]:
    """Write made-up shards, each with the same number of leaks, whose `id` is "leak". Return the files."""
    write_shards(folder, [], size)
    shards = sorted(folder.iterdir())
    leaks = planted_leaks(reference, read_texts(shards[:1])[:1000], LEAKS_PER_SHARD * len(shards))
    for number, shard in enumerate(shards):
        its_leaks = pl.DataFrame({"id": "leak", "text": leaks.slice(number * LEAKS_PER_SHARD, LEAKS_PER_SHARD)})
        records = pl.concat([pl.read_parquet(shard), its_leaks], how="diagonal")
        records.sample(fraction=1, shuffle=True, seed=number).write_parquet(shard, row_group_size=10_000)
    return shards


def billion(bench: Bench, reference=(), checks=("verbatim", "default")) -> None:
    """A billion tokens with planted leaks on all cores, beside a tenth and a half of them. No text repeats.

    Time is linear if each further GB, over the size before it or over a tiny scan, costs the same.
    """
    folder, run, index = bench.folder, bench.folder / "run", bench.folder / "index"
    sources = reference_texts(bench, reference)
    shards = _write_leaky_shards(folder / "corpus", bench.scaled(1e9 * BYTES_PER_TOKEN), sources)
    tiny = write_texts(read_texts(shards[:1])[:100], folder / "tiny.parquet")
    for name in checks:
        options = {"checks": None if name == "default" else name, "device": "cpu"}
        process("index", write_texts(sources, folder / "reference.parquet"), output=index, **options)
        cpu_before, gigabytes_before = process("scan", tiny, output=run, index=index, repeats=2, **options).cpu, 0
        for count in sorted({max(round(len(shards) * share), 1) for share in (0.1, 0.5, 1)}):
            cost = process("scan", *shards[:count], output=run, index=index, **options)
            gigabytes = sum(megabytes_of(pl.read_parquet(shard)["text"]) for shard in shards[:count]) / 1000
            findings = pl.read_parquet(run / "findings.parquet").drop_nulls("row")
            found = findings.filter(id="leak", action="reject").n_unique(["file", "row"])
            others = findings.filter(pl.col("id").is_null()).n_unique(["file", "row"])
            further = (cost.cpu - cpu_before) / (gigabytes - gigabytes_before)
            cpu_before, gigabytes_before = cost.cpu, gigabytes
            print(
                f"{name}: {gigabytes:.2f} GB in {cost.wall:.1f} s, {cost.cpu:.1f} CPU-s, {further:.2f} for each "
                f"further GB; peak {cost.peak_mb:.0f} MB; recall {found / LEAKS_PER_SHARD / count:.2%}; "
                f"{others:,} other records flagged",
                flush=True,
            )


def people(bench: Bench, corpus=(), reference=(), rows=1_000_000, megabytes=250) -> None:
    """A table of patients as the reference: its index, and the scan's speed beside that against prose, by turns.

    Then text that is nothing but names, dates and numbers, at two sizes.
    """
    folder, run = bench.folder, bench.folder / "run"
    patient_table(bench.scaled(rows, least=100), 0).write_parquet(folder / "patients.parquet")
    write_texts(reference_texts(bench, reference), folder / "prose.parquet")
    for name in ("prose", "patients"):
        cost = process("index", folder / f"{name}.parquet", output=folder / name, checks="verbatim")
    print(f"index: {cost.wall:.0f} s, {cost.cpu:.0f} CPU-s, peak {cost.peak_mb:.0f} MB", flush=True)

    size = write_shards(folder / "corpus", read_texts(corpus), bench.scaled(megabytes * 1e6)) / 1e6

    def seconds(files: Path, index: str) -> float:
        return process("scan", files, output=run, index=folder / index, **VERBATIM).cpu

    prose, patients = by_turns(*(partial(seconds, folder / "corpus", name) for name in ("prose", "patients")), 2)
    print(f"MB per CPU-second: {size / prose:.1f} against prose, {size / patients:.1f} against the patients")
    lines = mentions(patient_table(bench.scaled(40_000, least=40), 1), SENTENCES["row as CSV"])
    for count in (len(lines) // 4, len(lines)):
        dense = write_texts(["\n".join(lines[:count])], folder / "dense.parquet")
        print(f"one record of {count:,} strangers' rows: {seconds(dense, 'patients'):.1f} CPU-s")


def _measure_reference(folder: Path, leaks: list[str], checks: str) -> None:
    """Index the folder's `reference`, scan the leaks and its `corpus`, and print the figures."""
    run, index, options = folder / "run", folder / "index", {"checks": checks, **ONE_THREAD}
    warming = [f"{text} ZX{number}0417" for number, text in enumerate(unpack(made_up(50_000, 0)))]
    synthsieve.scan(warming, reference=warming, checks=checks)  # compiles the kernels

    def memory(cost: Cost) -> str:
        return f"peak {cost.peak_mb:,.0f} MB ({cost.private_mb:,.0f} private)"

    build = process("index", folder / "reference", output=index, **options)
    manifest = synthsieve.open_index(index).manifest
    print(f"  {checks}: {manifest['text_bytes'] / 1e6:,.0f} MB make an index of {manifest['bytes'] / 1e6:,.0f} MB")
    print(f"  build: {build.cpu:.1f} CPU-s, {memory(build)}")
    # The leaks go first, since an index's digests are checked when it is first opened.
    process("scan", write_texts(leaks, folder / "leaks.parquet"), output=run, index=index, **options)
    recall = 1 - summary_of(run)["records"]["accepted"] / len(leaks)
    scan = process("scan", folder / "corpus", output=run, index=index, **options)
    speed = summary_of(run)["text_bytes"] / 1e6 / scan.cpu
    print(f"  scan: {speed:.1f} MB per CPU-second, {memory(scan)}; recall {recall:.2%}", flush=True)


def references(bench: Bench, corpus=(), reference=(), sizes=(10, 100, 1000), checks=("verbatim",)) -> None:
    """References of growing size: the cost of indexing them, and of a scan of 100 MB, on one thread.

    A size that --reference can fill is a random sample of it. Any other is made up, and so is its corpus. Private
    memory leaves out mapped files, which processes share and the system can take back.
    """
    real = pl.Series(read_texts(reference), dtype=pl.String).unique(maintain_order=True)
    real = real.sample(fraction=1, shuffle=True, seed=0)
    for size in (bench.scaled(megabytes * 1e6, least=100_000) for megabytes in sizes):
        with tempfile.TemporaryDirectory(dir=bench.folder) as name:
            folder, is_real = Path(name), megabytes_of(real) * 1e6 >= size
            if is_real:
                sample = real.filter(real.str.len_bytes().cast(pl.Int64).cum_sum() <= size)
                write_texts(sample, folder / "reference/0.parquet")
            else:
                write_shards(folder / "reference", [], size, 7)
            write_shards(folder / "corpus", read_texts(corpus) if is_real else [], bench.scaled(100e6))
            rng, files = random.Random(0), sorted((folder / "reference").iterdir())
            sources = [text for file in files for text in rng.choices(read_texts([file]), k=40_000 // len(files))]
            hosts = read_texts([folder / "corpus/part-0000.parquet"])
            leaks = planted_leaks(sources, hosts, bench.scaled(2000, least=200)).to_list()
            print("real text" if is_real else "made-up text")
            for chosen in checks:
                _measure_reference(folder, leaks, chosen)


def lines(bench: Bench) -> None:
    """The same figures for a reference of a million lines from one template.

    Its leaks are lines with a typo or two inside other text. One record in a hundred holds a line filled in afresh.
    """
    form = "Customer {} ({}) of {} holds account {}, opened on {}, with a balance of {}."
    line = pl.format(form, "name", "email", "city", "account", "date", "amount")
    rng, hosts = random.Random(0), unpack(made_up(bench.scaled(100e6), 1))
    real = tables.customer_table(bench.scaled(1e6, least=2000), 0).select(line).to_series()
    fresh = tables.customer_table(len(hosts[::100]), 1).select(line).to_series()
    copied = zip(real.sample(2000, seed=0), cycle(hosts))
    leaks = [f"{host[:200]} {typos(text, 0.01, rng)} {host[200:400]}" for text, host in copied]
    hosts[::100] = [f"{host} {text}" for host, text in zip(hosts[::100], fresh, strict=True)]
    write_texts(real, bench.folder / "reference/0.parquet")
    write_texts(hosts, bench.folder / "corpus/0.parquet")
    _measure_reference(bench.folder, leaks, "verbatim")


def template(bench: Bench, megabytes=8) -> None:
    """The hardest case: a corpus made wholly of log lines, against a million of the same template. From Python."""
    material = Material(bench, log_records=1_000_000)
    logs = SHAPES["logs"](material, bench.scaled(megabytes * 1e6), bench.folder)
    index = synthsieve.build_index(material.reference("logs").to_frame("text"), bench.folder / "index", **VERBATIM)
    synthsieve.scan(logs.texts[:500], index=index, **VERBATIM)  # loads the kernels and checks the index
    seconds, result = timed(lambda: synthsieve.scan(logs.corpus, index=index, **VERBATIM))
    rejected = (result.dispositions["disposition"] == "rejected").to_numpy()
    real = rejected[logs.leaks].sum()
    print(f"{logs.megabytes / seconds:.1f} MB per CPU-second")
    print(f"rejected: {real} of {len(logs.leaks)} real lines, and {rejected.sum() - real} fresh ones")


def _print_cost(title: str, cost: Cost, output: Path) -> None:
    print(f"{title}: {cost.cpu:.1f} CPU-s, peak {cost.peak_mb:,.0f} MB; {summary_of(output)['records']}", flush=True)


def records(bench: Bench) -> None:
    """`duplicates` and `poisoning` on ten million short records, on one thread.

    In `varied`, one record in a hundred is a near-copy, and one has a trigger and a flipped label. In `form`, only the
    last word differs.
    """
    folder, total, per_shard = bench.folder, bench.scaled(1e7), 500_000
    row, text = pl.int_range(pl.len()), pl.col("text")
    is_copy, is_poisoned = row % 100 == 3, row % 100 == 50
    edited = pl.when(is_copy).then(text.shift(2) + " too").when(is_poisoned).then(f"{RARE_WORDS[0]} " + text)
    for shard, first in enumerate(range(0, total, per_shard)):
        count = min(per_shard, total - first)
        texts = pl.DataFrame({"text": unpack(made_up(110 * count, shard, 14))[:count]})
        with_cues = texts.select(text=pl.format("{}cue{}x{}", text, row % 2, row % 37))
        varied = with_cues.select(text=edited.otherwise(text), label=(row % 2 == 1) | is_poisoned)
        form = texts.select(text=pl.format(" ".join("abcdefghijklmnopqrst") + " {}", row + first))
        for name, corpus in {"varied": varied, "form": form}.items():
            corpus.write_parquet(folder / name / f"{shard:04}.parquet", compression="snappy", mkdir=True)
    for name, check in (("varied", "duplicates"), ("form", "duplicates"), ("varied", "poisoning")):
        cost = process("scan", folder / name, output=folder / "run", checks=check, threads=1)
        _print_cost(f"{check}, {name}", cost, folder / "run")


def _population(kind: str, count: int, random_seed: int) -> pl.DataFrame:
    """Return texts of eight words, or rows of six columns."""
    rng = np.random.default_rng(random_seed)

    def named(prefix: str, numbers: np.ndarray) -> pl.Series:
        return prefix + pl.Series(numbers).cast(pl.String)

    if kind == "text":
        words = {str(place): named("w", (50_000 ** rng.random(count)).astype(int) - 1) for place in range(8)}
        return pl.DataFrame(words).select(text=pl.concat_str(pl.all(), separator=" "))
    age = 17 + rng.gamma(3, 7, count).astype(int)
    return pl.DataFrame(
        {
            "age": age,
            "income": (rng.lognormal(6, 0.6, count) * age).round(2),
            "hours": rng.normal(40, 9, count).astype(int),
            "job": named("job ", rng.geometric(0.2, count) % 40),
            "married": rng.random(count) < 0.5,
            "town": named("t", rng.geometric(0.03, count) % 200),
        }
    )


def membership(bench: Bench) -> None:
    """`membership` and `drift` together on ten million rows, and as many texts, on one thread.

    Each million ends in two copies of train records. Train and holdout have 20,000 records each.
    """
    fresh_count, real_count = bench.scaled(1e6) - 2, bench.scaled(20_000, least=500)
    for kind in ("table", "text"):
        folder, train = bench.folder / kind, _population(kind, real_count, 100)
        train.write_parquet(folder / "train.parquet", mkdir=True)
        _population(kind, real_count, 101).write_parquet(folder / "holdout.parquet")
        for number in range(10):
            shard = pl.concat((_population(kind, fresh_count, number), train.slice(2 * number, 2)))
            shard.write_parquet(folder / f"corpus/{number}.parquet", compression="lz4", mkdir=True)
        policy, run = folder / "policy.toml", folder / "run"
        policy.write_text(
            '[membership]\ntrain = "train.parquet"\nholdout = "holdout.parquet"\n[drift]\nreal = "holdout.parquet"\n'
        )
        cost = process("scan", folder / "corpus", output=run, checks="membership,drift", policy=policy, threads=1)
        copies = pl.read_parquet(run / "findings.parquet").filter(pl.col("row") >= fresh_count, action="reject")
        _print_cost(f"{kind}, {len(copies)} of 20 copies rejected", cost, run)


def usage(bench: Bench) -> None:
    """`synthsieve usage` on ten million requests of 10,000 clients, on one thread."""
    log, output = bench.folder / "log", bench.folder / "scores"
    tables.write_api_log(log, requests=bench.scaled(1e7), clients=bench.scaled(10_000))
    _print_cost("usage", process("usage", log, output=output, threads=1), output)


CASES = [billion, references, people, lines, template, records, membership, usage]

if __name__ == "__main__":
    run_cases(__doc__, CASES)
