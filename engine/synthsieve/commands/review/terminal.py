"""What the decisions did, in a few lines."""

from collections.abc import Mapping
from typing import Any

from synthsieve.report.words import clipped, counted, printable

_MOST_GENERATORS = 20


def describe_rate(rate: Mapping[str, Any]) -> str:
    low, high = rate["interval"]
    return f"{rate['error_rate']:.1%} (95% interval {low:.1%} to {high:.1%})"


def describe_decisions(review: Mapping[str, Any]) -> list[str]:
    items, records = review["items"], review["records"]
    lines = [
        f"Items:   {', '.join(f'{count:,} {name}' for name, count in items.items())}",
        f"Effect:  {counted(records['released'], 'record')} released, {records['refused']:,} rejected, "
        f"{records['held_back']:,} held back",
    ]
    if overruled := review["overruled"]["items"]:
        released = counted(review["overruled"]["released"], "record")
        lines.append(f"Overruled: {counted(overruled, 'rejection')}, which released {released}")
    if review["earlier"]["files"]:
        lines.append(f"Earlier: {counted(review['earlier']['items'], 'decision')} applied again")
    if records["unstamped"]:
        lines.append(f"Warning: {counted(records['unstamped'], 'record')} cannot hold the field human_reviewed")
    if sample := review["sample"]:
        lines.append(f"Error rate by generator, limit {sample['max_error_rate']:.1%}:")
        rates = sorted(sample["generators"], key=lambda rate: -rate["error_rate"])
        for rate in rates[:_MOST_GENERATORS]:
            name = printable(clipped(rate["generator"] or "(not stated)", 60))
            unmarked = f" and {rate['unmarked']:,} unmarked, which count as wrong," if rate["unmarked"] else ""
            counts = f"{rate['wrong']:,} wrong{unmarked} of {rate['sampled']:,}"
            lines.append(f"  {name}: {describe_rate(rate)}; {counts}{'; HELD BACK' * rate['held_back']}")
        if len(rates) > _MOST_GENERATORS:
            lines.append(f"  filter.json has all {len(rates):,}")
    return lines
