import shlex
import shutil
from typing import Any

import click

from synthsieve.cli.shared import earlier_decisions, run_folder
from synthsieve.report.words import counted, printable


@click.command("review", short_help="Export what awaits a person's decision, as CSV.")
@run_folder
@click.option("-o", "--output", metavar="FILE", help="Where to write the queue, as CSV.")
@click.option("--overwrite", is_flag=True, help="Replace an earlier export there, and any decisions in it.")
@click.option("--snippets", is_flag=True, help="Add the text. The file is then readable by you alone.")
@click.option("--open", multiple=True, metavar="KIND", help="Add a row for each question of this item, as of `stock`.")
@click.option("--rejected", is_flag=True, help="Add the rejections, which you may overrule with a reason.")
@earlier_decisions
@click.option("--again", is_flag=True, help="Also list what earlier decisions cover, to change them.")
@click.option("--sample", type=int, metavar="N", help="Add N accepted records per generator, to mark right or wrong.")
@click.option("--seed", type=int, metavar="N", help="The same seed draws the same sample.  [default: 0]")
@click.option("--policy", metavar="FILE", help="A TOML file with a [review] section.  [default: the scan's]")
@click.option("--show", multiple=True, metavar="ITEM", help="Write nothing, and show the examples of this item.")
def command(run: str, output: str | None, show: tuple[str, ...], **options: Any) -> None:
    """Export the decisions that RUN awaits, for a spreadsheet and then `filter --decisions`."""
    if (output is None) != bool(show):
        raise click.UsageError("give either -o FILE or --show ITEM")
    from synthsieve.commands.review.export import export_review

    if output is None:
        _show(run, show, options["decisions"])
        return
    exported = export_review(run, output, **options)
    run, output = (printable(shlex.quote(name)) for name in (run, output))
    earlier = "".join(f" --decisions {printable(shlex.quote(name))}" for name in options["decisions"])
    sampled = f", and {counted(exported.sampled, 'sampled record')} to mark" if exported.sampled else ""
    click.echo(
        f"{counted(exported.items, 'decision')} to make on {counted(exported.records, 'record')}{sampled}: {output}"
    )
    for gap in exported.gaps:
        click.echo(f"Warning: {printable(gap)}", err=True)
    if not exported.items + exported.sampled:
        click.echo(f"Next:    synthsieve filter {run}{earlier} -o DIR")
        return
    if not options["snippets"]:
        click.echo(f"Text:    synthsieve review {run}{earlier} --show ITEM, or export with --snippets")
    for kind in exported.closed:
        click.echo(f"Open:    all `{kind}` is one item; to decide on its parts, export with --open {kind}")
    click.echo(f"Next:    fill in the column `decision` of {output} with one of each row's `choices`")
    click.echo(f"Then:    synthsieve filter {run}{earlier} --decisions {output} -o DIR")


def _show(run: str, names: tuple[str, ...], decisions: tuple[str, ...]) -> None:
    from synthsieve.commands.review.export import show_items
    from synthsieve.report.show import describe_evidence

    evidence = show_items(run, names, decisions)
    for one in evidence:
        click.echo(describe_evidence(one, min(shutil.get_terminal_size((100, 24)).columns, 120), False) + "\n")
    for gap in dict.fromkeys(str(gap) for one in evidence for gap in one.gaps):
        click.echo(f"Warning: {printable(gap)}", err=True)
    raise SystemExit(1 if any(one.record is None for one in evidence) else 0)
