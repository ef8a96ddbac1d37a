"""The main job: prepare the checks, observe every batch, merge the parts, give the verdict."""

import shutil
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from synthsieve.checks import load_check
from synthsieve.checks.base import Check
from synthsieve.corpus import Corpus, ReadOptions, Source, open_corpus
from synthsieve.devices import Devices, allowed_threads
from synthsieve.errors import UsageError
from synthsieve.folders import new_folder, read_output, write_manifest
from synthsieve.index.roles import FieldRoles
from synthsieve.index.store import Index
from synthsieve.index.terms import Terms
from synthsieve.policy import PolicySource, load_policy
from synthsieve.progress import progress
from synthsieve.run.merge import DISPOSITIONS_FILE, FINDINGS_FILE, merge
from synthsieve.run.observe import observe
from synthsieve.run.parts import Part, Streams
from synthsieve.run.prepare import Given, prepare
from synthsieve.run.result import ScanResult
from synthsieve.run.summary import SUMMARY_FILE, settings, timings, verdict_and_counts
from synthsieve.run.workers import BATCH_BYTES, map_units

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
    terms: Terms = (),
    reference_fields: FieldRoles = (),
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
    if reference_fields and reference is None:
        raise UsageError("--reference-field needs --reference; an index has the roles that it was built with")
    overrides: dict[str, dict[str, Any]] = {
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
            given = Given(index, reference, allow, terms, reference_fields)
            setup, sources = prepare(given, rules, reading, devices, scratch)
            ready = [load_check(name)(rules.options(name), setup) for name in rules.checks]
            columns = tuple(name for check in ready for name in check.columns)
            scalars = min((check.scalars for check in ready if check.scalars), default=0)
            opened.options = replace(reading, columns=columns, scalars=scalars)
            prepared = time.perf_counter()
            parts, inputs = _observe_all(opened, ready, devices.threads, draft / "parts")
            observed = time.perf_counter()
            merged = merge(parts, ready, opened, devices.threads, draft)
            shutil.rmtree(draft / "parts")
            summary = verdict_and_counts(merged, opened, max_unreadable) | {
                "settings": settings(rules, opened, devices, max_unreadable),
                "devices": {f"{check.name}.{stage}": at for check in ready for stage, at in check.stages.items()},
                "inputs": inputs,
                **sources,
                "seconds": timings(merged, started, prepared, observed),
            }
            write_manifest(draft / SUMMARY_FILE, "run", summary)
        if output is not None:
            return ScanResult(summary, output, partial(read_output, output))
        held = {name: read_output(target, name) for name in (FINDINGS_FILE, DISPOSITIONS_FILE)}
        return ScanResult(summary, None, held.__getitem__)


def _batch_bytes(corpus: Corpus, checks: Sequence[Check], threads: int) -> int:
    """Each batch costs some time under the GIL, so many threads need larger ones, as long as all get their share."""
    on_gpu = any(at != "cpu" for check in checks for at in check.stages.values())
    wanted = _GPU_BATCH_BYTES if on_gpu else BATCH_BYTES * min(threads // 4, 4)
    return max(min(wanted, corpus.size // threads), BATCH_BYTES)


def _observe_all(
    corpus: Corpus, checks: Sequence[Check], threads: int, folder: Path
) -> tuple[list[Streams], list[dict[str, Any]]]:
    """Write a part for each unit. Also gives the account of each input, digest included."""
    size = _batch_bytes(corpus, checks, threads)
    parts: dict[int, Part] = {}
    with ExitStack() as stack, progress("Scanning", corpus.size) as advance:
        digests = ThreadPoolExecutor(max(1, threads // 4))
        stack.callback(digests.shutdown, cancel_futures=True)
        inputs = digests.map(corpus.describe, range(len(corpus.files)))
        for unit, outcome in map_units(corpus, lambda batch: observe(batch, checks, corpus), threads, size):
            if unit not in parts:
                parts[unit] = Part(folder / str(unit), checks)
                stack.callback(parts[unit].close)
            if outcome is None:
                parts.pop(unit).finish()
            else:
                parts[unit].add(outcome)
                advance(outcome.progress)
        return [Streams(folder / str(unit)) for unit in range(len(corpus.units))], list(inputs)
