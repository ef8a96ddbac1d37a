"""Options and error handling that the commands share."""

import logging
import os
import select
import shlex
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from synthsieve.checks import CHECKS, DEFAULT_CHECKS
from synthsieve.cli.audit import audit_log
from synthsieve.cli.values import Count, finished_run, joined, output_place, refuse_indexes
from synthsieve.errors import SieveError, UsageError
from synthsieve.report.terminal import describe_scan, printable
from synthsieve.support.devices import allowed_threads, pool_sizes
from synthsieve.support.progress import JsonLines, log, logs_json

if TYPE_CHECKING:
    from synthsieve.results.result import ScanResult

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_MOST_PROBLEMS = 10
_STANDARD_OUTPUT = 1
_SECTIONS = {
    "The usual way": ("demo", "index", "scan", "show", "review", "filter", "untouched"),
    "On a cluster": ("submit", "merge"),
    "Governance": ("mask", "stamp", "mix", "audit", "usage"),
}


def _set_log_format(context: click.Context, _option: click.Parameter, name: str | None) -> None:
    if name:
        context.meta["synthsieve.log"].setFormatter(JsonLines() if name == "json" else None)


class Commands(click.Group):
    """Shows progress, and turns a failure into one line and an exit code."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        for command in self.commands.values():
            for leaf in command.commands.values() if isinstance(command, click.Group) else [command]:
                leaf.params.append(_LOG_FORMAT)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """In the order of use, and never cut short."""
        others = sorted(self.commands.keys() - {name for names in _SECTIONS.values() for name in names})
        for title, names in {**_SECTIONS, "Measuring": others}.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:<9}", self.commands[name].get_short_help_str(200)) for name in names])

    def invoke(self, ctx: click.Context) -> Any:
        ctx.meta["synthsieve.log"] = handler = logging.StreamHandler(sys.stderr)
        level = log.level
        log.setLevel(logging.INFO)
        log.addHandler(handler)
        try:
            return super().invoke(ctx)
        except (SieveError, OSError, MemoryError) as error:
            if isinstance(error, BrokenPipeError) and _is_output_closed():  # as by `| head`, which is no fault
                os.dup2(os.open(os.devnull, os.O_WRONLY), _STANDARD_OUTPUT)  # or Python's last flush would complain
                ctx.exit(128 + signal.SIGPIPE)
            log.error("Error: %s", printable(str(error) or "out of memory"))
            ctx.exit(2 if isinstance(error, UsageError) else 1)
        except SystemExit as stop:
            if stop.code == 128 + signal.SIGINT:
                resumes = ctx.invoked_subcommand in ("scan", "merge")
                log.error("Interrupted%s", "; run the same command to go on" * resumes)
            raise
        finally:
            log.removeHandler(handler)
            log.setLevel(level)


def _is_output_closed() -> bool:
    watch = select.poll()
    watch.register(_STANDARD_OUTPUT, select.POLLERR | select.POLLHUP)
    return bool(watch.poll(0))


_LOG_FORMAT = click.Option(
    ["--log-format"],
    type=click.Choice(["text", "json"]),
    envvar="SYNTHSIEVE_LOG_FORMAT",
    is_eager=True,
    expose_value=False,
    callback=_set_log_format,
    help="Of progress and errors.  [default: text]",
)


def finish(problems: list[str], exit_code: int) -> NoReturn:
    for problem in problems[:_MOST_PROBLEMS]:
        log.error("Error: %s", printable(problem))
    if len(problems) > _MOST_PROBLEMS:
        log.error("summary.json lists more.")
    raise SystemExit(exit_code)


def show_scan(result: "ScanResult") -> NoReturn:
    summary = result.summary
    if task := summary.get("task"):
        next_command = printable(shlex.join(["synthsieve", "merge", str(result.path)]))
        click.echo(f"Task {task['number']} of {task['of']} is done. When all are, run: {next_command}")
    else:
        click.echo(describe_scan(summary, str(result.path)))
    if logs_json():
        log.info("Finished", extra={"facts": {key: summary.get(key) for key in ("verdict", "records", "task")}})
    finish(summary["problems"], result.exit_code)


def _together(*options: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def _size_pools(_context: click.Context, _option: click.Parameter, threads: int | None) -> int:
    """Hold the libraries to the thread count, and return it.

    Libraries size their pools when they are imported, which is after this. Numba refuses a later change.
    """
    threads = threads or allowed_threads()
    if "numba" not in sys.modules:
        os.environ.update(pool_sizes(threads))
    return threads


def output(what: str) -> Decorator:
    return _together(
        click.option(
            "-o", "--output", required=True, metavar="DIR", callback=output_place, help=f"Where to write {what}."
        ),
        click.option("--overwrite", is_flag=True, help="Replace an earlier output of this command there."),
    )


def checks(help: str) -> Decorator:
    return click.option("--checks", "--check", multiple=True, callback=joined, metavar="A,B", help=help)


run_folder = click.argument("run", callback=finished_run)
files = _together(
    click.option("--encoding", default="utf-8", show_default=True, metavar="NAME", help="The encoding of text files."),
    click.option("--exclude", multiple=True, metavar="PATTERN", help="Leave these files out; may be repeated."),
    click.option(
        "--format", metavar="NAME", help="json, csv, tsv, text, parquet or arrow, where a name does not tell."
    ),
)
reading = _together(
    click.option("--field", "fields", multiple=True, metavar="NAME", help="Read only this field; may be repeated."),
    files,
)
checking = _together(
    click.option("--policy", metavar="FILE", help="A TOML file with a section of options per check."),
    click.option("--id-field", metavar="NAME", help="Where a record's id is.  [default: id, else custom_id]"),
    click.option("--model", metavar="NAME", help="A sentence-transformers model or its folder, for paraphrases."),
    click.option("--thorough", is_flag=True, help="Find freer paraphrases too: far slower."),
)
structure = _together(
    click.option(
        "--terms", multiple=True, type=Path, metavar="FILE", help="Names or codes to reject, one on each line."
    ),
    click.option(
        "--reference-field",
        "reference_fields",
        multiple=True,
        metavar="NAME=ROLE",
        help="Treat a reference field as prose, identifier or category; may be repeated.",
    ),
)
device = click.option("--device", default="auto", show_default=True, metavar="NAME", help="auto, cpu, cuda or cuda:N.")
threads = click.option("--threads", type=Count(1), callback=_size_pools, help="Cores to use.  [default: all allowed]")
hardware = _together(threads, device)
tolerance = click.option(
    "--max-unreadable", type=Count(0), default=0, help="Leave out up to N unreadable records, and do not fail."
)
reference_encoding = click.option(
    "--reference-encoding",
    default="utf-8",
    show_default=True,
    metavar="NAME",
    help="The encoding of the reference, allowed text, terms and real records; --encoding is the corpus's.",
)
tokenizer = click.option("--tokenizer", metavar="NAME", help="Decode columns of token ids with this tokenizer.")
snippets = click.option("--snippets", is_flag=True, help="Show the matched text in report.html, which is then private.")
earlier_decisions = click.option(
    "--decisions", multiple=True, metavar="DIR", help="An earlier output of `filter`; ask only what it did not decide."
)
scanning = _together(
    click.argument("corpus", nargs=-1, required=True),
    output("the run folder"),
    click.option("--index", multiple=True, metavar="DIR", help="An index from `synthsieve index`; may be repeated."),
    click.option("--reference", multiple=True, metavar="PATH", help="Sensitive text to index for this scan alone."),
    click.option("--allow", multiple=True, metavar="PATH", help="Public text, which is no evidence of a leak."),
    checks(
        f"Run exactly these, out of {', '.join(CHECKS)}.  [default: {', '.join(DEFAULT_CHECKS)}, and those of --policy]"
    ),
    checking,
    structure,
    click.option("--batch-field", metavar="NAME", help="Judge diversity for each value of this field."),
    reading,
    reference_encoding,
    tokenizer,
    earlier_decisions,
    tolerance,
    snippets,
    audit_log,
)


def with_paths(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options of `scanning` as the Python API takes them, where a plain list of strings holds texts."""
    from synthsieve.corpus import paths

    refuse_indexes((*options["corpus"], *options["reference"]))
    return options | {name: paths(*options[name]) or None for name in ("corpus", "reference", "allow")}
