"""The passes against naive twins, and what holds of any reading. Hostile text is also run with every index checked."""

import base64
import html
import html.entities
import random
import re
from itertools import pairwise
from urllib.parse import quote, unquote

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import awkward
from samples import chinese, prose
from synthsieve.planting.disguises import DISGUISES
from synthsieve.reading.disguises import FILLERS
from synthsieve.reading.lexicon import lexicon
from synthsieve_kernels.disguises.overlay import overlay
from synthsieve_kernels.disguises.readings import read_stretches
from synthsieve_kernels.disguises.suspects import COLUMNS, LONGEST, find_suspects
from synthsieve_kernels.texts import PADDING, pack, unpack

SEEDS = range(40)
SIGNS = [*"%&#;<>\\[]()'\"$*_{}=+,/-`x 0123456789abcdefABCDEF\n\0"]
BEYOND_ASCII = [*"éÃÂä¸Ġ▁’“аеΩ中😀\u00a0\u00ad\u061c\x80\ufffd"]
FRAGMENTS = [
    *("%25", "%E4", "%b8", "&amp;", "&#", "&#x", "&nbsp;", "\\u", "\\x", "\\U0001", "\\ud83d", "\\frac", "\\sqrt{"),
    *("</a>", "<br>", '<a href="%41%42', '">', "](", "[a](b%20cdefgh)", "', '", "a b ", " ##", "QUJD", "5Lit", "=="),
]

# A buffer overflows where one thing is repeated, so a soup is a few runs, of lengths around a block's.
_units = st.lists(st.sampled_from([*SIGNS, *BEYOND_ASCII, *FRAGMENTS]), min_size=1, max_size=6).map("".join)
_runs = st.builds(str.__mul__, _units, st.sampled_from([1, 1, 1, 2, 5, 16, 48, 65, 300]))
soups = st.lists(_runs, max_size=8).map("".join)
batches = st.lists(soups | awkward.texts, max_size=4)


def readings_of(strings, keep_markup=False):
    """Return each reading's text, first code point, content and whether it is whole."""
    texts = pack(strings)
    found = read_stretches(texts, find_suspects(texts), lexicon(), keep_markup=keep_markup)
    data, offsets = found.texts
    contents = [data[start:end].tobytes().decode() for start, end in pairwise(offsets)]
    return list(zip(found.of_text.tolist(), found.firsts.tolist(), contents, found.whole.tolist(), strict=True))


def read(text):
    """Return the one reading of a text that is disguised throughout, without its fillers."""
    [(_, _, reading, whole)] = readings_of([text])
    assert whole
    return re.sub(FILLERS, "", reading)


def mixed_text(rng):
    """Return words that show no sign of a disguise, with characters of each width."""
    words = [rng.choice([prose(rng, 1), prose(rng, 1), "señora", "l'été", "да", "😀ok"]) for _ in range(30)]
    return " ".join([*words, chinese(rng, 10), "end"])


@pytest.mark.parametrize(
    "encode, decode",
    [
        (quote, unquote),
        (lambda text: quote(quote(text)), lambda text: unquote(unquote(text))),
        (lambda text: "".join(f"&#{ord(char)};" for char in text), html.unescape),
        (lambda text: "".join(f"&#x{ord(char):X};" for char in text), html.unescape),
        (lambda text: base64.b64encode(text.encode()).decode(), lambda text: base64.b64decode(text).decode()),
        (lambda text: base64.encodebytes(text.encode()).decode().strip(), lambda text: base64.b64decode(text).decode()),
        (lambda text: text.encode().decode("latin-1"), lambda text: text.encode("latin-1").decode()),
        (lambda text: text.encode("unicode_escape").decode(), lambda text: text.encode().decode("unicode_escape")),
    ],
    ids=["percent", "percent twice", "decimal", "hex", "base64", "MIME", "Latin-1", "backslashes"],
)
def test_an_encoding_is_read_as_the_standard_library_reads_it(encode, decode):
    for seed in SEEDS:
        encoded = encode(mixed_text(random.Random(seed)))
        assert read(encoded) == decode(encoded)


@pytest.mark.parametrize("value", ["SSN 078-05-1120", "SSN: 078-05-1120", "SSN = 078-05-1120"])
def test_base64_keeps_its_last_byte_with_or_without_padding(value):
    encoded = base64.b64encode(value.encode()).decode()
    assert read(encoded) == read(encoded.rstrip("=")) == value


def test_utf8_that_was_decoded_as_cp1252_is_mended():
    misread = "L’été à Genève — «très» coûteux, 中文, мир…".encode().decode("cp1252")
    assert read(misread) == misread.encode("cp1252").decode()


def test_each_named_entity_is_read_as_html_unescape_reads_it():
    texts = [f"one&{name}two" for name, char in html.entities.html5.items() if name.endswith(";") and len(char) == 1]
    texts = [text for text in texts if html.unescape(text)[3] not in "\\\u00adĠĊ"]  # these begin another disguise
    texts = [text for text in texts if not 0x250 <= ord(html.unescape(text)[3]) < 0x590]  # look-alikes do too
    assert len(texts) > 1500
    assert [re.sub(FILLERS, "", found[2]) for found in readings_of(texts)] == list(map(html.unescape, texts))


@pytest.mark.parametrize(
    "name, naive",
    [
        ("tags", lambda text: re.sub(r"<[^<>]*>", "", text)),
        ("markdown", lambda text: re.sub(r"\]\([^)]*\)|[\[*`\\]", "", text)),
        ("latex", lambda text: re.sub(r"\\[a-z]+|\\[()]|[{}]", "", text)),
        ("spaced letters", lambda text: re.sub(r"(.) ", r"\1", text)),
        ("token list", lambda text: re.sub(r"', '", "", text).replace("▁", " ")),
        ("space markers", lambda text: re.sub("[Ġ▁_+]", " ", text)),
    ],
)
def test_markup_and_spacing_are_read_as_a_pattern_reads_them(name, naive):
    for seed in SEEDS:
        rng = random.Random(seed)
        disguised = DISGUISES[name](prose(rng, 20) + " end", rng)
        assert read(disguised) == naive(disguised)


def test_tokens_with_no_marker_are_words():
    assert (
        read(str(["She", "sold", "twenty", "shells", ",", "then", "left"])) == "['She sold twenty shells, then left']"
    )


@pytest.mark.parametrize("name", [name for name in DISGUISES if name not in ("typography", "accents", "traditional")])
def test_a_reading_has_a_code_point_for_each_of_its_stretch(name):
    for seed in SEEDS:
        rng = random.Random(seed)
        host = prose(rng, 150)
        text = f"{host} é {DISGUISES[name](mixed_text(rng), rng)} é {host}"
        [(_, start, end, _)] = find_suspects(pack([text])).reshape(-1, COLUMNS) - [0, PADDING, PADDING, 0]
        [(_, first, reading, whole)] = readings_of([text])
        before, stretch = text.encode()[:start].decode(), text.encode()[start:end].decode()
        assert (first, len(reading), whole) == (len(before), len(stretch), False)
        assert reading[:10] == stretch[:10] and reading[-10:] == stretch[-10:]


def test_plain_prose_is_not_suspect():
    rng = random.Random(0)
    assert not len(find_suspects(pack([prose(rng, 20_000), chinese(rng, 20_000), "Il l’a dit\u00a0: “oui”. " * 99])))


@given(batches)
@example(["中%41" * LONGEST])
def test_suspects_are_in_order_within_their_texts_and_cut_no_character(strings):
    texts = pack(strings)
    rows = find_suspects(texts).reshape(-1, COLUMNS).tolist()
    assert rows == sorted(rows, key=lambda row: row[:2])
    for text, start, end, signs in rows:
        assert signs and texts.offsets[text] <= start < end <= texts.offsets[text + 1]
        assert len(texts.data[start:end].tobytes().decode()) < 2**20  # a draft counts no further


@given(batches, st.booleans())
@example(['<a href="%41%42">' * 5000], False)  # more readings than are allotted at first
@example(["[a](&#x1F600;)" * 5000, "&#x1F600;" * 5000, "😀" * 5000 + "%41"], False)
def test_readings_are_utf8_and_fit_their_stretches_and_buffers(strings, keep_markup):
    texts = pack(strings)
    stretches = find_suspects(texts)
    data, offsets = read_stretches(texts, stretches, lexicon(), keep_markup=keep_markup).texts
    assert len(data) == offsets[-1] + PADDING and not data[:PADDING].any() and not data[offsets[-1] :].any()

    def points(text, at):
        return len(texts.data[texts.offsets[text] : at].tobytes().decode())

    spans = [(text, points(text, start), points(text, end)) for text, start, end, _ in stretches.reshape(-1, COLUMNS)]
    for text, first, reading, _ in readings_of(strings, keep_markup):
        assert any(of == text and start <= first < first + len(reading) <= end for of, start, end in spans)


@given(batches)
@example(["100%", "41 and more", "a &amp", "; b", "[a]", "(b)", "é <b", "r", "QUJDQUJD", "QUJDQUJDQUJD"])
def test_a_text_is_read_alike_whatever_its_neighbours(strings):
    alone = [(text, *found[1:]) for text, string in enumerate(strings) for found in readings_of([string])]
    assert readings_of(strings) == alone
    signs_alone = [signs for string in strings for *_, signs in find_suspects(pack([string])).reshape(-1, COLUMNS)]
    assert find_suspects(pack(strings)).reshape(-1, COLUMNS)[:, -1].tolist() == signs_alone


def naive_overlay(strings, readings):
    """Of two readings of one place, the earlier counts."""
    overlaid = list(strings)
    for text, first, reading, _ in reversed(readings):
        overlaid[text] = overlaid[text][:first] + reading + overlaid[text][first + len(reading) :]
    return overlaid


@given(batches)
@example(["é" * 150 + ("%41" + "中" * 110) * 5, "", "a%20b"])  # stretches that overlap
def test_an_overlay_puts_each_reading_in_its_place(strings):
    texts = pack(strings)
    found = overlay(texts, read_stretches(texts, find_suspects(texts), lexicon(), keep_markup=True))
    assert unpack(found) == naive_overlay(strings, readings_of(strings, keep_markup=True))
    assert len(found.data) == found.offsets[-1] + PADDING and not np.any(found.data[found.offsets[-1] :])
