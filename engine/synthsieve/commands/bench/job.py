"""The benchmark: its data, its settings and its result."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Any

import polars as pl

from synthsieve.checks.policy import load_policy
from synthsieve.commands.bench import results
from synthsieve.commands.bench.hardware import describe_hardware, describe_software
from synthsieve.commands.bench.made_up import BYTES_PER_TOKEN, write_shards
from synthsieve.commands.bench.trial import Trial, short_digest
from synthsieve.corpus import Source
from synthsieve.corpus.inputs.sources import Inputs, settled
from synthsieve.corpus.writing.saved import save_inputs
from synthsieve.errors import UsageError
from synthsieve.index.store import Index, open_index
from synthsieve.run.scan import job_scratch
from synthsieve.support.devices import Devices, allowed_threads
from synthsieve.support.values import several
from synthsieve.support.verdicts import EXIT_CODES

_MOST_MEGABYTES = 100_000
_MOST_REFERENCE_BYTES = 27_000_000  # of a made-up reference: the size of the one in the published benchmarks


@dataclass(frozen=True)
class Benchmark:
    """What `run_bench` measured. `figures` is the JSON result, which holds no text, field name or path."""

    figures: dict[str, Any]

    @property
    def runs(self) -> pl.DataFrame:
        return pl.DataFrame(self.figures["runs"], infer_schema_length=None).drop("within", strict=False)

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.figures.get("comparison", {}).get("verdict", "pass")]


def run_bench(
    corpus: Source | None = None,
    output: str | Path | None = None,
    *,
    reference: Source | None = None,
    index: Index | str | Path | None = None,
    checks: str | Sequence[str] | None = None,
    policy: str | Path | None = None,
    threads: int | Sequence[int] | None = None,
    device: str | Sequence[str] | None = None,
    megabytes: float = 100,
    repeats: int = 2,
    compare: str | Path | Benchmark | None = None,
    tolerance: float = 0.15,
    fields: Sequence[str] = (),
    encoding: str = "utf-8",
    reference_encoding: str = "utf-8",
    exclude: Sequence[str] = (),
    format: str | None = None,
    overwrite: bool = False,
) -> Benchmark:
    """Time indexing, the whole scan, reading and each check alone. What is not given is made up, `megabytes` of it."""
    if not (0.01 <= megabytes <= _MOST_MEGABYTES and repeats >= 1 and tolerance >= 0):
        raise UsageError(f"give --megabytes from 0.01 to {_MOST_MEGABYTES:,}, --repeats from 1 and --tolerance from 0")
    if reference is not None and index is not None:
        raise UsageError("give --reference or --index, not both")
    if not isinstance(policy, str | Path | None):
        raise UsageError("the timed processes read the policy themselves; give it as a TOML file")
    old = _earlier_figures(compare)
    if output is not None:
        results.refuse_unwritable(Path(output), overwrite)
    rules = load_policy(policy, checks, {})
    settings, size = _settings(threads, device), int(megabytes * 1e6)
    gpus = sorted({gpu for setting in settings for gpu in setting.gpus()})
    reading = {"fields": several(fields), "encoding": encoding, "exclude": several(exclude), "format": format}

    with job_scratch() as scratch:
        files = _files(corpus, scratch / "corpus", size, random_seed=1)
        trial = Trial(files, {} if corpus is None else reading, rules.checks, policy, repeats, scratch)
        runs: list[dict[str, Any]] = []
        if trial.leak_checks and index is None:
            sources = _files(reference, scratch / "reference", min(size // 4, _MOST_REFERENCE_BYTES), random_seed=0)
            runs += [trial.index(sources, reference_encoding, setting) for setting in settings]
        elif trial.leak_checks and index is not None:
            trial.built = open_index(index)
        runs += [run for setting in settings for run in trial.scans(setting)]
        data = {"own_corpus": corpus is not None, "own_reference": not (reference is None and index is None)}
        data |= trial.describe_data()

    options = json.dumps([asdict(rules.options(name)) for name in rules.checks], default=str)
    figures = {
        "format": results.FORMAT,
        "format_version": results.FORMAT_VERSION,
        "hardware": describe_hardware(gpus),
        "software": describe_software(),
        "data": data,
        "settings": {"checks": list(rules.checks), "options": short_digest(options), "repeats": repeats},
        "bytes_per_token": BYTES_PER_TOKEN,
        "runs": runs,
    }
    if old:
        figures["comparison"] = results.compare_figures(old, figures, tolerance)
    if output is not None:
        results.save_figures(figures, Path(output))
    return Benchmark(figures)


def _earlier_figures(compare: str | Path | Benchmark | None) -> dict[str, Any] | None:
    if isinstance(compare, Benchmark):
        return compare.figures
    return results.load_figures(compare) if compare else None


def _settings(threads: int | Sequence[int] | None, device: str | Sequence[str] | None) -> list[Devices]:
    """Return each pairing of device and thread count. A usable GPU is added if no device was named."""
    counts = [threads] if isinstance(threads, int) else threads or (1, allowed_threads())
    names = device.split(",") if isinstance(device, str) else device or ["cpu"]
    settings = [Devices(name.strip(), count) for name, count in product(names, counts)]
    if not device and Devices("auto").gpus():
        settings.append(Devices("cuda", max(counts)))
    return list(dict.fromkeys(settings))


def _files(source: Source | None, folder: Path, size: int, random_seed: int) -> list[str]:
    """Return names that other processes can read again and again. With no source, `size` bytes are made up."""
    if source is None:
        write_shards(folder, [], size, random_seed)
        return [str(folder)]
    if isinstance(given := settled(source), Inputs):
        return [str(file.location) for file in save_inputs(given.files, folder)]
    if any(name == "-" or Path(name).is_fifo() for name in given):
        raise UsageError("a benchmark reads its input several times; give files, not a pipe")
    return list(given)
