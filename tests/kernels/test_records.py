import math
import unicodedata

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

import naive
from synthsieve.corpus import ReadOptions
from synthsieve.index.cells import read_cells, with_id_cells
from synthsieve.index.identifiers import find_hits
from synthsieve.index.readings import with_readings
from synthsieve.index.roles import assign_roles
from synthsieve.index.table import build_rows
from synthsieve_kernels.records.rows import EMPTY, HALVES, match_rows
from synthsieve_kernels.records.values import build_values
from synthsieve_kernels.texts import pack

PIECES = st.sampled_from(["a", "ab", "1", "12345678", "@", " ", "-", "_", "я", "中", "x" * 30, "y " * 20])
STRINGS = st.lists(PIECES, max_size=12).map("".join).map(naive.normalise)


def naive_hits(texts, values):
    def joined(text, at):
        return 0 < at < len(text) and all(
            unicodedata.category(c)[0] in "LN" and c != "中" for c in text[at - 1 : at + 1]
        )

    return sorted(
        (number, len(text[:at].encode()), len(text[: at + len(value)].encode()))
        for number, text in enumerate(texts)
        for value in values
        for at in range(len(text))
        if text.startswith(value, at) and not joined(text, at) and not joined(text, at + len(value))
    )


@settings(max_examples=500)
@given(st.sets(STRINGS.filter(bool), min_size=1, max_size=4), st.data())
def test_values_are_found_as_by_their_definition(values, data):
    parts = st.lists(PIECES | st.sampled_from(sorted(values)), max_size=10).map("".join).map(naive.normalise)
    texts = data.draw(st.lists(parts, max_size=4))
    packed = pack(texts)
    hits = find_hits(packed, build_values(pack(values))).tolist()
    found = [(text, start - packed.offsets[text], end - packed.offsets[text]) for text, start, end, _ in hits]
    assert found == naive_hits(texts, values)


def naive_surplus(table, ours, theirs):
    compared = sum(code != EMPTY for code in ours)
    agreed = [column for column, code in enumerate(ours) if code >= 0 and code == theirs[column]]
    plain = sum(table.bits[ours[column]] for column in agreed)
    news = sum(table.bits[ours[c]] * min([1, *(table.kept[c, e] for e in agreed if e < c)]) for c in agreed)
    bits = plain if len(agreed) == compared else max(news, 0.8 * plain) if len(agreed) == compared - 1 else news
    return bits - math.log2(len(table.cells) * math.comb(compared, len(agreed))) if len(agreed) > 1 else -math.inf


def test_rows_are_matched_as_by_brute_force():
    rng = np.random.default_rng(0)
    values = rng.integers(0, [2, 5, 40, 40, 300, 300, 9999], (200, 7))
    values[:, 3] = values[:, 2] // 2
    cells, ids, _ = read_cells(pl.DataFrame(values, orient="row"), ReadOptions(scalars=8), 1)
    cells = with_readings(assign_roles(with_id_cells(cells, ids, "id"), {})[0])
    table = build_rows(cells, ids, people=np.arange(len(ids)))[0].table
    ours = table.cells[:60].copy()
    for row in ours:
        for column in rng.integers(0, 7, rng.integers(0, 5)):
            row[column] = rng.choice([EMPTY, table.cells[rng.integers(200), column]])
    rows, surpluses = match_rows(table, ours, 10.0)
    for row, surplus, cells in zip(rows, surpluses, ours[:, :-HALVES].tolist(), strict=True):
        every = [naive_surplus(table, cells, theirs) for theirs in table.cells.tolist()]
        assert row == (np.argmax(every) if max(every) >= 10 else -1)
        assert math.isclose(surplus, max(*every, 10))
    assert 15 < (rows >= 0).sum() < 55
