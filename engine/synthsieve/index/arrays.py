"""An index's arrays: NumPy files that are written some rows at a time and read through memory mapping."""

import mmap
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray


def save_arrays(folder: Path, **arrays: NDArray[Any]) -> None:
    folder.mkdir(exist_ok=True)
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array, allow_pickle=False)


@contextmanager
def growing_arrays(folder: Path) -> Iterator[Callable[..., None]]:
    """Give `append(name=array, ...)`, which adds rows to the arrays of those names."""
    folder.mkdir(exist_ok=True)
    files: dict[str, BinaryIO] = {}
    headers: dict[str, dict[str, Any]] = {}

    def append(**arrays: NDArray[Any]) -> None:
        for name, array in arrays.items():
            if name not in files:
                files[name] = stack.enter_context((folder / f"{name}.npy").open("wb"))
                headers[name] = np.lib.format.header_data_from_array_1_0(array[:0])
                np.lib.format.write_array_header_1_0(files[name], headers[name])
            headers[name]["shape"] = (headers[name]["shape"][0] + len(array), *array.shape[1:])
            files[name].write(np.ascontiguousarray(array).data)

    with ExitStack() as stack:
        yield append
        for name, file in files.items():
            file.seek(0)
            np.lib.format.write_array_header_1_0(file, headers[name])  # a header leaves room for any length


def load_array(folder: Path, name: str) -> NDArray[Any]:
    """Map a stored array. Copy-on-write, as kernels want writable arrays; none writes, so pages stay shared."""
    mapped = np.load(folder / f"{name}.npy", mmap_mode="c", allow_pickle=False)
    if hasattr(mmap, "MADV_HUGEPAGE") and Path("/sys/kernel/mm/transparent_hugepage").exists():
        mapped.base.madvise(mmap.MADV_HUGEPAGE)
    return np.asarray(mapped)


def release(*arrays: NDArray[Any]) -> None:
    """Stop counting what has been read of these mapped arrays as this process's memory. They stay usable."""
    for array in arrays:
        base: Any = array
        while isinstance(base, np.ndarray):
            base = base.base
        if isinstance(base, mmap.mmap):
            base.madvise(mmap.MADV_DONTNEED)
