"""An object that lives in a freshly started interpreter, for a process that cannot hold it itself.

The two talk over a socket pair that nobody else can reach. The interpreter ends when its owner's end is closed, which
the system does however the owner ends.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any
from weakref import WeakSet

from synthsieve.errors import SieveError, UsageError

_connections: WeakSet[Connection] = WeakSet()


class Hosted:
    """Holds `make()` in an interpreter that starts in `directory`. Calls from several threads take turns."""

    def __init__(self, make: Callable[[], Any], directory: str | None = None) -> None:
        self._lock = threading.Lock()
        self._connection, theirs = Pipe()
        _connections.add(self._connection)
        program = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(int(sys.argv[1]))"
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-c", program, str(theirs.fileno()), *map(os.path.abspath, sys.path)],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                cwd=directory,
            )
        try:
            self._ask(make)
        except BaseException:
            self.close()
            raise

    def call(self, method: str, *arguments: Any) -> Any:
        """Return what the object's method returns, or raise what it raises."""
        return self._ask((method, arguments))

    def close(self) -> None:
        self._connection.close()
        self._process.wait()

    def _ask(self, request: object) -> Any:
        try:
            message = pickle.dumps(request)
        except (pickle.PicklingError, TypeError, AttributeError, RecursionError) as error:
            raise UsageError(f"the data cannot be pickled ({type(error).__name__}); use plain values") from None
        with self._lock:
            try:
                self._connection.send_bytes(message)
                error_raised, result = self._connection.recv()
            except BaseException as error:
                self._connection.close()  # or the next call would get this one's answer
                if isinstance(error, OSError | EOFError):
                    raise SieveError("this worker's helper process has ended; start the worker again") from None
                raise
        if error_raised:
            raise error_raised
        return result


def serve(handle: int) -> None:
    """Answer the owner until it is gone. Its first request makes the object."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # that is for the owner to act on
    target = None
    with Connection(handle) as connection, suppress(EOFError, OSError):
        while True:
            message, result = connection.recv_bytes(), None
            try:
                request = pickle.loads(message)
                if target is None:
                    target = request()
                else:
                    method, arguments = request
                    result = getattr(target, method)(*arguments)
            except Exception as error:
                connection.send((error, None))
            else:
                connection.send((None, result))


def _close_inherited() -> None:
    """A child that kept its parent's end open would keep the interpreter alive."""
    for connection in list(_connections):
        connection.close()


os.register_at_fork(after_in_child=_close_inherited)
