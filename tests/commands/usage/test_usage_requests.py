"""Requests that the middleware has to recognise."""

import asyncio
import json

import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Mount, Route

from synthsieve.commands.usage import UsageMiddleware, UsageMonitor


async def answer(request):
    await request.body()
    return JSONResponse({"candidates": [{"content": {"parts": [{"text": "yes"}]}}]})


def post(app, path, root_path):
    sent = []

    async def receive():
        return {"type": "http.request", "body": b'{"prompt": "hi"}'}

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": "POST", "path": path, "root_path": root_path, "headers": [], "query_string": b""}
    asyncio.run(app(scope, receive, send))
    assert sent[0]["status"] == 200


@pytest.mark.parametrize(
    ("mount", "root_path", "path", "paths", "scored"),
    [
        ("/api", "", "/api/v1/chat", "/v1", True),
        ("/api", "", "/api/v1/chat", "/api/v1", True),
        ("/api", "/proxy", "/proxy/api/v1/chat", "/v1", True),
        ("/api", "/proxy", "/proxy/api/v1/chat", "/api/v1", True),
        (None, "/proxy", "/proxy/v1/chat", "/v1", True),
        (None, "/proxy", "/v1/chat", "/proxy/v1", True),
        ("/api", "/proxy", "/proxy/api/admin/v1/chat", "/v1", False),
    ],
)
def test_paths_hold_under_a_mount_or_a_root_path(mount, root_path, path, paths, scored):
    monitor = UsageMonitor()
    app = UsageMiddleware(
        Starlette(routes=[Route("/{any:path}", answer, methods=["POST"])]), paths=[paths], monitor=monitor
    )
    post(Starlette(routes=[Mount(mount, app)]) if mount else app, path, root_path)
    monitor.close()
    assert len(monitor.sessions()) == scored


def turn(text, **role):
    return {**role, "parts": [{"text": text}]}


@pytest.mark.parametrize(
    "contents",
    [
        lambda text: [turn(text)],
        lambda text: [turn(text, role="")],
        lambda text: turn(text),
        lambda text: [turn("same", role="user"), turn("same", role="model"), turn(text)],
        lambda text: [turn(text), turn("same", role="model")],
    ],
)
def test_a_gemini_turn_with_no_role_is_the_users(contents):
    monitor = UsageMonitor()
    for text in ("one", "two", "three", "three"):
        monitor.observe("ann", json.dumps({"systemInstruction": turn("Be brief."), "contents": contents(text)}), "yes")
    assert monitor.sessions().select("with_prompt", "distinct_prompts").row(0) == (4, 3)
