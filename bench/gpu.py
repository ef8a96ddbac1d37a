"""The GPU beside all cores of the same machine, in wall time. Each case checks that the two agree before it times them.

With no GPU, `TRITON_INTERPRET=1 python bench/gpu.py CASE --device cpu --scale 0.00001` tries the code.
"""

import json
import math
import os
import random
import signal
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
import torch
from torch.profiler import ProfilerActivity

import synthsieve
from parts.cases import Bench, run_cases
from parts.texts import (
    clean_records,
    corpus_texts,
    excerpt,
    first_texts,
    megabytes_of,
    read_texts,
    reference_texts,
    write_texts,
)
from parts.timing import ONE_THREAD, process, summary_of, timed
from synthsieve.checks import DEFAULT_CHECKS, load_check
from synthsieve.commands.bench.made_up import BYTES_PER_TOKEN, write_shards
from synthsieve.commands.bench.meter import Cost, command, flags
from synthsieve.corpus import reader
from synthsieve.index.semantic import encoder, placement
from synthsieve.index.semantic.model import ENGLISH_MODEL, MULTILINGUAL_MODEL, ModelSource
from synthsieve.index.semantic.store import SemanticIndex
from synthsieve.index.semantic.thorough import WindowSearch
from synthsieve.index.semantic.torch_network import TorchNetwork
from synthsieve.index.semantic.windows import window_strings
from synthsieve.planting import typos, words
from synthsieve.run import helpers
from synthsieve.support.feeder import Feeder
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


def _inputs(bench: Bench, corpus, reference, size: float, **indexing) -> tuple[Path, Path]:
    """Return a folder of Parquet shards with `size` bytes of text and some leaks, and an index of the reference."""
    sources, shards, index = reference_texts(bench, reference), bench.folder / "shards", bench.folder / "index"
    write_shards(shards, read_texts(corpus), bench.scaled(size))
    write_texts(_leaks(sources, bench.scaled(1000, least=10)), shards / "leaks.parquet")
    cost = process("index", write_texts(sources, bench.folder / "reference.parquet"), output=index, **indexing)
    print(f"index of {megabytes_of(sources):.1f} MB: {cost.wall:.1f} s", flush=True)
    return shards, index


def _forgetful_scan(files: Path, **options) -> Cost:
    os.environ["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
    return command("scan", files, "--overwrite", *flags({"threads": THREADS, **options}), module="parts.forgetful")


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
    """Default scans of a billion tokens from Parquet, as whole processes: on the CPUs, on the GPU, and with `auto`.

    Kernels are compiled and Python's bytecode is cached, but for the last line. The scan remembers no vector of
    the model, so a repeated corpus gains nothing.
    """
    (shards, index), run = _inputs(bench, corpus, reference, BILLION_TOKENS, model=model), bench.folder / "run"

    def scan(title: str, files: Path, device: str) -> tuple[float, pl.DataFrame]:
        cost, summary = _forgetful_scan(files, output=run, index=index, device=device), summary_of(run)
        on_gpu = [stage for stage, where in summary["devices"].items() if where != "cpu"]
        print(f"{title}, {summary['text_bytes'] / 1e9:.2f} GB: {cost.wall:.1f} s, {cost.cpu:.0f} CPU-seconds")
        print(f"  on the GPU: {on_gpu}; {summary['seconds']}", flush=True)
        return cost.wall, pl.read_parquet(run / "findings.parquet")

    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(bench.folder / "bytecode")
    for name in dict.fromkeys((device, "cpu")):
        scan(f"first use of {name}, which compiles", shards / "leaks.parquet", name)
    (cpu, by_cpu), (gpu, by_gpu), (auto, _) = (scan(name, shards, name) for name in ("cpu", device, "auto"))
    _print_agreement(by_cpu, by_gpu)
    print(f"of the CPUs' time, {device} takes {gpu / cpu:.0%} and auto {auto / cpu:.0%}")
    os.environ["PYTHONPYCACHEPREFIX"] = str(bench.folder / "no-bytecode")
    scan(f"{device} with no bytecode", shards, device)


def _thorough_policy(bench: Bench) -> Path:
    (policy := bench.folder / "policy.toml").write_text("[paraphrase]\nthorough = true\n")
    return policy


def thorough(bench: Bench, corpus=(), reference=(), model=None, megabytes=400, device="cuda") -> None:
    """`--thorough` beside `SentenceTransformer.encode` in half precision at its best batch size, on the same windows.

    The scan also reads, searches and judges. It remembers no vector, so a repeated corpus gains nothing.
    """
    from sentence_transformers import SentenceTransformer

    options, run = {"policy": _thorough_policy(bench), "device": device}, bench.folder / "run"
    shards, index = _inputs(bench, corpus, reference, megabytes * 1e6, model=model, **options)
    for files in (shards / "leaks.parquet", shards):  # the first compiles
        cost = _forgetful_scan(files, output=run, index=index, checks="paraphrase", **options)
    summary = summary_of(run)
    windows = summary["checks"]["paraphrase"]["windows"]
    print(f"{windows:,} windows in {cost.wall:.1f} s, start-up included; {summary['seconds']}", flush=True)

    folder, part = synthsieve.open_index(index).part("paraphrase")
    raw = pack(first_texts(pl.read_parquet(shards / "part-0000.parquet")["text"], bench.scaled(5e6)).to_list())
    cut = SemanticIndex.open(folder, part).cut(raw)
    strings = window_strings(raw, cut, np.arange(len(cut.firsts) - 1))
    peer = SentenceTransformer(part["model"]["name"], device=device).half()
    rates = {
        size: len(strings) / _wall_seconds(partial(peer.encode, strings, batch_size=size), repeats=1)
        for size in (128, 256, 512, 1024, 2048, 4096)
    }
    best, ours = max(rates, key=rates.get), windows / cost.wall
    print(f"windows a second: encode {rates[best]:,.0f} in batches of {best}, the scan {ours:,.0f}: ", end="")
    print(f"{ours / rates[best]:.1f}x")


def translations(bench: Bench, leak_set, labelled, megabytes=3.0, rows=2000, device="cuda") -> None:
    """How many translations `--thorough` holds with the multilingual model, and how many clean records it flags.

    The file has `style`, `text` and `reference_id`. The reference is the translated texts and a random sample of the
    leak set's others, `megabytes` in all. `rows` clean records are drawn. With `--device cpu` this needs no GPU.
    """
    translated = pl.read_parquet(labelled).filter(style="translation")
    reference = pl.read_parquet(leak_set / "reference.parquet").sample(fraction=1, shuffle=True, seed=0)
    is_source = pl.col("id").is_in(translated["reference_id"].implode())
    fits = pl.col("text").str.len_bytes().cum_sum() <= bench.scaled(megabytes * 1e6)
    reference = reference.sort(~is_source, maintain_order=True).filter(is_source | fits)
    clean = clean_records(leak_set)["text"]
    clean = clean.sample(min(bench.scaled(rows), len(clean)), seed=0)
    options = {"checks": "verbatim,paraphrase", "model": MULTILINGUAL_MODEL, "device": device}
    policies = {"default": None, "thorough": _thorough_policy(bench)}
    index = synthsieve.build_index(reference, bench.folder / "index", policy=policies["thorough"], **options)
    hosts = clean_records(leak_set)["text"].str.head(600).sample(2 * len(translated), seed=1)
    inside = hosts[::2] + "\n\n" + translated["text"] + "\n\n" + hosts[1::2]
    print(f"a reference of {megabytes_of(reference['text']):.1f} MB", flush=True)

    def held(texts: pl.Series, policy: Path | None) -> int:
        found = synthsieve.scan(texts, index=index, policy=policy, **options).findings
        return found.filter(pl.col("reference_id") == translated["reference_id"].gather(found["row"]))["row"].n_unique()

    for name, policy in policies.items():
        alone, among = held(translated["text"], policy), held(inside, policy)
        print(f"{name}: of {len(translated)}, {alone} held for their source, and {among} inside other text")
        seconds, result = timed(partial(synthsieve.scan, clean, index=index, policy=policy, **options))
        flagged, size = result.findings.filter(kind="paraphrase")["row"].n_unique(), megabytes_of(clean)
        print(f"  {flagged} of {len(clean):,} clean records flagged; {size:.2f} MB in {seconds:.0f} CPU-seconds")


def timeline(bench: Bench, corpus=(), reference=(), megabytes=200, trace=Path("traces"), device="cuda") -> None:
    """A default and a thorough scan in one process, under torch's profiler: how busy the card was in each tenth.

    Each trace opens in Perfetto, and has the card's kernels and copies beside what each of the host's threads did.
    """
    policy, run = _thorough_policy(bench), bench.folder / "run"
    shards, index = _inputs(bench, corpus, reference, megabytes * 1e6, policy=policy, device=device)
    helpers.LEAST_BYTES, encoder.REMEMBERED = math.inf, 0  # the profiler sees one process, and repeats gain nothing
    activities = torch.profiler.supported_activities() & {ProfilerActivity.CPU, ProfilerActivity.CUDA}
    trace.mkdir(parents=True, exist_ok=True)
    for name in ("default", "thorough"):
        scan = partial(synthsieve.scan, index=index, thorough=name == "thorough", device=device, overwrite=True)
        scan(shards / "leaks.parquet", run)  # compiles, and loads the model
        with _host_spans() as spans, torch.profiler.profile(activities=activities) as profile:
            started, seconds = time.time_ns(), scan(shards, run).summary["seconds"]
            ended = time.time_ns()
        profile.export_chrome_trace(str(path := trace / f"{name}.json"))
        recorded = json.loads(path.read_bytes())
        zero = recorded.get("baseTimeNanoseconds", 0)
        busy = np.zeros(1_000_000, np.bool_)  # millionths of the scan
        for event in recorded["traceEvents"]:
            if event.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset"):
                bounds = zero - started + 1e3 * np.array([event["ts"], event["ts"] + event["dur"]])
                busy[slice(*(bounds / (ended - started) * len(busy)).round().astype(int).clip(0))] = True
        recorded["traceEvents"] += [
            {"ph": "X", "pid": "host", "tid": thread, "name": what, "ts": (start - zero) / 1e3, "dur": span / 1e3}
            for thread, what, start, span in spans
        ]
        path.write_text(json.dumps(recorded))
        tenths = " ".join(f"{share:.0%}" for share in busy.reshape(10, -1).mean(axis=1))
        print(f"{name}: the card ran {busy.mean():.0%} of {(ended - started) / 1e9:.1f} s; by tenths, {tenths}")
        print(f"  {seconds}; {path}", flush=True)


@contextmanager
def _host_spans() -> Iterator[list[tuple[str, str, int, int]]]:
    """Give a list that gets the thread, name, start and nanoseconds of each call of the pipeline's main steps."""
    spans = []

    def noted(step: Callable) -> Callable:
        def call(*arguments, **options):
            started = time.time_ns()
            try:
                return step(*arguments, **options)
            finally:
                spans.append((threading.current_thread().name, step.__qualname__, started, time.time_ns() - started))

        return call

    steps = [(load_check(name), "observe") for name in DEFAULT_CHECKS]
    steps += [(reader, "assemble"), (encoder, "_cut_to_fit"), (TorchNetwork, "vectors"), (WindowSearch, "nearest")]
    with ExitStack() as stack:
        for owner, name in (*steps, (Feeder, "_answer")):
            stack.enter_context(patch.object(owner, name, noted(getattr(owner, name))))
        yield spans


def costs(bench: Bench, corpus=(), device="cuda:0") -> None:
    """What `auto` weighs: how long the model takes to start in a new process, and its speed on one core.

    `--device cpu:0` measures the start with no card, on torch's CPU device.
    """
    program = (
        "import time; from synthsieve.index.semantic.encoder import Encoder, ModelSource; t = time.perf_counter(); "
        f"Encoder(ModelSource({ENGLISH_MODEL!r}), {device!r}).encode(['ready']); print(time.perf_counter() - t)"
    )
    start = min(float(subprocess.check_output([sys.executable, "-c", program])) for _ in range(2))
    print(f"start on {device}: {start:.1f} s; auto takes {placement.START_SECONDS}")
    sample = first_texts(pl.Series(corpus_texts(bench, corpus, 1e6)).shuffle(0), 100_000)
    sentences = sample.str.split(". ").explode().unique(maintain_order=True).to_list()
    for model in (ENGLISH_MODEL, MULTILINGUAL_MODEL):
        on_cpu = encoder.Encoder(ModelSource(model))
        on_cpu.encode(["ready"])
        speed = megabytes_of(sentences) * 1e6 / timed(partial(on_cpu.encode, sentences)).seconds
        print(f"{model}: {speed:,.0f} bytes per CPU-second; auto takes {placement.CPU_BYTES_PER_SECOND:,}")


def gil(bench: Bench, corpus=(), reference=(), megabytes=100) -> None:
    """The share of a default scan's time on one thread in which Python holds the GIL. It needs py-spy, and no GPU."""
    shards, index = _inputs(bench, corpus, reference, megabytes * 1e6, device="cpu")
    encoder.REMEMBERED, rate, samples = 0, 100, bench.folder / "samples.txt"
    scan = partial(synthsieve.scan, shards, index=index, **ONE_THREAD)
    scan()  # compiles, and loads the model
    recording = ["py-spy", "record", "--gil", f"--rate={rate}", "--format=raw", f"--output={samples}"]
    with subprocess.Popen([*recording, f"--pid={os.getpid()}"], stdout=subprocess.PIPE) as spy:
        spy.stdout.readline()  # it has attached
        started = time.perf_counter()
        for _ in range(3):
            scan()
        seconds = time.perf_counter() - started
        spy.send_signal(signal.SIGINT)
        spy.communicate()
    held = sum(int(line.rpartition(" ")[2]) for line in samples.read_text().splitlines()) / rate / seconds
    print(f"the GIL is held for {held:.1%} of {seconds:.1f} s; one process can keep {1 / held:.0f} cores busy")


CASES = [ceilings, neighbours, ngram_counts, self_bleu, scans, thorough, translations, timeline, costs, gil]

if __name__ == "__main__":
    run_cases(__doc__, CASES)
