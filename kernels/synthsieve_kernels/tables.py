"""Tables derived from the Unicode database, which take a second to build and so are kept with the kernels."""

import inspect
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from synthsieve_kernels.jit import cache_folder, read_cached, write_cached

Table = TypeVar("Table")


def cached_table(name: str, build: Callable[[], Table]) -> Table:
    """`build()`, stored for as long as the Python version and the module that defines `build` stay the same."""
    folder = cache_folder(Path(inspect.getfile(build)))
    if folder is None:
        return build()
    if (content := read_cached(folder / name)) is None:
        table = build()
        write_cached(folder / name, pickle.dumps(table, protocol=5))
    else:
        table = pickle.loads(content)
    return table
