"""Signs of distillation in the use of an API: from its logs, or as it serves."""

from synthsieve.commands.usage.job import UsageScores, score_usage
from synthsieve.commands.usage.middleware import UsageMiddleware
from synthsieve.commands.usage.monitor import UsageMonitor

__all__ = ["UsageMiddleware", "UsageMonitor", "UsageScores", "score_usage"]
