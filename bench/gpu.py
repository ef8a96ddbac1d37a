"""The GPU beside all cores of the same machine, in wall time. Each case checks that the two agree before it times them.

With no GPU, `TRITON_INTERPRET=1 python bench/gpu.py CASE --device cpu --scale 0.00001` tries the code.
"""

import os
import random
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import torch

import synthsieve
from parts.cases import Bench, run_cases
from parts.texts import corpus_texts, excerpt, megabytes_of, read_texts, reference_texts, write_texts
from parts.timing import process, summary_of
from synthsieve.commands.bench.made_up import BYTES_PER_TOKEN, write_shards
from synthsieve.planting import typos, words
from synthsieve_kernels.bleu import ngrams
from synthsieve_kernels.gpu import ngrams as gpu_ngrams
from synthsieve_kernels.gpu.neighbours import Neighbours
from synthsieve_kernels.normalise import normalise
from synthsieve_kernels.texts import Texts, pack

THREADS = len(os.sched_getaffinity(0))
BILLION_TOKENS = 1e9 * BYTES_PER_TOKEN


def _wall_seconds(work: Callable[[], object], repeats: int = 3, pick: Callable = statistics.median) -> float:
    """Return the median time of several calls, or the one that `pick` chooses, after a call to warm up."""
    seconds = []
    for _ in range(1 + repeats):
        started = time.perf_counter()
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - started)
    return pick(seconds[1:])


def _print_both(title: str, cpu: float, gpu: float) -> None:
    print(f"{title}, identical: CPU {cpu:.2f} s, GPU {gpu:.3f} s, {cpu / gpu:.1f}x")


def _print_device_time(work: Callable[[], object]) -> None:
    """Print the time that the card spends in kernels and copies, by torch's profiler, and what takes most of it."""
    if not torch.cuda.is_available():
        return
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        work()
        torch.cuda.synchronize()
    events = sorted(profile.key_averages(), key=lambda event: -event.self_device_time_total)
    total = sum(event.self_device_time_total for event in events)
    shares = ", ".join(f"{event.key[:32]} {event.self_device_time_total / total:.0%}" for event in events[:6])
    print(f"  device time {total / 1e6:.3f} s: {shares}")


def _batches(texts: list[str], batch_bytes: int, total_bytes: int) -> list[Texts]:
    """Return normalised batches, using the texts again until there are `total_bytes`."""
    step = max(int(min(batch_bytes, total_bytes) / statistics.fmean(map(len, texts))), 1)
    distinct = [normalise(pack(texts[at : at + step])) for at in range(0, len(texts), step)]
    count = max(round(total_bytes / statistics.fmean(len(batch.data) for batch in distinct)), 1)
    return [distinct[number % len(distinct)] for number in range(count)]


def ceilings(bench: Bench, device="cuda:0") -> None:
    """The card's limits: memory, copies from the host, and a half-precision product."""
    block = torch.randint(0, 255, (bench.scaled(1 << 30),), dtype=torch.uint8, device=device)
    pinned, side = torch.empty_like(block, device="cpu", pin_memory=block.is_cuda), bench.scaled(8192)
    square = torch.randn(side, side, dtype=torch.float16, device=device)
    print(f"{torch.cuda.get_device_name(device) if block.is_cuda else device}, {THREADS} cores, {torch.__version__}")
    print(f"memory {2 * len(block) / _wall_seconds(block.clone) / 1e9:,.0f} GB/s")
    print(f"from the host {len(block) / _wall_seconds(lambda: block.copy_(pinned)) / 1e9:.0f} GB/s")
    print(f"product {2 * side**3 / _wall_seconds(lambda: square @ square, repeats=9) / 1e12:.0f} TFLOP/s")


def neighbours(bench: Bench, device="cuda:0") -> None:
    """The search of `--thorough`: the nearest of 65,536 vectors for each of 32,768, beside plain torch."""
    rng, stored, queries, width = np.random.default_rng(0), bench.scaled(1 << 16, least=8), bench.scaled(1 << 15), 384
    vectors, asked = (rng.standard_normal((rows, width), np.float32) / width**0.5 for rows in (stored, queries))
    find = partial(Neighbours(vectors.astype(np.float16), device).nearest, asked)
    _rows, scores = find()
    assert np.abs(scores[:500] - (asked[:500] @ vectors.T).max(axis=1)).max() < 2e-3, "the neighbours differ"

    records, references = (torch.randn(rows, width, dtype=torch.float16, device=device) for rows in (queries, stored))
    fused = _wall_seconds(find)
    plain = _wall_seconds(lambda: [(tile @ references.T).max(dim=1) for tile in records.split(4096)], repeats=1)
    print(
        f"{fused * 1e3:.0f} ms, {2 * width * stored * queries / fused / 1e12:.0f} TFLOP/s; torch {plain * 1e3:.0f} ms"
    )
    _print_device_time(find)


def ngram_counts(bench: Bench, corpus=(), device="cuda:0") -> None:
    """The n-gram counts of self-BLEU, for over 100 million tokens."""
    batches = _batches(corpus_texts(bench, corpus, 480e6), 4 << 20, bench.scaled(0.11 * BILLION_TOKENS))
    groups = np.zeros(sum(len(batch.offsets) - 1 for batch in batches), np.int64)
    with ThreadPoolExecutor(THREADS) as threads:
        on_cpu = partial(ngrams.count_ngrams, batches, groups, threads.map, THREADS)
        on_gpu = partial(gpu_ngrams.count_ngrams, batches, groups, device, threads.map)
        counts = on_cpu()
        assert all(map(np.array_equal, counts, on_gpu())), "the counts differ"
        _print_both(f"{counts.lengths.sum():,} tokens", _wall_seconds(on_cpu, repeats=2), _wall_seconds(on_gpu))
        _print_device_time(on_gpu)


def self_bleu(bench: Bench, corpus=(), device="cuda") -> None:
    """`self_bleu` of 448 MB, from strings to scores."""
    write_shards(bench.folder, read_texts(corpus), bench.scaled(448e6))
    texts = pl.read_parquet(bench.folder)["text"]
    on_cpu, on_gpu = (partial(synthsieve.self_bleu, texts, device=name) for name in ("cpu", device))
    assert np.array_equal(on_cpu(), on_gpu()), "the scores differ"
    _print_both(f"{megabytes_of(texts):.0f} MB", _wall_seconds(on_cpu, pick=min), _wall_seconds(on_gpu, pick=min))


def _leaks(reference: list[str], count: int) -> list[str]:
    """Return near-copies, by turns with passages edited too far to be copies."""
    rng, sources = random.Random(0), [text for text in reference if len(text) > 800]
    passages = [excerpt(source, 400, rng) for source in rng.choices(sources, k=count)]
    return [typos(text, 0.05, rng) if n % 2 else words(text, 0.45, rng) for n, text in enumerate(passages)]


def _print_agreement(cpu: pl.DataFrame, gpu: pl.DataFrame) -> None:
    paraphrase, planted = pl.col("check") == "paraphrase", pl.col("file").str.ends_with("leaks.parquet")
    assert cpu.filter(~paraphrase).equals(gpu.filter(~paraphrase)), "findings other than paraphrases differ"
    place = ["check", "kind", "file", "row", "start", "end", "reference_id", "reference_start", "reference_end"]
    both = cpu.filter(paraphrase).join(gpu, on=place)
    gap = (both["score"] - both["score_right"]).abs().max() or 0
    print(f"  paraphrase scores within {gap:.4f}; {len(cpu.filter(~paraphrase)):,} other findings identical")
    for name, chosen in {"planted": planted, "other": ~planted}.items():
        by_cpu, by_gpu = (set(found.filter(paraphrase, chosen).select("file", "row").rows()) for found in (cpu, gpu))
        print(f"  {name} records with a paraphrase: CPU {len(by_cpu)}, GPU {len(by_gpu)}, both {len(by_cpu & by_gpu)}")


def scans(bench: Bench, corpus=(), reference=(), model=None, device="cuda") -> None:
    """Whole scans of a billion tokens and of a twentieth of them, from Parquet, each in a process of its own."""
    folder, run, index = bench.folder, bench.folder / "run", bench.folder / "index"
    sources, texts, whole, twentieth = reference_texts(bench, reference), read_texts(corpus), folder / "a", folder / "b"
    for shards, size in {whole: BILLION_TOKENS, twentieth: BILLION_TOKENS / 20}.items():
        write_shards(shards, texts, bench.scaled(size))
        write_texts(_leaks(sources, bench.scaled(1000, least=10)), shards / "leaks.parquet")
    indexing = process("index", write_texts(sources, folder / "reference.parquet"), output=index, model=model)
    print(f"index of {megabytes_of(sources):.0f} MB: {indexing.wall:.1f} s", flush=True)

    def scan(shards: Path, device: str, checks: str | None = None) -> pl.DataFrame:
        cost, summary = process("scan", shards, output=run, index=index, checks=checks, device=device), summary_of(run)
        on_gpu = [stage for stage, where in summary["devices"].items() if where != "cpu"]
        title = f"{summary['text_bytes'] / 1e9:.2f} GB, {checks or 'default checks'}, {device}"
        print(f"{title}: {cost.wall:.1f} s; on the GPU: {on_gpu}\n  {summary['seconds']}", flush=True)
        return pl.read_parquet(run / "findings.parquet")

    print("first use, which compiles:")
    scan(twentieth, device)
    print("compiled:")
    _print_agreement(scan(twentieth, "cpu"), scan(twentieth, device))
    assert scan(whole, "cpu", "verbatim").equals(scan(whole, device, "verbatim")), "the findings differ"
    scan(whole, "auto")


CASES = [ceilings, neighbours, ngram_counts, self_bleu, scans]

if __name__ == "__main__":
    run_cases(__doc__, CASES)
