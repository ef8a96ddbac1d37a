"""The kernels for code, against naive twins."""

import difflib
import random
import re

import numpy as np

from synthsieve_kernels.code import lexicon
from synthsieve_kernels.code.likeness import PER_BIT, Likeness, weigh_regions
from synthsieve_kernels.code.tokens import in_code_points, may_hold_code, tokens_of
from synthsieve_kernels.copies.columns import FIRST_TRY, Region
from synthsieve_kernels.texts import PADDING, pack, unpack

PIECES = ["a", "ñu", "7", "if", "val", "import", "len(", *"()[]{};:=+*/#.\"'\\`", '"""', "/*", "*/", " ", " ", "\n"]
NAIVE_TOKEN = re.compile(r'(?s:""".*?""")|#.*|(?s:/\*.*?\*/)|("[^"\n]*"|\'[^\'\n]*\'|\w+|[-=+*%<>\[\]])')


def tokens(*texts):
    return tokens_of(pack(texts), np.arange(len(texts)), lexicon.lexicon())


def symbols(*texts):
    return unpack(tokens(*texts).symbols)


def rubbish(rng):
    return "".join(rng.choices(PIECES, k=rng.randrange(60)))


def test_which_texts_may_hold_code():
    rng = random.Random(0)
    texts = [" " * rng.randrange(130) + rubbish(rng)[:9] for _ in range(2000)]
    assert may_hold_code(pack(texts)).tolist() == [bool(re.search(r"[a-zA-Z0-9][(\[]|\{\n", text)) for text in texts]


def test_tokens_stand_where_a_pattern_finds_them():
    rng = random.Random(1)
    operands = ["x", "größe", "12", "'a # b'", '"it\'s"', "len(y)", "z[0]", "q.pop()"]
    between = [" + ", "-", " == ", ", ", "  # 'why\n", ' * """a\nb""" ', " /* if\n */ % ", ";\n\t"]
    texts = ["".join(rng.choice(operands) + rng.choice(between) for _ in range(rng.randrange(30))) for _ in range(200)]
    found = tokens(*texts)
    numbers = np.repeat(np.arange(len(texts)), np.diff(found.symbols.offsets))
    starts, ends = (in_code_points(pack(texts), numbers, at[PADDING:]).tolist() for at in (found.starts, found.ends))
    naive = [(n, *hit.span()) for n, text in enumerate(texts) for hit in NAIVE_TOKEN.finditer(text) if hit[1]]
    assert list(zip(numbers.tolist(), starts, ends, strict=True)) == naive


def test_a_text_has_the_same_tokens_beside_any_other():
    rng = random.Random(2)
    texts = [rubbish(rng) for _ in range(1500)]
    assert symbols(*texts) == [symbols(text)[0] for text in texts]


def test_every_byte_may_be_a_token():
    assert [len(text) for text in symbols("+" * 500, "", "[")] == [500, 0, 1]


def test_two_slashes_divide_in_python_and_open_a_comment_between_braces():
    divided, commented, plain = symbols("y = (a + b) // 2", "if (a) {\n y = b // half\n}", "if (a) { y = b }")
    assert len(divided) == 8 and commented == plain


def test_a_modifier_may_be_a_name():
    assert len(set(symbols("for val in xs: new = val", "for a in b: c = a"))) == 1
    assert len(set(symbols("const a = 1", "let b = 1", "c = 1"))) == 1


def test_likeness_is_the_best_stretch_of_difflibs_blocks():
    rng = random.Random(3)
    for _ in range(100):
        source = "".join(rng.choices("=+-%<>!&|^", k=80))
        edited = "".join(rng.choice("~?") * rng.randrange(12) if rng.random() < 0.15 else mark for mark in source) + "~"
        a, b = tokens(edited), tokens(source)
        region = Region(0, *a.symbols.offsets, 0, *b.symbols.offsets, FIRST_TRY, 0)
        weights = np.full(len(b.spellings), PER_BIT, np.uint8)
        likeness = Likeness(*weigh_regions(a, b, weights, np.array([region]))[0])

        matcher = difflib.SequenceMatcher(None, edited, source, autojunk=False)
        blocks = [block for block in matcher.get_matching_blocks() if block.size >= 3]
        stretches = [blocks[first:after] for after in range(len(blocks) + 1) for first in range(after)]
        assert likeness.weight == PER_BIT * max(map(naive_bits, stretches))


def naive_bits(blocks):
    matched, first, last = sum(block.size for block in blocks), blocks[0], blocks[-1]
    skipped = last.a + last.b + 2 * last.size - first.a - first.b - 2 * matched
    return matched - skipped / 2
