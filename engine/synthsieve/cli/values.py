"""Options' and arguments' values, and what to say about the usual mistakes in them."""

import math
import shlex
from pathlib import Path
from typing import Any

import click

from synthsieve.errors import SieveError
from synthsieve.support.folders import holds_only_results, is_url, plain_place


class Count(click.ParamType):  # type: ignore[type-arg]  # older releases of click take no argument
    """click's IntRange would print its bounds in `--help`, as `[0<=x<=4611686018427387904]`."""

    name = "N"

    def __init__(self, least: int, most: float = math.inf) -> None:
        self.least, self.most = least, most

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        number: int = click.INT.convert(value, param, ctx)
        if not self.least <= number <= self.most:
            self.fail(f"give {self.least} or more" if number < self.least else f"give {self.most:,} or less")
        return number


def share(_context: click.Context, _option: click.Parameter, given: float | None) -> float | None:
    if given is not None and not 0 <= given <= 1:
        raise click.BadParameter("give a share from 0 to 1, such as 0.2 for 20%")
    return given


def joined(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> str | None:
    """Return the values as one list with commas.

    A repeated list of checks adds up: were the last to win, a check would be dropped unnoticed.
    """
    return ",".join(given) if given else None


def output_place(_context: click.Context, _option: click.Parameter, given: str) -> str:
    return str(plain_place(given))


def finished_run(_context: click.Context, _argument: click.Parameter, run: str) -> str:
    run = str(plain_place(run))
    if is_url(run) or (Path(run) / "summary.json").exists():
        return run
    if any(Path(run).glob(".draft-parts")):
        merge = f"synthsieve merge {shlex.quote(run)}"
        raise SieveError(f"{run} is not finished; run its scan again or, after the last --task, `{merge}`")
    fault = "holds no scan" if Path(run).exists() else "does not exist"
    raise SieveError(f"{run} {fault}; name the folder that `scan -o` wrote")


def is_index(name: str) -> bool:
    return holds_only_results(Path(name)) and (Path(name) / "index.json").exists()


def refuse_indexes(names: tuple[str, ...]) -> None:
    for name in names:
        if is_index(name):
            raise SieveError(f"{name} is an index; pass it as --index {shlex.quote(name)}")
