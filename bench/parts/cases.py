"""The command line of a benchmark program.

A case is a function. Its name and docstring are its name and help, its first parameter is a `Bench`, and its other
parameters are its options, which `_OPTIONS` describes.
"""

import argparse
import inspect
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

_TINY = 0.002
_AVX2 = {
    "NUMBA_CPU_NAME": "znver3",
    "NUMBA_CPU_FEATURES": "",  # or Numba adds those of this CPU
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}
_FILES = {"type": Path, "nargs": "+", "metavar": "FILE"}
_OPTIONS = {
    "corpus": {**_FILES, "help": "Parquet files with a `text` column; without them, text is made up"},
    "reference": {**_FILES, "help": "the reference, in the same form"},
    "chinese": {**_FILES, "help": "the corpus of the Chinese shape"},
    "chinese_reference": {**_FILES, "help": "the reference of the Chinese shape"},
    "table": {"type": Path, "help": "a Parquet table; without it, one is made up"},
    "labelled": {"type": Path, "help": "a Parquet file of labelled records, as described above"},
    "leak_set": {"type": Path, "help": "a folder with reference, corpus and truth (the `id` of each leak) as Parquet"},
    "pairs": {"type": Path, "help": "Parquet or JSON Lines with `original` and `paraphrase`; bench/data has two"},
    "half": {"type": int, "choices": (0, 1), "help": "which half to use; the defaults were tuned on half 0"},
    "megabytes": {"type": float, "help": "the size of the corpus or sample"},
    "sizes": {"type": float, "nargs": "+", "metavar": "SIZE", "help": "those of the references, in MB or rows"},
    "locale": {"help": "one of Faker's, such as de_DE or zh_CN"},
    "times": {"type": int, "help": "the factor on the size of the reference"},
    "rows": {"type": int, "help": "the size of the table or sample"},
    "columns": {"nargs": "+", "metavar": "NAME", "help": "some of the table's"},
    "checks": {"nargs": "+", "help": "one measurement for each, such as `verbatim` or `verbatim,paraphrase`"},
    "only": {"nargs": "+", "metavar": "JOB/SHAPE", "help": "patterns such as 'verbatim/*' or '*/chinese'"},
    "list_rows": {"action": "store_true", "help": "name the rows and stop"},
    "repeats": {"type": int, "help": "how often each job is timed; the least time counts"},
    "seed": {"type": int, "help": "the random seed"},
    "all_peers": {"action": "store_true", "help": "also run the slow peers"},
    "plot": {"type": Path, "metavar": "SVG", "help": "draw recall against speed here"},
    "trace": {"type": Path, "metavar": "FOLDER", "help": "where the traces go"},
    "presidio": {"metavar": "PYTHON", "help": "the interpreter of an environment that has Presidio"},
    "sdmetrics": {"metavar": "PYTHON", "help": "the interpreter of an environment that has SDMetrics and pyarrow"},
    "semhash": {"metavar": "PYTHON", "help": "the interpreter of an environment that has SemHash"},
    "model": {"help": "a sentence-transformers name or folder"},
    "device": {"help": "a torch device; `cpu` only tries the code"},
}


@dataclass(frozen=True)
class Bench:
    """An empty folder that lasts as long as the case, and the factor on the size of all that the case makes up."""

    folder: Path
    scale: float

    def scaled(self, amount: float, least: int = 1) -> int:
        return max(round(amount * self.scale), least)


def run_cases(description: str, cases: Sequence[Callable[..., None]]) -> None:
    """Run the case that the command line names."""
    plain = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=description, formatter_class=plain)
    choices = parser.add_subparsers(title="cases", metavar="CASE", required=True)
    for case in cases:
        text = inspect.getdoc(case)
        name, summary = case.__name__.replace("_", "-"), text.splitlines()[0]
        _add_options(choices.add_parser(name, help=summary, description=text, formatter_class=plain), case)
    options = vars(parser.parse_args())
    if options.pop("avx2") and not _AVX2.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | _AVX2)  # the libraries read these on import
    case, scale = options.pop("case"), options.pop("scale")
    with tempfile.TemporaryDirectory() as folder:
        case(Bench(Path(folder), scale), **options)


def _add_options(parser: argparse.ArgumentParser, case: Callable[..., None]) -> None:
    _bench, *parameters = inspect.signature(case).parameters.values()
    for parameter in parameters:
        flag, required = "--" + parameter.name.replace("_", "-"), parameter.default is parameter.empty
        option = parser.add_argument(flag, required=required, default=parameter.default, **_OPTIONS[parameter.name])
        if parameter.default and not required:
            option.help += " (default: %(default)s)"
    parser.add_argument("--scale", type=float, default=1, help="multiply the sizes by this; given files stay whole")
    parser.add_argument("--tiny", dest="scale", action="store_const", const=_TINY, help=f"--scale {_TINY}, for a trial")
    parser.add_argument("--avx2", action="store_true", help="hold the kernels and NumPy to AVX2, on a newer CPU too")
    parser.set_defaults(case=case)
