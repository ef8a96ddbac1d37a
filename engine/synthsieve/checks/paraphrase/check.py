"""The check itself: window -> lead -> passage -> finding.

The order of their words shortlists pairs of passages; the exact ratio and then the real model judge them. A sentence is
`closed` once it has been reported or is allowed, and no later passage may hold it, so each is reported once.
"""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.checks.base import Check, Conclusion, Observation, Setup, State
from synthsieve.checks.overlap import overlap
from synthsieve.checks.paraphrase.options import ParaphraseOptions
from synthsieve.checks.paraphrase.shortlist import SENTENCE_RANGES, Shortlister, count_closed, with_later_starts
from synthsieve.checks.paraphrase.spans import covered_sentences, span_pairs, spans_of
from synthsieve.checks.paraphrase.substance import substantial
from synthsieve.checks.paraphrase.thorough import ThoroughSearch
from synthsieve.checks.readings import undisguised
from synthsieve.checks.verbatim.shared import copy_judge
from synthsieve.checks.verbatim.templates import merge_states, tally_templates, template_findings
from synthsieve.corpus.batch import Batch
from synthsieve.errors import SieveError
from synthsieve.index.arrays import load_array
from synthsieve.index.reference import Reference
from synthsieve.index.semantic.build import build_semantic, upgrade_semantic
from synthsieve.index.semantic.model import matching_source
from synthsieve.index.semantic.placement import PlacedEncoder
from synthsieve.index.semantic.store import SemanticIndex
from synthsieve.index.semantic.thorough import embed_windows
from synthsieve.index.semantic.windows import passage_text
from synthsieve.index.store import Index
from synthsieve.support.columns import Flags, ints
from synthsieve.support.devices import Devices
from synthsieve_kernels.semantic.gate import Leads
from synthsieve_kernels.semantic.passages import MOST_SENTENCES
from synthsieve_kernels.semantic.rivals import choose_disjoint
from synthsieve_kernels.semantic.windows import Windows
from synthsieve_kernels.texts import Ints

_COUNTS = ("windows", "seeds", "shortlisted", "rescored")  # keys of the summary, where `seeds` counts the leads
_OF_WORDING = ("copy", "split", "template", "stock", "unverified")
_MOSTLY_ALLOWED = 0.6  # the share of a sentence that `--allow` must cover
_SCORE_DECIMALS = 4
_TIE = 2.0  # evidence
# Unless the user sets the threshold, each unit of evidence over the bar lowers it, and each under the bar raises it.
# These were set by trial, for recall and false flags as the paraphrase benchmark measures them.
_EASING, _MOST_EASING, _HIGHEST = 0.02, 0.14, 0.9


class ParaphraseCheck(Check):
    name = "paraphrase"
    Options = ParaphraseOptions

    @classmethod
    def build_index(
        cls, reference: Reference, folder: Path, options: ParaphraseOptions, devices: Devices
    ) -> dict[str, Any]:
        return build_semantic(reference, folder, options.model, options.thorough, devices)

    @classmethod
    def upgrade_index(cls, old: Index, reference: Reference, folder: Path) -> dict[str, Any]:
        old_folder, part = old.part(cls.name)
        return upgrade_semantic(old_folder, part, old.reference, folder, reference)

    def __init__(self, options: ParaphraseOptions, setup: Setup) -> None:
        assert setup.index
        folder, self._part = setup.index.part(self.name)
        self._options, self._reference, self._judge = options, setup.index.reference, setup.derived(copy_judge)
        if not math.isfinite(self._part["threshold"]):
            raise SieveError("the index was built with a model that gave NaN; build the index again")
        self._threshold = options.threshold or round(self._part["threshold"] - _MOST_EASING, _SCORE_DECIMALS)
        self._threshold_at_bar = options.threshold or self._part["threshold"]
        self._index = index = SemanticIndex.open(folder, self._part)
        self._shortlister = Shortlister.of(index, self._reference.sources["reference_id"], options.min_evidence)
        devices, source = setup.devices, matching_source(self._part["model"], options.model)
        unembedded = 0 if self._part["thorough"] else len(index.texts.data)
        self._encoder = PlacedEncoder(source, devices, devices.input_bytes + unembedded if options.thorough else 0)
        self._thorough = None
        if options.thorough:
            vectors = (
                load_array(folder, "model_vectors")
                if self._part["thorough"]
                else embed_windows(index.texts, index.windows, self._encoder, devices.threads)
            )
            self._thorough = ThoroughSearch(
                self._encoder, vectors, index.windows, self._threshold_at_bar, devices.threads
            )

    @property
    def stages(self) -> Mapping[str, str]:  # type: ignore[override]
        used = ", ".join(sorted(self._encoder.used)) or "cpu"
        return {"windows": "cpu", "search": used if self._thorough else "cpu", "model": used}

    def observe(self, batch: Batch, earlier: pl.DataFrame) -> Observation:
        batch = undisguised(batch)
        windows = self._index.cut(batch.raw)
        reported = _verbatim_passages(earlier)
        closed = covered_sentences(windows, reported)

        leads = self._shortlister.leads(windows, closed)
        if self._thorough:
            model_leads = self._thorough.find_leads(batch.raw, windows, closed)
            leads = _merged(leads, model_leads)
        closed |= self._allowed_sentences(batch, windows, leads.record)

        def find_passages() -> pl.DataFrame:
            found = self._shortlister.passages(leads, windows, closed)
            return found.vstack(self._thorough.as_passages(model_leads, windows)) if self._thorough else found

        passages = find_passages()
        copies = self._judge.judge_spans(batch, span_pairs(passages, windows, self._index.windows))
        copies = copies.filter(overlap(copies, reported) == 0)
        if len(copies):  # the rest of a passage that holds a copy may be a paraphrase
            closed |= covered_sentences(windows, copies)
            passages = find_passages()

        shortlist = self._without_forms(passages.filter("stands_out"), windows, reported, copies)
        shortlist = substantial(self._with_text(with_later_starts(shortlist), batch, windows))
        paraphrases, rescored = self._score_with_model(shortlist.sort(-pl.col("margin"), *SENTENCE_RANGES), closed)

        counts = {
            "windows": len(windows.firsts) - 1,
            "seeds": len(leads.record),
            "shortlisted": len(shortlist),
            "rescored": rescored,
        }
        findings = pl.concat((copies, self._findings(paraphrases, windows)), how="diagonal_relaxed")
        return tally_templates(self.name, Observation(findings, {"counts": pl.DataFrame(counts)}), batch)

    def merge(self, states: Sequence[State]) -> State:
        return merge_states(states)

    def conclude(self, state: State) -> Conclusion:
        counts = state["counts"].row(0, named=True) if state else dict.fromkeys(_COUNTS, 0)
        model = {"model": self._part["model"]["name"], "revision": self._part["model"]["revision"]}
        figures = {**model, "threshold": self._threshold, "thorough": self._options.thorough, **counts}
        return Conclusion(figures, template_findings(state))

    def _allowed_sentences(self, batch: Batch, windows: Windows, chosen: Ints) -> Flags:
        """Return whether `--allow` covers each sentence. Only those within reach of the chosen windows are tested."""
        if self._judge.public.runs is None:
            return np.zeros(len(windows.texts), np.bool_)
        near = _sentences_in_reach(windows, chosen)
        shares = self._judge.allowed_share(batch, spans_of(windows, near, near + 1)).to_numpy()
        allowed = np.zeros(len(windows.texts), np.bool_)
        allowed[near] = shares > _MOSTLY_ALLOWED
        return allowed

    def _without_forms(self, passages: pl.DataFrame, windows: Windows, *findings: pl.DataFrame) -> pl.DataFrame:
        """Return the passages without those that liken a filled-in form to the form.

        A string that holds a template or stock is up for review already. That the rest is like the form is no news.
        """
        is_shared = pl.col("kind").is_in(["template", "stock"])
        strings = np.concatenate([ints(found.filter(is_shared)["string"]) for found in findings])
        if not len(strings):
            return passages
        pairs = span_pairs(passages, windows, self._index.windows)
        like_a_form = np.isin(pairs["string"], strings) & self._judge.are_forms(ints(pairs["reference_text"]))
        return passages.filter(~like_a_form)

    def _with_text(self, passages: pl.DataFrame, batch: Batch, windows: Windows) -> pl.DataFrame:
        """Return the passages with `text` and `reference_text`, as the model is to read them."""
        first, after, reference_first, reference_after = (ints(passages[name]) for name in SENTENCE_RANGES)
        reference = passage_text(self._index.texts, self._index.windows, reference_first, reference_after)
        return passages.with_columns(text=passage_text(batch.raw, windows, first, after), reference_text=reference)

    def _score_with_model(self, waiting: pl.DataFrame, closed: Flags) -> tuple[pl.DataFrame, int]:
        """Return the passages that reach the threshold, with `score`, and how many were tried.

        Of passages that overlap, the first goes to the model, and the next only if that one fails.
        """
        passed = [waiting.clear().with_columns(score=pl.lit(0.0))]
        closed, tried = closed.copy(), 0
        if len(waiting) and self._encoder.gpus():  # a card scores them all in less time than it takes to ask twice
            waiting = waiting.with_columns(score=self._cosines(waiting))
        while True:
            waiting = waiting.filter(count_closed(closed, ints(waiting["first"]), ints(waiting["after"])) == 0)
            if waiting.is_empty():
                return pl.concat(passed), tried
            is_due = self._next_turn(waiting, len(closed))
            turn, waiting = waiting.filter(is_due), waiting.filter(~is_due)
            cosines = turn["score"].to_numpy() if "score" in turn.columns else self._cosines(turn)
            eased = (self._threshold_at_bar - _EASING * turn["margin"].to_numpy()).clip(self._threshold, _HIGHEST)
            needed = self._options.threshold or eased
            paraphrases = turn.with_columns(score=cosines).filter(cosines >= needed)
            sentences = paraphrases.select(pl.int_ranges("first", "after").explode()).to_series()
            closed[ints(sentences)] = True
            passed.append(paraphrases)
            tried += len(turn)

    def _next_turn(self, waiting: pl.DataFrame, sentences: int) -> Flags:
        """Return which passages go to the model now: each that overlaps no earlier one, and those that tie with it.

        Short items are often nearly twins, and words cannot tell which of them was retold.
        """
        disjoint = choose_disjoint(ints(waiting["first"]), ints(waiting["after"]), sentences)
        sources = self._index.windows.texts[ints(waiting["reference_first"])]
        table = waiting.with_columns(disjoint=disjoint, record=self._reference.sources["reference_id"].gather(sources))
        margin_to_tie = pl.when("disjoint").then("margin").max().over("first", "after") - _TIE
        is_other_item = (pl.col("allowance") > 0) & pl.struct("first", "after", "record").is_first_distinct()
        is_tie = (is_other_item & (pl.col("margin") >= margin_to_tie)).fill_null(value=False)
        return table.select(pl.col("disjoint") | is_tie).to_series().to_numpy()

    def _cosines(self, passages: pl.DataFrame) -> NDArray[np.float64]:
        """Return the real model's cosine of each pair of passages."""
        vectors = self._encoder.encode([*passages["text"], *passages["reference_text"]]).astype(np.float64)
        of_record, of_reference = np.split(vectors, 2)
        cosines: NDArray[np.float64] = (of_record * of_reference).sum(axis=1)
        return cosines.round(_SCORE_DECIMALS).clip(max=1)

    def _findings(self, passages: pl.DataFrame, windows: Windows) -> pl.DataFrame:
        """Return a finding for each passage that the model has passed."""
        pairs = span_pairs(passages, windows, self._index.windows)
        return (
            pairs.hstack(self._reference.sources[pairs["reference_text"]])
            .drop("reference_text")
            .with_columns(
                kind=pl.lit("paraphrase"),
                action=pl.lit("review"),
                score=passages["score"],
                detail=pl.lit(f"cosine at or above {self._threshold}"),
            )
        )


def _merged(some: Leads, others: Leads) -> Leads:
    """Return the leads of both, by window of the batch."""
    record, reference = map(np.concatenate, zip(some, others, strict=True))
    order = np.argsort(record, kind="stable")
    return Leads(record[order], reference[order])


def _sentences_in_reach(windows: Windows, chosen: Ints) -> Ints:
    """Return the sentences of the chosen windows and those up to MOST_SENTENCES from them, each once."""
    sentences = len(windows.texts)
    changes = np.zeros(sentences + MOST_SENTENCES + 1, np.int64)  # +1 where a window's reach begins, and -1 after it
    np.add.at(changes, np.maximum(windows.firsts[chosen] - MOST_SENTENCES, 0), 1)
    np.add.at(changes, windows.firsts[chosen + 1] + MOST_SENTENCES, -1)
    return np.flatnonzero(np.cumsum(changes)[:sentences] > 0)


def _verbatim_passages(earlier: pl.DataFrame) -> pl.DataFrame:
    """Return the passages whose wording `verbatim` has reported.

    Its other findings speak only of some values, or of code's structure. The words between those may retell another
    source, which whoever accepts the finding would never be shown.
    """
    return earlier.filter(pl.col("check") == "verbatim", pl.col("kind").is_in(_OF_WORDING)).drop_nulls(
        ["string", "start"]
    )
