import asyncio
import http.client
import json
import socket
import threading
import time
from contextlib import closing, contextmanager

import polars as pl
import pytest
import uvicorn
from starlette.applications import Starlette
from starlette.authentication import AuthCredentials, AuthenticationBackend, SimpleUser
from starlette.middleware import Middleware
from starlette.middleware.authentication import AuthenticationMiddleware
from starlette.responses import JSONResponse, StreamingResponse
from starlette.routing import Route

from api_logs import NOON, by_client, collector, traffic
from synthsieve import SieveError
from synthsieve.commands.usage import UsageMiddleware, UsageMonitor, backlog, score_usage
from synthsieve.commands.usage.clients import digest

EVENTS = [f"data: {json.dumps({'choices': [{'delta': {'content': part}}]})}\n\n".encode() for part in ("posi", "tive")]
EVENTS.append(b"data: [DONE]\n\n")


class Backend(AuthenticationBackend):
    async def authenticate(self, connection):
        return (AuthCredentials(), SimpleUser("ann")) if connection.headers.get("cookie") == "ann" else None


@contextmanager
def serving(monitor, gate=None, **options):
    """Gives a function that posts a prompt. A streamed answer stops after its first event until `gate` is set."""

    async def events():
        yield EVENTS[0]
        assert gate is None or await asyncio.to_thread(gate.wait, 30)
        for event in EVENTS[1:]:
            yield event

    async def chat(request):
        body = await request.json()
        if "wrong" in request.headers.get("authorization", ""):
            return JSONResponse({}, 401)
        if body["stream"]:
            return StreamingResponse(events(), media_type="text/event-stream")
        return JSONResponse({"choices": [{"message": {"content": "positive"}}], "size": len(await request.body())})

    layers = [Middleware(AuthenticationMiddleware, Backend()), Middleware(UsageMiddleware, monitor=monitor, **options)]
    app = Starlette(routes=[Route("/chat", chat, methods=["POST"])], middleware=layers)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, proxy_headers=False, lifespan="on"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()

        def post(prompt="hi", stream=False, read=True, **headers):
            body = json.dumps({"messages": [{"role": "user", "content": prompt}], "stream": stream})
            connection = http.client.HTTPConnection(*listener.getsockname(), timeout=30)
            connection.request("POST", "/chat", body, {name.replace("_", "-"): v for name, v in headers.items()})
            if not read:
                return connection
            with closing(connection):
                response = connection.getresponse()
                return response.status, response.read()

        try:
            yield post
        finally:
            server.should_exit = True
            thread.join()


def eventually(holds):
    deadline = time.monotonic() + 120  # the kernels may have to be compiled
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_stream_arrives_piece_by_piece_and_is_scored():
    monitor, gate = UsageMonitor(), threading.Event()
    with serving(monitor, gate) as post:
        with closing(post("a", stream=True, read=False)) as connection:
            response = connection.getresponse()
            assert response.read(len(EVENTS[0])) == EVENTS[0]  # the application has not made the rest yet
            gate.set()
            assert response.read() == b"".join(EVENTS[1:])
        assert post("b")[0] == 200
    row = monitor.sessions().row(0, named=True)
    assert (row["requests"], row["distinct_prompts"], row["output_diversity"]) == (2, 2, 0)


def test_a_client_cannot_choose_its_name_by_default():
    monitor = UsageMonitor()
    with serving(monitor) as post:
        for name in "abc":
            post(authorization=f"Bearer {name}", x_forwarded_for=f"192.0.2.{ord(name)}", x_client_id=name)
        post(cookie="ann")
    assert monitor.sessions().select("client", "requests").rows() == [("127.0.0.1", 3), ("ann", 1)]


def test_a_threshold_blocks_a_collector_and_nobody_else(tmp_path):
    log = tmp_path / "audit.jsonl"
    monitor = UsageMonitor({"usage": {"block_score": 0.7, "min_requests": 20}}, audit_log=log, interval=0.05)
    with serving(monitor, key_header="Authorization") as post:
        assert post(authorization="Bearer wrong")[0] == 401
        assert {post(f"case {n}", n % 2, authorization="Bearer hunter2")[0] for n in range(20)} == {200}
        eventually(lambda: monitor.is_blocked("hunter2"))
        assert post(authorization="bearer  hunter2")[0] == 403
        assert post(authorization="Bearer other")[0] == 200
        assert post(authorization="Bearer x", Authorization="Bearer y")[0] == 400
    assert set(monitor.sessions()["client"]) == {digest("hunter2"), digest("other")}
    assert json.loads(log.read_text())["decision"] == "reject" and "hunter2" not in log.read_text()


def test_the_commands_blocklist_is_followed_as_it_changes(tmp_path):
    log, out = collector("sk-stolen-1234"), tmp_path / "out"
    with pytest.raises(SieveError, match="blocklist"):
        UsageMonitor(blocklist=out)
    score_usage(log, out)
    monitor = UsageMonitor(blocklist=out, interval=0.05)
    with serving(monitor) as post:
        assert post(x_api_key="sk-stolen-1234")[0] == 200
        score_usage(log, out, policy={"usage": {"block_score": 0.9}}, overwrite=True)
        eventually(lambda: post(x_api_key="sk-stolen-1234")[0] == 403)
        (out / "blocklist.json").write_text("{")
        time.sleep(0.2)
        assert (post(authorization="Bearer sk-stolen-1234")[0], post()[0]) == (403, 200)


def test_requests_are_served_while_the_scorer_is_busy():
    monitor = UsageMonitor(interval=0.01)
    with serving(monitor) as post, monitor._scoring:
        assert post()[0] == 200
        status, body = post("x" * 2_000_000)
        assert status == 200 and json.loads(body)["size"] > 2_000_000
    assert monitor.sessions().select("requests", "with_prompt").rows() == [(2, 1)]


def feed(monitor, log, every):
    for number, (client, at, prompt, output) in enumerate(log.sort("timestamp").iter_rows(), 1):
        monitor.observe(client, prompt, output, at=at)
        if number % every == 0:
            monitor.flush()


def test_online_scores_equal_those_of_the_log():
    log = pl.concat([collector(), traffic("chat", 1, 3000, repeats=2), traffic("late", 60, 15, start=NOON + 500)])
    log = log.with_columns(pl.col("timestamp").floor())
    feed(monitor := UsageMonitor(), log, every=700)
    assert monitor.sessions().equals(score_usage(log).sessions)


@pytest.mark.parametrize("limit", [{"max_clients": 200}, {"max_bytes": 200_000}])
def test_a_flood_of_names_is_forgotten_and_hides_nobody(limit):
    flood = traffic("", 2000, 10).with_columns(client=pl.format("guest-{}", pl.int_range(pl.len())))
    feed(monitor := UsageMonitor(**limit), pl.concat([flood, collector()]), every=4000)
    rows = by_client(monitor.sessions())
    assert len(rows) <= 200 and (rows["collector"]["requests"], rows["collector"]["verdict"]) == (1800, "review")


@pytest.mark.parametrize("name", ["None", "null", " "])
def test_no_name_escapes_the_scorer(name):
    monitor = UsageMonitor({"usage": {"block_prompts_per_day": 3}})
    for number in range(3):
        monitor.observe(name, f"prompt {number}", None)
    assert monitor.sessions()["requests"].to_list() == [3] and monitor.is_blocked(name)


def test_a_full_queue_drops_text_before_requests(monkeypatch):
    monkeypatch.setattr(backlog, "BACKLOG_BYTES", 80_000)
    feed(monitor := UsageMonitor(), collector()[:300], every=1000)
    row = monitor.sessions().row(0, named=True)
    assert row["with_prompt"] < 100 < row["requests"] == 300 - monitor.dropped < 300 and row["verdict"] == "review"
