from typing import Any

import click

from synthsieve.cli.shared import files, hardware, output, tolerance
from synthsieve.report.terminal import printable


@click.command("mask", short_help="Write a corpus again without its personal data.")
@click.argument("corpus", nargs=-1, required=True)
@output("the masked files")
@click.option("--pseudonyms", is_flag=True, help="Give each value a pseudonym, keyed by $SYNTHSIEVE_MASK_KEY.")
@click.option("--key-file", metavar="FILE", help="Give each value a pseudonym, keyed by the secret in this file.")
@click.option("--drop", multiple=True, metavar="NAME", help="Leave this column out; may be repeated.")
@click.option(
    "--bucket",
    multiple=True,
    metavar="NAME=HOW",
    help="Make a column coarser: age=10, age=0,18,65, born=year, born=month or zip=prefix:3; may be repeated.",
)
@click.option("--names", is_flag=True, help="Mask names, places and addresses too, with a model: far slower.")
@click.option("--model", metavar="NAME", help="Another model for --names, or its folder.")
@click.option("--policy", metavar="FILE", help="A TOML file whose [pii] section says what to look for.")
@files
@tolerance
@hardware
def command(corpus: tuple[str, ...], output: str, **options: Any) -> None:
    """Write CORPUS again in its own format, with the personal data in every field redacted or under pseudonyms."""
    from synthsieve.commands.masking import mask_corpus
    from synthsieve.corpus import paths

    result = mask_corpus(paths(*corpus), output, **options)
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in result.found.items()) or "nothing"
    click.echo(f"{result.records:,} records written to {printable(output)}; masked: {printable(kinds)}")
    if result.unreadable:
        click.echo(f"{result.unreadable:,} unreadable records were left out.")
    if not result.names_looked_for:
        click.echo("Names, places and addresses were not looked for; add --names.")
