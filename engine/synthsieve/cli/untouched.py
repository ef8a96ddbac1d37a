from typing import Any

import click

from synthsieve.cli.shared import output, run_folder
from synthsieve.report.words import printable

_MOST_FILES = 20


@click.command("untouched", short_help="Write the reference's records that a scan did not find.")
@run_folder
@output("them, under records/")
@click.option("--ignore", multiple=True, metavar="KIND", help="A kind of finding that does not count, such as stock.")
@click.option("--encoding", metavar="NAME", help="Of the reference's text files.  [default: the scan's]")
def command(run: str, output: str, **options: Any) -> None:
    """Write the reference back without the records that have a finding in RUN, each file in its own format.

    Use it to score a model on the part of a benchmark that its training data does not hold.
    """
    from synthsieve import write_untouched

    result = write_untouched(run, output, **options)
    click.echo(
        f"{result.written:,} of {result.records:,} records are untouched: {printable(output.rstrip('/'))}/records"
    )
    for file in result.files if len(result.files) <= _MOST_FILES else ():
        click.echo(f"  {file['written']:,} of {file['records']:,} in {printable(file['file'])}")
