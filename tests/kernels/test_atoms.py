"""Words, numbers and dates, and the rows that they name, against naive twins."""

import itertools
import random
import re
from datetime import date

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

import synthsieve
from synthsieve.checks.verbatim.linking import Line, search
from synthsieve.corpus.batch import Batch
from synthsieve.index.lexical import load_books
from synthsieve.index.values.atoms import ALL_WORDS, cut, separated
from synthsieve.reading.folding import fold
from synthsieve_kernels.records.anchors import HIT, Hit, find_anchors, shares
from synthsieve_kernels.records.atoms import BARE_DATE, CHARACTER, DECIMAL, WHOLE, WORD, Atom
from synthsieve_kernels.records.numbering import first_places
from synthsieve_kernels.texts import PADDING, pack

QUICK = settings(max_examples=60)


def atoms_of(text):
    """Return each atom with its spelling."""
    texts = separated(fold(pack([text])))
    atoms = [Atom(*row) for row in cut(texts.data, PADDING, int(texts.offsets[-1]), ALL_WORDS).tolist()]
    return [(atom, texts.data[atom.start : atom.end].tobytes().decode()) for atom in atoms]


def keys_of(text, *kinds):
    return {atom.key for atom, _ in atoms_of(text) if atom.kind in kinds}


@QUICK
@given(
    st.lists(st.sampled_from([*"ab z09-.,ж年中", "abcdefgh", "x" * 61, "1 2 3 ", "7" * 40]), max_size=60).map("".join)
)
def test_words_are_runs_of_letters_or_digits_and_equal_words_have_equal_keys(text):
    words = [(atom.key, spelt) for atom, spelt in atoms_of(text) if atom.kind <= CHARACTER]
    assert [spelt for _, spelt in words] == re.findall(r"[a-zж]+|[0-9]+|[年中]", text)
    assert len(set(words)) == len({key for key, _ in words}) == len({spelt for _, spelt in words})


@QUICK
@given(st.integers(10**8, 10**20), st.sampled_from([" ", "-", ") ", " - ", "/"]), st.integers(3, 5))
def test_a_number_has_one_key_however_it_is_grouped(number, separator, group):
    grouped = separator.join(re.findall(rf".{{1,{group}}}", str(number)))
    (key,) = keys_of(str(number), WHOLE)
    assert key in keys_of(f"no. {grouped};", WHOLE)
    assert key not in keys_of(str(number + 1), WHOLE)


@QUICK
@given(st.integers(1, 10**8).filter(lambda cents: cents % 100))
def test_an_amount_has_one_key_in_float32_and_with_either_mark(cents):
    amount = cents / 100
    (key,) = keys_of(f"{amount:.2f}", DECIMAL)
    european = f"{amount:,.2f}".translate(str.maketrans(",.", ".,"))
    for spelt in (f"{amount:,.2f}", european, repr(float(np.float32(amount)))):
        assert key in keys_of(f"${spelt}", DECIMAL)


@QUICK
@given(st.dates(date(1910, 1, 1), date(2060, 1, 1)))
def test_a_date_has_the_key_of_its_numbers(day):
    forms = ("%Y-%m-%d", "%-d %B %Y", "%b. %-d, %Y", "%m/%d/%y", "%d.%m.%Y", "%Y%m%d", "%Y年%-m月%-d日", "%d%b%Y")
    for form in forms:
        found = {atom.key % 10**6 for atom, _ in atoms_of(day.strftime(f"on {form}.")) if atom.kind >= BARE_DATE}
        either_way = {4 << 60 | int(day.strftime(order)) for order in ("%y%m%d", "%y%d%m")}
        assert (4 << 60 | int(day.strftime("%y%m%d"))) % 10**6 in found <= {key % 10**6 for key in either_way}


@QUICK
@given(st.lists(st.integers(-3, 40) | st.integers(-(2**63), 2**63 - 1), max_size=200))
def test_first_places(keys):
    assert first_places(np.array(keys, np.int64)).tolist() == [keys.index(key) for key in keys]


def test_anchors_and_runs_are_those_of_a_naive_search(tmp_path):
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices("qxzjkv", k=9)) for _ in range(400)]
    rows = [
        [" ".join(rng.sample(vocabulary, 2)), " ".join(rng.sample(vocabulary, 2)), str(rng.randrange(10**9, 10**10))]
        for _ in range(80)
    ]
    index = synthsieve.build_index(pl.DataFrame(rows, orient="row"), tmp_path, checks="verbatim")
    shelf = load_books(*index.part("verbatim"))
    (book,) = shelf.books
    texts = [" ".join(rng.sample([*row, *rng.sample(vocabulary, 3)], 6)) for row in rows]
    line = Line(Batch.of_texts(pl.Series(texts), pl.Series(["text"] * len(texts))), scalars=False)

    table = cut(line.data, PADDING, int(line.offsets[-1]), shelf.words)
    atoms, share, listed = (
        [Atom(*row) for row in table.tolist()],
        shares(table[:, 0].copy(), 0).tolist(),
        set(book.anchors.keys.tolist()),
    )
    words = [number for number, atom in enumerate(atoms) if atom.kind == WORD]
    expected = {(number, number) for number in range(len(atoms)) if share[number] in listed}
    expected |= {
        (first, last)
        for first, last in itertools.pairwise(words)
        if (share[first] + share[last]) % 2**64 in listed and atoms[last].start - atoms[first].end <= 4
    }
    assert {Hit(*row)[:2] for row in find_anchors(line.data, table, book.anchors).reshape(-1, HIT).tolist()} == expected

    (found,) = search(line, shelf)
    agreeing = {record: set() for record in range(len(rows))}
    for value, start, end in zip(*found.runs[1:], strict=True):
        if book.sources.records[value] == line.place_of(start):
            agreeing[book.sources.records[value]] |= set(line.data[start:end].tobytes().decode().split())
    assert list(agreeing.values()) == [set(" ".join(row).split()) for row in rows]
