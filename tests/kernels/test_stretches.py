import random
import re

import pytest

from synthsieve_kernels.personal import stretches as kernel
from synthsieve_kernels.texts import pack, unpack

PIECES = [
    "word ",
    "Word",
    " " * 70,
    "7",
    "123",
    "４５",
    ".",
    "-",
    " ",
    "@",
    "＠",
    ":",
    "界" * 9,
    "é",
    "\u200b",
    "\\n",
    "😀",
    "_",
]
RUNS = {
    kernel.NUMBER: r"\d(?:[ .()/-]{0,3}\d){6}",
    kernel.NETWORK: r"\d(?:\.\d+){3}|\d\w*:\w*:\w*:",
    kernel.MAILBOX: "@",
    kernel.KEY: r"[0-9][A-Za-z][A-Za-z0-9_]{18}",
}


def naive_fold(text):
    """Each visible character as it folds, with its position."""
    table, folded = kernel.symbols(), []
    for at, char in enumerate(text):
        symbol = table[min(ord(char), len(table) - 1)]
        if symbol != kernel.INVISIBLE:
            new = char if symbol == kernel.FOREIGN else chr(symbol)
            folded.append(("\n" if new in "nrt" and text[at - 1 : at] == "\\" else new, at))
    return folded


@pytest.mark.parametrize("seed", range(4))
def test_stretches_are_the_folded_text_around_every_run(seed):
    draw = random.Random(seed)
    texts = ["".join(draw.choices(PIECES, k=draw.choice([0, 3, 30, 300]))) for _ in range(100)]
    found = kernel.find_stretches(pack(texts))
    kept = [{} for _ in texts]
    for stretch, start, owner, sorts in zip(unpack(found.texts), found.texts.offsets, *found[1:3], strict=False):
        for char in stretch:
            kept[owner][found.origins[start]] = char, sorts
            start += len(char.encode())
    runs = 0
    for text, seen in zip(texts, kept, strict=True):
        folded = naive_fold(text)
        assert {(char, at) for at, (char, _) in seen.items()} <= {*folded}
        for sort, pattern in RUNS.items():
            for run in re.finditer(pattern, "".join(char for char, _ in folded), re.ASCII):
                around = folded[max(0, run.start() - kernel.BEFORE + kernel.LONG_TOKEN) : run.end() + kernel.AFTER]
                assert all(at in seen for _, at in around) and seen[folded[run.start()][1]][1] & sort
                runs += 1
    assert runs > 100


def test_only_an_invisible_character_within_a_token_hints_at_a_key():
    assert kernel.find_stretches(pack(["ghp_ab\u200bCd12", "see \u200bHome"])).owners.tolist() == [0]


def test_prose_gives_no_stretch():
    assert not len(
        kernel.find_stretches(
            pack(["In 1984, 3.5% of 1,200,000 —— someLongIdentifierName 2024-01-15 12:30:45 界"])
        ).owners
    )
