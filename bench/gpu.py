"""The GPU beside the same machine's CPU: agreement first, then each stage, then the whole scan.

    python bench/gpu.py [--tokens 1e9] [--only kernels|scan] [--corpus A.parquet ...] [--reference B.parquet ...]

With no files it makes its own text. The kernel part needs only NumPy, Numba and torch (with its Triton).
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch

from corpora import texts_or_made_up
from synthsieve.commands.bench.made_up import BYTES_PER_TOKEN
from synthsieve_kernels.bleu import ngrams
from synthsieve_kernels.copies.layout import build_table
from synthsieve_kernels.copies.rule import text_sizes
from synthsieve_kernels.copies.votes import find_candidates
from synthsieve_kernels.gpu import ngrams as gpu_ngrams
from synthsieve_kernels.gpu.candidates import CandidateFinder
from synthsieve_kernels.gpu.neighbours import NeighbourFinder
from synthsieve_kernels.gpu.worker import worker_for
from synthsieve_kernels.normalise import normalise
from synthsieve_kernels.semantic.pooling import UNIT, WordTable, pool
from synthsieve_kernels.semantic.windows import Bags
from synthsieve_kernels.texts import Texts, pack

DEVICE = "cuda:0"
THREADS = len(os.sched_getaffinity(0))


def timed(work: Callable[[], object], repeats: int = 3) -> float:
    """The median wall time, after one run to warm up."""
    times = []
    for _ in range(repeats + 1):
        torch.cuda.synchronize()
        started = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


def device_time(work: Callable[[], object]) -> float:
    """The seconds that the card spends in kernels and copies, by torch's profiler."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        work()
        torch.cuda.synchronize()
    events = sorted(profile.key_averages(), key=lambda event: -event.self_device_time_total)
    total = sum(event.self_device_time_total for event in events)
    print("    " + ", ".join(f"{event.key[:32]} {event.self_device_time_total / total:.0%}" for event in events[:6]))
    return total / 1e6


def ceilings() -> None:
    block = torch.randint(0, 255, (1 << 30,), dtype=torch.uint8, device=DEVICE)
    pinned = torch.empty_like(block, device="cpu", pin_memory=True)
    square = torch.randn(8192, 8192, dtype=torch.float16, device=DEVICE)
    print(f"{torch.cuda.get_device_name()}, {THREADS} cores, torch {torch.__version__}")
    print(
        f"ceilings: device memory {2 * len(block) / timed(block.clone) / 1e9:,.0f} GB/s,"
        f" host to device {len(block) / timed(lambda: block.copy_(pinned)) / 1e9:.0f} GB/s,"
        f" half-precision product {2 * 8192**3 / timed(lambda: square @ square, 9) / 1e12:.0f} TFLOP/s"
    )


def batches_of(texts: list[str], size: int, total: float) -> list[Texts]:
    """Normalised batches of about `size` bytes, the texts being used again until there are `total` bytes."""
    step = max(int(size * len(texts) / sum(map(len, texts))), 1)
    distinct = [normalise(pack(texts[at : at + step])) for at in range(0, len(texts), step)]
    count = round(total / statistics.mean(len(batch.data) for batch in distinct))
    return [distinct[number % len(distinct)] for number in range(count)]


def seeds(corpus: list[str], reference: list[str], size: float, threads: ThreadPoolExecutor) -> None:
    sources = normalise(pack(reference))
    table, _ = build_table(sources, text_sizes(sources))
    finder, batches = CandidateFinder(table, worker_for(DEVICE)), batches_of(corpus, 16 << 20, size)
    for batch in (*batches[:6], normalise(pack(reference[::20]))):
        assert np.array_equal(finder(batch), find_candidates(batch, table)), "the candidates differ"
    cpu = timed(lambda: list(threads.map(lambda batch: len(find_candidates(batch, table)), batches)), 1)
    gpu = timed(lambda: list(threads.map(lambda batch: len(finder(batch)), batches)), 1)
    print(f"seeds and votes, {size / 1e9:.1f} GB, identical: CPU {cpu:.2f} s, GPU {gpu:.2f} s, {cpu / gpu:.1f}x")
    print(f"    device time {device_time(lambda: [len(finder(batch)) for batch in batches]):.2f} s")


def neighbours(stored: int = 200_000, queries: int = 130_000) -> None:
    rng = np.random.default_rng(0)
    table = WordTable(rng.integers(-40, 40, (30_000, 256), np.int8), rng.random(30_000, np.float32))
    bags = Bags(np.arange(stored + queries + 1) * 16, rng.integers(0, 30_000, (stored + queries) * 16, np.int32))
    vectors = (pool(bags, np.arange(stored), table) * UNIT).round().astype(np.int8)
    chosen = np.arange(stored, stored + queries)
    finder = NeighbourFinder(table, vectors, 8, worker_for(DEVICE))
    exact = -np.sort(-(pool(bags, chosen[:500], table) @ vectors.T.astype(np.float32)) / UNIT)[:, :8]
    error = np.abs(finder(bags, chosen)[1][:500] - exact).max()
    assert error < 1e-3, "the neighbours differ"
    fused = timed(lambda: finder(bags, chosen))
    ours, theirs = (torch.randn(rows, 256, dtype=torch.float16, device=DEVICE) for rows in (queries, stored))
    plain = timed(lambda: [(tile @ theirs.T).topk(8) for tile in ours.split(4096)], 1)
    print(
        f"top 8 of {stored:,} for {queries:,} windows, within {error:.0e}: {fused * 1e3:.0f} ms,"
        f" {2 * 256 * stored * queries / fused / 1e12:.0f} TFLOP/s; torch's product and topk {plain * 1e3:.0f} ms"
    )
    device_time(lambda: finder(bags, chosen))


def ngram_counts(corpus: list[str], threads: ThreadPoolExecutor) -> None:
    pieces = batches_of(corpus, 4 << 20, 1e8 * BYTES_PER_TOKEN * 1.1)
    batches = np.zeros(sum(len(piece.offsets) - 1 for piece in pieces), np.int64)

    def on_cpu() -> ngrams.Counts:
        return ngrams.count_ngrams(pieces, batches, threads.map, THREADS)

    def on_gpu() -> ngrams.Counts:
        return gpu_ngrams.count_ngrams(pieces, batches, DEVICE, threads.map)

    expected = on_cpu()
    assert all(map(np.array_equal, expected, on_gpu())), "the counts differ"
    cpu, gpu = timed(on_cpu, 2), timed(on_gpu)
    tokens = expected.lengths.sum() / 1e6
    print(f"n-gram counts, {tokens:.0f} million tokens, identical: CPU {cpu:.2f} s, GPU {gpu:.3f} s, {cpu / gpu:.1f}x")
    print(f"    device time {device_time(on_gpu):.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tokens", type=float, default=1e9)
    parser.add_argument("--only", choices=["kernels", "scan"])
    parser.add_argument("--corpus", type=Path, nargs="*", default=[])
    parser.add_argument("--reference", type=Path, nargs="*", default=[])
    parser.add_argument("--model", help="a sentence-transformers name or folder, for the whole scan")
    options = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("torch sees no GPU")
    size, reference = options.tokens * BYTES_PER_TOKEN, texts_or_made_up(options.reference, 30_000_000, seed=0)
    ceilings()
    if options.only != "scan":
        corpus = texts_or_made_up(options.corpus, 480_000_000, seed=1)
        with ThreadPoolExecutor(THREADS) as threads:
            seeds(corpus, reference, size, threads)
            neighbours()
            ngram_counts(corpus, threads)
    if options.only != "kernels":
        from gpu_scan import compare_scans

        compare_scans(options.corpus, reference, int(size), options.model)


if __name__ == "__main__":
    main()
