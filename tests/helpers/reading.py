"""Fixtures for the tests that read files and write them back."""

import json
import tempfile
from dataclasses import asdict
from functools import cache
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest

from synthsieve import scan
from synthsieve.audit import record
from synthsieve.corpus import ReadOptions, open_corpus
from synthsieve.corpus.batch import RECORDS, STRINGS
from synthsieve.corpus.metadata import metadata_digest, metadata_of
from synthsieve.results.findings import FINDINGS


def _read(source, batch_bytes=1 << 20, **options):
    corpus = open_corpus(source, ReadOptions(**options))
    batches = [batch for unit in corpus.units for batch in corpus.read(unit, batch_bytes)]
    strings = []
    for batch in batches:
        assert (batch.records.schema, batch.strings.schema) == (RECORDS, STRINGS)
        records = batch.records.rows()
        strings += [(*records[record][:2], *rest) for record, *rest in batch.strings.rows()]
    strings.sort(key=lambda string: string[:2])
    headers = [string[-1] for string in strings if string[2] == "<header>"]
    strings = [string for string in strings if string[2] != "<header>"]
    assert sum(batch.progress for batch in batches) == corpus.size
    return SimpleNamespace(
        corpus=corpus,
        batches=batches,
        records=[record for batch in batches for record in batch.records.rows()],
        strings=strings,
        headers=headers,
        fields=[(row, field, text) for _, row, field, _, text in strings],
        texts=[string[-1] for string in strings],
        unreadable=[entry for batch in batches for entry in batch.unreadable],
    )


@pytest.fixture
def read():
    """Everything that a corpus gives. A string is (file, row, field, role, text)."""
    return _read


@pytest.fixture
def write(tmp_path):
    """Writes bytes, a text, or records as JSON Lines."""

    def write(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@cache
def _some_summary():
    """That of a real scan, so that a made-up run has every key."""
    return scan(["some plain words"], checks="pii").summary


@pytest.fixture
def dealt(tmp_path):
    """A run folder whose readable records are accepted, reviewed and rejected by turns, or as `fates` says."""

    def dealt(source, fates=("accepted", "review", "rejected"), verdict="reject", **options):
        result = _read(source, **options)
        run = Path(tempfile.mkdtemp(dir=tmp_path))
        inputs = [result.corpus.describe(number) for number in range(len(result.corpus.files))]
        summary = {**_some_summary(), "format": "synthsieve-run", "verdict": verdict, "inputs": inputs}
        summary["settings"] = {**summary["settings"], "read": asdict(result.corpus.options)}
        summary["metadata"] = {"sha256": metadata_digest(map(metadata_of, result.corpus.files))}
        summary["audit"] = record(run, "scan", {"decision": verdict})
        FINDINGS.to_frame().write_parquet(run / "findings.parquet")
        (run / "summary.json").write_text(json.dumps(summary))
        rows = [(file, row, fate) for (file, row, _), fate in zip(result.records, cycle(fates))]
        pl.DataFrame(rows, ["file", "row", "disposition"], orient="row").write_parquet(run / "dispositions.parquet")
        return run

    return dealt
