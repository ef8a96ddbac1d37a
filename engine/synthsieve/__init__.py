"""Decide whether a synthetic corpus may enter a training run."""

from importlib import import_module
from types import FunctionType
from typing import TYPE_CHECKING, Any

from synthsieve.errors import SieveError as SieveError
from synthsieve.errors import UsageError as UsageError
from synthsieve.support.forks import guarded
from synthsieve.support.version import __version__ as __version__

if TYPE_CHECKING:
    from synthsieve.audit.verify import verify_log as verify_log
    from synthsieve.cluster.kubernetes import kubernetes_job as kubernetes_job
    from synthsieve.cluster.ray_tasks import submit_ray as submit_ray
    from synthsieve.cluster.slurm import submit_slurm as submit_slurm
    from synthsieve.commands.bench.job import Benchmark as Benchmark
    from synthsieve.commands.bench.job import run_bench as run_bench
    from synthsieve.commands.demo import run_demo as run_demo
    from synthsieve.commands.diversity import score_diversity as score_diversity
    from synthsieve.commands.fairness import audit_fairness as audit_fairness
    from synthsieve.commands.filtering.job import filter_run as filter_run
    from synthsieve.commands.masking import Masked as Masked
    from synthsieve.commands.masking import mask_corpus as mask_corpus
    from synthsieve.commands.mixing.job import MixResult as MixResult
    from synthsieve.commands.mixing.job import check_mix as check_mix
    from synthsieve.commands.review.export import export_review as export_review
    from synthsieve.commands.self_bleu import self_bleu as self_bleu
    from synthsieve.commands.selftest import SelfTest as SelfTest
    from synthsieve.commands.selftest import run_selftest as run_selftest
    from synthsieve.commands.stamping.job import stamp_corpus as stamp_corpus
    from synthsieve.commands.untouched import write_untouched as write_untouched
    from synthsieve.commands.usage.job import UsageScores as UsageScores
    from synthsieve.commands.usage.job import score_usage as score_usage
    from synthsieve.commands.usage.middleware import UsageMiddleware as UsageMiddleware
    from synthsieve.commands.usage.monitor import UsageMonitor as UsageMonitor
    from synthsieve.index.store import Index as Index
    from synthsieve.index.store import open_index as open_index
    from synthsieve.metrics.similarity import ratio as ratio
    from synthsieve.provenance.example import SyntheticExample as SyntheticExample
    from synthsieve.provenance.example import hash_prompt as hash_prompt
    from synthsieve.report.show import show_run as show_run
    from synthsieve.results.result import ScanResult as ScanResult
    from synthsieve.run.indexing import build_index as build_index
    from synthsieve.run.replay import replay_scan as replay_scan
    from synthsieve.run.scan import merge_run as merge_run
    from synthsieve.run.scan import scan as scan
    from synthsieve.run.scanner import Scanner as Scanner
    from synthsieve.run.screening import Finding as Finding
    from synthsieve.run.screening import Screening as Screening
    from synthsieve.run.upgrading import upgrade_index as upgrade_index

# Imported on first use, so that `--help` and `ratio` don't wait for Polars.
_HOMES = {
    "Benchmark": "commands.bench.job",
    "Finding": "run.screening",
    "Index": "index.store",
    "Masked": "commands.masking",
    "MixResult": "commands.mixing.job",
    "ScanResult": "results.result",
    "Scanner": "run.scanner",
    "Screening": "run.screening",
    "SelfTest": "commands.selftest",
    "SyntheticExample": "provenance.example",
    "UsageMiddleware": "commands.usage.middleware",
    "UsageMonitor": "commands.usage.monitor",
    "UsageScores": "commands.usage.job",
    "audit_fairness": "commands.fairness",
    "build_index": "run.indexing",
    "check_mix": "commands.mixing.job",
    "export_review": "commands.review.export",
    "filter_run": "commands.filtering.job",
    "hash_prompt": "provenance.example",
    "kubernetes_job": "cluster.kubernetes",
    "mask_corpus": "commands.masking",
    "merge_run": "run.scan",
    "open_index": "index.store",
    "ratio": "metrics.similarity",
    "replay_scan": "run.replay",
    "run_bench": "commands.bench.job",
    "run_demo": "commands.demo",
    "run_selftest": "commands.selftest",
    "scan": "run.scan",
    "score_diversity": "commands.diversity",
    "score_usage": "commands.usage.job",
    "self_bleu": "commands.self_bleu",
    "show_run": "report.show",
    "stamp_corpus": "commands.stamping.job",
    "submit_ray": "cluster.ray_tasks",
    "submit_slurm": "cluster.slurm",
    "upgrade_index": "run.upgrading",
    "verify_log": "audit.verify",
    "write_untouched": "commands.untouched",
}

_WITHOUT_POLARS = ("hash_prompt", "open_index", "ratio", "verify_log")  # these work in any forked process

__all__ = ["SieveError", "UsageError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'synthsieve' has no attribute {name!r}")
    value = getattr(import_module(f"synthsieve.{_HOMES[name]}"), name)
    if isinstance(value, FunctionType) and name not in _WITHOUT_POLARS:
        value = guarded(value)
    return globals().setdefault(name, value)
