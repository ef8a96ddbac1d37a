"""The keys of the policy's `[usage]` section."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from synthsieve.commands.usage.clients import digest
from synthsieve.errors import UsageError

# Where each thing is looked for, in order, unless `columns` says. The names cover plain logs and LiteLLM's.
USUAL_COLUMNS = {
    "client": ("client", "client_id", "api_key", "user", "end_user"),
    "timestamp": ("timestamp", "startTime", "start_time", "time", "created_at"),
    "prompt": ("prompt", "messages", "proxy_server_request", "request", "request_body", "input"),
    "output": ("output", "completion", "response", "response_body"),
    "latency": ("latency", "latency_ms"),
    "end": ("endTime", "end_time"),
}


@dataclass(frozen=True)
class UsageOptions:
    """A client is named as in `sessions.parquet`, or by its API key."""

    review_score: float = 0.7
    min_requests: int = 100
    review_prompts_per_day: int = 10_000
    block_score: float | None = None
    block_prompts_per_day: int | None = None
    authorised: tuple[str, ...] = field(default=(), repr=False)
    blocked: tuple[str, ...] = field(default=(), repr=False)
    columns: Mapping[str, str] = field(default_factory=dict)
    day_first: bool | None = None

    def __post_init__(self) -> None:
        for key in ("review_score", "block_score"):
            if (score := getattr(self, key)) is not None and not 0 <= score <= 1:
                raise UsageError(f"{key} must be a number from 0 to 1")
        for key in ("min_requests", "review_prompts_per_day", "block_prompts_per_day"):
            if (count := getattr(self, key)) is not None and count < 1:
                raise UsageError(f"{key} must be 1 or more")
        for role, name in self.columns.items():
            if role not in USUAL_COLUMNS or not name.strip():
                raise UsageError(f"columns: {role} cannot be mapped so; give a field for {', '.join(USUAL_COLUMNS)}")

    def fields_for(self, role: str) -> tuple[str, ...]:
        return (self.columns[role],) if role in self.columns else USUAL_COLUMNS[role]

    def as_settings(self) -> dict[str, Any]:
        """Return the options as results may show them. Any client that the policy names may be a key."""
        return asdict(self) | {key: sorted(map(digest, getattr(self, key))) for key in ("authorised", "blocked")}
