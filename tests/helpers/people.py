"""Made-up people, as table rows and as form letters."""

import datetime
import random

import polars as pl

import samples

FORMS = {
    "en": (
        "Dear {name}, we are writing about your account {account}. A payment of {balance} was due on {born} and has "
        "not reached us. If you have paid in the last few days, please ignore this letter. Otherwise visit the branch "
        "in {city}, so that we can agree on a plan. Late payments may affect your credit rating."
    ),
    "zh": (
        "尊敬的{name}：您好！您的账户{account}有一笔{balance}元的款项已于{born}到期，我们至今尚未收到。如您已在近日付款，"
        "请忽略本通知；否则请前往{city}的营业网点商定还款计划。逾期可能影响您的信用记录。"
    ),
}
SEXES = {"en": ("Female", "Male"), "zh": ("女", "男")}


def text(language, seed, size):
    """Return about `size` bytes of text."""
    rng = random.Random(seed)
    return samples.prose(rng, size // 6) if language == "en" else samples.chinese(rng, size // 3)


def _word(language, seed):
    rng = random.Random(seed)
    if language == "zh":
        return samples.chinese(rng, 2)
    return "".join(rng.choice("bdklmnrst") + rng.choice("aeiou") for _ in range(3)).title()


def people(count, seed=0, language="en"):
    rng, gap = random.Random(seed), " " * (language == "en")
    return pl.DataFrame(
        {
            "id": f"{seed}-{row}",
            "name": _word(language, rng.randrange(300)) + gap + _word(language, 300 + rng.randrange(3000)),
            "ssn": f"{rng.randrange(100, 900)}-{rng.randrange(10, 99)}-{rng.randrange(1000, 9999)}",
            "account": rng.randrange(10**11, 10**12),
            "sex": rng.choice(SEXES[language]),
            "born": datetime.date(1950, 1, 1) + datetime.timedelta(rng.randrange(20_000)),
            "city": _word(language, 5000 + rng.randrange(12)),
            "balance": round(rng.uniform(10, 90_000), 2),
        }
        for row in range(count)
    )


def letters(count, seed, language):
    return [FORMS[language].format(**row) for row in people(count, seed, language).to_dicts()]


def chat(*turns, system=None):
    roles = ["user", "assistant"] * len(turns)
    first = [{"role": "system", "content": system}] if system else []
    return first + [{"role": role, "content": turn} for role, turn in zip(roles, turns, strict=False)]
