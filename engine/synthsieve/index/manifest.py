"""Writing `index.json`, which seals an index's files."""

import hashlib
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from synthsieve.index.digests import digest_of
from synthsieve.index.store import FORMAT_VERSION, MANIFEST
from synthsieve.reading.folding import folding_digest
from synthsieve.support.folders import write_manifest
from synthsieve.support.version import __version__


def write_index_manifest(folder: Path, facts: Mapping[str, Any]) -> None:
    """Write the manifest of the files that are now in the folder.

    `facts` tell of the reference and the parts. They may be an older manifest, of which the rest is left out.
    """
    files = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}
    digests = {name: digest_of(path) for name, path in files.items()}
    versions = {
        "format_version": FORMAT_VERSION,
        "synthsieve_version": __version__,
        "unicode_version": unicodedata.unidata_version,
        "folding": folding_digest(),
        "sha256": hashlib.sha256(repr(digests).encode()).hexdigest(),
    }
    contents = {"bytes": sum(path.stat().st_size for path in files.values()), "digests": digests}
    facts = {key: value for key, value in facts.items() if key not in (*versions, *contents, "format", "entries")}
    write_manifest(folder / MANIFEST, "index", {**versions, **facts, **contents})
