from typing import Any

import click

from synthsieve.cli.audit import audit_log
from synthsieve.cli.shared import output, run_folder
from synthsieve.commands.review.terminal import describe_decisions
from synthsieve.report.words import printable


@click.command("filter", short_help="Split a scanned corpus into accepted, review and rejected.")
@run_folder
@output("accepted/, review/, rejected/ and the datasheet")
@click.option(
    "--decisions",
    multiple=True,
    metavar="PATH",
    help="A filled-in file from `synthsieve review`, or an earlier output of `filter`.",
)
@click.option("--reviewer", metavar="NAME", help="Who decided, where the file does not say.  [default: your login]")
@click.option("--policy", metavar="FILE", help="A TOML file with a [review] section.  [default: the scan's]")
@click.option("--max-error-rate", type=float, metavar="X", help="Hold back a generator whose sample is worse.")
@click.option("--encoding", metavar="NAME", help="Of the decisions file, such as utf-16.")
@click.option("--partition", is_flag=True, help="Give each generator version a folder under accepted/.")
@click.option("--archive", is_flag=True, help="Put the records of retired generator versions under archive/.")
@click.option("--registry", metavar="FILE", help="Archive by this generator registry.  [default: the scan's]")
@audit_log
def command(run: str, output: str, **options: Any) -> None:
    """Write the corpus of a finished RUN back in its own format, split into accepted/, review/ and rejected/.

    Exits 0. With --decisions it exits 3 if any record is rejected, else 4 if any is left in review.
    """
    from synthsieve import filter_run

    counts = filter_run(run, output, **options)
    archived = f", {counts.archived:,} archived" if counts.archived else ""
    click.echo(
        f"{counts.accepted:,} accepted, {counts.review:,} for review, {counts.rejected:,} rejected{archived}: "
        f"{printable(output)}"
    )
    if counts.decisions:
        click.echo("\n".join(describe_decisions(counts.decisions)))
    if counts.accepted:
        click.echo(f"Next:    train on {printable(output.rstrip('/'))}/accepted; the folders beside it are held back")
    if counts.decisions:
        raise SystemExit(counts.exit_code)
