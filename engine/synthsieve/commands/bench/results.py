"""A benchmark's figures as a file, and beside earlier ones."""

import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from synthsieve.errors import SieveError
from synthsieve.support.folders import new_file, not_written

FORMAT, FORMAT_VERSION = "synthsieve-bench", 1

_KEY = ("stage", "threads", "device")
_BETTER = {"mb_per_second": 1, "mb_per_cpu_second": 1, "peak_mb": -1, "recall": 1}  # 1: more is better
_RECALL_TOLERANCE = 0.002  # two of the thousand planted copies
_CONTEXT = ("hardware", "data", "settings", "software")
_MOST_BYTES = 1 << 22


def load_figures(path: str | Path) -> dict[str, Any]:
    try:
        with Path(path).open("rb") as file:
            figures = json.loads(file.read(_MOST_BYTES))
    except OSError as error:
        raise SieveError(f"{path}: {error.strerror}; name a file from `synthsieve bench -o`") from None
    except (ValueError, RecursionError):
        figures = None
    return checked(figures, str(path))


def checked(figures: Any, name: str) -> dict[str, Any]:
    """Return the figures if they are a whole result in this version's format, or raise an error about `name`."""
    is_result = isinstance(figures, dict) and figures.get("format") == FORMAT
    if is_result and figures.get("format_version") != FORMAT_VERSION:
        raise SieveError(f"{name} is in a format that this version cannot read; upgrade synthsieve, or measure again")
    if not (
        is_result
        and all(isinstance(figures.get(part), dict) for part in _CONTEXT)
        and isinstance(figures.get("runs"), list)
        and all(map(_is_run, figures["runs"]))
    ):
        raise SieveError(f"{name} is not a whole result of `synthsieve bench`; make one with -o FILE")
    return dict(figures)


def _is_run(run: Any) -> bool:
    def is_figure(value: Any) -> bool:
        return isinstance(value, int | float) and 0 <= value < math.inf

    return (
        isinstance(run, dict)
        and all(isinstance(run.get(name), str | int) for name in _KEY)
        and all(is_figure(run.get(name)) or (name == "recall" and run.get(name) is None) for name in _BETTER)
    )


def refuse_unwritable(path: Path, overwrite: bool) -> None:
    if not path.absolute().parent.is_dir() or path.is_dir():
        raise SieveError(f"{path} cannot be written; name a file in a folder that exists")
    if path.exists():
        try:
            load_figures(path)
        except SieveError:
            raise SieveError(f"{path} is in the way and is no result of ours; choose another name") from None
        if not overwrite:
            raise SieveError(f"{path} already holds a result; choose another name or pass --overwrite")


def save_figures(figures: Mapping[str, Any], path: Path) -> None:
    try:
        with new_file(path) as file:
            file.write(f"{json.dumps(figures, indent=2)}\n".encode())
    except OSError as error:
        raise not_written(path, error) from None


def compare_figures(old: Mapping[str, Any], new: Mapping[str, Any], tolerance: float) -> dict[str, Any]:
    """Return the changes and a verdict: `review` if anything got worse, or if the two have no run in common."""
    before, after = _runs_by_key(old), _runs_by_key(new)
    changes = [change for key in after if key in before for change in _changes(before[key], after[key], tolerance)]
    regressions = sum(change["regression"] for change in changes)
    return {
        "verdict": "review" if regressions or not changes else "pass",
        "tolerance": tolerance,
        "regressions": regressions,
        "differs": {
            part: names
            for part in _CONTEXT
            if (names := [name for name, value in new[part].items() if old[part].get(name) != value])
        },
        "unmatched": len(before.keys() ^ after.keys()),
        "changes": changes,
    }


def _runs_by_key(figures: Mapping[str, Any]) -> dict[tuple[Any, ...], Any]:
    return {tuple(run[name] for name in _KEY): run for run in figures["runs"]}


def _changes(old: Mapping[str, Any], new: Mapping[str, Any], tolerance: float) -> Iterator[dict[str, Any]]:
    for figure, sign in _BETTER.items():
        was, now = old.get(figure), new[figure]
        if was is not None:
            allowed = _RECALL_TOLERANCE if figure == "recall" else tolerance * was
            worse = now is None or sign * (was - now) > allowed
            yield {**{name: new[name] for name in _KEY}, "figure": figure, "old": was, "new": now, "regression": worse}
