import json
from types import SimpleNamespace

import pytest

from synthsieve.corpus import ReadOptions, open_corpus
from synthsieve.corpus.batch import RECORDS, STRINGS


def _read(source, batch_bytes=1 << 20, **options):
    corpus = open_corpus(source, ReadOptions(**options))
    batches = [batch for unit in corpus.units for batch in corpus.read(unit, batch_bytes)]
    strings = []
    for batch in batches:
        assert (batch.records.schema, batch.strings.schema) == (RECORDS, STRINGS)
        records = batch.records.rows()
        strings += [(*records[record][:2], *rest) for record, *rest in batch.strings.rows()]
    strings.sort(key=lambda string: string[:2])
    assert sum(batch.progress for batch in batches) == corpus.size
    return SimpleNamespace(
        corpus=corpus,
        batches=batches,
        records=[record for batch in batches for record in batch.records.rows()],
        strings=strings,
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
