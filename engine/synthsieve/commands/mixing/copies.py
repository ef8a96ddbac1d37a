"""Which real records copy synthetic ones, whole or in part, by the rule of the verbatim check.

The real side is the smaller, so it is indexed and the synthetic side streams past. A match names only its best few
sources, so the synthetic texts that matched are then indexed in turn, and the real side streams past those.
"""

import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import polars as pl

from synthsieve.checks.base import Setup
from synthsieve.checks.verbatim.check import VerbatimCheck
from synthsieve.checks.verbatim.options import VerbatimOptions
from synthsieve.commands.mixing.content import content_of
from synthsieve.corpus import Corpus
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.workers import map_batches
from synthsieve.run.indexing import build_index
from synthsieve.run.observe import observations
from synthsieve.support.columns import gathered
from synthsieve.support.devices import Devices
from synthsieve.support.progress import progress

_INDEX_BYTES = 512 << 20
_RULE = VerbatimOptions()
_SHARED_KINDS = ("template", "stock")
_NO_MATCHES = pl.DataFrame(schema={"place": pl.Int64, "text": pl.String, "source": pl.Int64, "copied": pl.Boolean})


def copying_places(
    real: Corpus, candidates: pl.Series, synthetic: Corpus, fields: tuple[str, ...], threads: int, scratch: Path
) -> pl.Series:
    """Return those of the candidates, which are places of real records, that hold a copy."""

    def of_real(batch: Batch) -> pl.DataFrame:
        texts, size = content_of(batch, fields).written, pl.col("text").str.len_bytes()
        # A stock phrase as one turn of a long chat does not make the chat a copy.
        texts = texts.filter(
            size >= _RULE.min_reference, (size >= _RULE.min_match) | (2 * size >= size.sum().over("place"))
        )
        places = candidates.gather(candidates.search_sorted(texts["place"]).clip(upper_bound=len(candidates) - 1))
        return texts.filter(places == texts["place"])

    def of_synthetic(batch: Batch) -> pl.DataFrame:
        return content_of(batch, fields).written.filter(pl.col("text").str.len_bytes() >= _RULE.min_reference)

    if candidates.is_empty():
        return candidates
    found = [candidates.clear()]

    def suspects() -> Iterator[pl.DataFrame]:
        for matches in _matches(
            map_batches(real, of_real, threads), synthetic, of_synthetic, threads, scratch / "real"
        ):
            found.append(matches["source"].drop_nulls().unique())
            yield matches.select("place", "text").unique("text", maintain_order=True)

    for matches in _matches(suspects(), real, of_real, threads, scratch / "synthetic"):
        found.append(matches.filter("copied")["place"].unique())
    return pl.concat(found).unique()


def _matches(
    indexed: Iterable[pl.DataFrame], corpus: Corpus, texts: Callable[[Batch], pl.DataFrame], threads: int, folder: Path
) -> Iterator[pl.DataFrame]:
    """Yield the corpus's texts that match an indexed one, whose place is `source` unless it is only shared text."""
    for part in gathered(indexed, lambda frame: int(frame["text"].str.len_bytes().sum()), _INDEX_BYTES):
        reference = part.select(id=pl.col("place").cast(pl.String), text="text")
        roles = {"text": "prose"}
        index = build_index(reference, folder, checks="verbatim", reference_fields=roles, threads=threads, device="cpu")
        check = VerbatimCheck(_RULE, Setup(index, Devices("cpu", threads), checks=("verbatim",)))

        def search(batch: Batch, check: VerbatimCheck = check) -> tuple[pl.DataFrame, int]:
            return _search(check, texts(batch)), batch.progress

        with progress("Looking for copies", corpus.size) as advance:
            for matches, done in map_batches(corpus, search, threads):
                advance(done)
                yield matches
        shutil.rmtree(folder)


def _search(check: VerbatimCheck, texts: pl.DataFrame) -> pl.DataFrame:
    """Boilerplate that many texts share, or a short phrase, makes a copy only of a text that is mostly that."""
    if texts.is_empty():
        return _NO_MATCHES
    [(_, seen)] = observations(Batch.of_texts(texts["text"], pl.repeat("text", len(texts), eager=True)), [check])
    names = ("string", "kind", "start", "end", "reference_id")
    found = [frame.select(names) for frame in (seen.findings, seen.tallied) if frame is not None and len(frame)]
    if not found:
        return _NO_MATCHES
    matches = pl.concat(found, how="vertical_relaxed").filter(
        pl.col("kind").is_in(["copy", "unverified", *_SHARED_KINDS])
    )
    whole, share = (
        ~pl.col("kind").is_in(_SHARED_KINDS),
        (pl.col("end") - pl.col("start")) / pl.col("text").str.len_chars(),
    )
    long = share * pl.col("text").str.len_bytes() >= _RULE.min_match * _RULE.threshold
    return matches.hstack(texts[matches["string"]]).select(
        "place",
        "text",
        source=pl.when(whole).then(pl.col("reference_id").cast(pl.Int64)),
        copied=(whole & long) | (share >= 0.5),
    )
