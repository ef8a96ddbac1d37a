from typing import Any

import click

from synthsieve.cli.shared import files, hardware, output, reference_encoding, tolerance
from synthsieve.report.terminal import printable


@click.command("mask", short_help="Write a corpus again without the personal data found in it.")
@click.argument("corpus", nargs=-1, required=True)
@output("the masked files")
@click.option("--reference", multiple=True, metavar="PATH", help="A table of people, whose values are masked too.")
@click.option("--index", multiple=True, metavar="DIR", help="The same, from `synthsieve index`; may be repeated.")
@click.option("--pseudonyms", is_flag=True, help="Give each value a pseudonym, keyed by $SYNTHSIEVE_MASK_KEY.")
@click.option("--key-file", metavar="FILE", help="Give each value a pseudonym, keyed by the secret in this file.")
@click.option("--drop", multiple=True, metavar="NAME", help="Leave this column out; may be repeated.")
@click.option(
    "--bucket",
    multiple=True,
    metavar="NAME=HOW",
    help="Make a column coarser: age=10, age=0,18,65, born=year, born=month or zip=prefix:3; may be repeated.",
)
@click.option("--names", is_flag=True, help="Find names and places with no label too, by a model: far slower.")
@click.option("--model", metavar="NAME", help="Another model for --names, or its folder.")
@click.option("--policy", metavar="FILE", help="A TOML file whose [pii] section says what to look for.")
@files
@reference_encoding
@tolerance
@hardware
def command(corpus: tuple[str, ...], output: str, reference: tuple[str, ...], **options: Any) -> None:
    """Write CORPUS again in its own format, with the personal data that is found redacted or under pseudonyms."""
    from synthsieve.commands.masking import mask_corpus
    from synthsieve.corpus import paths

    result = mask_corpus(paths(*corpus), output, reference=paths(*reference) or None, **options)
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in result.found.items()) or "nothing"
    click.echo(f"{result.records:,} records written to {printable(output)}; masked: {printable(kinds)}")
    if result.unreadable:
        click.echo(f"{result.unreadable:,} unreadable records were left out.")
    if result.hidden_columns:
        click.echo(f"Hidden columns: {printable(', '.join(result.hidden_columns))}")
    if group := result.smallest_group:
        click.echo(
            f"The smallest group of records that agree in the remaining columns has {group.records:,}, and "
            f"{group.alone:,} stand alone ({printable(', '.join(group.columns))}); --drop and --bucket widen the "
            f"groups."
        )
    click.echo(f"Looked for: {printable(', '.join(result.looked_for))}.")
    if not result.names_looked_for:
        click.echo("Names and addresses with no label or title, and places, were not looked for; add --names.")
    click.echo("Whatever else may identify a person is still there.")
