"""Each kernel writes no more than its caller allots. `.ci/run` repeats these with every index checked."""

import json
import random

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import awkward
import naive
import synthsieve
from synthsieve.corpus.content.json import json_content
from synthsieve.corpus.options import ReadOptions
from synthsieve_kernels.bleu.places import token_places
from synthsieve_kernels.bleu.spans import spans_of
from synthsieve_kernels.bleu.tokens import tokenise
from synthsieve_kernels.characters import token_classes
from synthsieve_kernels.compare.phrases import build_phrases, nearest_texts
from synthsieve_kernels.compare.tree import build_tree
from synthsieve_kernels.copies import landmarks
from synthsieve_kernels.copies.skeleton import SEPARATORS, skeleton_of
from synthsieve_kernels.duplicates.shingles import shingle_sets
from synthsieve_kernels.normalise import MOST_GROWTH, basic_folding, normalise
from synthsieve_kernels.parsing.escapes import most_unescaped_bytes, unescape
from synthsieve_kernels.personal.stretches import BEFORE, find_stretches
from synthsieve_kernels.records.values import HIT, Hit, build_values, find_values
from synthsieve_kernels.semantic import passages
from synthsieve_kernels.semantic.lexicon import build_lexicon
from synthsieve_kernels.semantic.windows import cut_windows
from synthsieve_kernels.texts import PADDING, pack, slices, unpack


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


@given(awkward.batches, st.booleans())
def test_strings_of_json_are_no_longer_than_their_source(strings, ascii_only):
    record = json.dumps({text[:300]: [text, {text[:9]: 1.5}] for text in strings}, ensure_ascii=ascii_only).encode()
    for data in (record, record[: len(record) // 2 + 1].decode(errors="ignore").encode()):
        bounds = np.array([0]), np.array([len(data)])
        content = json_content(np.frombuffer(bytearray(data), np.uint8), *bounds, ReadOptions())
        assert content.strings.text.str.len_bytes().sum() <= len(data)


def test_no_character_grows_more_than_is_allowed_for():
    entries = basic_folding().entries
    widths = np.searchsorted([0, 0x80, 0x800, 0x10000], np.arange(len(entries)), "right")
    assert ((entries & 63) / widths).max() == MOST_GROWTH
    assert (entries & 63).max() + 8 <= landmarks._LONGEST_FOLD


@given(awkward.batches)
def test_normalised_text_and_its_skeleton_fit(strings):
    raw = pack(strings)
    plain = normalise(raw)
    assert is_padded(plain) and size_of(plain) <= MOST_GROWTH * size_of(raw)
    bare = skeleton_of(plain).texts
    assert is_padded(bare)
    assert size_of(bare) == sum(len(text.encode().translate(None, bytes(SEPARATORS))) for text in unpack(plain))


@given(awkward.batches, st.data())
def test_landmarks_and_passages_fit(strings, data):
    raw = pack([*strings, "\ufdfa" * 3])
    plain, every = normalise(raw), np.arange(len(strings) + 1)
    marks = landmarks.find_landmarks(raw, plain, every, basic_folding())
    assert len(marks.raw) <= len(every) + size_of(raw) // landmarks._SPACING
    text = data.draw(st.sampled_from(np.flatnonzero(np.diff(plain.offsets)).tolist()))
    start = data.draw(st.integers(int(plain.offsets[text]), int(plain.offsets[text + 1]) - 1))
    end = data.draw(st.integers(start + 1, int(plain.offsets[text + 1])))
    side = landmarks.Side(raw, plain, marks)
    [first], [after] = landmarks.original_spans(side, basic_folding(), np.array([start]), np.array([end]))
    read = naive.normalise(unpack(raw)[text][first:after]).encode()
    assert end - start - 2 <= len(read) <= end - start + 2 * landmarks._LONGEST_FOLD


@given(awkward.batches)
def test_tokens_shingles_and_phrases_fit(strings):
    plain, every = normalise(pack(strings)), np.arange(len(strings))
    sizes = np.diff(plain.offsets)
    tokens = tokenise(plain, np.zeros(len(strings), np.int64))
    assert (np.diff(tokens.offsets) <= sizes).all()
    assert (np.diff(shingle_sets(spans_of(plain), np.arange(len(strings) + 1), 1).offsets) <= sizes).all()
    assert len(token_places(plain).text) == len(tokens.hashes)
    index = build_phrases(tokens, every, np.column_stack((every, every)))
    assert len(index.entries) <= 3 * len(tokens.hashes) + len(strings)
    assert not nearest_texts(index, tokens, every, twins=True).distances.any()


@given(awkward.batches)
def test_values_fit(strings):
    values = pack(text[:80].strip() for text in unpack(normalise(pack(strings))) if text)
    hits = find_values(values, build_values(values), token_classes()).reshape(-1, HIT)
    hit = Hit(*hits.T)
    whole = hits[(hit.start == values.offsets[hit.text]) & (hit.end == values.offsets[hit.text + 1])]
    assert len(whole) == len(values.offsets) - 1


@given(awkward.batches)
@example([("@" + " " * (BEFORE + 1)) * 200, *"@" * 200])
def test_stretches_are_no_longer_than_their_source(strings):
    raw = pack(strings)
    stretches = find_stretches(raw)
    assert is_padded(stretches.texts) and size_of(stretches.texts) <= size_of(raw)
    assert len(stretches.owners) <= size_of(raw) // BEFORE + len(strings)


@given(awkward.batches)
@example(["的。" * 500, "a! " * 500, "的一" * 500, "abcde " * 500])
def test_words_and_windows_fit(strings):
    raw, lexicon = pack(strings), build_lexicon(pack(["abcd", "aaaa", "的一", "的的", "一的"]))
    windows = cut_windows(raw, lexicon, np.ones(lexicon.rows, np.bool_))
    assert (np.bincount(windows.texts, np.diff(windows.offsets), len(strings)) <= np.diff(raw.offsets)).all()
    assert len(windows.firsts) - 1 <= len(windows.texts) <= len(windows.rows)
    in_sentence, in_window = (
        np.diff(starts).max(initial=0) for starts in (windows.offsets, windows.offsets[windows.firsts])
    )
    assert in_window + 2 * (passages.REFERENCE_REACH + in_sentence) <= passages.MOST_WORDS
    assert np.diff(windows.firsts).max(initial=0) <= passages.MOST_SENTENCES
    assert len(unpack(slices(raw.data, windows.starts, windows.ends))) == len(windows.texts)  # whole characters


def test_a_range_that_ends_before_it_starts_is_empty():
    data = pack(["x" * 5000]).data
    assert unpack(slices(data, np.array([128, 5000]), np.array([5128, 128]))) == ["x" * 5000, ""]


@pytest.mark.parametrize("value", [1.0, np.nan])
def test_points_that_cannot_be_split_are_refused(value):
    with pytest.raises(ValueError, match="finite and distinct"):
        build_tree(np.full((100, 2), value, np.float32), np.arange(100))
