"""Personal data: accuracy, false alarms, speed beside Presidio, and growth on awkward input. One thread, CPU time.

    python bench/pii.py [--labelled SPANS.parquet] [--texts TEXTS.parquet] [--no-peer]

SPANS.parquet has `text` and `spans` (`start`, `end`, `type`, with Presidio's type names); TEXTS.parquet has `text`.
Generated log lines need no file. synthsieve is timed as a whole `scan`, reading and results included. Presidio's
recognisers for the same kinds are called directly, with no NLP engine.
"""

import argparse
import os
import sys
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["POLARS_MAX_THREADS"] = "1"
sys.path.append(str(Path(__file__).parents[1] / "tests/helpers"))

import polars as pl

from personal import log_lines
from synthsieve import scan
from synthsieve.commands.masking import mask_corpus
from timing import cpu_seconds, timed

TARGET = 50
OUR_BYTES, PEER_BYTES = 8 << 20, 100_000
GROUPS = {
    "e-mail, card, IBAN, SSN, IP": {
        "EMAIL_ADDRESS": "email",
        "CREDIT_CARD": "card",
        "IBAN_CODE": "iban",
        "US_SSN": "ssn",
        "IP_ADDRESS": "ip",
    },
    "phone": {"PHONE_NUMBER": "phone"},
}
AWKWARD = [".", "1", "1 ", "1.", "a@", "a.", "a@b.", "A:", "+1 ", "sk-", "\u200b", "a@b.de ", "tel 1234567 ", "AB12 "]
AWKWARD += ["4539 ", "-----BEGIN PRIVATE KEY----- ", "eyJabcdefgh1"]


def findings(texts: pl.Series) -> pl.DataFrame:
    return scan(texts, checks="pii", threads=1).findings


def accuracy(labelled: pl.DataFrame) -> None:
    """A finding is right only with the label's kind and its exact offsets."""
    texts = labelled["text"]
    found, masked = set(findings(texts).select("row", "start", "end", "kind").rows()), mask_corpus(texts)
    spans = [(row, span) for row, spans in enumerate(labelled["spans"].to_list()) for span in spans]
    for group, kinds in GROUPS.items():
        true = {(row, span["start"], span["end"], kinds[span["type"]]) for row, span in spans if span["type"] in kinds}
        ours = {hit for hit in found if hit[3] in kinds.values()}
        gone = sum(texts[row][start:end] not in masked[row] for row, start, end, _ in true)
        right = len(true & ours)
        print(f"{group}: recall {right}/{len(true)}, precision {right}/{len(ours)}, masked {gone}/{len(true)}")


def presidio():
    import tldextract
    from presidio_analyzer import predefined_recognizers as peers

    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)  # its own list, not a download
    names = ("Email", "Phone", "CreditCard", "Iban", "UsSsn", "Ip")
    recognisers = [getattr(peers, f"{name}Recognizer")() for name in names]
    return lambda texts: [one.analyze(text, one.supported_entities, None) for text in texts for one in recognisers]


def speed(name: str, texts: pl.Series, peer) -> float:
    size = texts.str.len_bytes().sum()
    many = pl.concat([texts] * -(-OUR_BYTES // size), rechunk=True)
    megabytes = many.str.len_bytes().sum() / 1e6
    seconds, result = timed(lambda: scan(many, checks="pii", threads=1), 2)
    ours, masking = megabytes / seconds, megabytes / cpu_seconds(lambda: mask_corpus(many))
    flagged = result.summary["records"]["review"] / len(many)
    line = f"{name}: {flagged:.3%} flagged; scan {ours:.1f} MB/s, mask {masking:.1f} MB/s"
    if peer is None:
        print(line)
        return TARGET
    few = texts.sample(min(len(texts), len(texts) * PEER_BYTES // size + 1), seed=0)
    theirs = few.str.len_bytes().sum() / 1e6 / timed(lambda: peer(few.to_list()), 2)[0]
    print(f"{line}; Presidio {theirs:.3f} MB/s; {ours / theirs:.0f} times")
    return ours / theirs


def growth() -> None:
    for piece in AWKWARD:
        texts = (pl.Series([piece * (size // len(piece)) + " end"]) for size in (100_000, 800_000))
        small, large = (cpu_seconds(lambda text=text: findings(text)) for text in texts)
        print(f"{piece!r} repeated: {small * 1e3:.0f} ms, and {large / small:.1f} times that for 8 times as much")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--labelled")
    parser.add_argument("--texts")
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    sets = {"log lines": pl.Series(log_lines(60_000, seed=1))}
    if options.texts:
        sets["texts"] = pl.read_parquet(options.texts)["text"].drop_nulls()
    if options.labelled:
        accuracy(labelled := pl.read_parquet(options.labelled))
        sets["labelled"] = labelled["text"]
    peer = None if options.no_peer else presidio()
    ratios = [speed(name, texts, peer) for name, texts in sets.items()]
    growth()
    return min(ratios) < TARGET


if __name__ == "__main__":
    sys.exit(main())
