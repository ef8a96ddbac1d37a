"""From a batch's figures to its verdict."""

from typing import Any, NamedTuple

from synthsieve.checks.base import Action
from synthsieve.checks.diversity.distinct import ERROR
from synthsieve.checks.diversity.options import DiversityOptions
from synthsieve.metrics.bleu import TOO_FEW_TEXTS


class Judgement(NamedTuple):
    """`reason` says why the batch fails, or why it was not judged."""

    reason: str | None = None
    action: Action | None = None
    kind: str | None = None


def judge(batch: dict[str, Any], options: DiversityOptions) -> Judgement:
    texts, mean = batch["texts"], batch["self_bleu"]
    if batch["wrapped"] and texts < options.min_records:
        reason = "not judged: each file is one record of many texts; save the records as JSON Lines or a JSON array"
        return Judgement(reason, "review", "one_record")
    if mean is None:
        return Judgement(f"no score: {TOO_FEW_TEXTS} and the batch has {texts}")
    if batch["table"]:
        return Judgement("not judged: the records are table rows, whose values repeat by nature")
    if texts < options.min_records:
        return Judgement(f"not judged: under {options.min_records} records with text")
    if mean > options.max_self_bleu:
        reason = f"mean self-BLEU {mean:.3f} is above {options.max_self_bleu}; regenerate it at a higher temperature"
        return Judgement(reason, "reject", "self_bleu")
    if 2 * batch["failed"] > batch["records"]:
        reason = f"{batch['failed']:,} of its outputs are empty or an error message; generate them again"
        return Judgement(reason, "review", "failed_outputs")
    if batch["distinct"] * (1 + 3 * ERROR) < options.min_distinct_share * texts:
        reason = f"only about {batch['distinct']:,} of its {texts:,} texts are distinct; remove the duplicates"
        return Judgement(reason, "review", "few_distinct")
    if batch["repeat_share"] > options.max_repeat_share:
        reason = (
            f"{batch['repeat_share']:.0%} of its sample has a self-BLEU above {options.repeat_self_bleu};"
            " remove the near-duplicates or regenerate them at a higher temperature"
        )
        return Judgement(reason, "review", "repeats")
    return Judgement()
