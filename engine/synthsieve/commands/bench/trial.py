"""The timed runs. Each stage is a process of its own, so that its time and memory are its own."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from synthsieve.checks import about_check
from synthsieve.commands.bench.made_up import BYTES_PER_TOKEN
from synthsieve.commands.bench.meter import Cost, command, flags
from synthsieve.commands.selftest import run_selftest
from synthsieve.corpus import paths
from synthsieve.errors import SieveError
from synthsieve.index.store import Index, open_index
from synthsieve.report.words import printable
from synthsieve.results.summary import read_summary
from synthsieve.support.devices import Devices
from synthsieve.support.progress import log

_PLANTS = 1000  # copies planted to measure recall


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _figures(stage: str, setting: Devices, size: int, cost: Cost, recall: float | None = None) -> dict[str, Any]:
    return {
        "stage": stage,
        "threads": setting.threads,
        "device": setting.request,
        "seconds": cost.wall,
        "cpu_seconds": cost.cpu,
        "tokens_per_second": round(size / BYTES_PER_TOKEN / cost.wall),
        "mb_per_second": size / 1e6 / cost.wall,
        "mb_per_cpu_second": size / 1e6 / cost.cpu,
        "peak_mb": cost.peak_mb,
        "recall": recall,
    }


def _busy_shares(seconds: Mapping[str, Any]) -> dict[str, float]:
    """Return for each GPU the share of a scan's `observe` in which it had work. Processes that share one add up."""
    return {gpu: min(busy / max(seconds["observe"], 1e-3), 1) for gpu, busy in seconds["gpus"].items()}


class Trial:
    """One corpus, timed through each stage. `built` is the index: given, or the last that was timed."""

    def __init__(
        self,
        files: list[str],
        reading: Mapping[str, Any],
        checks: Sequence[str],
        policy: str | Path | None,
        repeats: int,
        scratch: Path,
    ) -> None:
        self._files, self._reading, self._checks = files, reading, tuple(checks)
        self._policy, self._repeats, self._scratch = policy, repeats, scratch
        self._summary: dict[str, Any] = {}
        self._recalls: dict[tuple[tuple[str, ...], str], float | None] = {}
        self.leak_checks = tuple(name for name in checks if about_check(name).needs_index)
        self.built: Index | None = None

    def index(self, sources: list[str], encoding: str, setting: Devices) -> dict[str, Any]:
        """Build the index, and return the figures of that."""
        folder = self._scratch / "index"
        cost = self._timed("index", sources, folder, self.leak_checks, setting, {"encoding": encoding})
        self.built = open_index(folder)
        return _figures("index", setting, self.built.manifest["text_bytes"], cost)

    def scans(self, setting: Devices) -> Iterator[dict[str, Any]]:
        """Yield the figures of all checks together, of reading and of each check alone."""
        together = self._scan("all", self._checks, setting) | {"within": self._summary["seconds"]}
        yield together | {"gpu_busy": _busy_shares(self._summary["seconds"])}
        if setting.request == "cpu":
            arguments = json.dumps([self._files, setting.threads, self._reading])
            cost = command(arguments, module="synthsieve.commands.bench.reading", repeats=self._repeats)
            yield _figures("read", setting, self._summary["text_bytes"], cost)
        for name in self._checks:
            yield self._scan(name, (name,), setting) if len(self._checks) > 1 else together | {"stage": name}

    def describe_data(self) -> dict[str, Any]:
        return {
            "records": self._summary["records"]["read"],
            "text_bytes": self._summary["text_bytes"],
            "corpus_digest": short_digest(str([file["sha256"] for file in self._summary["inputs"]])),
            "reference_bytes": self.built and self.built.manifest["text_bytes"],
            "reference_texts": self.built and self.built.manifest["texts"],
        }

    def _scan(self, stage: str, checks: tuple[str, ...], setting: Devices) -> dict[str, Any]:
        leak_checks = tuple(name for name in checks if name in self.leak_checks)
        options = {**self._reading, "index": self.built.path if self.built and leak_checks else None}
        run = self._scratch / "run"
        cost = self._timed("scan", self._files, run, checks, setting, options)
        self._summary = read_summary(run)
        key = (leak_checks, setting.request)
        if key not in self._recalls:
            self._recalls[key] = self._recall(*key)
        return _figures(stage, setting, self._summary["text_bytes"], cost, self._recalls[key])

    def _recall(self, checks: tuple[str, ...], device: str) -> float | None:
        """Return the self-test's recall. It plants copies, so there is none without the verbatim check."""
        if "verbatim" not in checks or self.built is None:
            return None
        options = {"checks": checks, "policy": self._policy, "device": device, **self._reading}
        try:
            return float(run_selftest(self.built, paths(*self._files), count=_PLANTS, **options).figures["recall"])
        except SieveError as error:
            log.warning("Recall was not measured: %s", printable(str(error)))
            return None

    def _timed(
        self, job: str, names: list[str], to: Path, checks: Sequence[str], setting: Devices, options: Mapping[str, Any]
    ) -> Cost:
        chosen = {"checks": ",".join(checks), "threads": setting.threads, "device": setting.request}
        log.info("Timing %s", " ".join([job, *flags(chosen)]))
        given = flags({"output": to, "policy": self._policy, **chosen, **options})
        return command(job, "--overwrite", *given, "--", *names, repeats=self._repeats)
