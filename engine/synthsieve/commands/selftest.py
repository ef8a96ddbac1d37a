"""How many leaks of the user's own reference a scan would find: plant some, and count."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from synthsieve.checks.policy import PolicySource, load_policy
from synthsieve.checks.verbatim.options import VerbatimOptions
from synthsieve.corpus import ReadOptions, Source, open_corpus
from synthsieve.errors import SieveError, UsageError
from synthsieve.index.store import Index, open_index
from synthsieve.metrics.intervals import share_interval
from synthsieve.metrics.similarity import ratio
from synthsieve.planting import EDITS, within
from synthsieve.planting.disguises import DISGUISES
from synthsieve.reading.folding import fold
from synthsieve.run.scanner import Scanner
from synthsieve_kernels.copies.rule import text_sizes
from synthsieve_kernels.texts import pack, unpack

LENGTHS = {"under 100": 0, "100-199": 100, "200-399": 200, "400-799": 400, "800 or more": 800}  # normalised bytes
MOST_PLANTS = 100_000

_EDITS = ("none", *EDITS)
_EDITS_PER_DISGUISE = 3  # so that about half the plants are disguised
_LONGEST, _MOST_EDITED, _TRIES = 1600, 0.15, 20
_HOST_UNITS, _HOST_BYTES, _LEAST_HOST = 16, 256 << 10, 40


@dataclass(frozen=True)
class SelfTest:
    """plants: for each, `edit`, `length`, `size`, `score`, `reference_id`, `reference_field` and `verdict`. No text.

    left_out: how many more were planted in text that is flagged without them.
    """

    plants: pl.DataFrame
    left_out: int
    own_text: bool
    checks: tuple[str, ...]
    min_recall: float

    @property
    def figures(self) -> dict[str, Any]:
        """Return the figures as JSON values.

        The verdict is `review` if the recall's whole interval lies under `min_recall`.
        """
        overall = _recall(self.plants)
        return {
            "verdict": "review" if overall["interval"][1] < self.min_recall else "pass",
            "min_recall": self.min_recall,
            "checks": list(self.checks),
            "own_text": self.own_text,
            "left_out": self.left_out,
            **overall,
            "by_edit": self._by("edit", _EDITS),
            "by_disguise": self._by("edit", list(DISGUISES)),
            "by_length": self._by("length", list(LENGTHS)),
        }

    def _by(self, column: str, names: Sequence[str]) -> dict[str, Any]:
        return {name: _recall(rows) for name in names if len(rows := self.plants.filter(pl.col(column) == name))}


def _recall(plants: pl.DataFrame) -> dict[str, Any]:
    found, rejected = (int(plants["verdict"].is_in(of).sum()) for of in (["review", "reject"], ["reject"]))
    figures = {"planted": len(plants), "found": found, "rejected": rejected, "recall": found / len(plants)}
    return {**figures, "interval": share_interval(found, len(plants))}


def run_selftest(
    index: Index | str | Path | Sequence[Index | str | Path],
    corpus: Source | None = None,
    *,
    count: int = 2000,
    seed: int = 0,
    checks: str | Sequence[str] = "verbatim",
    policy: PolicySource = None,
    min_recall: float = 0.95,
    fields: Sequence[str] = (),
    encoding: str = "utf-8",
    exclude: Sequence[str] = (),
    format: str | None = None,
    threads: int | None = None,
    device: str = "auto",
) -> SelfTest:
    """Plant edited and disguised passages of the reference in text from `corpus`, or among its own words shuffled.

    Only what the policy's rule calls a copy is planted, so every plant that passes is a miss.
    """
    if not 1 <= count <= MOST_PLANTS:
        raise UsageError(f"--count must be from 1 to {MOST_PLANTS:,}")
    named = [index] if isinstance(index, Index | str | Path) else index
    indexes = list(map(open_index, named))
    rng, rule = random.Random(seed), load_policy(policy, checks, {}).options("verbatim")
    reading = ReadOptions(fields=fields, encoding=encoding, exclude=exclude, format=format)  # type: ignore[arg-type]
    with Scanner(indexes, checks=checks, policy=policy, threads=threads, device=device) as scanner:
        if "pii" in scanner.checks:
            raise UsageError("the self-test plants copies, which the pii check does not look for; leave it out")
        plants = pl.DataFrame(islice(_plants(indexes, rule, _TRIES * count, rng), count))
        if plants.is_empty():
            raise SieveError(f"{indexes[0].path} holds no prose that is long enough to be copied; nothing was tested")
        hosts = _shuffled(plants["passage"], rng) if corpus is None else _hosts(corpus, reading)
        leaky, clean = zip(*(within(rng.choice(hosts), text, rng) for text in plants["text"]), strict=True)
        verdicts = pl.Series([result.verdict for result in scanner.check_batch(leaky)])
        plants = plants.drop("passage", "text").with_columns(verdict=verdicts)
        fair = plants.filter([result.passed for result in scanner.check_batch(clean)])
    if fair.is_empty():
        raise SieveError("the text is flagged even with nothing planted in it; give text that is not in the reference")
    return SelfTest(fair, len(plants) - len(fair), corpus is not None, scanner.checks, min_recall)


def _plants(indexes: list[Index], rule: VerbatimOptions, tries: int, rng: random.Random) -> Iterator[dict[str, Any]]:
    """Yield the planted copies. Every byte of the reference is as likely to be copied, and each edit as often.

    A disguise that would leave its passage as it is, as `traditional` does with English, loses its turn.
    """
    ends = [np.cumsum(of.sizes * (of.sizes >= rule.min_reference) * of.reference.is_stored) for of in indexes]
    weights = [int(of[-1]) if len(of) else 0 for of in ends]
    edits = cycle((*_EDITS, *DISGUISES, *_EDITS * (_EDITS_PER_DISGUISE - 1)))
    edit = next(edits)
    for _ in range(tries if any(weights) else 0):
        number = rng.choices(range(len(indexes)), weights)[0]
        index, source = indexes[number], int(np.searchsorted(ends[number], rng.randrange(weights[number]), "right"))
        passage = _passage(index, source, rule, rng)
        copy = EDITS[edit](passage, rng.uniform(0, _MOST_EDITED), rng) if edit in EDITS else passage
        plain = fold(pack([copy, passage]))
        score, sizes = ratio(*unpack(plain)), text_sizes(plain)
        if score > rule.threshold and score * sizes.mean() >= min(rule.min_match, rule.min_cover * index.sizes[source]):
            length = [name for name, least in LENGTHS.items() if sizes[1] >= least][-1]
            facts = {"edit": edit, "length": length, "size": int(sizes[1]), "score": score}
            text = DISGUISES[edit](copy, rng) if edit in DISGUISES else copy
            if edit not in DISGUISES or text != copy:
                named = index.reference.sources.drop("reference_record").row(source, named=True)
                yield {**facts, **named, "passage": copy, "text": text}
            edit = next(edits)


def _passage(index: Index, source: int, rule: VerbatimOptions, rng: random.Random) -> str:
    data, offsets = index.reference.raw
    start, end = offsets[source : source + 2].tolist()
    sizes = math.log(rule.min_match), math.log(max(_LONGEST, 2 * rule.min_match))
    size = min(round(math.exp(rng.uniform(*sizes))), end - start)
    start += rng.randrange(end - start - size + 1)
    return data[start : start + size].tobytes().decode(errors="ignore")  # it may begin or end within a character


def _hosts(source: Source, options: ReadOptions) -> list[str]:
    """Return texts from the start of a few parts of the corpus, spread over it."""
    corpus, hosts = open_corpus(source, options), list[str]()
    for unit in corpus.units[:: -(-len(corpus.units) // _HOST_UNITS)]:
        batch = next(corpus.read(unit, _HOST_BYTES))
        for lost in batch.unreadable:
            raise SieveError(lost.refusal)
        texts = batch.strings.filter(pl.col("role") != "metadata")["text"]
        hosts.extend(texts.filter(texts.str.len_bytes() >= _LEAST_HOST))
    if not hosts:
        raise SieveError(f"{corpus.files[0].name}: no text of {_LEAST_HOST} bytes to plant in; check it and --field")
    return hosts


def _shuffled(passages: pl.Series, rng: random.Random) -> list[str]:
    """Return text in the reference's own script and vocabulary that copies none of it."""
    words = passages.str.extract_all(r"\p{L}{1,8}").explode().drop_nulls().to_list() or ["filler"]
    return [" ".join(rng.choices(words, k=100)) for _ in range(200)]
