"""The second half of `gpu.py`: whole scans from Parquet, each in a process of its own."""

import json
import math
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

import synthsieve
from corpora import read_texts
from synthsieve.checks import DEFAULT_CHECKS
from synthsieve.commands.bench.made_up import write_shards
from synthsieve.planting import typos, words

KEYS = ("check", "kind", "file", "row", "reference_id")


def run(*arguments: object) -> float:
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "synthsieve", *map(str, arguments)], capture_output=True, text=True)
    if done.returncode not in (0, 3, 4):
        sys.exit(done.stderr)
    return time.perf_counter() - started


def leaks(reference: list[str], count: int = 1000) -> list[str]:
    """Near-copies, and passages edited too far to be copies."""
    rng, sources = random.Random(0), [text for text in reference if len(text) > 800]
    passages = [source[(at := rng.randrange(len(source) - 400)) : at + 400] for source in rng.choices(sources, k=count)]
    return [typos(text, 0.05, rng) if n % 2 else words(text, 0.45, rng) for n, text in enumerate(passages)]


def agreement(cpu: pl.DataFrame, gpu: pl.DataFrame) -> None:
    exact = pl.col("check") != "paraphrase"
    assert cpu.filter(exact).equals(gpu.filter(exact)), "verbatim or diversity findings differ"
    spans = [*KEYS, "start", "end", "reference_start", "reference_end"]
    both = cpu.filter(~exact).join(gpu, on=spans)
    gap = (both["score"] - both["score_right"]).abs().max() or 0
    print(f"    {len(cpu.filter(exact)):,} other findings identical; paraphrase scores within {gap:.4f}")
    planted = pl.col("file").str.ends_with("leaks.parquet")
    for name, chosen in (("planted", planted), ("other", ~planted)):
        ours, theirs = (set(findings.filter(~exact, chosen).select("file", "row").rows()) for findings in (cpu, gpu))
        print(
            f"    {name} records flagged as paraphrases: CPU {len(ours)}, GPU {len(theirs)}, both {len(ours & theirs)}"
        )


def compare_self_bleu(shards: Path) -> None:
    """Through the public function, in a process that has used both paths before."""
    texts = pl.read_parquet(sorted(shards.glob("part-*"))[:7])["text"]
    scores, seconds = {}, {}
    for device in ("cpu", "cuda") * 3:
        started = time.perf_counter()
        scores[device] = synthsieve.self_bleu(texts, device=device)
        seconds[device] = min(time.perf_counter() - started, seconds.get(device, math.inf))
    assert (scores["cpu"] == scores["cuda"]).all(), "the scores differ"
    cpu, gpu, size = seconds["cpu"], seconds["cuda"], texts.str.len_bytes().sum() / 1e6
    print(f"self_bleu of {size:.0f} MB, identical: CPU {cpu:.2f} s, GPU {gpu:.2f} s, {cpu / gpu:.1f}x")


def compare_scans(corpus: list[Path], reference: list[str], size: int, model: str | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, texts = Path(name), read_texts(corpus)
        pl.DataFrame({"text": reference}).write_parquet(folder / "reference.parquet")
        sizes = {"all": size, "a twentieth": size // 20}
        for part in sizes:
            sizes[part] = write_shards(folder / part, texts, sizes[part])
            pl.DataFrame({"text": leaks(reference)}).write_parquet(folder / part / "leaks.parquet")
        index = folder / "index"
        seconds = run("index", folder / "reference.parquet", "-o", index, *(("--model", model) if model else ()))
        print(f"index of {sum(map(len, reference)) / 1e6:.0f} MB: {seconds:.1f} s", flush=True)

        def scan(part: str, checks: str, device: str) -> pl.DataFrame:
            options = ("--checks", checks, "--device", device, "-o", folder / "run", "--overwrite")
            seconds = run("scan", folder / part, "--index", index, *options)
            summary = json.loads((folder / "run/summary.json").read_text())
            on_gpu = [stage for stage, where in summary["devices"].items() if where != "cpu"]
            print(f"{sizes[part] / 1e9:.2f} GB, {checks}, {device}: {seconds:.1f} s; on the GPU: {on_gpu}")
            print(f"    {summary['seconds']}", flush=True)
            return pl.read_parquet(folder / "run/findings.parquet")

        default = ",".join(DEFAULT_CHECKS)
        print("first use, which compiles:")
        scan("a twentieth", default, "cuda")
        print("compiled:")
        agreement(scan("a twentieth", default, "cpu"), scan("a twentieth", default, "cuda"))
        assert scan("all", "verbatim", "cpu").equals(scan("all", "verbatim", "cuda")), "the findings differ"
        scan("all", default, "auto")
        compare_self_bleu(folder / "all")
