"""How kernels are compiled, and where the machine code is kept.

Numba's own cache fails on read-only installs, races between processes, goes stale when a helper in another file
changes, and runs whatever a damaged file holds. Ours is a private, node-local folder named after the source that a
kernel is made from. Each file in it has a checksum, and one that fails it is made again.
"""

import gc
import hashlib
import logging
import os
import pickle
import re
import sys
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import numba
import numpy as np
from numba.core import config, event, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from synthsieve_kernels.compiler import HelperCompiler, KernelCompiler, StepCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(rb"^from synthsieve_kernels\.([\w.]+) import", re.MULTILINE)
_COMMON = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_STEP = {"no_cpython_wrapper": True, "_nrt": False, "pipeline_class": StepCompiler, **_COMMON}
_VERSIONS = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
_CHECKSUM_BYTES = 4


class _KernelCache(NullCache):  # type: ignore[misc]
    """One kernel's machine code, in a file for each signature, CPU type and setting of the compiler.

    There is no index of the files, so processes that compile at the same time cannot mix them up.
    """

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        self._name, self._folder = f"{function.__module__}.{function.__qualname__}", folder

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the compiled kernel, or None if it must be compiled."""
        content = read_cached(self._path(signature, context.codegen()))
        if content is None:
            return None
        rtsys.initialize(context)  # Numba would set up the whole compiler here, SciPy included
        stored_signature, code = pickle.loads(content)
        return CompileResult._rebuild(context, *code) if stored_signature == signature else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:  # those are addresses in this process
            write_cached(self._path(signature, compiled.codegen), serialize.dumps((signature, compiled._reduce())))

    def _path(self, signature: Any, codegen: Any) -> Path:
        cpu = codegen.magic_tuple()  # follows NUMBA_CPU_NAME and NUMBA_CPU_FEATURES
        settings = (config.BOUNDSCHECK, config.DEBUGINFO_DEFAULT, config.OPT)
        key = hashlib.sha256(repr((signature, cpu, settings)).encode()).hexdigest()[:16]
        return self._folder / f"{self._name}-{key}.nbc"


def kernel(function: Function) -> Function:
    """An entry point: callable from Python, releases the GIL, cached on disk."""
    compiled = numba.njit(pipeline_class=KernelCompiler, **_COMMON)(function)
    if folder := cache_folder(Path(function.__code__.co_filename)):
        compiled._cache = _KernelCache(function, folder)
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """A part of a kernel that allocates or returns arrays. Only compiled code may call it."""
    return cast(
        Function, numba.njit(no_cpython_wrapper=True, _nrt=True, pipeline_class=HelperCompiler, **_COMMON)(function)
    )


def step(function: Function) -> Function:
    """A part of a kernel that does neither, and so needs no reference counts. Only compiled code may call it.

    Were it to return an array, even within a tuple, to a `kernel` or `helper`, that array would be freed twice.
    """
    return cast(Function, numba.njit(**_STEP)(function))


def inlined(function: Function) -> Function:
    """A `step` that is always inlined: for the body of a hot loop."""
    return cast(Function, numba.njit(forceinline=True, **_STEP)(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says once why a first run is slow."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("synthsieve"):
            self.said = True
            logging.getLogger("synthsieve").info("Compiling kernels on their first use; later runs skip this")

    def on_end(self, ended: Any) -> None:
        pass


class _Freezer(event.Listener):  # type: ignore[misc]
    """Compiling makes so many objects that the collector would go over all older ones again and again."""

    depth, froze = 0, False

    def on_start(self, started: Any) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith("synthsieve")
        if self.depth == 0 and ours and not gc.get_freeze_count():
            self.froze = True
            gc.freeze()
        self.depth += 1

    def on_end(self, ended: Any) -> None:
        self.depth -= 1
        if self.depth == 0 and self.froze:
            self.froze = False
            gc.unfreeze()


event.register("numba:compile", _Announcer())
event.register("numba:compile", _Freezer())


def read_cached(path: Path) -> memoryview | None:
    """Return what `write_cached` stored, or None if the file is missing, cut short or damaged."""
    try:
        stored = memoryview(path.read_bytes())
    except OSError:
        return None
    checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return content if checksum == _checksum(path, content) else None


def write_cached(path: Path, content: bytes) -> None:
    """Store a file whole or not at all. A full or read-only disk only means that the next run makes it again."""
    draft = path.with_name(f"draft-{os.urandom(8).hex()}")
    try:
        path.parent.mkdir(exist_ok=True)
        draft.write_bytes(_checksum(path, content) + content)
        draft.replace(path)
    except OSError:
        with suppress(OSError):
            draft.unlink()


def _checksum(path: Path, content: bytes | memoryview) -> bytes:
    """It covers the name too, so that neither zeros nor another file's content can pass."""
    return zlib.crc32(content, zlib.crc32(path.name.encode())).to_bytes(_CHECKSUM_BYTES)


def cache_folder(module: Path) -> Path | None:
    """Where to keep what is made from a module; None if there is no safe place."""
    root = _cache_root()
    return root and root / _source_key(module)


@cache
def _cache_root() -> Path | None:
    """Only this user may write there, since its content is run as code."""
    try:
        root = Path(os.environ.get("SYNTHSIEVE_CACHE") or tempfile.gettempdir()) / f"synthsieve-{os.getuid()}"
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = root.lstat()
    except OSError:
        return None
    private = status.st_uid == os.getuid() and not status.st_mode & 0o077
    return root if private and os.access(root, os.W_OK) else None


@cache
def _source_key(path: Path) -> str:
    """A digest of a module and of every kernel module that it imports, directly or not."""
    source = path.read_bytes()
    imported = (_PACKAGE / f"{name.decode().replace('.', '/')}.py" for name in _IMPORT.findall(source))
    parts = [*_VERSIONS, *map(_source_key, imported)]
    return hashlib.sha256(source + " ".join(parts).encode()).hexdigest()[:16]
