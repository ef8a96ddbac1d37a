"""Verdicts on structured records, and what they cost.

    python bench/records.py [--table adult.parquet ...] [--leaks FOLDER ...] [--only customers,letters,speed]

A table is split at random, and one half scanned against the other. A leak folder has `reference.parquet`,
`corpus.parquet` and `truth.parquet` (`id` of each record with a leak). Customers and letters are made up here.
"""

import argparse
import os
import random
import tempfile
import time
from pathlib import Path
from unittest import mock

os.environ["POLARS_MAX_THREADS"] = "1"

import numpy as np
import polars as pl

import synthsieve
from corpora import texts_or_made_up
from synthsieve.checks.verbatim import check
from synthsieve.planting import typos

OPTIONS = {"checks": "verbatim", "threads": 1, "device": "cpu"}
LETTERS = {
    "english": (
        "Dear {name}, we are writing about your account {account}. Our records show that a payment of ${amount} was "
        "due on {date} and has not reached us. If you have paid in the last few days, please ignore this letter. "
        "Otherwise, call us or visit the branch in {city} so that we can agree on a plan. Late payments may affect "
        "your credit rating. Yours sincerely, Customer Accounts"
    ),
    "chinese": (
        "尊敬的{name}：您好！您的账户{account}有一笔{amount}元的款项已于{date}到期，我们至今尚未收到。如您已在近日付款，"
        "请忽略本通知；否则请致电客服或前往{city}的营业网点商定还款计划。逾期可能影响您的信用记录。客户账务部敬上"
    ),
    "short stretches": (
        "Statement for {name} of {city}; account number {account}; balance due: {amount}; payable by {date}. Please "
        "quote the account number whenever you write to us, and allow five working days for a payment to clear."
    ),
    "no identifier": (
        "Hello {name}, thank you for visiting our clinic in {city}. Your next appointment is on {date}. Please arrive "
        "ten minutes early, bring a list of the medicines that you take, and tell us if you cannot come."
    ),
}


def words(count: int, seed: int) -> pl.Series:
    syllables = [a + b + c for a in "bcdfghklmnprstvw" for b in "aeiou" for c in ("", "n", "r")]
    rng = random.Random(seed)
    return pl.Series(["".join(rng.choices(syllables, k=rng.randint(2, 3))).title() for _ in range(count)])


def customers(rows: int, seed: int) -> pl.DataFrame:
    """Names come from short lists, an address follows from its name, and a town from its postcode."""
    rng = np.random.default_rng(seed)

    def skewed(count: int) -> np.ndarray:
        return (count * rng.random(rows) ** 2).astype(np.int64)

    first, last, postcode = words(1000, 1).gather(skewed(1000)), words(5000, 2).gather(skewed(5000)), skewed(20_000)
    return pl.DataFrame(
        {
            "name": first + " " + last,
            "email": first + "." + last + pl.Series(rng.integers(0, 1000, rows)).cast(pl.String) + "@example.org",
            "account": rng.integers(10**11, 10**12, rows),
            "date": pl.Series(rng.integers(-10_000, 12_000, rows), dtype=pl.Int32).cast(pl.Date),
            "postcode": 10_000 + postcode,
            "city": words(2000, 3).gather(postcode // 10),
            "sex": rng.choice(["Female", "Male"], rows),
            "plan": rng.choice(["basic", "standard", "premium"], rows),
            "amount": rng.lognormal(6, 1, rows).round(2),
        }
    )


def with_one_changed(rows: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    which = pl.Series(np.random.default_rng(0).integers(0, rows.width, len(rows)))
    return pl.DataFrame(others[name].zip_with(which == n, rows[name]) for n, name in enumerate(rows.columns))


def compare(title: str, reference: pl.DataFrame, **corpora: pl.DataFrame) -> None:
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        index = synthsieve.build_index(reference, Path(folder) / "index", **OPTIONS)
        print(f"{title}: {len(reference):,} records indexed in {time.process_time() - started:.1f} CPU-s")
        for name, corpus in corpora.items():
            started = time.process_time()
            result = synthsieve.scan(corpus, index=index, **OPTIONS)
            seconds, counts = time.process_time() - started, result.summary["records"]
            shares = ", ".join(f"{counts[fate] / len(corpus):.3%} {fate}" for fate in ("rejected", "review"))
            kinds = dict(result.findings["kind"].value_counts().sort("kind").rows())
            print(f"  {name:<12}{len(corpus):>8,} in {seconds:4.1f} s: {shares}; findings {kinds}", flush=True)


def halves(path: Path) -> None:
    table = pl.read_parquet(path).sample(fraction=1, shuffle=True, seed=0)
    one, other = table[: len(table) // 2], table[len(table) // 2 :][: len(table) // 2]
    compare(path.name, one, other_half=other, copied=one, one_changed=with_one_changed(one, other))


def customer_table(rows: int = 1_000_000) -> None:
    real, fresh = customers(rows, 0), customers(rows // 10, 1)
    for title, dropped in (("customers", []), ("customers without identifiers", ["email", "account"])):
        reference, others = real.drop(dropped), fresh.drop(dropped)
        compare(
            title, reference, one_changed=with_one_changed(reference.sample(len(fresh), seed=0), others), fresh=others
        )


def letters(count: int = 100_000) -> None:
    rng = random.Random(0)
    for title, form in LETTERS.items():
        real, fresh = ([form.format(**row) for row in customers(*size).to_dicts()] for size in ((count, 0), (5000, 1)))
        copied = rng.sample(real, len(fresh))
        corpora = {"copied": copied, "3% typos": [typos(text, 0.03, rng) for text in copied], "fresh": fresh}
        frames = {name: pl.DataFrame({"text": texts}) for name, texts in corpora.items()}
        compare(f"letters, {title}", pl.DataFrame({"text": real}), **frames)


def leaks(folder: Path) -> None:
    findings = synthsieve.scan(folder / "corpus.parquet", reference=folder / "reference.parquet", **OPTIONS).findings
    truth, ids = (pl.read_parquet(folder / f"{name}.parquet", columns=["id"]) for name in ("truth", "corpus"))
    clean = ids.join(truth, on="id", how="anti")
    rejected = truth.join(findings.filter(action="reject"), on="id", how="semi")
    flagged = clean.join(findings.filter(kind="identifier"), on="id", how="semi")
    print(f"{folder.name}: {len(rejected) / len(truth):.2%} of leaks rejected; identifiers flag", end=" ")
    print(f"{len(flagged)} of {len(clean):,} clean records, {len(flagged) / len(clean):.3%}")


def speed(corpus: list[Path], reference: list[Path]) -> None:
    """The same scan with more to look for. Each figure is the quickest of three, taken in turns."""
    prose = pl.DataFrame({"text": texts_or_made_up(reference, 27_000_000, seed=0)})
    texts = pl.Series(texts_or_made_up(corpus, 100_000_000, seed=1))
    texts = texts.sample(int(1e8 / texts.str.len_bytes().mean()), with_replacement=True, seed=0)
    people = customers(1_000_000, 0)
    references = {
        "prose": (prose, ()),
        "and 2M identifiers": (pl.concat((prose, people.select("email", "account")), how="diagonal"), ()),
        "and 0.6M names as terms": (prose, people["name"].unique().to_list()),
    }
    turns = [
        pl.struct(role=pl.lit(role), content=texts[n::4][: len(texts) // 4])
        for n, role in enumerate(["user", "assistant"] * 2)
    ]
    corpora = {"texts": texts.to_frame("text"), "chats": pl.select(messages=pl.concat_list(turns))}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for shape, frame in corpora.items():
            frame.write_parquet(folder / f"{shape}.parquet")
        for number, (source, terms) in enumerate(references.values()):
            synthsieve.build_index(source, folder / str(number), terms=terms, **OPTIONS)
        for shape in corpora:
            for number, title in enumerate(references):
                both = [_timed(folder / f"{shape}.parquet", folder / str(number), bare) for bare in (True, False) * 3]
                without, full = min(both[::2]), min(both[1::2])
                print(
                    f"{shape}, {title:<24} copies alone {without:.2f} CPU-s, all {full:.2f}: {full / without - 1:+.1%}"
                )


def _timed(corpus: Path, index: Path, copies_alone: bool) -> float:
    opened = synthsieve.open_index(index)
    splits = check.find_splits
    if copies_alone:
        opened.manifest["parts"]["verbatim"] |= {"values": 0, "columns": []}
        vars(opened)["sharing"] = opened.sharing._replace(blocks=opened.sharing.blocks[:0])
        splits = lambda *_: None  # noqa: E731
    with mock.patch.object(check, "find_splits", splits):
        started = time.process_time()
        synthsieve.scan(corpus, index=opened, **OPTIONS)
        return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--table", type=Path, nargs="*", default=[])
    parser.add_argument("--leaks", type=Path, nargs="*", default=[])
    parser.add_argument("--corpus", type=Path, nargs="*", default=[], help="texts for the speed figures")
    parser.add_argument("--reference", type=Path, nargs="*", default=[], help="their reference")
    parser.add_argument("--only", default="customers,letters,speed")
    options = parser.parse_args()
    for path in options.table:
        halves(path)
    for folder in options.leaks:
        leaks(folder)
    parts = {"customers": customer_table, "letters": letters, "speed": lambda: speed(options.corpus, options.reference)}
    for part in filter(None, options.only.split(",")):
        parts[part]()


if __name__ == "__main__":
    main()
