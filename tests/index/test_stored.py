import json
import os
import re

import numpy as np
import pytest

import synthsieve
from people import text
from synthsieve.index import digests
from synthsieve.index.arrays import growing_arrays, load_array, release


@pytest.mark.parametrize(("version", "advice"), [(1, "build the index again"), (99, "upgrade")])
def test_another_format_is_refused(version, advice, tmp_path):
    manifest = synthsieve.build_index([text("en", 0, 300)], tmp_path, checks="verbatim").manifest
    (tmp_path / "index.json").write_text(json.dumps(manifest | {"format_version": version}))
    with pytest.raises(synthsieve.SieveError, match=advice):
        synthsieve.open_index(tmp_path)


def test_arrays_grow_and_outlive_their_release(tmp_path):
    rows = np.arange(3000, dtype=np.int32).reshape(-1, 3)
    with growing_arrays(tmp_path) as append:
        for piece in (rows[:0], rows[:7], rows[7:]):
            append(rows=piece, first=piece[:, 0])
    mapped = load_array(tmp_path, "rows")
    release(mapped[5:], rows)
    assert np.array_equal(mapped, rows)
    assert np.array_equal(np.load(tmp_path / "first.npy"), rows[:, 0])


@pytest.fixture
def hashed(monkeypatch, tmp_path):
    """The files that are read for their digests. Every file counts as large."""
    paths, digest_of = [], digests.digest_of
    monkeypatch.setattr(digests, "LEAST_STAMPED", 0)
    monkeypatch.setattr(digests, "_stamps", lambda: tmp_path / "stamps")
    monkeypatch.setattr(digests, "digest_of", lambda path: paths.append(path) or digest_of(path))
    return paths


def opened(folder):
    synthsieve.open_index(folder).part("verbatim")


def test_files_are_read_once_until_they_change_or_their_stamps_lapse(tmp_path, hashed, monkeypatch):
    index = synthsieve.build_index([text("en", 0, 300)], tmp_path / "index", checks="verbatim")
    files = len(index.manifest["digests"])
    for settled, lifetime, read in ((1e9, 1e9, files), (0, 1e9, files), (0, 1e9, 0), (0, 0, files), (0, 1e9, 0)):
        monkeypatch.setattr(digests, "SETTLED", settled)
        monkeypatch.setattr(digests, "LIFETIME", lifetime)
        hashed.clear()
        opened(index.path)
        assert len(hashed) == read

    damaged = index.path / "verbatim/postings.npy"
    before, content = damaged.stat(), bytearray(damaged.read_bytes())
    content[-9] ^= 1
    while damaged.stat().st_ctime_ns == before.st_ctime_ns:  # the clock's tick, which SETTLED stands for
        damaged.write_bytes(content)
    os.utime(damaged, ns=(before.st_atime_ns, before.st_mtime_ns))
    for _ in range(2):
        with pytest.raises(synthsieve.SieveError, match=re.escape("postings.npy is missing or damaged")):
            opened(index.path)


def test_terms_that_no_check_would_find_are_refused(tmp_path):
    with pytest.raises(synthsieve.SieveError, match="--terms needs the verbatim check"):
        synthsieve.build_index([text("en", 0, 300)], tmp_path / "index", checks="paraphrase", terms=["Project Heron"])
    index = synthsieve.build_index([text("en", 0, 300)], tmp_path / "index", checks="verbatim", terms=["Project Heron"])
    assert index.manifest["terms"][0]["terms"] == 1
