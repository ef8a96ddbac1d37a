"""Decide whether a synthetic corpus may enter a training run."""

from importlib import import_module
from types import FunctionType
from typing import TYPE_CHECKING, Any

from synthsieve.errors import SieveError as SieveError
from synthsieve.errors import UsageError as UsageError
from synthsieve.forks import guarded

if TYPE_CHECKING:
    from synthsieve.audit.replay import replay_scan as replay_scan
    from synthsieve.audit.verify import verify_log as verify_log
    from synthsieve.bench.job import Benchmark as Benchmark
    from synthsieve.bench.job import run_bench as run_bench
    from synthsieve.bleu import self_bleu as self_bleu
    from synthsieve.checks.fairness.frames import audit_fairness as audit_fairness
    from synthsieve.cluster.kubernetes import kubernetes_job as kubernetes_job
    from synthsieve.cluster.ray_tasks import submit_ray as submit_ray
    from synthsieve.cluster.slurm import submit_slurm as submit_slurm
    from synthsieve.demo import run_demo as run_demo
    from synthsieve.diversity_scores import score_diversity as score_diversity
    from synthsieve.filtering.job import filter_run as filter_run
    from synthsieve.index.build import build_index as build_index
    from synthsieve.index.store import Index as Index
    from synthsieve.index.store import open_index as open_index
    from synthsieve.masking import Masked as Masked
    from synthsieve.masking import mask_corpus as mask_corpus
    from synthsieve.mixing.job import MixResult as MixResult
    from synthsieve.mixing.job import check_mix as check_mix
    from synthsieve.provenance.example import SyntheticExample as SyntheticExample
    from synthsieve.provenance.example import hash_prompt as hash_prompt
    from synthsieve.provenance.stamp import stamp_corpus as stamp_corpus
    from synthsieve.report.show import show_run as show_run
    from synthsieve.review.export import export_review as export_review
    from synthsieve.run.result import ScanResult as ScanResult
    from synthsieve.run.scan import merge_run as merge_run
    from synthsieve.run.scan import scan as scan
    from synthsieve.scanner import Finding as Finding
    from synthsieve.scanner import Scanner as Scanner
    from synthsieve.scanner import Screening as Screening
    from synthsieve.selftest import SelfTest as SelfTest
    from synthsieve.selftest import run_selftest as run_selftest
    from synthsieve.similarity import ratio as ratio
    from synthsieve.usage.job import UsageScores as UsageScores
    from synthsieve.usage.job import score_usage as score_usage
    from synthsieve.usage.middleware import UsageMiddleware as UsageMiddleware
    from synthsieve.usage.monitor import UsageMonitor as UsageMonitor

__version__ = "0.2.0"

# Imported on first use, so that `--help` and `ratio` don't wait for Polars.
_HOMES = {
    "Benchmark": "bench.job",
    "Finding": "scanner",
    "Index": "index.store",
    "Masked": "masking",
    "MixResult": "mixing.job",
    "ScanResult": "run.result",
    "Scanner": "scanner",
    "Screening": "scanner",
    "SelfTest": "selftest",
    "SyntheticExample": "provenance.example",
    "UsageMiddleware": "usage.middleware",
    "UsageMonitor": "usage.monitor",
    "UsageScores": "usage.job",
    "audit_fairness": "checks.fairness.frames",
    "build_index": "index.build",
    "check_mix": "mixing.job",
    "export_review": "review.export",
    "filter_run": "filtering.job",
    "hash_prompt": "provenance.example",
    "kubernetes_job": "cluster.kubernetes",
    "mask_corpus": "masking",
    "merge_run": "run.scan",
    "open_index": "index.store",
    "ratio": "similarity",
    "replay_scan": "audit.replay",
    "run_bench": "bench.job",
    "run_demo": "demo",
    "run_selftest": "selftest",
    "scan": "run.scan",
    "score_diversity": "diversity_scores",
    "score_usage": "usage.job",
    "self_bleu": "bleu",
    "show_run": "report.show",
    "stamp_corpus": "provenance.stamp",
    "submit_ray": "cluster.ray_tasks",
    "submit_slurm": "cluster.slurm",
    "verify_log": "audit.verify",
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
