from typing import Any

import click

from synthsieve.cli.shared import checking, checks, hardware, output, reading, structure, tokenizer
from synthsieve.report.terminal import describe_index, printable

_MOST_NAMED = 20


@click.command("index", short_help="Index sensitive text, once for many scans.")
@click.argument("reference", nargs=-1, required=True)
@output("the index")
@checks("The checks that scans will run; verbatim alone is far quicker.  [default: verbatim, paraphrase]")
@checking
@structure
@reading
@tokenizer
@hardware
def command(reference: tuple[str, ...], **options: Any) -> None:
    """Build a reusable index of the sensitive REFERENCE (files, folders or globs).

    The reference is what must not leak: documents, tables or records. The index holds its text, so keep it as private.
    """
    from synthsieve import build_index
    from synthsieve.corpus import paths

    built = build_index(paths(*reference), **options)
    left_out = built.manifest["not_scanned"]
    for entry in left_out[:_MOST_NAMED]:
        click.echo(f"Skipped: {printable(entry['message'])}")
    if len(left_out) > _MOST_NAMED:
        click.echo(f"Skipped: {len(left_out) - _MOST_NAMED:,} more, which index.json lists")
    click.echo(describe_index(built.manifest, str(built.path)))
