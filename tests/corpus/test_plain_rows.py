"""The kernel that cuts plain rows of CSV, against its twin: the same reader, row by row."""

import gzip
import io
import random

import pytest

from synthsieve.corpus import ReadOptions, open_corpus
from synthsieve.corpus.chunks import Damaged, Request
from synthsieve.corpus.formats import csv, plain_rows, read_chunks

PLAIN = [
    "word",
    "two words",
    "",
    "café",
    "病人",
    "7",
    '5" disk',
    '"a{0} b"',
    '"say ""hi"""',
    '"one\ntwo"',
    '"x\r\ny"',
    '""',
]
ODD = [
    '"',
    '"a"b',
    " spaced",
    ' "q"',
    "\u3000",
    "\xa0",
    " ",
    "\r",
    '"a\rb"',
    "\n",
    "{0}",
    "\udcff",
    "\0",
    '"a{0}b\nc{0}d"',
]


def rows_of(path, chunk_bytes):
    """Return each row's line, cells and fault, then why the rest was lost; and how many the kernel cut."""
    rows, by_kernel = [], 0
    try:
        for chunk, _ in read_chunks(open_corpus(path).files[0], Request(ReadOptions(), chunk_bytes)):
            cells = ({name: cell for name, cell in row.items() if cell is not None} for row in chunk.table.to_pylist())
            rows += zip(chunk.lines, cells, map((chunk.faults or {}).get, range(chunk.rows)), strict=True)
            by_kernel += chunk.rows if chunk.stored is None else 0
    except Damaged as damage:
        rows.append((str(damage), damage.line))
    return rows, by_kernel


def made_up(rng):
    separator, width, end = rng.choice(",;\t|"), rng.randint(1, 3), rng.choice(["\n", "\r\n"])
    oddness, gap = rng.choice([0, 0.01, 0.1]), rng.choice(["", "", "", " "])
    plain = PLAIN[:7] if rng.random() < 0.3 else PLAIN
    rows = [[rng.choice(ODD if rng.random() < oddness else plain) for _ in range(width)] for _ in range(60)]
    top = ["id", "output", "note"][:width] if rng.random() < 0.7 else ["12", "34", "56"][:width]
    text = end.join((separator + gap).join(row) for row in [top, *rows]).format(separator) + rng.choice([end, ""])
    return text.encode(errors="surrogateescape")


@pytest.mark.parametrize("block", [1, 3, 50])
def test_lines_end_where_python_ends_them(block, monkeypatch):
    monkeypatch.setattr(plain_rows, "FIRST_BYTES", 4)
    text = "".join(random.Random(block).choices("ab\r\n\x0b\x85é\u2028\udcff", k=500))
    stored = text.encode(errors="surrogateescape")
    source = plain_rows.LineSource((stored[at : at + block] for at in range(0, len(stored), block)), "surrogateescape")
    assert list(source) == io.StringIO(text, newline="").readlines()


def test_the_kernel_reads_what_the_standard_library_does(tmp_path, monkeypatch):
    rng, by_kernel, cases = random.Random(0), 0, 120
    monkeypatch.setattr(csv, "_SAMPLE_LINES", 12)
    monkeypatch.setattr(csv, "_BLOCK_BYTES", 37)
    monkeypatch.setattr(plain_rows, "FIRST_BYTES", 50)
    for case in range(cases):
        stored = made_up(rng)
        if case % 8 == 0:
            stored = gzip.compress(stored)[: -rng.randrange(1, 60)]
        (path := tmp_path / "a.csv").write_bytes(stored)
        rows, count = rows_of(path, rng.choice([70, 150, 400]))
        with monkeypatch.context() as patch:
            patch.setattr(csv, "plain_chunks", lambda *_: ())
            assert rows == rows_of(path, 1 << 20)[0], stored
        by_kernel += count
    assert by_kernel > 20 * cases


@pytest.mark.parametrize("cut", [0, 2000])
def test_the_kernel_takes_over_again_and_keeps_what_precedes_a_cut(cut, tmp_path, monkeypatch):
    lines = [f'{row},"text {row * row}"\n' if row != 9000 else "1,2,3\n" for row in range(30_000)]
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress("".join(["id,text\n", *lines]).encode())[: -cut or None])
    rows, by_kernel = rows_of(path, 1 << 20)
    assert by_kernel > 0.9 * len(rows) > 15_000 and "3 cells" in rows[9000][2]
    monkeypatch.setattr(csv, "plain_chunks", lambda *_: ())
    assert rows == rows_of(path, 1 << 20)[0]
