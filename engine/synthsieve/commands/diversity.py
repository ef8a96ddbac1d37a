"""The self-BLEU of every record of a corpus: the job behind the `diversity` command."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from synthsieve.corpus import Corpus, ReadOptions, Source, open_corpus
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.generated import generated_parts, outputs_are_labels, scored_text
from synthsieve.corpus.tally import Tally, problems, tally_batch
from synthsieve.corpus.workers import map_batches
from synthsieve.errors import SieveError, UsageError
from synthsieve.metrics.bleu import TOO_FEW_TEXTS, choose_gpu, score_batches
from synthsieve.results.result import Judged
from synthsieve.support.columns import to_column
from synthsieve.support.devices import Devices
from synthsieve.support.folders import SUMMARY_FILE, new_folder, read_output, write_manifest
from synthsieve.support.progress import progress
from synthsieve.support.values import several
from synthsieve_kernels.texts import slices

FORMAT_VERSION = 1

_SCORES = pl.Schema({"file": pl.String, "row": pl.Int64, "self_bleu": pl.Float64})
_PLAIN_ARROW = pl.CompatLevel.oldest()
_GATHERED_BYTES = 1 << 25  # small batches are scored together, about this much at a time


@dataclass(frozen=True)
class DiversityScores(Judged):
    """`summary` is the content of `summary.json`. The verdict is `pass` if everything was read."""

    _held: pl.DataFrame | str | Path = field(repr=False)  # the scores, or the folder that they are in

    @property
    def scores(self) -> pl.DataFrame:
        """Return `file`, `row` and `self_bleu`, which is null for a record with no text or alone in its batch."""
        if isinstance(self._held, pl.DataFrame):
            return self._held
        return pl.read_parquet(read_output(self._held, "scores.parquet"))


def score_diversity(
    corpus: Source,
    output: str | Path | None = None,
    *,
    batch_size: int | None = None,
    fields: Sequence[str] = (),
    threads: int | None = None,
    device: str = "auto",
    max_unreadable: int = 0,
    encoding: str = "utf-8",
    exclude: Sequence[str] = (),
    format: str | None = None,
    tokenizer: str | None = None,
    overwrite: bool = False,
) -> DiversityScores:
    """Score each record's generated part against the others of its batch: `batch_size` consecutive records, or all.

    With `output`, write `scores.parquet` and `summary.json` to that folder.
    """
    if batch_size is not None and batch_size < 2:
        raise UsageError(f"--batch-size must be 2 or more: {TOO_FEW_TEXTS}")
    devices = Devices.asked(device, threads)
    fields, exclude = tuple(several(fields)), tuple(several(exclude))
    reading = ReadOptions(fields=fields, encoding=encoding, exclude=exclude, format=format, tokenizer=tokenizer)
    job = _Job(open_corpus(corpus, reading), batch_size, devices, max_unreadable)
    if output is None:
        scores = pl.concat([_SCORES.to_frame(), *job.scores()])
        return DiversityScores(job.summary(), scores)
    with new_folder(output, "diversity", SUMMARY_FILE, overwrite=overwrite) as draft:
        with pq.ParquetWriter(draft / "scores.parquet", _SCORES.to_arrow(compat_level=_PLAIN_ARROW)) as writer:
            for part in job.scores():
                writer.write_table(part.to_arrow(compat_level=_PLAIN_ARROW))
        write_manifest(draft / SUMMARY_FILE, "diversity", summary := job.summary())
    return DiversityScores(summary, output)


@dataclass
class _Job:
    corpus: Corpus
    batch_size: int | None
    devices: Devices
    max_unreadable: int

    records: int = 0
    texts: int = 0
    scored: int = 0
    score_sum: float = 0
    tally: Tally = field(default_factory=Tally)
    devices_used: set[str] = field(default_factory=set)

    def scores(self) -> Iterator[pl.DataFrame]:
        names = self.corpus.names
        for records in _whole_batches(self._read(), self.batch_size):
            yield records.select(file=names.gather(records["file"]), row="row", self_bleu=self._score(records))

    def summary(self) -> dict[str, Any]:
        gaps = problems(self.tally, self.corpus, self.max_unreadable)
        if not self.texts:
            raise SieveError(gaps[0] if gaps else "the input holds no text but ids and metadata; check it and --field")
        return {
            "format_version": FORMAT_VERSION,
            "verdict": "incomplete" if gaps else "pass",
            "problems": gaps,
            "records": {
                "read": self.records + self.tally.unreadable,
                "scored": self.scored,
                "unscored": self.records - self.scored,
                "unreadable": self.tally.unreadable,
            },
            "self_bleu": self.score_sum / self.scored if self.scored else None,
            "reason": None if self.scored else f"no score: {TOO_FEW_TEXTS} in a batch",
            "batches": -(-self.records // (self.batch_size or self.records)),
            "settings": {"batch_size": self.batch_size, "fields": list(self.corpus.options.fields)},
            "devices": sorted(self.devices_used),
            "unreadable": [message for _, _, message in self.tally.messages],
        }

    def _read(self) -> Iterator[pl.DataFrame]:
        with progress("Reading", self.corpus.size) as advance:
            for records, tally, done in map_batches(self.corpus, self._extract, self.devices.threads):
                self.tally.add(tally)
                advance(done)
                yield records

    def _extract(self, batch: Batch) -> tuple[pl.DataFrame, Tally, int]:
        texts, inputs, _ = generated_parts(batch)
        records = batch.records.select("file", "row", text=to_column(slices(*texts)), input=to_column(slices(*inputs)))
        return records, tally_batch(batch, self.corpus.options), batch.progress

    def _score(self, records: pl.DataFrame) -> pl.Series:
        with_text = np.flatnonzero((records["text"] != "").to_numpy())
        batches = with_text // min(self.batch_size or len(records), len(records))
        chosen = records.filter(pl.col("text") != "").with_columns(batch=batches)
        use_inputs = outputs_are_labels((pl.col("input") != "").sum(), pl.len()).over("batch")
        texts = chosen.select(scored_text(use_inputs)).to_series()
        scores = np.full(len(records), np.nan)
        scores[with_text] = score_batches(texts, batches, self.devices)
        self.devices_used.add(choose_gpu(self.devices, _bytes_of(texts)) or "cpu")
        self.records, self.texts = self.records + len(records), self.texts + len(texts)
        self.scored += int(np.isfinite(scores).sum())
        self.score_sum += float(np.nansum(scores))
        return pl.Series(scores, nan_to_null=True)


def _whole_batches(parts: Iterable[pl.DataFrame], batch_size: int | None) -> Iterator[pl.DataFrame]:
    """Yield the same records in frames that each hold whole batches; only the very last batch may be short."""
    waiting: list[pl.DataFrame] = []
    rows = size = 0
    for part in parts:
        waiting.append(part)
        rows, size = rows + len(part), size + 64 * len(part) + _bytes_of(part["text"]) + _bytes_of(part["input"])
        if batch_size and rows >= batch_size and size >= _GATHERED_BYTES:
            gathered, whole = pl.concat(waiting), rows - rows % batch_size
            waiting, rows, size = [gathered[whole:]], rows - whole, 0
            yield gathered[:whole]
    if rows:
        yield pl.concat(waiting)


def _bytes_of(texts: pl.Series) -> int:
    return int(texts.str.len_bytes().cast(pl.Int64).sum())
