"""ASGI middleware that refuses blocked clients and shows the monitor each exchange. Messages pass unchanged."""

import asyncio
import ipaddress
import json
import time
from collections.abc import Awaitable, Callable, MutableMapping, Sequence
from contextlib import suppress
from typing import Any

from synthsieve.commands.usage.clients import digest
from synthsieve.commands.usage.monitor import UsageMonitor
from synthsieve.errors import UsageError
from synthsieve.support.values import several

Message = MutableMapping[str, Any]
Scope = Message
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Scope, Receive, Send], Awaitable[None]]

_REQUEST_BYTES, _RESPONSE_BYTES = 1 << 20, 256 << 10
_KEY_HEADERS = (b"authorization", b"x-api-key", b"api-key", b"x-goog-api-key")
_NOT_SERVED = (401, 403, 404, 405)


class UsageMiddleware:
    """The client is the user that an outer middleware authenticated, else the peer's address. Or it is:

    key_header: the digest of that header, which the application must then check, answering 401 or 403 if it is wrong.
    identify: what that function makes of the ASGI scope, if not None.

    paths: score only the POST requests under these, with or without a mount's prefix or `root_path`.
    monitor: one to share; else `settings` are those of a new one.
    """

    def __init__(
        self,
        app: App,
        *,
        key_header: str | None = None,
        identify: Callable[[Scope], str | None] | None = None,
        paths: Sequence[str] = ("",),
        monitor: UsageMonitor | None = None,
        **settings: Any,
    ) -> None:
        if (key_header and identify) or (monitor and settings):
            raise UsageError("give key_header or identify, and a monitor or its settings, but not both of either")
        self.app, self.monitor = app, monitor or UsageMonitor(**settings)
        self._key_header, self._identify = (key_header or "").lower().encode(), identify
        self._paths = tuple(several(paths))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.monitor.start()
        if scope["type"] not in ("http", "websocket"):
            return await self.app(scope, self._closing(receive), send)
        own = _headers(scope, (self._key_header,))
        if len(own) > 1:  # the application might check one, and we count the other
            return await _refuse(scope, send, 400, "repeated_key", "The request has more than one API key.")
        named = digest(own[0]) if own else self._identify(scope) if self._identify else None
        client = str(named or _user(scope) or _address(scope))
        # A key that nobody has checked is no identity, but showing a blocked one harms only the sender.
        if self.monitor.is_blocked(client, *map(digest, _headers(scope, _KEY_HEADERS))):
            return await _refuse(scope, send, 403, "client_blocked", "This client is blocked. Contact the operator.")
        if scope.get("method") != "POST" or not any(path.startswith(self._paths) for path in _paths(scope)):
            return await self.app(scope, receive, send)
        tap, started = _Tap(receive, send), time.perf_counter()
        try:
            await self.app(scope, tap.receive, tap.send)
        finally:
            if tap.status not in _NOT_SERVED:
                self.monitor.observe(client, *tap.bodies(), time.perf_counter() - started)

    def _closing(self, receive: Receive) -> Receive:
        async def watched() -> Message:
            message = await receive()
            if message["type"] == "lifespan.shutdown":
                await asyncio.to_thread(self.monitor.close)
            return message

        return watched


class _Tap:
    """Copies the start of both bodies as they pass."""

    def __init__(self, receive: Receive, send: Send) -> None:
        self._receive, self._send = receive, send
        self._request, self._response = bytearray(), bytearray()
        self.status, self._is_readable = 0, False

    async def receive(self) -> Message:
        message = await self._receive()
        self._request += message.get("body", b"")[: _REQUEST_BYTES - len(self._request)]
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            message = {**message, "headers": list(message.get("headers", ()))}  # they may be an iterator
            self.status = message["status"]
            self._is_readable = self.status < 300 and not _headers(message, (b"content-encoding",))
        elif self._is_readable:
            self._response += message.get("body", b"")[: _RESPONSE_BYTES - len(self._response)]
        await self._send(message)

    def bodies(self) -> tuple[bytes, bytes]:
        """Return the bodies of the request and of the response.

        The last turn of a request that was cut short is not known.
        """
        return bytes(self._request) if len(self._request) < _REQUEST_BYTES else b"", bytes(self._response)


def _paths(scope: Scope) -> list[str]:
    """Return the request's path as the client sent it, and as seen from within each proxy's prefix and mount.

    Those add up in `root_path`. Some servers and frameworks leave that at the start of `path`, and others do not.
    """
    path, root = scope["path"], (scope.get("root_path") or "").rstrip("/")
    whole = path if f"{path}/".startswith(f"{root}/") else root + path
    return [path, *(whole[start:] for start, character in enumerate(f"{root}/") if character == "/")]


def _headers(message: Message, names: tuple[bytes, ...]) -> list[str]:
    return [bytes(value).decode("latin-1") for name, value in message["headers"] if name.lower() in names]


def _user(scope: Scope) -> str | None:
    user = scope.get("user")
    for name in ("identity", "pk", "display_name") if getattr(user, "is_authenticated", False) else ():
        with suppress(AttributeError, NotImplementedError):
            return str(getattr(user, name))
    return None


def _address(scope: Scope) -> str:
    """Return what identifies a client by its address. An IPv6 host chooses the second half of its address."""
    host = str((scope.get("client") or ["unknown"])[0])
    if ":" in host:
        with suppress(ValueError):
            address = ipaddress.IPv6Address(host)
            return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
    return host


async def _refuse(scope: Scope, send: Send, status: int, code: str, message: str) -> None:
    if scope["type"] == "websocket":
        return await send({"type": "websocket.close", "code": 1008})
    body = json.dumps({"error": {"message": message, "type": "invalid_request_error", "code": code}}).encode()
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
