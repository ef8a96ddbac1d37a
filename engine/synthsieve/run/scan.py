"""The main job: prepare the checks, observe every batch, merge the parts, give the verdict."""

import json
import shutil
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from synthsieve import __version__
from synthsieve.checks import CHECKS, load_check
from synthsieve.checks.base import Check, Setup
from synthsieve.corpus import Corpus, ReadOptions, Source, open_corpus
from synthsieve.devices import Devices, allowed_threads
from synthsieve.errors import SieveError, UsageError
from synthsieve.folders import new_folder, read_output, write_manifest
from synthsieve.index.store import Index, open_index
from synthsieve.policy import Policy, PolicySource, load_policy
from synthsieve.progress import progress
from synthsieve.run.findings import VERDICTS
from synthsieve.run.merge import DISPOSITIONS_FILE, FINDINGS_FILE, Merged, merge
from synthsieve.run.observe import observe
from synthsieve.run.parts import Part, Streams
from synthsieve.run.result import ScanResult
from synthsieve.run.tally import problems
from synthsieve.run.workers import BATCH_BYTES, map_units

FORMAT_VERSION = 1
SUMMARY_FILE = "summary.json"

_GPU_BATCH_BYTES = 16 << 20


def scan(
    corpus: Source,
    output: str | Path | None = None,
    *,
    index: Index | str | Path | None = None,
    reference: Source | None = None,
    checks: str | Sequence[str] | None = None,
    policy: PolicySource = None,
    allow: Source | None = None,
    fields: Sequence[str] = (),
    id_field: str | None = None,
    batch_field: str | None = None,
    model: str | Path | None = None,
    thorough: bool = False,
    max_unreadable: int = 0,
    encoding: str = "utf-8",
    exclude: Sequence[str] = (),
    format: str | None = None,
    threads: int | None = None,
    device: str = "auto",
    overwrite: bool = False,
) -> ScanResult:
    """Run the checks over a corpus. With no `output`, the result is held in memory and no run folder is kept.

    Input that cannot be read gives the verdict `incomplete`; a job that cannot start raises SieveError.
    """
    started = time.perf_counter()
    if index is not None and reference is not None:
        raise UsageError("give --index or --reference, not both")
    overrides = {
        "paraphrase": {"model": model, "thorough": thorough or None},
        "diversity": {"batch_field": batch_field},
    }
    rules = load_policy(policy, checks, overrides)
    reading = ReadOptions(fields, id_field, (), encoding, exclude, False, format)  # type: ignore[arg-type]
    opened = open_corpus(corpus, reading)
    devices = Devices(device, allowed_threads() if threads is None else threads, opened.size)
    devices.gpus(worthwhile=False)  # a GPU that was asked for and is not there is an error before any work
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="synthsieve-")))
        target = scratch / "run" if output is None else output
        with new_folder(target, "run", SUMMARY_FILE, overwrite=overwrite) as draft:
            setup, sources = _prepare(index, reference, allow, rules, reading, devices, scratch)
            ready = [load_check(name)(rules.options(name), setup) for name in rules.checks]
            opened.options = replace(reading, columns=tuple(name for check in ready for name in check.columns))
            prepared = time.perf_counter()
            parts, inputs = _observe_all(opened, ready, devices.threads, draft / "parts")
            observed = time.perf_counter()
            merged = merge(parts, ready, opened, devices.threads, draft)
            shutil.rmtree(draft / "parts")
            summary = _summary(merged, opened, max_unreadable) | {
                "settings": _settings(rules, opened, devices, max_unreadable),
                "devices": {f"{check.name}.{stage}": at for check in ready for stage, at in check.stages.items()},
                "inputs": inputs,
                **sources,
                "seconds": _seconds(merged, started, prepared, observed),
            }
            write_manifest(draft / SUMMARY_FILE, "run", summary)
        if output is not None:
            return ScanResult(summary, output, partial(read_output, output))
        held = {name: read_output(target, name) for name in (FINDINGS_FILE, DISPOSITIONS_FILE)}
        return ScanResult(summary, None, held.__getitem__)


def _prepare(
    index: Index | str | Path | None,
    reference: Source | None,
    allow: Source | None,
    policy: Policy,
    reading: ReadOptions,
    devices: Devices,
    scratch: Path,
) -> tuple[Setup, dict[str, Any]]:
    """What the checks share, and the summary's account of it."""
    needing = [name for name in policy.checks if load_check(name).needs_index]
    if not needing:
        return Setup(None, devices), {"index": None, "allowed": []}
    from synthsieve.checks.verbatim.judge import CopyJudge
    from synthsieve.columns import to_column, to_texts
    from synthsieve.index.build import read_reference, write_index

    as_reference = ReadOptions(encoding=reading.encoding, reference=True)
    if reference is not None:
        index = write_index(reference, scratch / "index", as_reference, policy, devices)
    elif index is None:
        raise SieveError(
            f"the {needing[0]} check needs a reference; pass --index or --reference, or leave it out with --checks"
        )
    elif not isinstance(index, Index):
        index = open_index(index)
    options = policy.options("verbatim")
    sources = [*options.allow, *([] if allow is None else [allow])]
    public = [read_reference(source, as_reference, devices.threads) for source in sources]
    texts = to_texts(pl.concat(to_column(text.normalised) for text, _ in public)) if public else None
    account = {
        "index": {
            "path": None if reference is not None else str(index.path.resolve()),
            **{key: index.manifest[key] for key in ("sha256", "records", "texts", "text_bytes", "inputs")},
        },
        "allowed": [file for _, facts in public for file in facts["inputs"]],  # type: ignore[attr-defined]
    }
    return Setup(index, devices, CopyJudge(index, options, texts)), account


def _observe_all(
    corpus: Corpus, checks: Sequence[Check], threads: int, folder: Path
) -> tuple[list[Streams], list[dict[str, Any]]]:
    """Write a part for each unit. Also gives the account of each input, digest included."""
    on_gpu = any(at != "cpu" for check in checks for at in check.stages.values())
    parts: dict[int, Part] = {}
    with ExitStack() as stack, progress("Scanning", corpus.size) as advance:
        digests = ThreadPoolExecutor(max(1, threads // 4))
        stack.callback(digests.shutdown, cancel_futures=True)
        stack.callback(lambda: [part.close() for part in parts.values()])
        inputs = digests.map(corpus.describe, range(len(corpus.files)))
        for unit, outcome in map_units(
            corpus, lambda batch: observe(batch, checks, corpus), threads, _GPU_BATCH_BYTES if on_gpu else BATCH_BYTES
        ):
            if unit not in parts:
                parts[unit] = Part(folder / str(unit), checks)
            if outcome is None:
                parts.pop(unit).finish()
            else:
                parts[unit].add(outcome)
                advance(outcome.progress)
        return [Streams(folder / str(unit)) for unit in range(len(corpus.units))], list(inputs)


def _summary(merged: Merged, corpus: Corpus, max_unreadable: int) -> dict[str, Any]:
    tally = merged.tally
    gaps = problems(tally, corpus, max_unreadable)
    worst = max((entry["verdict"] for entry in merged.checks.values()), key=VERDICTS.index)
    return {
        "format_version": FORMAT_VERSION,
        "synthsieve_version": __version__,
        "verdict": "incomplete" if gaps else worst,
        "problems": gaps,
        "records": {
            "read": sum(merged.records.values()) + tally.unreadable,
            **merged.records,
            "unreadable": tally.unreadable,
        },
        "checks": merged.checks,
        "checks_not_run": [name for name in CHECKS if name not in merged.checks],
        "fields": tally.fields,
        "strings": tally.strings,
        "text_bytes": tally.text_bytes,
        "unreadable": [message for _, _, message in tally.messages],
        "skipped": corpus.skipped,
    }


def _settings(policy: Policy, corpus: Corpus, devices: Devices, max_unreadable: int) -> Any:
    settings = {
        "checks": {name: asdict(policy.options(name)) for name in policy.checks},
        "read": asdict(corpus.options),
        "max_unreadable": max_unreadable,
        "threads": devices.threads,
        "device": devices.request,
    }
    return json.loads(json.dumps(settings, default=str))


def _seconds(merged: Merged, started: float, prepared: float, observed: float) -> dict[str, Any]:
    now = time.perf_counter()
    wall = {
        "total": now - started,
        "prepare": prepared - started,
        "observe": observed - prepared,
        "merge": now - observed,
    }
    stages = {stage: round(seconds, 3) for stage, seconds in merged.tally.seconds.items()}
    return {**{stage: round(seconds, 3) for stage, seconds in wall.items()}, "stages": stages}
