"""The index folder: `index.json`, the reference's text, and one folder for each check that it serves."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from synthsieve.errors import SieveError
from synthsieve.index.arrays import load_array
from synthsieve.index.digests import has_digest
from synthsieve.index.reference import Reference
from synthsieve.support.directory import located
from synthsieve_kernels.copies.landmarks import Landmarks
from synthsieve_kernels.copies.sharing import Sharing
from synthsieve_kernels.texts import Ints

FORMAT_VERSION = 4
MANIFEST, RECORDS_FILE = "index.json", "records.parquet"


@dataclass(frozen=True)
class Index:
    """An opened index. It is read-only, and may serve many scans at once."""

    path: Path
    manifest: dict[str, Any] = field(repr=False)
    _verified: set[str] = field(default_factory=set, repr=False, compare=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the path alone, and none of the reference's text that has been mapped."""
        return open_index, (self.path.absolute(),)

    @cached_property
    def reference(self) -> Reference:
        return Reference(self.path)

    @cached_property
    def landmarks(self) -> Landmarks:
        return Landmarks(*(load_array(self.path / "landmarks", name) for name in Landmarks._fields))

    @property
    def sizes(self) -> Ints:
        return self.reference.sizes

    @cached_property
    def sharing(self) -> Sharing:
        return Sharing(*(load_array(self.path / "sharing", name) for name in Sharing._fields))

    def records(self) -> pl.LazyFrame | None:
        """Return `file`, `row` and `id` of each record in order, or None if the index does not list them."""
        if RECORDS_FILE not in self.manifest["digests"]:
            return None
        return pl.scan_parquet(self.path / RECORDS_FILE, glob=False, hive_partitioning=False)

    def places(self, file_names: Sequence[str]) -> pl.LazyFrame:
        """Return each record's `id`, and the `place` that results show if it is sensitive, as in `patients.csv:17`.

        `file_names` are what the results call the reference's files. An index that does not list its records has only
        the number of each text.
        """
        if (records := self.records()) is None:
            sources = self.reference.sources.lazy().with_row_index("text")
            return sources.select(id="reference_id", place=pl.format("<text {}>", "text"))
        name = pl.lit(pl.Series(file_names, dtype=pl.String)).gather(pl.col("file"))
        return records.select("id", place=pl.format("{}:{}", name, "row"))

    def part(self, check: str) -> tuple[Path, dict[str, Any]]:
        """Return the folder of one check's files, which are verified first, and what its builder recorded."""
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
            folder = name.partition("/")[0]
            owner = folder if folder in self.manifest["parts"] else ""
            if owner == part and not has_digest(self.path / name, digest):
                raise SieveError(f"{self.path}: {name} is missing or damaged; copy or build the index again")
        self._verified.add(part)


def open_index(path: str | Path | Index) -> Index:
    """Open an index that `build_index` wrote. One that is open is given back."""
    if isinstance(path, Index):
        return path
    path = Path(located(path))
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        version = manifest["format_version"]
    except OSError as error:
        raise SieveError(
            f"{path}: not an index ({MANIFEST}: {error.strerror}); "
            "build one with `synthsieve index`, or give the documents with --reference"
        ) from None
    except (ValueError, KeyError, TypeError):
        raise SieveError(f"{path}: {MANIFEST} is damaged; build the index again") from None
    if version == 1:
        raise SieveError(f"{path}: index format 1 is no longer read; build the index again with `synthsieve index`")
    if version not in range(2, FORMAT_VERSION + 1):
        raise SieveError(f"{path}: index format {version} is newer than this release reads; upgrade synthsieve")
    index = Index(path, manifest)
    index.verify()
    return index
