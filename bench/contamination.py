"""Benchmark contamination: recall by form, false flags and speed, beside decon and plain MiniLM.

`--contaminated` is a Parquet file with `text`, `form`, and the `reference_file` and `reference_row` of each source.
`--clean` is one with `text`. A record is *found* if it is flagged with its own source. Every tool has one thread.
"""

import parts.one_thread  # noqa: F401

# isort: split
import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import synthsieve
from parts.timing import ONE_THREAD, timed

QUESTIONS = ("question", "Question", "prompt")  # a CSV file with none of these has no header
ANSWERS = ("answer", "Best Answer", "canonical_solution")
DECON_TUNED = {
    "ngram_size": 3,
    "sample_every_m_tokens": 1,
    "question_max_consecutive_misses": 25,
    "contamination_score_threshold": 0.3,
    "eval_min_token_length": 5,
}
DECON_CHUNK = 200  # characters of a reference, when tuned
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MINILM_CLEAN = 3000  # records of the clean corpus that it is given, since it is slow
FLAGS = pl.Schema({"row": pl.Int64, "item": pl.String})


class Flagged(NamedTuple):
    """The FLAGS that a tool gave some texts, and the CPU time of its search, without that of indexing."""

    flags: pl.DataFrame
    seconds: float


Tool = Callable[[pl.Series], Flagged]


def read_items(folder: Path) -> pl.DataFrame:
    """Return `item`, `question` and `answer` of each benchmark's records. The peers must be told which is which."""
    frames = []
    for path in sorted(folder.iterdir()):
        frame = pl.read_csv(path, infer_schema=False) if ".csv" in path.suffixes else pl.read_ndjson(path)
        if not set(QUESTIONS) & set(frame.columns):
            frame = pl.read_csv(path, infer_schema=False, has_header=False)
        question = next((name for name in QUESTIONS if name in frame.columns), frame.columns[0])
        answer = next((pl.col(name) for name in ANSWERS if name in frame.columns), pl.lit(""))
        item = pl.lit(f"{path.name}:") + pl.int_range(pl.len()).cast(pl.String)
        frames.append(frame.select(item=item, question=question, answer=answer))
    return pl.concat(frames)


def ours(reference: Path, scratch: Path, checks: str) -> Tool:
    index = synthsieve.build_index(reference, scratch / checks, checks=checks, **ONE_THREAD)
    item = pl.format("{}:{}", pl.col("reference_file").str.extract(r"[^/]*$", 0), "reference_row")

    def flag(texts: pl.Series) -> Flagged:
        corpus = texts.to_frame()
        seconds, run = timed(lambda: synthsieve.scan(corpus, index=index, checks=checks, **ONE_THREAD), repeats=2)
        return Flagged(run.findings.select("row", item=item), seconds)

    return flag


def decon(python: str, items: pl.DataFrame, options: dict[str, float]) -> Tool:
    def flag(texts: pl.Series) -> Flagged:
        job = {"items": items.select("question", "answer").rows(), "texts": texts.to_list(), "options": options}
        command = [python, Path(__file__).parent / "parts/foreign_peers.py", "decon"]
        done = subprocess.run(command, input=json.dumps(job), stdout=subprocess.PIPE, text=True, check=True)
        pairs, seconds = json.loads(done.stdout.splitlines()[-1])
        return Flagged(pl.DataFrame([(row, items["item"][item]) for row, item in pairs], FLAGS, orient="row"), seconds)

    return flag


def in_chunks(items: pl.DataFrame) -> pl.DataFrame:
    """Return the items with each chunk of a question or an answer as a question of its own."""
    texts = items.unpivot(index="item", value_name="text")
    chunks = texts.select("item", question=pl.col("text").str.extract_all(f"(?s).{{1,{DECON_CHUNK}}}"))
    return chunks.explode("question").drop_nulls().with_columns(answer=pl.lit(""))


def minilm(items: pl.DataFrame, thresholds: list[float]) -> dict[str, Tool]:
    """Return a tool for each threshold. Each flags a text whose nearest question has a higher cosine."""
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(MINILM, device="cpu")
    questions = model.encode(items["question"].to_list(), normalize_embeddings=True)
    known: dict[tuple[str, ...], tuple[float, np.ndarray]] = {}

    def flag(texts: pl.Series, threshold: float) -> Flagged:
        key = tuple(texts)
        if key not in known:
            known[key] = timed(lambda: model.encode(texts.to_list(), normalize_embeddings=True) @ questions.T)
        seconds, cosines = known[key]
        rows = np.flatnonzero(cosines.max(axis=1) > threshold)
        return Flagged(pl.DataFrame({"row": rows, "item": items["item"].gather(cosines[rows].argmax(axis=1))}), seconds)

    return {f"MiniLM {least}": lambda texts, least=least: flag(texts, least) for least in thresholds}


def measure(name: str, tool: Tool, contaminated: pl.DataFrame, clean: pl.Series) -> None:
    found = contaminated.join(tool(contaminated["text"]).flags, on=("row", "item"), how="semi")["row"]
    marked = contaminated.with_columns(found=pl.col("row").is_in(found.implode()))
    flags, seconds = tool(clean)
    flagged, speed = flags["row"].n_unique(), clean.str.len_bytes().sum() / 1e6 / seconds
    print(f"{name}: {marked['found'].mean():.1%} found; {flagged} of {len(clean):,} clean flagged; {speed:.2f} MB/s")
    forms = marked.group_by("form").agg(pl.mean("found")).sort("form")
    print("  " + ", ".join(f"{form} {share:.1%}" for form, share in forms.rows()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--reference", "--contaminated", "--clean"):
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("--decon", metavar="PYTHON", help="an interpreter that has the package `decontaminate`")
    parser.add_argument("--minilm", type=float, nargs="+", metavar="COSINE", help="thresholds for plain MiniLM")
    given = parser.parse_args()

    items, clean = read_items(given.reference), pl.read_parquet(given.clean)["text"]
    contaminated = pl.read_parquet(given.contaminated).with_columns(
        row=pl.int_range(pl.len()), item=pl.format("{}:{}", "reference_file", "reference_row")
    )
    with tempfile.TemporaryDirectory() as scratch:
        for checks in ("verbatim,paraphrase", "verbatim"):
            measure(checks, ours(given.reference, Path(scratch), checks), contaminated, clean)
    if given.decon:
        measure("decon, defaults", decon(given.decon, items, {}), contaminated, clean)
        questions = items.with_columns(answer=pl.lit(""))
        measure("decon, questions alone", decon(given.decon, questions, {}), contaminated, clean)
        measure("decon, tuned", decon(given.decon, in_chunks(items), DECON_TUNED), contaminated, clean)
    if given.minilm:
        some_clean = clean.sample(min(MINILM_CLEAN, len(clean)), seed=0)
        for name, tool in minilm(items, given.minilm).items():
            measure(name, tool, contaminated, some_clean)


if __name__ == "__main__":
    main()
