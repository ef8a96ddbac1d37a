import random
import sys

from hypothesis import given
from hypothesis import strategies as st

import naive
from synthsieve_kernels.normalise import normalise
from synthsieve_kernels.texts import pack, unpack

AWKWARD = "aZ  \n\t\x00\x1c\x7f\u00a0\u200b\u00adßİé¨ﬁ한中😀\ufdfa"


def agrees(strings):
    return unpack(normalise(pack(strings))) == [naive.normalise(string) for string in strings]


@given(st.lists(st.text(AWKWARD, max_size=200) | st.text() | st.text("aB \n", max_size=300)))
def test_equals_the_definition(strings):
    assert agrees(strings)


def test_every_code_point():
    points = [chr(point) for point in range(sys.maxunicode + 1) if not 0xD800 <= point < 0xE000]
    assert agrees(["".join(points[at : at + 999]) for at in range(0, len(points), 999)])


def test_long_texts_and_the_greatest_growth():
    rng = random.Random(1)
    mixed = "".join(rng.choice(AWKWARD) * rng.choice([1, 1, 2, 70]) for _ in range(9000))
    assert agrees([mixed, " " * 40_000, "\ufdfa" * 50_000, "x" * 40_000 + " "])
