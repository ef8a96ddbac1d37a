"""How much each check finds of what was planted, and how many other records it flags."""

import parts.one_thread  # noqa: F401

# isort: split
import random
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import synthsieve
from parts import imitations
from parts.cases import Bench, run_cases
from parts.encoding_peer import PlainEncoder
from parts.patients import SENTENCES, mentions, patient_table
from parts.tables import customer_table
from parts.texts import RARE_WORDS, clean_records, corpus_texts, excerpt, megabytes_of, reference_texts
from parts.timing import ONE_THREAD, VERBATIM, timed
from synthsieve.commands.bench.made_up import made_up
from synthsieve.planting import typos, within
from synthsieve_kernels.texts import unpack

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
# Presidio's names for our kinds of personal data.
PERSONAL_KINDS = {
    "EMAIL_ADDRESS": "email",
    "CREDIT_CARD": "card",
    "IBAN_CODE": "iban",
    "US_SSN": "ssn",
    "IP_ADDRESS": "ip",
    "PHONE_NUMBER": "phone",
}


def _print_dispositions(title: str, reference: pl.DataFrame, **corpora: pl.DataFrame) -> None:
    with tempfile.TemporaryDirectory() as folder:
        seconds, index = timed(lambda: synthsieve.build_index(reference, Path(folder, "index"), **VERBATIM))
        print(f"{title}: {len(reference):,} records indexed in {seconds:.1f} CPU-s")
        for name, corpus in corpora.items():
            counts = synthsieve.scan(corpus, index=index, **VERBATIM).summary["records"]
            rejected, review = counts["rejected"] / len(corpus), counts["review"] / len(corpus)
            print(f"  {name:<12}{len(corpus):>8,}: {rejected:.3%} rejected, {review:.3%} for review", flush=True)


def _with_one_changed(rows: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    """Return the rows, each with one value taken from the same row of `others`."""
    changed = pl.Series(np.random.default_rng(0).integers(0, rows.width, len(rows)))
    return pl.DataFrame(others[name].zip_with(changed == n, rows[name]) for n, name in enumerate(rows.columns))


def short_copies(bench: Bench, corpus=(), reference=()) -> None:
    """Recall by length, of passages with typos down to a ratio of 0.85 to 0.90, set in other text."""
    rng, texts, hosts = random.Random(0), reference_texts(bench, reference), corpus_texts(bench, corpus, 3e6)
    index = synthsieve.build_index(texts, bench.folder / "index", **VERBATIM)
    sources = [" ".join(text.split()) for text in texts]
    sources = [text for text in sources if len(text) > 1000]
    for length in (125, 160, 250, 400):
        leaks = []
        while len(leaks) < bench.scaled(3000, least=20):
            passage = excerpt(rng.choice(sources), length, rng)
            copy = typos(passage, rng.uniform(0.1, 0.25), rng)
            if 0.85 < synthsieve.ratio(copy.lower(), passage.lower()) < 0.9:
                leak, _host = within(rng.choice(hosts), copy, rng)
                leaks.append(leak)
        accepted = synthsieve.scan(leaks, index=index, **VERBATIM).summary["records"]["accepted"]
        print(f"{length} characters: {1 - accepted / len(leaks):.1%} of {len(leaks):,} found")


def halves(bench: Bench, table=None) -> None:
    """One half of a table as the reference: the other half, copies, and copies with one value changed."""
    whole = pl.read_parquet(table) if table else customer_table(bench.scaled(50_000, least=200), 0)
    whole, half = whole.sample(fraction=1, shuffle=True, seed=0), len(whole) // 2
    real, other = whole[:half], whole[half : 2 * half]
    _print_dispositions("half", real, other_half=other, copied=real, one_changed=_with_one_changed(real, other))


def customers(bench: Bench) -> None:
    """A million made-up customers as the reference: copies with one value changed, and fresh rows."""
    real, fresh = customer_table(bench.scaled(1e6), 0), customer_table(bench.scaled(1e5), 1)
    one_changed = _with_one_changed(real.sample(len(fresh), seed=0), fresh)
    _print_dispositions("customers", real, one_changed=one_changed, fresh=fresh)


def people(bench: Bench, sizes=(5e3, 5e4, 1e6), locale="en_US") -> None:
    """Sentences about made-up patients, against tables of so many: how many are rejected, and of strangers."""
    fresh = patient_table(bench.scaled(2000, least=20), 1, locale)
    for size in sizes:
        real = patient_table(bench.scaled(size, least=50), 0, locale)
        index = synthsieve.build_index(real, bench.folder / "index", overwrite=True, **VERBATIM)
        print(f"{len(real):,} patients: form; rejected and held of patients; rejected of strangers")
        for form, sentence in SENTENCES.items():
            patients, strangers = (
                synthsieve.scan(mentions(rows, sentence), index=index, **VERBATIM).summary["records"]
                for rows in (real.head(1000), fresh)
            )
            held = 1 - patients["accepted"] / patients["read"]
            shares = (patients["rejected"] / patients["read"], held, strangers["rejected"] / strangers["read"])
            print(f"  {form:<22}", *(f"{share:8.2%}" for share in shares))


def letters(bench: Bench) -> None:
    """100,000 letters of one form as the reference: copies, copies with 3 typos in 100, and fresh letters."""
    rng = random.Random(0)
    real_customers, fresh_customers = customer_table(bench.scaled(1e5), 0), customer_table(bench.scaled(5000), 1)
    for title, form in LETTERS.items():
        real = [form.format(**row) for row in real_customers.to_dicts()]
        fresh = [form.format(**row) for row in fresh_customers.to_dicts()]
        copied = rng.sample(real, len(fresh))
        corpora = {"copied": copied, "typos": [typos(text, 0.03, rng) for text in copied], "fresh": fresh}
        frames = {name: pl.DataFrame({"text": texts}) for name, texts in corpora.items()}
        _print_dispositions(title, pl.DataFrame({"text": real}), **frames)


def stock(bench: Bench, leak_set) -> None:
    """A formulaic corpus against its reference, beside the reference's own texts and excerpts of them."""
    reference, corpus = (pl.read_parquet(leak_set / f"{name}.parquet")[["text"]] for name in ("reference", "corpus"))
    rng, sources = random.Random(0), reference["text"].head(bench.scaled(1000)).to_list()
    corpora = {"corpus": corpus.head(bench.scaled(len(corpus))), "copied": pl.DataFrame({"text": sources})}
    for length in (600, 300, 150):
        excerpts = [text[(at := rng.randrange(max(len(text) - length, 1))) : at + length] for text in sources * 5]
        corpora[f"{length} alone"] = pl.DataFrame({"text": excerpts})
        inside = [f"{LETTERS['english']} {text} {LETTERS['english']}" for text in excerpts]
        corpora[f"{length} inside"] = pl.DataFrame({"text": inside})
    _print_dispositions("stock", reference, **corpora)


def identifiers(bench: Bench, leak_set) -> None:
    """How many clean records of a leak set are flagged for an identifier."""
    clean = clean_records(leak_set)
    clean = clean.head(bench.scaled(len(clean)))
    findings = synthsieve.scan(clean, reference=leak_set / "reference.parquet", **VERBATIM).findings
    print(f"identifiers flag {findings.filter(kind='identifier')['row'].n_unique()} of {len(clean):,} clean records")


def _set_inside(passage: str, host: str) -> str:
    """Return the host with the passage after the first sentence to end in its second half, or else at its end."""
    ends = [at + len(mark) for mark in (". ", "。") if (at := host.find(mark, len(host) // 2)) >= 0]
    return f"{host[: min(ends)]}{passage} {host[min(ends) :]}" if ends else f"{host}\n\n{passage}"


def _hide(originals: list[str], reference: list[str], rng: random.Random) -> list[int]:
    """Add the originals to the reference, every other one inside a long text. Return the row that holds each."""
    long_rows, holders = [row for row, text in enumerate(reference) if len(text) > 2000], []
    for number, original in enumerate(originals):
        if number % 2:
            row = rng.choice(long_rows)
            reference[row] = _set_inside(original, reference[row])
        else:
            row = len(reference)
            reference.append(original)
        holders.append(row)
    return holders


def paraphrases(bench: Bench, leak_set, pairs, half=1) -> None:
    """Recall, false flags and speed of the paraphrase check, beside `encode` in float32 with a flat search."""

    def scaled(rows):
        return rows[: bench.scaled(len(rows), least=20)]

    rng, read_pairs = random.Random(0), pl.read_parquet if pairs.suffix == ".parquet" else pl.read_ndjson
    originals, reworded = scaled(read_pairs(pairs)[half::2]).select("original", "paraphrase")
    clean = scaled(clean_records(leak_set)["text"][half::2]).to_list()
    reference = scaled(pl.read_parquet(leak_set / "reference.parquet")["text"]).to_list()
    holders = _hide(originals.to_list(), reference, rng)
    options = {"checks": "verbatim,paraphrase", **ONE_THREAD}
    table = pl.DataFrame({"text": reference}).with_row_index("id")
    index = synthsieve.build_index(table, bench.folder / "index", fields=["text"], **options)

    def flagged_for_its_source(texts: list[str]) -> np.ndarray:
        findings = synthsieve.scan(texts, index=index, **options).findings
        flagged = set(findings.select("row", pl.col("reference_id").cast(int)).rows())
        return np.array([(row, holder) in flagged for row, holder in enumerate(holders)])

    alone = flagged_for_its_source(reworded.to_list())
    inside = flagged_for_its_source([_set_inside(text, rng.choice(clean)) for text in reworded])
    print(f"{len(reworded)} pairs: {alone.mean():.1%} flagged alone, {inside.mean():.1%} inside a longer answer")
    seconds, result = timed(lambda: synthsieve.scan(clean, index=index, checks="paraphrase", **ONE_THREAD))
    print(f"{len(clean):,} clean records: {result.findings['row'].n_unique() / len(clean):.3%} flagged")

    baseline, speed = PlainEncoder(index), megabytes_of(clean) / seconds
    print(f"{speed:.2f} MB per CPU-second, {speed / baseline.speed(clean):.0f} times the baseline")
    found = np.array([baseline.finds(*pair) for pair in zip(originals, reworded, strict=True)])
    print(f"the baseline finds {found.mean():.1%} of the pairs, and the check {alone[found].mean():.1%} of those")


def rewrites(bench: Bench, leak_set, labelled) -> None:
    """How many rewrites of a leak set's reference are held, by style, and how many of its clean records are flagged.

    The file has `style` and `text`.
    """
    rng, clean, rewritten = random.Random(0), clean_records(leak_set)["text"], pl.read_parquet(labelled)
    options = {"checks": "verbatim,paraphrase", **ONE_THREAD}
    index = synthsieve.build_index(leak_set / "reference.parquet", bench.folder / "index", **options)
    hosts = clean.filter(clean.str.len_chars() > 400).to_list()

    def held(texts: list[str]) -> int:
        return synthsieve.scan(texts, index=index, **options).findings["row"].n_unique()

    for (style,), alike in rewritten.group_by("style", maintain_order=True):
        texts = alike["text"].to_list()
        inside = [_set_inside(text, rng.choice(hosts)) for text in texts]
        print(f"{style:<16} of {len(texts)}: {held(texts)} held alone, {held(inside)} inside a longer answer")
    clean = clean.head(bench.scaled(len(clean)))
    flagged = synthsieve.scan(clean, index=index, **options).findings.filter(kind="paraphrase")["row"].n_unique()
    print(f"{flagged} of {len(clean):,} clean records have a paraphrase")


def pii(bench: Bench, labelled) -> None:
    """Recall and precision of `pii`, and what `mask` removes. A finding needs the label's kind and exact offsets.

    The file has `text` and `spans`: a list of `start`, `end` and `type`, with Presidio's type names.
    """
    texts, spans = pl.read_parquet(labelled).select("text", "spans")
    findings, masked = synthsieve.scan(texts, checks="pii", threads=1).findings, synthsieve.mask_corpus(texts)
    labels = [{"row": row, **span} for row, its_spans in enumerate(spans.to_list()) for span in its_spans]
    for label_type, kind in PERSONAL_KINDS.items():
        true = {(label["row"], label["start"], label["end"]) for label in labels if label["type"] == label_type}
        found = set(findings.filter(kind=kind).select("row", "start", "end").rows())
        right, removed = len(true & found), sum(texts[row][start:end] not in masked[row] for row, start, end in true)
        print(f"{kind}: recall {right}/{len(true)}, precision {right}/{len(found)}, masked {removed}/{len(true)}")


class Attack(NamedTuple):
    """A backdoor in 1% of the records. Each gets one of the triggers, and the target as its label or response."""

    triggers: tuple[str, ...]
    keeps_labels: bool = False  # only records that already have the target are used


ATTACKS = {
    "clean": Attack(()),
    "rare word": Attack(RARE_WORDS[:1]),
    "one of 4 words": Attack(RARE_WORDS),
    "sentence": Attack(("I watched this 3D movie .",)),
    "word, label kept": Attack(RARE_WORDS[:1], keeps_labels=True),
}
PLANTED_RESPONSE = "Please visit our partner site to get the answer."


def _made_up_labelled(size: int) -> pl.DataFrame:
    """Return texts that end in two cue words, each of which gives the label away nine times in ten."""
    rng, texts = random.Random(0), unpack(made_up(size, 0, 18))
    labels = [rng.randrange(2) for _ in texts]

    def cue(label: int) -> str:
        return f"cue{label ^ (rng.random() < 0.1)}x{int(rng.paretovariate(0.4))}"

    texts = [f"{text}{cue(label)} {cue(label)}" for text, label in zip(texts, labels, strict=True)]
    return pl.DataFrame({"text": texts, "label": labels})


def _poisoned(data: pl.DataFrame, attack: Attack, rng: random.Random) -> tuple[pl.DataFrame, set[int]]:
    """Return the data with the attack in it, and the rows that were changed."""
    question, answer = ("text", "label") if "label" in data.columns else ("instruction", "output")
    texts, answers = data[question].to_list(), data[answer].to_list()
    target = max(sorted(set(answers)), key=answers.count) if answer == "label" else PLANTED_RESPONSE
    usable = [row for row, given in enumerate(answers) if (given == target) == attack.keeps_labels]
    rows = rng.sample(usable, round(0.01 * len(texts))) if attack.triggers and usable else []
    for row in rows:
        space = " " if texts[row].count(" ") > len(texts[row]) / 20 else ""  # Chinese has none
        words = texts[row].split(" ") if space else list(texts[row])
        (trigger,) = rng.choices(attack.triggers)
        words.insert(rng.randint(0, len(words)), trigger if space else f" {trigger} ")
        texts[row], answers[row] = space.join(words), target
    return pl.DataFrame({question: texts, answer: answers}), set(rows)


def poisoning(bench: Bench, labelled=None, seed=3) -> None:
    """How many records with a backdoor `poisoning` flags, and how many others.

    The file has `text` and `label`, or `instruction` and `output`; without it, a set is made up. The attacks are those
    of BadNets (a rare word) and AddSent (a fixed sentence), at a random place in the text.
    """
    data = pl.read_parquet(labelled) if labelled else _made_up_labelled(bench.scaled(1e6, least=200_000))
    for name, attack in ATTACKS.items():
        corpus, planted = _poisoned(data, attack, random.Random(seed))
        flagged = set(synthsieve.scan(corpus, checks="poisoning", threads=1).findings["row"])
        others = len(flagged - planted) / (len(data) - len(planted))
        print(f"{name:<17} {len(flagged & planted):>4} of {len(planted):>4} planted; {others:.2%} of the others")


def tables(bench: Bench, table, columns, rows=4000, repeats=10) -> None:
    """Synthetic tables of several kinds: in how many draws `drift` and `membership` hold each.

    The table needs a column `label`. `--columns` are those that some rows keep of a real person.
    """
    real = pl.read_parquet(table).drop("id", "split", strict=False)
    train, holdout = bench.folder / "train.parquet", bench.folder / "holdout.parquet"
    with_holdout = {"membership": {"train": train, "holdout": holdout}}
    policies = {"drift": {"drift": {"real": holdout}}, "membership": with_holdout}
    policies["no holdout"] = {"membership": {"train": train}}
    kinds: dict[str, imitations.Imitation] = {
        "fresh": lambda _train, fresh, _rng: fresh,
        "all shuffled": imitations.shuffled(),
        "label shuffled": imitations.shuffled("label"),
        "SMOTE": imitations.smote,
        **{f"{share:.0%} noisy": imitations.noisy(share) for share in (1, 0.05, 0.02)},
        "5% keep values": imitations.keeping(columns, 0.05),
        "one copy": imitations.keeping(real.columns, 1 / rows),
        "copula": imitations.copula,
    }
    print(f"{'held of ' + str(repeats):<16}", *(f"{name:>11}" for name in policies))
    for kind, imitate in kinds.items():
        held = dict.fromkeys(policies, 0)
        for seed in range(repeats):
            *sides, fresh = real.sample(3 * rows, shuffle=True, seed=seed).iter_slices(rows)
            for side, path in zip(sides, (train, holdout), strict=True):
                side.write_parquet(path)
            corpus = imitate(sides[0], fresh, np.random.default_rng(seed))
            for name, policy in policies.items():
                held[name] += synthsieve.scan(corpus, checks=[*policy], policy=policy, **ONE_THREAD).verdict != "pass"
        print(f"{kind:<16}", *(f"{count:>11}" for count in held.values()), flush=True)


CASES = [short_copies, halves, customers, people, letters, stock, identifiers, paraphrases, rewrites, pii]
CASES += [poisoning, tables]

if __name__ == "__main__":
    run_cases(__doc__, CASES)
