import os
import shutil
import sys
from typing import TYPE_CHECKING, Any

import click

from synthsieve.cli.shared import checks, run_folder
from synthsieve.cli.values import Count
from synthsieve.report.terminal import describe_verdict, printable

if TYPE_CHECKING:
    from synthsieve.report.show import Shown


@click.command("show", short_help="Show a scan's findings with their text.")
@run_folder
@checks("Only findings of these checks.")
@click.option("--kind", multiple=True, metavar="NAME", help="Only this kind, such as copy or paraphrase.")
@click.option("--action", multiple=True, type=click.Choice(["reject", "review"]), help="Only this action.")
@click.option("--file", multiple=True, metavar="PATTERN", help="Only in files of this name or pattern.")
@click.option("--row", multiple=True, type=Count(0, 2**62), help="Only this row, from 0.")
@click.option("--id", multiple=True, metavar="ID", help="Only the record with this id.")
@click.option("--field", multiple=True, metavar="NAME", help="Only in or under this field.")
@click.option("--reference-id", multiple=True, metavar="ID", help="Only matches of this reference record.")
@click.option("--reference-file", multiple=True, metavar="PATTERN", help="Only matches of these reference files.")
@click.option("--reference-row", multiple=True, type=Count(0, 2**62), help="Only matches of this row there, from 0.")
@click.option("--by-reference", is_flag=True, help="List the reference records that were matched, and no text.")
@click.option("--generator", multiple=True, metavar="NAME", help="Only records of this MODEL or MODEL@VERSION.")
@click.option("--min-score", type=float, metavar="X", help="Only scores of X or more.")
@click.option("-n", "--limit", type=Count(0, 2**31), default=20, help="How many findings.  [default: 20]")
@click.option("--offset", type=Count(0, 2**31), default=0, help="Leave out the first N.")
@click.option("--all", "everything", is_flag=True, help="Show every finding.")
@click.option("--context", type=Count(0, 10**6), default=80, help="Characters around a match.  [default: 80]")
@click.option("--full", is_flag=True, help="Show 10,000 characters of a long match, not 600.")
@click.option("--index", multiple=True, metavar="DIR", help="Where the run's index is now, if it has moved.")
def command(run: str, everything: bool, limit: int, checks: str | None, **options: Any) -> None:
    """Show the findings of RUN with their text, read from the original files. Filters may be repeated.

    In colour, the words that differ from the reference are underlined. Otherwise they are in [square brackets], and the
    match is in «guillemets».
    """
    from synthsieve.corpus.inputs.unchanged import Changed
    from synthsieve.report.show import describe_exposed, describe_position, show_run

    named = [name.strip() for name in checks.split(",")] if checks else []
    shown = show_run(run, check=named, limit=None if everything else limit, **options)
    click.echo("\n".join(describe_verdict(shown.summary)) + "\n")
    echo_evidence(shown)
    describe = describe_exposed if options["by_reference"] else describe_position
    click.echo(describe(shown, run, options["offset"]))
    if options["kind"]:
        _name_absent_kinds(run, options["kind"])
    for gap in shown.gaps:
        click.echo(f"{'Error' if isinstance(gap, Changed) else 'Warning'}: {printable(str(gap))}", err=True)
    raise SystemExit(1 if any(isinstance(gap, Changed) for gap in shown.gaps) else 0)


def _name_absent_kinds(run: str, asked: tuple[str, ...]) -> None:
    """List the choices after a kind that no finding has. It is no error: a clean run has no kind at all."""
    import polars as pl

    from synthsieve.results.findings import FINDINGS_FILE
    from synthsieve.support.folders import read_output

    kinds = pl.read_parquet(read_output(run, FINDINGS_FILE), columns=["kind"])["kind"].drop_nulls().unique().sort()
    choices = printable(", ".join(kinds))
    for kind in asked:
        if choices and kind not in kinds:
            click.echo(f"--kind {printable(kind)}: no finding is of this kind; choose from {choices}", err=True)


def echo_evidence(shown: "Shown") -> None:
    from synthsieve.report.show import describe_evidence

    colour, width = sys.stdout.isatty() and not os.environ.get("NO_COLOR"), shutil.get_terminal_size((100, 24)).columns
    for evidence in shown.evidence:
        click.echo(describe_evidence(evidence, min(width, 120), colour) + "\n")
