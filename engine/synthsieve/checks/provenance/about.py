"""What the runner, the policy and the report know of the `provenance` check."""

from collections.abc import Mapping
from typing import Any

from synthsieve.checks.about import About


def _replay_options(entry: Mapping[str, Any]) -> dict[str, Any]:
    """Return the columns, which name generators whether or not the check runs, and the time of the scan."""
    return {"columns": entry.get("columns", {}), "as_of": entry["time"]}


ABOUT = About(
    purpose="Records that don't say how they were made",
    meaning="a fault in its provenance",
    replay_options=_replay_options,
)
