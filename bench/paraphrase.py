"""Recall, false flags and speed of the paraphrase check, beside plain fp32 `encode` with a flat search.

Usage: python bench/paraphrase.py LEAK_SET PAIRS [--half 0|1]

LEAK_SET is a folder of reference.parquet and corpus.parquet (`id`, `text`) and truth.parquet (the `id` of each record
that is not clean). PAIRS has `original` and `paraphrase`, as Parquet or JSON Lines; bench/data holds two sets. Half of
the originals join the reference as texts of their own, and half are set inside its long texts.
"""

import os

os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1"))

import argparse
import random
import tempfile
import time
from pathlib import Path

import faiss
import numpy as np
import polars as pl
from sentence_transformers import SentenceTransformer

import synthsieve
from synthsieve.index.semantic.store import SemanticIndex
from synthsieve.index.semantic.windows import window_strings
from synthsieve_kernels.semantic.lexicon import Lexicon
from synthsieve_kernels.semantic.windows import cut_windows
from synthsieve_kernels.texts import pack

BASELINE_BYTES = 100_000


def set_inside(passage: str, host: str) -> str:
    """After the first sentence to end in the host's second half, or else as a last paragraph."""
    ends = [at + len(mark) for mark in (". ", "。") if (at := host.find(mark, len(host) // 2)) >= 0]
    return f"{host[: min(ends)]}{passage} {host[min(ends) :]}" if ends else f"{host}\n\n{passage}"


def hide(originals: list[str], reference: list[str], rng: random.Random) -> list[int]:
    """Add the originals to the reference, and give the number of the text that holds each."""
    long_texts, holders = [number for number, text in enumerate(reference) if len(text) > 2000], []
    for turn, original in enumerate(originals):
        holders.append(rng.choice(long_texts) if turn % 2 else len(reference))
        reference[holders[-1] : holders[-1] + 1] = [
            set_inside(original, reference[holders[-1]]) if turn % 2 else original
        ]
    return holders


def found(texts: list[str], holders: list[int], index: synthsieve.Index) -> np.ndarray:
    """Whether either check flags each text for the right source."""
    findings = synthsieve.scan(texts, index=index, checks="verbatim,paraphrase", threads=1, device="cpu").findings
    flagged = set(findings.select("row", pl.col("reference_id").cast(int)).rows())
    return np.array([pair in flagged for pair in enumerate(holders)])


def windows_of(texts: list[str], lexicon: Lexicon) -> list[str]:
    windows = cut_windows(raw := pack(texts), lexicon)
    return window_strings(raw, windows, np.arange(len(windows.firsts) - 1))


def baseline_speed(model: SentenceTransformer, clean: list[str], lexicon: Lexicon, windows: int) -> float:
    """MB per CPU-second. A flat search costs the same whatever it holds, so the reference is not embedded."""
    sample = clean[:: max(1, int(megabytes(clean) * 1e6) // BASELINE_BYTES)]
    flat = faiss.IndexFlatIP(model.encode("warm").shape[0])
    flat.add(np.random.default_rng(0).standard_normal((windows, flat.d), np.float32))
    started = time.process_time()
    flat.search(model.encode(windows_of(sample, lexicon), normalize_embeddings=True), 10)
    return megabytes(sample) / (time.process_time() - started)


def baseline_cosines(model: SentenceTransformer, pairs: pl.DataFrame, lexicon: Lexicon) -> np.ndarray:
    """The best cosine between a window of each original and one of its paraphrase."""
    best = []
    for texts in pairs.select("original", "paraphrase").rows():
        ours, theirs = (
            model.encode(windows_of([text], lexicon) or [text], normalize_embeddings=True) for text in texts
        )
        best.append((ours @ theirs.T).max())
    return np.array(best)


def megabytes(texts: list[str]) -> float:
    return sum(len(text.encode()) for text in texts) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("leak_set", type=Path)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--half", type=int, choices=(0, 1), default=1, help="defaults were tuned on half 0")
    given, rng = parser.parse_args(), random.Random(0)
    reference, corpus, truth = (
        pl.read_parquet(given.leak_set / f"{name}.parquet") for name in ("reference", "corpus", "truth")
    )
    clean = corpus.join(truth, on="id", how="anti", maintain_order="left")["text"].to_list()[given.half :: 2]
    pairs = (pl.read_parquet if given.pairs.suffix == ".parquet" else pl.read_ndjson)(given.pairs)[given.half :: 2]
    texts = reference["text"].to_list()
    holders = hide(pairs["original"].to_list(), texts, rng)

    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        table = pl.DataFrame({"text": texts}).with_row_index("id")
        index = synthsieve.build_index(table, folder, checks="verbatim,paraphrase", fields=["text"], threads=1)
        part_folder, part = index.part("paraphrase")
        print(f"{part['model']['name']}, threshold {part['threshold']}, FAISS {part['faiss']}")
        print(f"index: {megabytes(texts):.1f} MB, {part['windows']} windows, {time.process_time() - started:.1f} CPU-s")

        alone = found(pairs["paraphrase"].to_list(), holders, index)
        inside = found([set_inside(text, rng.choice(clean)) for text in pairs["paraphrase"]], holders, index)
        print(f"{len(pairs)} pairs: {alone.mean():.1%} flagged alone, {inside.mean():.1%} inside a longer answer")

        started = time.process_time()
        result = synthsieve.scan(clean, index=index, checks="paraphrase", threads=1, device="cpu")
        speed, flagged = megabytes(clean) / (time.process_time() - started), result.findings["row"].n_unique()
        print(f"{len(clean)} clean records: {flagged} flagged ({flagged / len(clean):.3%})")
        print({name: result.summary["checks"]["paraphrase"][name] for name in ("windows", "seeds", "rescored")})

        model, lexicon = (
            SentenceTransformer(part["model"]["name"], device="cpu"),
            SemanticIndex.open(part_folder).lexicon,
        )
        plain = baseline_speed(model, clean, lexicon, part["windows"])
        print(f"{speed:.2f} MB per CPU-second; baseline {plain:.4f}; {speed / plain:.0f} times")
        theirs = baseline_cosines(model, pairs, lexicon) >= part["threshold"]
        print(f"the baseline finds {theirs.mean():.1%} of the pairs, and the check {alone[theirs].mean():.1%} of those")


if __name__ == "__main__":
    main()
