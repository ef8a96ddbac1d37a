"""Each kernel writes no more than its caller allots. `.ci/run` repeats these with every index checked."""

import json
import random

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import awkward
import synthsieve
from synthsieve_kernels.parsing.escapes import most_unescaped_bytes, unescape
from synthsieve_kernels.texts import PADDING, pack, unpack


def size_of(texts):
    return texts.offsets[-1] - texts.offsets[0]


def is_padded(texts):
    data, offsets = texts
    margins = data[: offsets[0]], data[offsets[-1] :]
    return all(len(margin) == PADDING and not margin.any() for margin in margins)


@given(awkward.batches, st.booleans())
@example(["\\u4e2d" * 5000], False)
@example(["\\ud83d\\ude00" * 5000, "\\ud83d" * 5000], True)
def test_unescaped_text_fits(strings, nested):
    texts = pack(strings)
    decoded = unescape(texts, np.full(len(strings), nested, np.uint8))
    assert size_of(decoded) <= most_unescaped_bytes(size_of(texts))
    assert is_padded(decoded)
    assert list(map(len, unpack(decoded))) == list(map(len, strings))


@pytest.mark.parametrize("first", [0x4E00, 0x20000])
def test_tool_calls_full_of_escapes_are_read(tmp_path, first):
    rng = random.Random(first)
    passages = ["".join(chr(first + rng.randrange(5000)) for _ in range(500)) for _ in range(50)]
    calls = [{"tool_calls": [{"function": {"arguments": json.dumps({"text": text})}}]} for text in passages]
    (tmp_path / "calls.jsonl").write_text("".join(json.dumps(call) + "\n" for call in calls))
    result = synthsieve.scan(tmp_path / "calls.jsonl", reference=passages, checks=["verbatim"])
    assert result.findings.filter(kind="copy")["row"].n_unique() == 50
