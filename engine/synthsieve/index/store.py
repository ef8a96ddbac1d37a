"""The index folder: `index.json`, the reference's text, and one folder for each check that it serves."""

import hashlib
import json
import mmap
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.errors import SieveError
from synthsieve.index.reference import Reference
from synthsieve_kernels.copies.landmarks import Landmarks, find_landmarks
from synthsieve_kernels.copies.rule import text_sizes
from synthsieve_kernels.normalise import folding
from synthsieve_kernels.texts import Ints, Texts

FORMAT_VERSION = 1
MANIFEST = "index.json"


def save_arrays(folder: Path, **arrays: NDArray[Any]) -> None:
    folder.mkdir(exist_ok=True)
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array, allow_pickle=False)


def load_array(folder: Path, name: str) -> NDArray[Any]:
    """Map a stored array. Copy-on-write, as kernels want writable arrays; none writes, so pages stay shared."""
    mapped = np.load(folder / f"{name}.npy", mmap_mode="c", allow_pickle=False)
    if hasattr(mmap, "MADV_HUGEPAGE") and Path("/sys/kernel/mm/transparent_hugepage").exists():
        mapped.base.madvise(mmap.MADV_HUGEPAGE)
    return np.asarray(mapped)


def save_reference(folder: Path, reference: Reference) -> None:
    for name, texts in (("raw", reference.raw), ("normalised", reference.normalised)):
        save_arrays(folder / name, **texts._asdict())
    reference.sources.write_parquet(folder / "sources.parquet")
    marks = find_landmarks(reference.raw, reference.normalised, np.arange(len(reference.sources)), folding())
    save_arrays(folder / "landmarks", **marks._asdict())
    save_arrays(folder / "normalised", sizes=text_sizes(reference.normalised))


@dataclass(frozen=True)
class Index:
    """An opened index. It is read-only, and may serve many scans at once."""

    path: Path
    manifest: dict[str, Any] = field(repr=False)
    _verified: set[str] = field(default_factory=set, repr=False, compare=False)

    @cached_property
    def reference(self) -> Reference:
        raw, normalised = (
            Texts(*(load_array(self.path / name, array) for array in Texts._fields)) for name in ("raw", "normalised")
        )
        with (self.path / "sources.parquet").open("rb") as sources:
            return Reference(raw, normalised, pl.read_parquet(sources))

    @cached_property
    def landmarks(self) -> Landmarks:
        return Landmarks(*(load_array(self.path / "landmarks", name) for name in Landmarks._fields))

    @cached_property
    def sizes(self) -> Ints:
        """Each reference text's size, as the rule for a copy counts it."""
        return load_array(self.path / "normalised", "sizes")

    def part(self, check: str) -> tuple[Path, dict[str, Any]]:
        """The folder of one check's part, and what its builder recorded."""
        if check not in self.manifest["parts"]:
            raise SieveError(
                f"{self.path} was built without the {check} check; index the reference again with it, "
                f"or leave {check} out with --checks"
            )
        self.verify(check)
        return self.path / check, self.manifest["parts"][check]

    def verify(self, part: str = "") -> None:
        """Compare one check's files, or those that all share, with their digests. Kernels trust what they read."""
        if part in self._verified:
            return
        for name, digest in self.manifest["digests"].items():
            top = name.partition("/")[0]
            if (top if top in self.manifest["parts"] else "") == part and digest_of(self.path / name) != digest:
                raise SieveError(f"{self.path}: {name} is missing or damaged; copy or build the index again")
        self._verified.add(part)


def digest_of(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def open_index(path: str | Path) -> Index:
    """Open an index that `build_index` wrote."""
    path = Path(path)
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        version = manifest["format_version"]
    except OSError as error:
        raise SieveError(
            f"{path}: not an index ({MANIFEST}: {error.strerror}); build one with `synthsieve index`"
        ) from None
    except (ValueError, KeyError, TypeError):
        raise SieveError(f"{path}: {MANIFEST} is damaged; build the index again") from None
    if version != FORMAT_VERSION:
        raise SieveError(f"{path}: index format {version} is newer than this release reads; upgrade synthsieve")
    index = Index(path, manifest)
    index.verify()
    return index
