"""The cases of `matrix.py` that time one job beside another tool."""

import os
import random
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import fmean, median

import polars as pl

import synthsieve
from parts import peers, tables
from parts.cases import Bench
from parts.plot import Point, draw
from parts.texts import corpus_texts, excerpt, megabytes_of, planted_leaks, read_texts, reference_texts, write_texts
from parts.timing import ONE_THREAD, VERBATIM, by_turns, process, timed
from synthsieve.commands.bench.hardware import describe_hardware
from synthsieve.commands.bench.made_up import write_shards
from synthsieve.commands.bench.meter import Cost, command


def verbatim(bench: Bench, corpus=(), reference=(), megabytes=1000, all_peers=False, plot=None) -> None:
    """`scan --checks verbatim` beside rensa, with recall, two threads, memory and start-up.

    Our figures are for the whole process, with a built index. The peers' leave out start-up, indexing and reading.
    Recall is of edited passages planted in the corpus's texts.
    """
    folder, index = bench.folder, bench.folder / "index"
    sources, texts, size = reference_texts(bench, reference), read_texts(corpus), bench.scaled(megabytes * 1e6)
    scanned = write_shards(folder / "whole", texts, size) / 1e6
    write_shards(folder / "tenth", texts, size // 10)
    write_shards(folder / "tiny", texts, 50_000)
    sample = pl.read_parquet(folder / "whole/part-0000.parquet")["text"]
    leaks = planted_leaks(sources, sample.to_list(), bench.scaled(2000, least=200))
    indexing = process("index", write_texts(sources, folder / "reference.parquet"), output=index, repeats=2, **VERBATIM)

    def scan(name: str, threads: int) -> Cost:
        options = VERBATIM | {"threads": threads}
        return process("scan", folder / name, output=folder / "run", index=index, repeats=3, **options)

    tiny, tenth, one_thread, two_threads = scan("tiny", 1), scan("tenth", 2), scan("whole", 1), scan("whole", 2)
    rejected = synthsieve.scan(leaks, index=index, checks="verbatim").summary["records"]["rejected"]
    speed, points = scanned / one_thread.cpu, []

    def add(point: Point, indexing_seconds: float) -> None:
        points.append(point)
        figures = f"{point.speed:>9.1f}{speed / point.speed:>9.1f}{point.recall:>8.1%}{indexing_seconds:>17.1f}"
        print(f"{point.name:<18}{figures}", flush=True)

    print(f"{'':<18}{'MB/CPU-s':>9}{'ours/it':>9}{'recall':>8}{'indexing, CPU-s':>17}")
    add(Point("synthsieve", speed, rejected / len(leaks)), indexing.cpu)
    slow_peers = {peers.datasketch_usual: sample.gather_every(4), peers.rensa_tuned: sample.gather_every(40)}
    for peer, its_texts in ({peers.rensa_usual: sample} | (slow_peers if all_peers else {})).items():
        with peers.no_garbage_collection():
            indexing_seconds, scanner = timed(partial(peer, pl.Series(sources)))
            peer_speed = megabytes_of(its_texts) / timed(partial(scanner, its_texts)).seconds
            add(Point(peer.__name__, peer_speed, fmean(scanner(leaks))), indexing_seconds)

    one, two = one_thread.wall, two_threads.wall
    index_mb = synthsieve.open_index(index).manifest["bytes"] / 1e6
    print(f"{scanned:.0f} MB: {one:.2f} s on one thread, {two:.2f} s on two, {one / two:.2f}x")
    print(f"peak memory: {tenth.peak_mb:.0f} MB for a tenth, {two_threads.peak_mb:.0f} MB for all")
    print(f"index {index_mb:.0f} MB, tiny scan {tiny.wall:.2f} s, --help {command('--help', repeats=3).wall:.2f} s")
    if plot:
        plot.write_text(draw(points, describe_hardware([])["cpu"]), encoding="utf-8")


def indexing(bench: Bench, reference=(), repeats=4) -> None:
    """Verbatim indexing beside rensa's, from texts in memory. Ours also writes the index and takes its digests."""
    texts = pl.Series("text", reference_texts(bench, reference))

    def build() -> None:
        with tempfile.TemporaryDirectory() as folder:
            synthsieve.build_index(texts, folder, **VERBATIM)

    with peers.no_garbage_collection():
        own, peer = by_turns(
            lambda: timed(build).seconds, lambda: timed(partial(peers.rensa_usual, texts)).seconds, repeats
        )
    print(f"{megabytes_of(texts):.0f} MB in CPU-seconds: synthsieve {own:.2f}, rensa {peer:.2f}")


def _near_copy(text: str, rng: random.Random) -> str:
    """Return the text with as many words replaced as leave its Jaccard similarity at 0.8 or more."""
    words, original = text.split(), set(peers.word_grams(text.lower()))
    for place in rng.sample(range(len(words)), len(words)):
        edited = [*words[:place], f"x{rng.getrandbits(32)}", *words[place + 1 :]]
        grams = set(peers.word_grams(" ".join(edited).lower()))
        if len(grams & original) < 0.8 * len(grams | original):
            break
        words = edited
    return " ".join(words)


def duplicates(bench: Bench, corpus=()) -> None:
    """The `duplicates` check beside rensa, and the share of planted pairs that each finds.

    One text in 20 gets a copy whose word 5-grams have a Jaccard similarity of 0.8 or just above. Both read the same
    Parquet file. Our time is that of a whole scan, verification included and semantic duplicates left out.
    """
    texts, rng = corpus_texts(bench, corpus, 40e6), random.Random(0)
    copies = [_near_copy(text, rng) for text in texts[::20] if 20 <= len(text.split()) <= 1000]
    planted = set(range(len(texts), len(texts) + len(copies)))
    path = write_texts(texts + copies, bench.folder / "corpus.parquet", compression="snappy")
    scan = partial(synthsieve.scan, checks="duplicates", policy={"duplicates": {"semantic": "off"}}, threads=1)
    scan([*texts[:2], *copies[:1], texts[0]])  # loads the kernels
    own = timed(lambda: set(scan(path).findings["row"]), repeats=3, pick=median)
    peer = timed(lambda: peers.rensa_duplicates(path), repeats=3, pick=median)
    for name, (seconds, found) in {"synthsieve": own, "rensa": peer}.items():
        recall = len(found & planted) / len(planted)
        print(f"{name:<11}{seconds:7.2f} s, {recall:.2%} of {len(planted):,} pairs, {len(found - planted):,} others")
    print(f"{peer.seconds / own.seconds:.1f} times rensa")


def rewordings(bench: Bench, corpus=(), rows=3000, semhash=None) -> None:
    """The `duplicates` check with its semantic stage, beside SemHash with the same model, on a sample of the texts.

    Our time is a whole scan, the loading of the model included. SemHash's leaves that out.
    """
    texts = corpus_texts(bench, corpus, 1e6)
    texts = random.Random(0).sample(texts, min(bench.scaled(rows, least=20), len(texts)))
    scan = partial(synthsieve.scan, checks="duplicates", threads=1)
    scan(["one text", "one text", "one text more"], policy={"duplicates": {"semantic": "off"}})  # loads the kernels
    seconds, result = timed(lambda: scan(texts))
    found, embedded = set(result.findings["row"]), result.summary["checks"]["duplicates"]["embedded"]
    print(f"synthsieve {seconds:7.1f} s, {len(found):,} of {len(texts):,} records held, {embedded:,} embedded")
    try:
        peer_seconds, dropped = peers.semhash(semhash, texts)
    except ImportError as error:
        print(f"SemHash was not run: {error}")
    else:
        print(
            f"SemHash    {peer_seconds:7.1f} s, {len(dropped):,} dropped, of which {len(found & {*dropped}):,} are held"
        )
        print(f"{peer_seconds / seconds:.1f} times SemHash")


def pii(bench: Bench, corpus=(), presidio=None) -> None:
    """The `pii` check beside Presidio, on generated log lines and on each file of --corpus.

    Our time is a whole scan of the texts repeated to 8 MB. Presidio gets 100 kB of them.
    """
    sys.path.append(str(Path(__file__).parents[2] / "tests/helpers"))
    from personal import log_lines

    sets = {"log lines": log_lines(bench.scaled(60_000), seed=1)} | {file.name: read_texts([file]) for file in corpus}
    for name, strings in sets.items():
        texts, size = pl.Series(strings), megabytes_of(strings) * 1e6
        many = pl.concat([texts] * int(bench.scaled(8 << 20) // size + 1), rechunk=True)
        seconds, result = timed(partial(synthsieve.scan, many, checks="pii", threads=1), repeats=2)
        speed, flagged = megabytes_of(many) / seconds, result.summary["records"]["review"] / len(many)
        print(f"{name}: {flagged:.3%} flagged, {speed:.1f} MB/s")
        sample = texts.sample(min(len(texts), int(len(texts) * 100_000 / size) + 1), seed=0)
        try:
            print(f"  {speed / peers.presidio_speed(presidio, sample):.0f} times Presidio")
        except ImportError as error:
            print(f"  Presidio was not run: {error}")


def membership(bench: Bench, table=None, rows=2000, sdmetrics=None) -> None:
    """Table `membership` beside SDMetrics' DCROverfittingProtection.

    Our time is a whole scan from Parquet files, attack included. SDMetrics is handed frames and gives only the score.
    """
    folder = bench.folder
    columns = tables.write_membership_tables(folder, bench.scaled(rows, least=200), table)
    section = {"train": folder / "train.parquet", "holdout": folder / "holdout.parquet", "columns": columns}
    options = {"checks": "membership", "policy": {"membership": section}, "threads": 1}
    seconds, result = timed(lambda: synthsieve.scan(folder / "corpus.parquet", **options), repeats=3, pick=median)
    print(f"synthsieve {seconds:8.3f} s, score {result.summary['checks']['membership']['overfitting_score']:.6f}")
    try:
        peer = peers.sdmetrics(sdmetrics, folder)
        print(f"SDMetrics  {peer.seconds:8.3f} s, score {peer.result:.6f}; {peer.seconds / seconds:.0f} times as long")
    except ImportError as error:
        print(f"SDMetrics was not run: {error}")


def fairness(bench: Bench, rows=1_000_000) -> None:
    """`audit_fairness` and a whole scan beside fairlearn, on a frame in memory.

    Our time covers sex, race, their intersection and all intervals; fairlearn's only the intersection.
    """
    people = tables.outcome_table(bench.scaled(rows, least=2000))

    def scan(frame: pl.DataFrame, **section: object) -> dict:
        result = synthsieve.scan(frame, checks="fairness", policy={"fairness": section}, threads=1)
        return result.summary["checks"]["fairness"]

    for title, with_errors in {"Positive rates": False, "With error rates": True}.items():
        section = {"group": ["sex", "race"], "outcome": "label"} | ({"prediction": "guess"} if with_errors else {})
        peer = peers.fairlearn(people, with_errors)
        scan(people[:100], **section)  # loads the kernels
        for name, audit in {"audit_fairness": synthsieve.audit_fairness, "scan": scan}.items():
            seconds, figures = timed(partial(audit, people, **section), repeats=3, pick=median)
            both = figures["intersections"]["sex & race"]
            impact = (both["prediction"] if with_errors else both)["disparate_impact"]
            assert abs(impact - peer.result) < 1e-12, "the disparate impacts differ"
            print(f"{title}, {name}: {seconds:.3f} s, {peer.seconds / seconds:.1f} times fairlearn")


def _spliced(text: str, source: str, rng: random.Random, *, rate: float, lengths: range) -> str:
    """Return the text with stretches replaced, added or dropped at that share of places. New text is the source's."""
    kept, position = [], 0
    for at in sorted(rng.sample(range(len(text)), max(1, round(rate * len(text))))):
        length = rng.choice(lengths)
        removed, added = rng.choice([(length, length), (0, length), (length, 0)])
        kept += [text[position:at], excerpt(source, added, rng)]
        position = max(position, at + removed)
    return "".join(kept) + text[position:]


def ratio(bench: Bench, corpus=()) -> None:
    """`synthsieve.ratio` beside difflib-fast: microseconds for a pair of texts, by edit and by length."""
    import difflib_fast

    rng, source = random.Random(0), "\n".join(corpus_texts(bench, corpus, 2.5e6))
    first_half, second_half = source[: len(source) // 2], source[len(source) // 2 :]
    edits = {
        "1% typos": partial(_spliced, source=source, rng=rng, rate=0.01, lengths=range(1, 2)),
        "15% typos": partial(_spliced, source=source, rng=rng, rate=0.15, lengths=range(1, 2)),
        "words": partial(_spliced, source=source, rng=rng, rate=0.02, lengths=range(3, 10)),
        "unrelated": lambda text: excerpt(second_half, len(text), rng),
    }

    def score_all(function, pairs: list[tuple[str, str]]) -> list[float]:
        return [function(a, b) for a, b in pairs]

    for name, edit in edits.items():
        for length in (200, 1000, 5000, 20_000):
            # So many distinct pairs that the branch predictor cannot learn them.
            texts = [excerpt(first_half, length, rng) for _ in range(bench.scaled(200_000 / length))]
            pairs = [(text, edit(text)) for text in texts]
            own = timed(partial(score_all, synthsieve.ratio, pairs), repeats=3)
            peer = timed(partial(score_all, difflib_fast.ratio, pairs), repeats=3)
            assert own.result == peer.result, "the ratios differ"
            each = 1e6 * own.seconds / len(pairs)
            print(f"{name:<10}{length:>7,} characters: {each:6.1f} µs, {peer.seconds / own.seconds:.1f} times the peer")


def self_bleu(bench: Bench, corpus=(), rows=10_000) -> None:
    """`self_bleu` beside fast-bleu. Our time includes normalising and tokenising.

    The means differ a little if there are texts under four tokens, where fast-bleu departs from NLTK.
    """
    if hasattr(os, "sched_setaffinity"):  # fast-bleu starts a thread for every core
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    texts = pl.Series(corpus_texts(bench, corpus, 15e6))
    texts = texts.sample(min(bench.scaled(rows, least=10), len(texts)), seed=0).to_list()
    synthsieve.self_bleu(texts[:2])  # loads the kernels
    own = timed(lambda: synthsieve.self_bleu(texts, **ONE_THREAD), repeats=5, pick=median)
    print(f"synthsieve {own.seconds:8.3f} s for {len(texts):,} texts, mean {fmean(own.result):.6f}")
    peer = peers.fast_bleu(texts)
    times = peer.seconds / own.seconds
    print(f"fast-bleu  {peer.seconds:8.3f} s, mean {fmean(peer.result):.6f}; {times:.0f} times as long")
