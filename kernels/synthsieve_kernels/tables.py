"""Tables derived from the Unicode database, which take a second to build and so are kept with the kernels."""

import inspect
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from synthsieve_kernels.jit import cache_folder
from synthsieve_kernels.texts import Bytes


def cached_table(name: str, build: Callable[[], Bytes]) -> Bytes:
    """`build()`, stored for as long as the Python version and the module that defines `build` stay the same."""
    folder = cache_folder(Path(inspect.getfile(build)))
    if folder is None:
        return build()
    path = folder / f"{name}.npy"
    if not path.exists():
        folder.mkdir(exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
            np.save(draft, build())
        Path(draft.name).replace(path)
    return np.asarray(np.load(path, mmap_mode="c"))
