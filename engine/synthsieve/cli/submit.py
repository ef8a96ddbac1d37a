import json
import shlex
from typing import Any

import click

from synthsieve.cli.shared import device, scanning, show_scan, with_paths
from synthsieve.cli.values import Count
from synthsieve.report.terminal import printable
from synthsieve.support.progress import log

_COUNT = Count(1)
_tasks = click.option("--tasks", type=_COUNT, help="How many tasks.  [default: one for each GB of input]")
_threads = click.option("--threads", type=_COUNT, help="Cores for each task.")
_retries = click.option(
    "--retries", type=Count(0), default=3, show_default=True, help="Further tries of a failed task."
)
_DRY_RUN = "Print what would be submitted, and write nothing."


@click.group("submit")
def command() -> None:
    """Run a scan on Slurm or Ray, or print a Kubernetes Job.

    Submitting again runs only what has not finished.
    """


@command.command()
@scanning
@_tasks
@_threads
@device
@click.option("--partition", metavar="NAME", help="The Slurm partition.")
@click.option("--account", metavar="NAME", help="The account to charge.")
@click.option("--time", metavar="LIMIT", help="For each job, such as 2:00:00.")
@click.option("--memory", metavar="SIZE", help="For each job, such as 8G.")
@click.option("--gpus", metavar="[TYPE:]N", help="For each job.")
@click.option("--sbatch", multiple=True, metavar="OPTION", help="Passed on, as in --sbatch=--qos=low; may be repeated.")
@click.option("--merge-partition", metavar="NAME", help="Run the merge job there, with no GPU.")
@click.option("--merge-sbatch", multiple=True, metavar="OPTION", help="As --sbatch, for the merge job alone.")
@click.option("--dry-run", is_flag=True, help=_DRY_RUN)
def slurm(**options: Any) -> None:
    """Submit a job array, and a merge job that waits for it."""
    import synthsieve

    jobs = synthsieve.submit_slurm(**with_paths(options))
    if options["dry_run"]:
        for job in jobs:
            end = "END_OF_SCRIPT"
            while end in job.script:  # a name could otherwise end the script, and the rest of it be run
                end += "_"
            click.echo(f"{shlex.join(job.command)} <<'{end}'\n{job.script}{end}")
        return
    for job in jobs[:-1]:
        click.echo(f"Submitted array job {job.id}")
    click.echo(f"Submitted merge job {jobs[-1].id}; its exit code is the verdict, and its log says why")


@command.command()
@scanning
@click.option("--address", metavar="HOST:PORT", help="The cluster to join.  [default: RAY_ADDRESS, else a local Ray]")
@_tasks
@_threads
@device
@click.option("--gpus", type=Count(0), help="For each worker.  [default: 1, if there are any]")
@_retries
@click.option("--dry-run", is_flag=True, help=_DRY_RUN)
def ray(dry_run: bool, **options: Any) -> None:
    """Run the tasks on Ray, merge them here, and give the verdict."""
    import synthsieve
    from synthsieve.cluster.ray_tasks import describe_tasks

    if dry_run:
        click.echo("\n".join(map(printable, describe_tasks(**with_paths(options)))))
    else:
        show_scan(synthsieve.submit_ray(**with_paths(options)))


@command.command()
@scanning
@click.option("--image", required=True, metavar="NAME", help="A container image with synthsieve installed.")
@click.option("--tasks", required=True, type=_COUNT, help="How many tasks.")
@click.option("--name", default="synthsieve-scan", show_default=True, metavar="NAME", help="The Job's name.")
@click.option("--parallelism", type=_COUNT, help="Pods at once.  [default: all]")
@click.option("--volume", "volumes", multiple=True, metavar="CLAIM:PATH", help="A volume claim to mount.")
@click.option("--secret", "secrets", multiple=True, metavar="NAME", help="A secret whose keys become variables.")
@_threads
@device
@click.option("--memory", default="4Gi", show_default=True, metavar="SIZE", help="For each pod.")
@click.option("--gpus", type=Count(0), default=0, help="For each pod.")
@_retries
@click.option("--dry-run", is_flag=True, expose_value=False, help="Changes nothing: the Job is only ever printed.")
def kubernetes(**options: Any) -> None:
    """Print an Indexed Job, for `kubectl apply -f -`."""
    import synthsieve

    click.echo(json.dumps(synthsieve.kubernetes_job(**with_paths(options)), indent=2))
    merge = printable(shlex.join(["synthsieve", "merge", options["output"]]))
    log.info("When the Job is complete, run where the same paths hold: %s", merge)
