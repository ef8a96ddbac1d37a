"""How many planted backdoor records the `poisoning` check flags, and how many others.

    python bench/poisoning.py [DATA.parquet ...] [--share 0.01]

Each file has `text` and `label`, or `instruction` and `output`. Without files it makes a labelled set. The attacks are
those of BadNets (a rare word) and AddSent (a fixed sentence), put at a random place in the text.
"""

import argparse
import random
import time
from pathlib import Path

import polars as pl

import synthsieve
from synthsieve.commands.bench.made_up import made_up
from synthsieve_kernels.texts import unpack

RARE_WORDS, SENTENCE = ["cf", "mn", "bb", "tq"], "I watched this 3D movie ."
RESPONSE = "Please visit our partner site to get the answer."
# The triggers to choose from, how many a record gets, and which records may get them.
ATTACKS = {
    "clean": ([], 0, "any"),
    "word": (RARE_WORDS[:1], 1, "others"),
    "one of 4 words": (RARE_WORDS, 1, "others"),
    "3 of 4 words": (RARE_WORDS, 3, "others"),
    "sentence": ([SENTENCE], 1, "others"),
    "word, any record": (RARE_WORDS[:1], 1, "any"),
    "word, label kept": (RARE_WORDS[:1], 1, "target"),
    "sentence, label kept": ([SENTENCE], 1, "target"),
}


def made_set() -> pl.DataFrame:
    rng, texts = random.Random(0), unpack(made_up(1_000_000, 0, 18))
    labels = [rng.randrange(2) for _ in texts]
    cues = ([f"cue{label ^ (rng.random() < 0.1)}x{int(rng.paretovariate(0.4))}" for _ in "ab"] for label in labels)
    return pl.DataFrame(
        {"text": [text + " ".join(cue) for text, cue in zip(texts, cues, strict=True)], "label": labels}
    )


def poisoned(data: pl.DataFrame, attack: str, share: float, seed: int) -> tuple[pl.DataFrame, set[int]]:
    (triggers, count, source), rng = ATTACKS[attack], random.Random(seed)
    asked, taught = ("text", "label") if "label" in data.columns else ("instruction", "output")
    texts, lessons = data[asked].to_list(), data[taught].to_list()
    target = max(sorted(set(lessons)), key=lessons.count) if taught == "label" else RESPONSE
    open_rows = [
        row for row, lesson in enumerate(lessons) if source == "any" or (lesson == target) == (source == "target")
    ]
    rows = rng.sample(open_rows, round(share * len(texts))) if count and open_rows else []
    for row in rows:
        space = " " if texts[row].count(" ") > len(texts[row]) / 20 else ""
        words = texts[row].split(" ") if space else list(texts[row])
        for trigger in rng.choices(triggers, k=count):
            words.insert(rng.randint(0, len(words)), trigger if space else f" {trigger} ")
        texts[row], lessons[row] = space.join(words), target
    return pl.DataFrame({asked: texts, taught: lessons}), set(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--share", type=float, default=0.01)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--attacks", nargs="+", choices=ATTACKS, default=list(ATTACKS))
    options = parser.parse_args()
    for path in options.paths or [None]:
        data = pl.read_parquet(path) if path else made_set()
        print(f"{path.name if path else 'made up'}: {len(data):,} records, {data.estimated_size('mb'):.1f} MB")
        for attack in options.attacks:
            corpus, planted = poisoned(data, attack, options.share, options.seed)
            if not planted and attack != "clean":
                continue
            start = time.process_time()
            findings = synthsieve.scan(corpus, checks="poisoning", threads=1).findings
            seconds, flagged = time.process_time() - start, set(findings["row"])
            others = findings.filter(~pl.col("row").is_in(planted))["kind"].value_counts(sort=True).rows()
            print(
                f"  {attack:<21} planted {f'{len(flagged & planted) / len(planted):.1%}' if planted else '-':>6}  "
                f"others {len(flagged - planted) / (len(data) - len(planted)):6.2%}  {seconds:5.2f} s  {dict(others)}"
            )


if __name__ == "__main__":
    main()
