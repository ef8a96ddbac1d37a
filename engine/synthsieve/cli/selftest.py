import json
from typing import Any

import click

from synthsieve.cli.shared import checks, hardware, reading
from synthsieve.cli.values import share
from synthsieve.report.terminal import describe_selftest
from synthsieve.support.verdicts import EXIT_CODES


@click.command("selftest", short_help="Plant leaks in your own data, and count those found.")
@click.argument("corpus", nargs=-1)
@click.option("--index", required=True, multiple=True, metavar="DIR", help="An index from `synthsieve index`.")
@click.option("--count", type=int, default=2000, show_default=True, metavar="N", help="How many leaks to plant.")
@click.option("--seed", type=int, default=0, show_default=True, metavar="N", help="The same seed plants the same.")
@checks("verbatim, paraphrase or both.  [default: verbatim]")
@click.option("--policy", metavar="FILE", help="The policy of your scans, whose rule says what a copy is.")
@click.option(
    "--min-recall",
    default=0.95,
    callback=share,
    metavar="X",
    help="Exit 4 if recall is surely under it.  [default: 0.95]",
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@reading
@hardware
def command(corpus: tuple[str, ...], index: tuple[str, ...], checks: str | None, as_json: bool, **options: Any) -> None:
    """Plant edited passages of the reference in text from CORPUS, and report how many are found."""
    from synthsieve.commands.selftest import run_selftest
    from synthsieve.corpus import paths

    figures = run_selftest(index, paths(*corpus) if corpus else None, checks=checks or "verbatim", **options).figures
    click.echo(json.dumps(figures, indent=2) if as_json else describe_selftest(figures))
    raise SystemExit(EXIT_CODES[figures["verdict"]])
