"""Every command and check, from Python and from the command line, small and large, beside a peer and beside reading.

    python bench/matrix.py [--only 'verbatim/*' '*/chinese'] [--factor 1] [--list] [--json FILE]
        [--corpus A.parquet ...] [--reference B.parquet ...] [--python presidio=PYTHON sdmetrics=PYTHON]

Files need a `text` column; with none, text is made up. The large input is 60 MB times the factor (less for slow jobs,
eight times that for `shards`), and the small one a tenth. References have 27 MB; for paraphrases, the first 3 MB.
All is CPU time on one thread. From Python, imports and kernels are loaded beforehand; the command line's figures are
for the whole process. `--python` names environments of peers that conflict with ours. The exit code is 1 if a row
failed or a target was missed.
"""

import os

os.environ.update(
    dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS", "RAYON_NUM_THREADS"), "1")
)

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from numba.core import event

import matrix_peers
import synthsieve
from matrix_peers import cpu_seconds
from matrix_rows import ROWS, Call, Cell, Row
from shapes import SHAPES, Material
from synthsieve.commands.bench.hardware import describe_hardware, describe_software
from synthsieve.commands.bench.meter import command, flags

LARGE_BYTES = 60_000_000
COLUMNS = {
    "megabytes": ("MB", ".1f"),
    "python": ("Python, MB/s", ",.1f"),
    "python_small": ("a tenth, s", ".3f"),
    "growth": ("10x costs", ".1f"),
    "command": ("Command, MB/s", ",.1f"),
    "command_small": ("a tenth, s", ".2f"),
    "peak_mb": ("Peak MB", ",.0f"),
    "reading": ("Reading, MB/s", ",.0f"),
    "peer": ("Peer", ""),
    "peer_speed": ("Peer, MB/s", ".3g"),
    "ratio": ("Times the peer", ",.2f"),
    "recall": ("Leaks rejected", ".2%"),
}


def by_python(call: Call, output: Path) -> tuple[float, object]:
    """A run that compiled a kernel is repeated."""
    results, options = [], call.options | ({"output": output} if call.output else {})
    _prepare(call, output)
    with event.install_recorder("numba:compile") as compiled:
        seconds = cpu_seconds(lambda: results.append(call.function(*call.arguments, **options)))
    return by_python(call, output) if compiled.buffer else (seconds, results[0])


def by_command(call: Call, output: Path):
    _prepare(call, output)
    return command(
        *call.command.split(), *call.arguments, *flags(call.options), *(("-o", output) if call.output else ())
    )


def _prepare(call: Call, output: Path) -> None:
    shutil.rmtree(output, ignore_errors=True)
    if call.before:
        call.before()


def measure(row: Row, small: Cell, large: Cell, output: Path, repeats: int, with_command: bool) -> dict:
    little, big = row.call(small), row.call(large)
    brief = min(by_python(little, output)[0] for _ in range(repeats + 1))  # the first loads the kernels
    seconds, result = min((by_python(big, output) for _ in range(repeats)), key=lambda timed: timed[0])
    size = large.megabytes
    found = {"megabytes": size, "python": size / seconds, "python_small": brief}
    found["growth"] = 10 * (seconds / size) / (brief / small.megabytes)
    if isinstance(result, synthsieve.ScanResult):
        if result.verdict == "incomplete":
            raise synthsieve.SieveError(result.summary["problems"][0])
        if large.made.leaks and "verbatim" in result.summary["checks"]:
            found["recall"] = (result.dispositions["disposition"] == "rejected").to_numpy()[large.made.leaks].mean()
    if big.command and with_command:
        cost = min(by_command(big, output) for _ in range(repeats))
        found |= {"command": size / cost.cpu, "command_small": by_command(little, output).cpu, "peak_mb": cost.peak_mb}
    found["reading"] = size / large.reading_seconds
    return found


def beside_peer(row: Row, cell: Cell, found: dict) -> dict:
    if row.peer is None:
        return {"peer": "reading", "ratio": found["python"] / found["reading"]}
    name = row.peer.__name__.replace("_", " ")
    try:
        speed = row.peer(cell)
    except ImportError as error:
        print(f"{row.name}: {error}", file=sys.stderr)
        return {"peer": f"{name} (not run)"}
    return {"peer": name, "peer_speed": speed, "ratio": found["python"] / speed}


def measure_all(rows: list[Row], material: Material, options: argparse.Namespace) -> dict[str, dict]:
    """Rows go by input, so that only one is on disk at a time."""
    results = {}
    with tempfile.TemporaryDirectory() as name:
        (indexes := options.indexes or Path(name, "indexes")).mkdir(exist_ok=True)
        for shape, share in dict.fromkeys((row.shape, row.share) for row in rows):
            with tempfile.TemporaryDirectory(dir=name) as folder:
                size = int(LARGE_BYTES * options.factor * share)
                small, large = (Cell(material, shape, n, Path(folder, str(n)), indexes) for n in (size // 10, size))
                for row in (row for row in rows if (row.shape, row.share) == (shape, share)):
                    try:
                        found = measure(row, small, large, Path(folder, "out"), options.repeats, options.command)
                        results[row.name] = found | beside_peer(row, large, found)
                    except Exception as error:  # one row must not cost the others their figures
                        results[row.name] = {"error": repr(error)}
                    print(line(row.name, results[row.name]), file=sys.stderr, flush=True)
    return {row.name: results[row.name] for row in rows}


def line(name: str, found: dict) -> str:
    if "error" in found:
        return f"| {name} | failed: {found['error']} |"
    cells = (format(found[key], style) if key in found else "" for key, (_, style) in COLUMNS.items())
    return f"| {name} | {' | '.join(cells)} |"


def targets(results: dict[str, dict]) -> Iterator[tuple[str, str, float, bool]]:
    """What is measured, its target, the figure and whether it is met; for the rows that ran."""
    ran = {name: found for name, found in results.items() if "error" not in found}
    shapes = {shape: ran[name] for shape in SHAPES if (name := f"verbatim/{shape}") in ran}
    for way in ("python", "command"):
        if alone := ran.get("verbatim/shards", {}).get(way):
            if theirs := ran["verbatim/shards"].get("peer_speed"):
                yield f"verbatim over rensa, {way}", "3.5 or more", alone / theirs, alone / theirs >= 3.5
            if together := ran.get("verbatim+pii+diversity/shards", {}).get(way):
                cost = alone / together
                yield f"cost with pii and diversity over without, {way}", "1.6 at most", cost, cost <= 1.6
        if plain := shapes.get("prose", {}).get(way):
            slowest = min(shapes, key=lambda shape: shapes[shape][way])
            share = shapes[slowest][way] / plain
            yield f"slowest shape over prose of its size, {way}: {slowest}", "0.2 or more", share, share >= 0.2
    if ran:
        steepest = max(ran, key=lambda name: ran[name]["growth"])
        yield (
            f"cost at ten times the size: {steepest}",
            "12 at most",
            ran[steepest]["growth"],
            ran[steepest]["growth"] <= 12,
        )
    for name, least in (("default/prose", 200), ("ratio/prose", 5), ("self_bleu/prose", 100), ("index/prose", 1)):
        if ratio := ran.get(name, {}).get("ratio"):
            yield f"{name} over {ran[name]['peer']}", f"{least} or more", ratio, ratio >= least


def print_tables(results: dict[str, dict], hardware: dict) -> None:
    print(f"{hardware['cpu']}, one thread, CPU time.")
    jobs = [name.partition("/")[0] for name in results]
    titles = [
        job if jobs.count(job) > 2 and name.partition("/")[2] in SHAPES else "other"
        for job, name in zip(jobs, results, strict=True)
    ]
    for title in sorted(dict.fromkeys(titles), key=lambda title: title == "other"):
        print(f"\n### {title}\n\n| Row | {' | '.join(head for head, _ in COLUMNS.values())} |")
        print("|---" * (len(COLUMNS) + 1) + "|")
        for (name, found), own in zip(results.items(), titles, strict=True):
            if own == title:
                print(line(name, found))
    print("\n### targets\n\n| Measure | Target | Measured | Met |\n|---|---|---|---|")
    for measured, target, figure, met in targets(results):
        print(f"| {measured} | {target} | {figure:.2f} | {'yes' if met else 'no'} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", metavar="PATTERN", help="rows, as JOB/SHAPE; also those marked optional")
    parser.add_argument("--list", action="store_true")
    parser.add_argument("--factor", type=float, default=1)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--no-command", dest="command", action="store_false", help="only from Python")
    parser.add_argument("--python", nargs="+", default=[], metavar="PEER=PYTHON")
    parser.add_argument("--indexes", type=Path, help="keep the indexes here, for the next run on the same references")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    for name in ("--corpus", "--reference", "--chinese", "--chinese-reference"):
        parser.add_argument(name, type=Path, nargs="*", default=[])
    options = parser.parse_args()
    if options.list:
        print("\n".join(row.name + ("" if row.by_default else " (optional)") for row in ROWS))
        return 0
    patterns = [pattern if "/" in pattern else f"{pattern}/*" for pattern in options.only or ()]
    rows = [
        row for row in ROWS if any(fnmatchcase(row.name, of) for of in patterns) or (row.by_default and not patterns)
    ]
    if not rows:
        parser.error("no row has such a name; see --list")
    matrix_peers.PYTHONS.update(pair.split("=", 1) for pair in options.python)
    material = Material(options.corpus, options.reference, options.chinese, options.chinese_reference, 200_000)
    results, hardware = measure_all(rows, material, options), describe_hardware([])
    print_tables(results, hardware)
    if options.command and not patterns:
        with tempfile.TemporaryDirectory() as folder:
            demo, usage = command("demo", "-o", folder, "--overwrite"), command("--help")
        print(f"\nWith no input to scale: `demo` takes {demo.cpu:.1f} s, and `--help` {usage.cpu:.2f} s.")
    if options.json:
        figures = {"format_version": 1, "hardware": hardware, "software": describe_software(), "rows": results}
        options.json.write_text(json.dumps(figures, indent=2) + "\n")
    return int(any("error" in found for found in results.values()) or not all(met for *_, met in targets(results)))


if __name__ == "__main__":
    sys.exit(main())
