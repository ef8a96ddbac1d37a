from pathlib import Path
from typing import Any

import click

from synthsieve.cli.audit import audit_log
from synthsieve.cli.shared import Decorator, files, output
from synthsieve.errors import SieveError, UsageError
from synthsieve.report.words import counted, printable


def _option_for(name: str) -> str:
    short = name.removeprefix("generator_") if "model" in name else name.removeprefix("generation_")
    return f"--{name if short == 'number' else short}".replace("_", "-")


def _field(name: str, metavar: str, help: str) -> Decorator:
    """An option under a short name, and under the field's own."""
    own = f"--{name}".replace("_", "-")
    spellings = dict.fromkeys((_option_for(name), own, own.replace("licence", "license")))
    return click.option(*spellings, name, metavar=metavar, help=help)


@click.command("stamp", short_help="Add provenance fields to every record.")
@click.argument("corpus", nargs=-1, required=True)
@output("the stamped files")
@_field("generator_model_id", "NAME", "The model that wrote the records.")
@_field("generator_model_version", "NAME", "Its version.")
@_field("generation_temperature", "X", "The sampling temperature.")
@click.option("--prompt-template", metavar="FILE", help="The prompt template. Only its SHA-256 is written.")
@click.option("--prompt", metavar="TEXT", help="The same, given as text.")
@_field("generation_prompt_hash", "HEX", "Or its digest.")
@_field("generation_timestamp", "TIME", "When the records were generated, or `now`.")
@_field("generated_by", "NAME", "The person, team or job that generated them.")
@_field("base_dataset", "NAME", "The real data that the generator drew on.")
@_field("base_dataset_version", "NAME", "Its version.")
@_field("seed", "N", "The random seed.")
@_field("label", "TEXT", "One label for every record.")
@_field("human_reviewed", "true|false", "Whether a person read each record.")
@_field("generation_top_p", "X", "The top-p of sampling.")
@_field("generation_number", "N", "Generations from real data; 1 if the generator saw only real data.")
@_field("dp_epsilon", "X", "The differential-privacy budget.")
@_field("base_dataset_licence", "SPDX", "The licence of the base dataset.")
@_field("generator_licence", "SPDX", "The licence or terms of the generator.")
@_field("licence", "SPDX", "The licence of the records themselves.")
@click.option("--real", is_flag=True, help="Stamp the records as real data, for `synthsieve mix`.")
@_field("verified_by", "NAME", "Who vouches that they are real.")
@click.option(
    "--map", "--column", "mapped", multiple=True, metavar="FIELD=COLUMN", help="Copy a field from an existing column."
)
@click.option("--replace", is_flag=True, help="Also change the values that records already have.")
@files
@audit_log
def command(
    corpus: tuple[str, ...], prompt_template: str | None, prompt: str | None, mapped: tuple[str, ...], **options: Any
) -> None:
    """Write CORPUS again, in its own format, with provenance fields in every record."""
    from synthsieve.commands.stamping.job import stamp_corpus
    from synthsieve.corpus import paths

    if prompt is not None and prompt_template is not None:
        raise UsageError("give --prompt or --prompt-template, not both")
    if not all(all(pair.partition("=")) for pair in mapped):
        raise UsageError("--map takes FIELD=COLUMN, as in generator_model_id=model")
    template = prompt if prompt_template is None else _read(prompt_template)
    columns = dict(pair.split("=", 1) for pair in mapped)
    result = stamp_corpus(paths(*corpus), prompt_template=template, columns=columns, **options)
    click.echo(f"{result.records:,} records stamped: {printable(options['output'])}")
    for name, count in result.kept.items():
        click.echo(f"Kept:    {name} of {counted(count, 'record')}; --replace changes it")
    for name, count in result.lacking.items():
        option = "--prompt-template" if name == "generation_prompt_hash" else _option_for(name)
        click.echo(f"Lacking: a valid {name} in {counted(count, 'record')}; see {option}")


def _read(template: str) -> str:
    try:
        return Path(template).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SieveError(f"--prompt-template: {error.strerror}; name a file, or give the text with --prompt") from None
    except UnicodeError:
        raise SieveError(f"{template}: not UTF-8 text; save the template as UTF-8") from None
