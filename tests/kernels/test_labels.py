import random
import re

import pytest

from synthsieve_kernels.personal import labels as kernel
from synthsieve_kernels.texts import PADDING, pack

PHRASES = ["name", "file name", "date of birth", "pw", "-u", "姓名", "cédula", "d o b"]
PIECES = [
    "name",
    "Name",
    "NAME",
    "file",
    "File",
    "date",
    "Of",
    "of",
    "birth",
    "Birth",
    "pw",
    "u",
    "d",
    "o",
    "b",
    "x",
    "X",
]
PIECES += [" ", " ", "_", "-", ".", "7", "姓名", "姓", "cédula", "é", " " * 50]
STARTS_WORD = re.compile(rb"^.|(?<![A-Za-z])(?:[A-Za-z]|-(?=[a-z]))|(?<=[a-z])[A-Z]|[A-Z](?=[a-z])|[\xc0-\xff]", re.S)
ENDS_WORD = rb"(?:(?<=[\x80-\xff])|(?![A-Za-z])|(?<=[a-z])(?=[A-Z]))"


def naive_labels(text):
    """Return the start, end and number of each label."""
    data, found = text.encode(), []
    for start in (match.start() for match in STARTS_WORD.finditer(data)):
        matches = [
            (start, match.end(), number)
            for number, phrase in enumerate(PHRASES)
            for pattern in [phrase.encode().replace(b" ", b"[ _./'-]?")]
            if (match := re.compile(b"(?i:" + pattern + b")" + ENDS_WORD).match(data, start))
        ]
        if matches and (not found or found[-1][1] <= start):
            found.append(max(matches))
    return found


@pytest.mark.parametrize("seed", range(3))
def test_labels_are_where_a_plain_search_finds_them(seed):
    draw = random.Random(seed)
    texts = ["".join(draw.choices(PIECES, k=draw.choice([0, 1, 2, 20, 200]))) for _ in range(200)]
    packed = pack(texts)
    places = kernel.find_labels(packed, kernel.build_labels(PHRASES, [kernel.ANYTHING] * len(PHRASES)))
    found = [
        (text, start - packed.offsets[text], end - packed.offsets[text], label) for text, start, end, label, _ in places
    ]
    expected = [(row, *place) for row, text in enumerate(texts) for place in naive_labels(text)]
    assert len(found) > 500 and found == expected


@pytest.mark.parametrize(
    ("needs", "with_it", "without"),
    [
        (kernel.DIGIT_AFTER, "name is 7", "7 name"),
        (kernel.DIGIT_BEFORE, "7 name", "name is 7"),
        (kernel.CAPITAL_NEXT, "name: Ann", "name: ann Lee"),
        (kernel.TITLE_AND_CAPITAL, "Name Ann", "NAME Ann"),
    ],
)
def test_a_label_needs_its_surroundings(needs, with_it, without):
    labels = kernel.build_labels(["name"], [needs])
    assert [len(kernel.find_labels(pack([text]), labels)) for text in (with_it, without)] == [1, 0]


@pytest.mark.parametrize("join_within", [0, 80])
def test_the_densest_labels_fit(join_within):
    texts = pack([*["u"] * 300, ("u" + " " * max(join_within, 1)) * 300])
    places = kernel.find_labels(texts, kernel.build_labels(["u"], [kernel.ANYTHING]), join_within)
    assert len(places) == 600 <= (texts.offsets[-1] - PADDING) // (join_within + 1) + len(texts.offsets)
    assert places[0, kernel.START] == PADDING
