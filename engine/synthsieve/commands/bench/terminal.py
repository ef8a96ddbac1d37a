"""A benchmark's figures as tables."""

from collections.abc import Iterator, Mapping
from typing import Any

from synthsieve.checks import DEFAULT_CHECKS
from synthsieve.report.words import size_of

_HEAD = f"{'Stage':<12}{'Threads':>7} {'Device':<7}"
_LEAST_SHOWN = 0.005  # of the threads' time
_FIGURES = {"mb_per_second": "MB/s", "mb_per_cpu_second": "MB/CPU-s", "peak_mb": "Peak MB", "recall": "Recall"}


def describe_bench(figures: Mapping[str, Any]) -> str:
    machine, data, runs = figures["hardware"], figures["data"], figures["runs"]
    corpus, reference = ("yours" if data[f"own_{name}"] else "made up" for name in ("corpus", "reference"))
    parts = [machine["cpu"], f"{machine['cores']} cores", f"{machine['memory_gb']} GB", *machine["gpus"]]
    lines = [
        _headline(figures),
        f"Machine:   {', '.join(parts)}, {machine['system']}",
        f"Corpus:    {size_of(data['text_bytes'])} in {data['records']:,} records ({corpus})",
        *([f"Reference: {size_of(data['reference_bytes'])} ({reference})"] if data["reference_bytes"] else []),
        "",
        f"{_HEAD}{'Tokens/s':>13}{'MB/s':>8}{'Seconds':>9}{'CPU s':>8}{'MB/CPU-s':>10}{'Peak MB':>9}{'Recall':>8}",
    ]
    for run in runs:
        if run["stage"] == "all" and run is not runs[0]:
            lines.append("")
        lines.append(
            f"{_named(run)}{run['tokens_per_second']:>13,}{run['mb_per_second']:>8.1f}{run['seconds']:>9.2f}"
            f"{run['cpu_seconds']:>8.2f}{run['mb_per_cpu_second']:>10.1f}{run['peak_mb']:>9,.0f}"
            f"{_share(run['recall']):>8}"
        )
    lines.append(f"\nEach line is a whole process, start-up included. A token is {figures['bytes_per_token']} bytes.")
    for run in runs:
        if run["stage"] == "all":
            lines += ["", *_describe_time(run)]
    if "comparison" in figures:
        lines += ["", *_describe_comparison(figures["comparison"])]
    return "\n".join(lines)


def _headline(figures: Mapping[str, Any]) -> str:
    """Return the speed of all the checks together, with the first setting."""
    run, checks = next(run for run in figures["runs"] if run["stage"] == "all"), figures["settings"]["checks"]
    scan = "the default scan" if tuple(checks) == DEFAULT_CHECKS else ", ".join(checks)
    return f"Speed:     {run['mb_per_cpu_second']:.1f} MB per CPU-second for {scan}"


def _describe_time(run: Mapping[str, Any]) -> Iterator[str]:
    """Yield where the time of a whole scan went: on the clock, on the host's threads, and on each GPU."""
    within = run["within"]
    phases = {"start and end": max(run["seconds"] - within["total"], 0)}
    phases |= {name: within[name] for name in ("prepare", "observe", "merge")}
    stages = dict(sorted(within["stages"].items(), key=lambda stage: -stage[1]))
    stages["idle"] = max(within["observe"] * run["threads"] - sum(stages.values()), 0)
    shares = {name: seconds / (sum(stages.values()) or 1) for name, seconds in stages.items()}
    yield f"Where the time of `all` went, with --threads {run['threads']} --device {run['device']}"
    yield "  Clock:   " + ", ".join(f"{name} {seconds:.2f} s" for name, seconds in phases.items())
    yield "  Threads: " + ", ".join(f"{name} {share:.0%}" for name, share in shares.items() if share >= _LEAST_SHOWN)
    if run["device"] != "cpu":
        yield "  GPUs:    " + (
            ", ".join(f"{gpu} busy {share:.0%}" for gpu, share in run["gpu_busy"].items()) or "unused"
        )


def _named(run: Mapping[str, Any]) -> str:
    return f"{run['stage']:<12}{run['threads']:>7} {run['device']:<7}"


def _share(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _moved(change: Mapping[str, Any]) -> str:
    """Return how far a figure moved: in points for recall, and otherwise as a share of the old figure."""
    old, new = change["old"], change["new"]
    if new is None:
        return "-"
    if change["figure"] == "recall":
        return f"{new - old:+.1%}"
    return f"{new / (old or new) - 1:+.0%}"


def _describe_comparison(comparison: Mapping[str, Any]) -> Iterator[str]:
    rows: dict[str, dict[str, str]] = {}
    for change in comparison["changes"]:
        rows.setdefault(_named(change), {})[change["figure"]] = _moved(change) + ("!" if change["regression"] else " ")
    if rows:
        yield "Change since the earlier result; ! marks a regression"
        yield _HEAD + "".join(f"{title:>10} " for title in _FIGURES.values())
        yield from (
            (name + "".join(f"{of.get(key, ''):>11}" for key in _FIGURES)).rstrip() for name, of in rows.items()
        )
    for part, names in comparison["differs"].items():
        caution = "" if part == "software" else "; the figures may differ for that alone"
        yield f"Not the same {part} ({', '.join(names)}){caution}."
    if not rows:
        yield "Nothing was compared: the two share no run. Give the same --threads and --device."
        return
    if comparison["unmatched"]:
        yield f"{comparison['unmatched']} runs are in only one of the two."
    yield f"Regressions: {comparison['regressions'] or 'none'}, with a tolerance of {comparison['tolerance']:.0%}"
