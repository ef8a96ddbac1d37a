"""The cases of `matrix.py` that have no peer: what a feature adds to a scan, a request or a generation loop."""

import asyncio
import json
import random
import resource
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import synthsieve
from parts import tables
from parts.cases import Bench
from parts.texts import corpus_texts, megabytes_of, read_texts, reference_texts, write_texts
from parts.timing import ONE_THREAD, VERBATIM, by_turns, process, timed
from synthsieve.planting import typos
from synthsieve.report.page import write_report

_AWKWARD = [".", "1", "1 ", "1.", "a@", "a.", "a@b.", "A:", "+1 ", "sk-", "\u200b", "a@b.de ", "tel 1234567 ", "AB12 "]
_AWKWARD += ["4539 ", "-----BEGIN PRIVATE KEY----- ", "eyJabcdefgh1"]


def pii_awkward(bench: Bench) -> None:
    """How the time of `pii` grows on one string that repeats the start of an address, a number or a key."""

    def seconds(repeated: str, size: int) -> float:
        texts = pl.Series([repeated * (size // len(repeated)) + " end"])
        return timed(lambda: synthsieve.scan(texts, checks="pii", threads=1)).seconds

    seconds("a@b.de ", 100)  # loads the kernels
    for repeated in _AWKWARD:
        small, large = seconds(repeated, bench.scaled(100_000)), seconds(repeated, bench.scaled(800_000))
        print(f"{repeated!r} repeated: {small * 1e3:.0f} ms, and {large / small:.1f} times that for 8 times as much")


def governance(bench: Bench, corpus=(), reference=(), megabytes=60, repeats=5) -> None:
    """What `provenance` and `licence` add to a verbatim scan. In `bare`, every record fails them."""
    folder = bench.folder
    stamped = tables.write_stamped(folder, read_texts(corpus), bench.scaled(megabytes * 1e6))
    stamped.write_ndjson(folder / "stamped.jsonl")
    stamped.head(50).write_ndjson(folder / "50-records.jsonl")
    index = synthsieve.build_index(reference_texts(bench, reference), folder / "index", checks="verbatim")
    options = {"output": folder / "run", "policy": folder / "policy.toml", **ONE_THREAD}

    def from_python(path: Path, checks: str) -> float:
        return timed(lambda: synthsieve.scan(path, index=index, checks=checks, overwrite=True, **options)).seconds

    def as_command(path: Path, checks: str) -> float:
        return process("scan", path, index=index.path, checks=checks, **options).cpu

    for way, seconds in {"Python": from_python, "Command": as_command}.items():
        for name in ("50-records.jsonl", "stamped.parquet", "stamped.jsonl", "bare"):
            scan = partial(seconds, folder / name)
            alone, added = by_turns(partial(scan, "verbatim"), partial(scan, "verbatim,provenance,licence"), repeats)
            print(f"{way}, {name}: {alone:.3f} s alone, {added:.3f} s with both, {added / alone - 1:+.1%}", flush=True)


def scanner(bench: Bench, corpus=(), reference=()) -> None:
    """The `Scanner` object with the verbatim check: the time for one text of 1 KB, and batches beside the command.

    Besides the prose, the index holds a table with identifiers, so that every kind of finding is looked for.
    """
    folder, rng = bench.folder, random.Random(0)
    sources, joined = reference_texts(bench, reference), " ".join(corpus_texts(bench, corpus, 20e6))
    texts = [joined[at : at + 1024] for at in range(0, len(joined) - 1024, 1024)]
    accounts = [f"AC-{number}" for number in rng.sample(range(10**9, 10**10), 10_000)]
    table = pl.DataFrame({"account": accounts, "balance": [rng.randrange(10**6) for _ in accounts]})
    table.write_parquet(folder / "table.parquet")
    files = [write_texts(sources, folder / "prose.parquet"), folder / "table.parquet"]
    index = synthsieve.build_index(files, folder / "index", **VERBATIM)
    screen = synthsieve.Scanner(index, **VERBATIM)

    long_sources, sample = [text for text in sources if len(text) > 600], rng.sample(texts, bench.scaled(1000))
    kinds = {
        "no finding": sample,
        "a copy": [text[300:] + typos(rng.choice(long_sources)[300:600], 0.03, rng) for text in sample],
        "an identifier": [f"{text[14:]} {rng.choice(accounts)}" for text in sample],
    }
    for kind, its_texts in kinds.items():
        screen.check(its_texts[0])  # loads the kernels
        calls = [timed(partial(screen.check, text)) for text in its_texts]
        middle, slow = np.quantile([1000 * call.seconds for call in calls], [0.5, 0.99])
        flagged = sum(not call.result.passed for call in calls)
        print(f"with {kind}: median {middle:.2f} ms, 99th percentile {slow:.2f}; {flagged} of {len(calls)} flagged")

    many = [texts[at % len(texts)] for at in range(bench.scaled(200_000))]
    path = write_texts(many, folder / "corpus.parquet")
    command_speed = megabytes_of(many) / process("scan", path, output=folder / "run", index=index.path, **VERBATIM).cpu

    def check_in_batches(chosen: list[str], size: int) -> None:
        for at in range(0, len(chosen), size):
            screen.check_batch(chosen[at : at + size])

    for size, chosen in {16: many[:16_000], 256: many[:32_000], len(many): many}.items():
        speed = megabytes_of(chosen) / timed(partial(check_in_batches, chosen, size)).seconds
        print(f"batches of {size:,}: {speed:.0f} MB per CPU-second, {speed / command_speed:.2f} times the command")


def middleware(bench: Bench) -> None:
    """What `UsageMiddleware` costs an event loop, and its memory when every request is from a new client.

    The application is called directly, with no socket, at up to 10,000 requests a second.
    """
    answer = json.dumps({"choices": [{"message": {"content": "an answer of some twenty words " * 3}}]}).encode()

    async def application(scope, receive, send) -> None:
        await receive()
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body", "body": answer})

    async def request(app, number: int) -> None:
        async def receive():
            return {"type": "http.request", "body": b'{"messages": [{"role": "user", "content": "case %d"}]}' % number}

        async def send(message):
            pass

        scope = {"type": "http", "method": "POST", "path": "/", "headers": [], "who": f"guest-{number}"}
        await app(scope, receive, send)

    async def serve(requests: int) -> None:
        app = synthsieve.UsageMiddleware(application, identify=lambda scope: scope["who"])
        await request(app, 0)
        app.monitor.sessions()  # loads the kernels
        started = time.thread_time()
        for number in range(1, requests + 1):
            await request(app, number)
            if number % 100 == 0:
                await asyncio.sleep(0.01)
            if number % (requests // 4) == 0:
                print(f"{number:>9,} clients: peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
        print(f"{(time.thread_time() - started) / requests * 1e6:.0f} µs of the loop's CPU time a request")
        app.monitor.close()
        print(f"{len(app.monitor.sessions()):,} clients kept, {app.monitor.dropped:,} requests dropped")

    asyncio.run(serve(bench.scaled(400_000, least=4)))


def report(bench: Bench, rows=1_000_000) -> None:
    """The time and size of `report.html` for a million findings, put in place of those of a small run."""
    run, count, rng = bench.folder / "run", bench.scaled(rows), np.random.default_rng(0)
    files, row_group = 100, 1 << 17
    texts = corpus_texts(bench, (), 0)
    result = synthsieve.scan(texts, run, reference=texts[:5], checks="verbatim,diversity")

    # Every fourth record is a copy, and hardly two are of the same passage.
    number = np.arange(4 * count)
    file, row = np.divmod(number, len(number) // files + 1)
    records = pl.DataFrame({"file": file.astype(np.uint32), "row": row}).with_columns(
        disposition=pl.Series(np.where(number % 4 == 0, "rejected", "accepted")),
        generator=pl.format("model-{}", pl.col("row") % 7),
    )
    records.write_parquet(run / "dispositions.parquet", row_group_size=row_group)
    start, one_copy_repeated = rng.integers(0, 20_000, count), result.findings.filter(kind="copy")[np.zeros(count, int)]
    one_copy_repeated.with_columns(
        *records[::4].select("row", file=pl.format("part-{}.jsonl", "file")),
        reference_id=pl.Series(rng.integers(0, 10_000, count)).cast(pl.String),
        reference_start=start,
        reference_end=start + 300,
        score=rng.uniform(0.85, 1, count),
    ).write_parquet(run / "findings.parquet", row_group_size=row_group)
    inputs = [{**result.summary["inputs"][0], "name": f"part-{file}.jsonl"} for file in range(files)]

    (run / "report.html").unlink()
    seconds = timed(lambda: write_report(run, result.summary | {"inputs": inputs}, [], snippets=False)).seconds
    print(f"{count:,} findings: {seconds:.3f} CPU-s, {(run / 'report.html').stat().st_size / 1000:.0f} KB")
