import sys

import numpy as np

from synthsieve_kernels.jit import helper, kernel, step


@step
def first_word(data):
    return data.view(np.int64)[0]


@helper
def as_words(data):
    return data.view(np.int64)


@kernel
def both(data):
    return first_word(data), as_words(data)


def test_references_are_counted_where_a_step_has_made_the_same_call_without():
    data = np.ones(2, np.int64).view(np.uint8)
    before = sys.getrefcount(data)
    first, words = both(data)
    assert (first, words.tolist(), sys.getrefcount(data)) == (1, [1, 1], before + 1)
    del words
    assert sys.getrefcount(data) == before
