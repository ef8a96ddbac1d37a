"""Text that strains the size of a buffer: many scripts, escapes within escapes, and characters that expand."""

import json

from hypothesis import strategies as st

SCRIPTS = [
    "abcdefghijklmnopqrstuvwxyzABC",
    "абвгдеёжзийклмнопрстЖЙ",
    "αβγδεζηθΐΰςΣᾳᾷ",
    "ابتثجحخدذرزسشَُّ",
    "אבגדהוזחטיָּׁ",
    "कखगघचछजझक़ािी्",
    "กขคงจฉชำ่้",
    "的一是不了人我在有他这中大来上国個",
    "あいうえおがぎぐカキクｶﾞﾊﾟ",
    "한국어값닭읽뷁각힣",
    "😀👩🏽𝐀𝟗𠀀\U0001d160\U0010ffff",
]
EXPANDING = "\ufdfa\ufdfbﬁﬃİẞßǅΐ㌖㍿㈝⑽½…한\u0f77\U0001d160"
INVISIBLE = "\u00ad\u200b\u200d\ufeff\ufe0f\U000e0041"
SEPARATORS = [" ", "  ", "\n", "\t", "\u3000", "\u00a0", ". ", "。", "!", "\n\n", "\x00", "\x1f", ",", "-", "_"]
ESCAPES = ["\\", "\\\\", "\\n", '\\"', '"', "\\u4e2d", "\\u00e9", "\\ud83d\\ude00", "\\ud83d", "\\ude00", "\\u12"]
PERSONAL = ["7", "4111111111111111", "@", "a@b.cn", "1.2.3.4", ":::", "--B", "１２３４５６７", "2024-01-15", "Ab1" * 8]
PIECES = [*"".join(SCRIPTS), *EXPANDING, *INVISIBLE, *SEPARATORS, *ESCAPES, *PERSONAL]


def escaped(text, times):
    """`text` as it stands in JSON that was put into JSON so many times."""
    for _ in range(times):
        text = json.dumps({"k": text})
    return text


def passage(rng, words):
    """Words of one script, with everything awkward strewn between them."""
    letters, oddities = rng.choice(SCRIPTS), [*EXPANDING, *INVISIBLE, *ESCAPES, *PERSONAL]
    parts = []
    for _ in range(words):
        parts += rng.choices(letters, k=rng.randint(1, 7))
        if rng.random() < 0.2:
            parts.append(rng.choice(oddities) * rng.choice([1, 1, 1, 2, 9]))
        parts.append(rng.choice(SEPARATORS) if rng.random() < 0.3 else " ")
    return "".join(parts)


# A buffer overflows where one thing is repeated, so a text is a few runs, of lengths around the kernels' 64 bytes.
_units = st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join)
_runs = st.builds(str.__mul__, _units, st.sampled_from([1, 1, 2, 21, 63, 64, 65, 300]))
texts = st.builds(escaped, st.lists(_runs, max_size=4).map("".join), st.sampled_from([0, 0, 0, 1, 2, 3]))
batches = st.lists(texts, max_size=5)
