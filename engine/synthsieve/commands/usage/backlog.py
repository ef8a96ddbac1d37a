"""The requests that wait to be scored online, in bounded room."""

import json
import re

import polars as pl

from synthsieve.commands.usage.options import UsageOptions
from synthsieve.commands.usage.requests import read_options, read_requests
from synthsieve.corpus import open_corpus

BACKLOG_BYTES = 64 << 20

_EXCHANGE_BYTES = 400
_PLAIN = UsageOptions()
_EVENT = re.compile(r"^data: ?(.+?)\r?\n", re.MULTILINE)


class Backlog:
    """Held by column: an object for each request would set off full collections, which stop the event loop."""

    def __init__(self) -> None:
        self.clients: list[str] = []
        self.times: list[int] = []
        self.latencies: list[float | None] = []
        self.prompts: list[str | bytes] = []
        self.outputs: list[str | bytes] = []
        self.size = 0

    def add(self, client: str, time: int, latency: float | None, prompt: str | bytes, output: str | bytes) -> bool:
        """Add a request, and return whether there was room.

        Half of the room is kept for requests without their text.
        """
        if self.size + _EXCHANGE_BYTES + len(prompt) + len(output) > BACKLOG_BYTES // 2:
            prompt = output = ""
        if self.size + _EXCHANGE_BYTES > BACKLOG_BYTES:
            return False
        self.size += _EXCHANGE_BYTES + len(prompt) + len(output)
        self.clients.append(client)
        self.times.append(time)
        self.latencies.append(latency)
        self.prompts.append(prompt)
        self.outputs.append(output)
        return True

    def requests(self) -> pl.DataFrame:
        """Return the backlog's requests, which are read as a log would be."""
        frame = pl.DataFrame(
            {
                "client": list(map(_text, self.clients)),
                "timestamp": pl.Series(self.times, dtype=pl.Datetime("us")),
                "latency": pl.Series(self.latencies, dtype=pl.Float64),
                "prompt": list(map(_text, self.prompts)),
                "output": [_with_events_gathered(_text(output)) for output in self.outputs],
            }
        )
        corpus = open_corpus(frame, read_options(_PLAIN))
        batches = (batch for unit in corpus.units for batch in corpus.read(unit, 4 << 20))
        return pl.concat(read_requests(batch, _PLAIN).requests for batch in batches)


def _text(body: str | bytes) -> str:
    return (body.encode(errors="replace") if isinstance(body, str) else body).decode(errors="replace")


def _with_events_gathered(body: str) -> str:
    """Return server-sent events or JSON lines, as one JSON object. A last line that was cut short is left out."""
    if body.startswith(("data:", "event:", "id:", "retry:", ":")):
        lines = [line for line in _EVENT.findall(body) if line != "[DONE]"]
    elif body.startswith("{") and "}\n{" in body:
        lines = body.split("\n")[:-1]
    else:
        return body
    events = (line if line.startswith("{") else json.dumps({"delta": line}) for line in lines)
    return '{"events": [' + ",".join(events) + "]}"
