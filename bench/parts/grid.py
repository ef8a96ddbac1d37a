"""Measuring the rows of the grid."""

import shutil
import sys
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

from numba.core import event

import synthsieve
from parts.cases import Bench
from parts.grid_rows import ROWS, Call, Cell, Row
from parts.shapes import Material
from parts.timing import Timed, timed
from synthsieve.commands.bench.hardware import describe_hardware
from synthsieve.commands.bench.meter import Cost, command, flags
from synthsieve.commands.bench.reading import read_all

_HEADINGS = (
    "Row | MB | Reading, MB/s | Python, MB/s | Command, MB/s | Growth | Peak, MB | Leaks rejected | Times the peer"
)


def grid(
    bench: Bench,
    corpus=(),
    reference=(),
    chinese=(),
    chinese_reference=(),
    only=(),
    list_rows=False,
    repeats=1,
    presidio=None,
    sdmetrics=None,
) -> None:
    """Every check and command on many shapes of input, beside a peer and beside reading alone.

    From Python, imports and kernels are loaded beforehand; a command's figure is for its whole process. Growth is the
    time for the input over the time for a tenth of it, so 10 is linear. The paraphrase index holds the first 3 MB of
    the reference. The exit code is 1 if a row failed.
    """
    if list_rows:
        print("\n".join(row.name + ("" if row.by_default else " (only if named)") for row in ROWS))
        return
    rows = [row for row in ROWS if (any(fnmatchcase(row.name, name) for name in only) if only else row.by_default)]
    if not rows:
        sys.exit("no row has such a name; see --list-rows")
    material = Material(bench, corpus, reference, chinese, chinese_reference)
    pythons, failed = {"presidio": presidio, "sdmetrics": sdmetrics}, []
    print(f"{describe_hardware([])['cpu']}\n\n| {_HEADINGS} |\n" + "|---" * len(_HEADINGS.split("|")) + "|")

    # Rows go by input, so that only one is on disk at a time.
    for shape, megabytes in dict.fromkeys((row.shape, row.megabytes) for row in rows):
        with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
            size = bench.scaled(megabytes * 1e6, least=100_000)
            small = Cell(material, shape, size // 10, Path(folder, "small"), pythons)
            large = Cell(material, shape, size, Path(folder, "large"), pythons)
            for row in (row for row in rows if (row.shape, row.megabytes) == (shape, megabytes)):
                try:
                    figures = _measure(row, small, large, Path(folder, "output"), repeats)
                except Exception as error:  # one row must not cost the others their figures
                    figures = [f"failed: {error!r}"]
                    failed.append(row.name)
                print(f"| {row.name} | {' | '.join(figures)} |", flush=True)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


def _measure(row: Row, small: Cell, large: Cell, output: Path, repeats: int) -> list[str]:
    """Return the row's figures, in the order of the headings."""
    small_call, large_call, megabytes = row.call(small), row.call(large), large.input.megabytes
    # One more call, since the first loads the kernels.
    small_seconds = min(_from_python(small_call, output).seconds for _ in range(repeats + 1))
    seconds, result = min((_from_python(large_call, output) for _ in range(repeats)), key=lambda call: call.seconds)
    speed, small_speed = megabytes / seconds, small.input.megabytes / small_seconds

    recall = ""
    if isinstance(result, synthsieve.ScanResult):
        if result.verdict == "incomplete":
            raise synthsieve.SieveError(result.summary["problems"][0])
        if large.input.leaks and "verbatim" in result.summary["checks"]:
            rejected = (result.dispositions["disposition"] == "rejected").to_numpy()
            recall = f"{rejected[large.input.leaks].mean():.2%}"
    cost = min(_as_command(large_call, output) for _ in range(repeats))
    reading = timed(lambda: read_all(large.input.corpus), repeats=2)
    figures = (megabytes, megabytes / reading.seconds, speed, megabytes / cost.cpu, 10 * small_speed / speed)
    return [*(f"{figure:,.1f}" for figure in figures), f"{cost.peak_mb:,.0f}", recall, _over_peer(row, large, speed)]


def _from_python(call: Call, output: Path) -> Timed:
    options = call.options | ({"output": output} if call.writes_folder else {})
    shutil.rmtree(output, ignore_errors=True)
    call.prepare()
    with event.install_recorder("numba:compile") as compiled:
        measured = timed(lambda: call.function(*call.arguments, **options))
    return _from_python(call, output) if compiled.buffer else measured  # compiling a kernel does not count


def _as_command(call: Call, output: Path) -> Cost:
    options = call.options | ({"output": output} if call.writes_folder else {})
    shutil.rmtree(output, ignore_errors=True)
    call.prepare()
    return command(*call.command.split(), *call.arguments, *flags(options))


def _over_peer(row: Row, cell: Cell, speed: float) -> str:
    if row.peer is None:
        return ""
    name = row.peer.__name__.replace("_", " ")
    try:
        return f"{speed / row.peer(cell):,.2f}, {name}"
    except ImportError as error:
        return f"{name} was not run: {error}"
