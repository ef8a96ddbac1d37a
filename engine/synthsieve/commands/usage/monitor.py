"""The scorer, fed while an API serves. Callers only add to a bounded queue; a thread of its own does the work."""

import threading
import time
from pathlib import Path

import polars as pl

from synthsieve.audit import check_log
from synthsieve.audit.chain import append
from synthsieve.checks.policy import PolicySource, load_section
from synthsieve.commands.usage.backlog import BACKLOG_BYTES, Backlog
from synthsieve.commands.usage.clients import BLOCKLIST_FILE, client_name, read_blocklist, spellings
from synthsieve.commands.usage.options import UsageOptions
from synthsieve.commands.usage.scorer import DAY, SECOND, Scorer
from synthsieve.commands.usage.verdict import BRIEF, Judge
from synthsieve.errors import SieveError, UsageError
from synthsieve.support.forks import refuse_after_fork
from synthsieve.support.progress import log
from synthsieve.support.stamps import local_stamp_of
from synthsieve.support.version import __version__

_EXACT_ROWS = 1 << 15
_MEMORY = 7 * DAY  # after which a client starts afresh
_CREDIT = 60 * SECOND  # how much longer each request keeps its client, when room is short
_REST = 4  # times as long as a round took, unless the queue fills
_PER_ENTRY = 100


class UsageMonitor:
    """policy: its `[usage]` section applies. blocklist: a file or folder from `synthsieve usage`, read again when it
    changes. audit_log: gets an entry when clients go to review or are blocked. interval: seconds between rounds.

    Past `max_clients` or `max_bytes`, the clients that have been quiet for longest, and asked least, are forgotten.
    """

    def __init__(
        self,
        policy: PolicySource = None,
        *,
        blocklist: str | Path | None = None,
        audit_log: str | Path | None = None,
        max_clients: int = 100_000,
        max_bytes: int = 128 << 20,
        interval: float = 1.0,
    ) -> None:
        refuse_after_fork("UsageMonitor")
        if min(max_clients, max_bytes, interval) <= 0:
            raise UsageError("max_clients, max_bytes and interval must be above 0")
        self.dropped = 0  # requests that came while the queue was full
        self._options = load_section(policy, "usage", UsageOptions, {})
        self._scorer, self._judge = Scorer(_EXACT_ROWS), Judge(self._options)
        self._max_clients, self._max_bytes, self._interval = max_clients, max_bytes, interval
        self._queue = Backlog()
        self._latest = self._dropped_told = 0
        self._flagged: dict[str, dict[str, None]] = {"review": {}, "reject": {}}  # oldest first
        self._queueing, self._scoring, self._wake = threading.Lock(), threading.RLock(), threading.Event()
        self._thread: threading.Thread | None = None
        self._audit_log, self._blocklist = audit_log, None if blocklist is None else Path(blocklist)
        if self._blocklist and self._blocklist.is_dir():
            self._blocklist /= BLOCKLIST_FILE
        self._listed, self._stamp = spellings(self._options.blocked), ""
        self._reload()
        check_log(audit_log)

    def is_blocked(self, *names: str) -> bool:
        """Return whether any of these clients or keys is blocked."""
        listed, rejected = self._listed, self._flagged["reject"]
        return bool(listed or rejected) and any(name in listed or name in rejected for name in spellings(names))

    def observe(
        self,
        client: str,
        prompt: str | bytes | None,
        output: str | bytes | None,
        latency: float | None = None,
        at: float | None = None,
    ) -> None:
        """Queue a request that ended now, or `at` seconds since 1970. Texts may be whole bodies or event streams."""
        name, ended = client_name(client), round((time.time() if at is None else at) * SECOND)
        with self._queueing:
            self.dropped += not self._queue.add(name, ended, latency, prompt or "", output or "")
            if self._queue.size > BACKLOG_BYTES // 8:
                self._wake.set()

    def sessions(self) -> pl.DataFrame:
        """Return the table of `sessions.parquet`, up to the last request.

        It takes time: call it from a thread, not an event loop.
        """
        with self._scoring:
            self.flush()
            return self._judge.sessions(self._scorer.figures(pl.lit(True)))

    def flush(self) -> None:
        """Score what is queued."""
        refuse_after_fork("UsageMonitor")
        with self._scoring:
            with self._queueing:
                queue, self._queue = self._queue, Backlog()
            if not queue.size:
                return
            requests = queue.requests().with_columns(pl.col("time").clip(self._latest))  # a clock may step back
            self._latest = requests.select(pl.col("time").max()).item()
            self._scorer.keep(pl.col("first") > self._latest - _MEMORY)
            self._scorer.add(requests.sort("client", "time"))
            options = self._options
            limits = (options.min_requests, options.review_prompts_per_day, options.block_prompts_per_day)
            due = pl.col("client").is_in(requests["client"].implode()) & (
                pl.col("requests") >= min(filter(None, limits))
            )
            sessions = self._judge.sessions(self._scorer.figures(due))
            self._make_room()
            self._announce(sessions)

    def start(self) -> None:
        """Score in the background from now on. Make the monitor, and call this, in the process that serves."""
        refuse_after_fork("UsageMonitor")
        if self._thread is None:
            self._thread = threading.Thread(target=self._serve, name="synthsieve-usage", daemon=True)
            self._thread.start()

    def close(self) -> None:
        """Score what is left, and stop the thread."""
        thread, self._thread = self._thread, None
        self._wake.set()
        if thread:
            thread.join()
        self.flush()

    def _serve(self) -> None:
        rest, told = self._interval, ""
        while True:
            self._wake.wait(rest)
            self._wake.clear()
            if self._thread is not threading.current_thread():
                return
            started = time.thread_time()
            for work in (self._reload, self.flush):
                try:
                    work()
                except (Exception, pl.exceptions.PanicException) as error:  # the next round may succeed
                    if (cause := str(error) if isinstance(error, SieveError) else type(error).__name__) != told:
                        log.error("usage: %s", told := cause)
            rest = max(self._interval, _REST * (time.thread_time() - started))
            if self.dropped > self._dropped_told:
                self._dropped_told = self.dropped
                log.warning("usage: %d requests came too fast to be scored; run more workers", self.dropped)

    def _reload(self) -> None:
        """A list that has become unreadable leaves the last one in force."""
        if self._blocklist is None:
            return
        try:
            status = self._blocklist.stat()
        except OSError as error:
            raise SieveError(f"{self._blocklist}: {error.strerror}; check the blocklist's path") from None
        if (stamp := local_stamp_of(status)) != self._stamp:
            self._listed, self._stamp = spellings([*self._options.blocked, *read_blocklist(self._blocklist)]), stamp

    def _make_room(self) -> None:
        """A flood of new names must not push a busy client out."""
        clients = self._scorer.clients.with_columns(size=self._scorer.sizes())
        if len(clients) > self._max_clients or clients["size"].sum() > self._max_bytes:
            ranked = clients.sort(pl.col("last") + (pl.col("requests") * _CREDIT).clip(0, DAY), descending=True)
            kept = ranked.head(self._max_clients).filter(pl.col("size").cum_sum() <= self._max_bytes)
            self._scorer.keep(pl.col("group").is_in(kept["group"].implode()))

    def _announce(self, sessions: pl.DataFrame) -> None:
        news = {}
        for verdict, known in self._flagged.items():
            rows = sessions.filter(verdict=verdict).select(BRIEF).to_dicts()
            news[verdict] = [row for row in rows if row["client"] not in known]
            for row in news[verdict]:
                known[row["client"]] = None
                log.warning("usage: %s for client %r: %s", verdict, row["client"], row["reason"])
                if len(known) > self._max_clients:
                    del known[next(iter(known))]
        for verdict, rows in news.items() if self._audit_log else ():
            facts = {"command": "usage-online", "synthsieve_version": __version__, "decision": verdict}
            for start in range(0, len(rows), _PER_ENTRY):
                append(self._audit_log or "", facts | {"figures": {"flagged": rows[start : start + _PER_ENTRY]}})
