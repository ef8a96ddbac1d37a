"""From a group's figures to its verdict."""

from typing import Any, NamedTuple

from synthsieve.checks.base import Action
from synthsieve.checks.diversity.distinct import ERROR
from synthsieve.checks.diversity.options import DiversityOptions
from synthsieve.metrics.bleu import TOO_FEW_TEXTS


class Judgement(NamedTuple):
    """`reason` says why the group fails, or why it was not judged."""

    reason: str | None = None
    action: Action | None = None
    kind: str | None = None


def judge(group: dict[str, Any], options: DiversityOptions) -> Judgement:
    """Return what the first rule that applies makes of a group's figures."""
    texts, mean = group["texts"], group["self_bleu"]
    if group["wrapped"] and texts < options.min_records:
        reason = "not judged: each file is one record of many texts; save the records as JSON Lines or a JSON array"
        return Judgement(reason, "review", "one_record")
    if mean is None:
        return Judgement(f"no score: {TOO_FEW_TEXTS} and the batch has {texts}")
    if group["table"]:
        return Judgement("not judged: the records are table rows, whose values repeat by nature")
    if texts < options.min_records:
        return Judgement(f"not judged: under {options.min_records} records with text")
    if mean > options.max_self_bleu:
        reason = f"mean self-BLEU {mean:.3f} is above {options.max_self_bleu}; regenerate it at a higher temperature"
        return Judgement(reason, "reject", "self_bleu")
    if 2 * group["failed"] > group["records"]:
        reason = f"{group['failed']:,} of its outputs are empty or an error message; generate them again"
        return Judgement(reason, "review", "failed_outputs")
    if group["distinct"] * (1 + 3 * ERROR) < options.min_distinct_share * texts:
        reason = f"only about {group['distinct']:,} of its {texts:,} texts are distinct; remove the duplicates"
        return Judgement(reason, "review", "few_distinct")
    if group["repeat_share"] > options.max_repeat_share:
        reason = (
            f"{group['repeat_share']:.0%} of its sample has a self-BLEU above {options.repeat_self_bleu};"
            " remove the near-duplicates or regenerate them at a higher temperature"
        )
        return Judgement(reason, "review", "repeats")
    return Judgement()
