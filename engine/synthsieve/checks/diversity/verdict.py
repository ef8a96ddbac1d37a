"""From the figures of some records to their verdict."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from synthsieve.checks.base import Action
from synthsieve.checks.diversity.about import FEWEST_TEXTS
from synthsieve.checks.diversity.options import DiversityOptions
from synthsieve.metrics.bleu import TOO_FEW_TEXTS

REPETITION = ("self_bleu", "few_distinct", "repeats")  # the kinds of finding that thinning mends

_OR_THIN = "or set `thin = true` under [diversity] to keep a varied part"


class Judgement(NamedTuple):
    """`reason` says why the records fail, or why they were not judged."""

    reason: str | None = None
    action: Action | None = None
    kind: str | None = None


def judge(figures: Mapping[str, Any], options: DiversityOptions, distinct_error: float) -> Judgement:
    """Return what the first rule that applies makes of the figures."""
    texts, mean = figures["texts"], figures["self_bleu"]
    if figures["wrapped"] and texts < options.min_records:
        reason = "not judged: each file is one record of many texts; save the records as JSON Lines or a JSON array"
        return Judgement(reason, "review", "one_record")
    if mean is None:
        return Judgement(f"no score: {TOO_FEW_TEXTS} and the batch has {texts}")
    if figures["table"]:
        return Judgement("not judged: the records are table rows, whose values repeat by nature")

    def failing(fault: str, mending: str, action: Action, kind: str) -> Judgement:
        return Judgement(fault if options.thin else f"{fault}; {mending}, {_OR_THIN}", action, kind)

    regenerate = "regenerate it at a higher temperature"
    score = "mean self-BLEU" if figures["self_bleu_with_frame"] is None else "even without its frame, mean self-BLEU"
    if texts < options.min_records:
        if texts >= FEWEST_TEXTS and mean > max(options.repeat_self_bleu, options.max_self_bleu):
            fault = f"its {texts} texts are nearly the same: {score} {mean:.3f}"
            return failing(fault, regenerate, "review", "repeats")
        return Judgement(f"not judged: under {options.min_records} records with text")
    if mean > options.max_self_bleu:
        return failing(f"{score} {mean:.3f} is above {options.max_self_bleu}", regenerate, "reject", "self_bleu")
    if 2 * figures["failed"] > figures["records"]:
        reason = f"{figures['failed']:,} of its outputs are empty or an error message; generate them again"
        return Judgement(reason, "review", "failed_outputs")
    if figures["distinct"] * (1 + 3 * distinct_error) < options.min_distinct_share * texts:
        fault = f"only about {figures['distinct']:,} of its {texts:,} texts are distinct"
        return failing(fault, "remove the duplicates", "review", "few_distinct")
    if figures["repeat_share"] > options.max_repeat_share + _doubt(figures, options):
        fault = f"{figures['repeat_share']:.0%} of its sample has a self-BLEU above {options.repeat_self_bleu}"
        return failing(fault, regenerate, "review", "repeats")
    return Judgement()


def _doubt(figures: Mapping[str, Any], options: DiversityOptions) -> float:
    """Return three standard deviations of the share of repeats, if the sample is neither whole nor a full draw."""
    sampled, share = figures["sampled"], options.max_repeat_share
    return 3 * math.sqrt(share * (1 - share) / sampled) if sampled < min(figures["texts"], options.draw_size) else 0.0
