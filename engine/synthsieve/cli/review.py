import shlex
import shutil
from typing import Any

import click

from synthsieve.cli.shared import run_folder
from synthsieve.report.words import counted, printable


@click.command("review", short_help="Export what awaits a person's decision, as CSV.")
@run_folder
@click.option("-o", "--output", metavar="FILE", help="Where to write the queue, as CSV.")
@click.option("--overwrite", is_flag=True, help="Replace an earlier export there, and any decisions in it.")
@click.option("--snippets", is_flag=True, help="Add the text. The file is then readable by you alone.")
@click.option("--sample", type=int, metavar="N", help="Add N accepted records per generator, to mark right or wrong.")
@click.option("--seed", type=int, metavar="N", help="The same seed draws the same sample.  [default: 0]")
@click.option("--policy", metavar="FILE", help="A TOML file with a [review] section.  [default: the scan's]")
@click.option("--show", multiple=True, metavar="ITEM", help="Write nothing, and show the text of this item.")
def command(run: str, output: str | None, show: tuple[str, ...], **options: Any) -> None:
    """Export the decisions that RUN awaits, for a spreadsheet and then `filter --decisions`."""
    if (output is None) != bool(show):
        raise click.UsageError("give either -o FILE or --show ITEM")
    from synthsieve.commands.review.export import export_review

    if output is None:
        _show(run, show)
        return
    exported = export_review(run, output, **options)
    run, output = (printable(shlex.quote(name)) for name in (run, output))
    sampled = f", and {counted(exported.sampled, 'sampled record')} to mark" if exported.sampled else ""
    click.echo(
        f"{counted(exported.items, 'decision')} to make on {counted(exported.records, 'record')}{sampled}: {output}"
    )
    for gap in exported.gaps:
        click.echo(f"Warning: {printable(gap)}", err=True)
    if not exported.items + exported.sampled:
        click.echo(f"Next:    synthsieve filter {run} -o DIR")
        return
    if not options["snippets"]:
        click.echo(f"Text:    synthsieve review {run} --show ITEM, or export with --snippets")
    click.echo(f"Next:    fill in the column `decision` of {output} with one of each row's `choices`")
    click.echo(f"Then:    synthsieve filter {run} --decisions {output} -o DIR")


def _show(run: str, names: tuple[str, ...]) -> None:
    from synthsieve.commands.review.export import show_items
    from synthsieve.report.show import describe_evidence

    evidence = show_items(run, names)
    for one in evidence:
        click.echo(describe_evidence(one, min(shutil.get_terminal_size((100, 24)).columns, 120), False) + "\n")
    for gap in dict.fromkeys(str(gap) for one in evidence for gap in one.gaps):
        click.echo(f"Warning: {printable(gap)}", err=True)
    raise SystemExit(1 if any(one.record is None for one in evidence) else 0)
