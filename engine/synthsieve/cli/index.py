from typing import Any

import click

from synthsieve.cli.shared import checking, checks, hardware, output, reading, structure, tokenizer
from synthsieve.cli.values import is_index
from synthsieve.report.terminal import describe_index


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
    If REFERENCE is an index, it is copied into the current format, with the options that it was built with.
    """
    from synthsieve import build_index, upgrade_index
    from synthsieve.corpus import paths
    from synthsieve.run.discretion import Discretion

    if len(reference) == 1 and is_index(reference[0]):
        built = upgrade_index(reference[0], options["output"], overwrite=options["overwrite"])
    else:
        built = build_index(paths(*reference), **options)
    unmatchable = built.manifest["parts"].get("verbatim", {}).get("unmatchable")
    shown = Discretion(indexes=[built]).index_account(built.manifest | {"unmatchable": unmatchable}, 0)
    click.echo(describe_index(shown, str(built.path)))
