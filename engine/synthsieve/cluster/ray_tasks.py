"""A scan as Ray tasks, merged by the process that submits them."""

import logging
import os
import secrets
import shlex
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from synthsieve.cluster.command import plan_tasks, scan_arguments
from synthsieve.corpus import Source
from synthsieve.errors import SieveError
from synthsieve.results.result import ScanResult
from synthsieve.run.request import ScanRequest
from synthsieve.run.scan import job_scratch, merge_run, scan
from synthsieve.support.devices import allowed_threads, pool_sizes
from synthsieve.support.progress import log, progress

_TASKS_PER_WORKER = 2
_MOST_THREADS = 8


def submit_ray(
    corpus: Source,
    output: str | Path,
    *,
    address: str | None = None,
    tasks: int | None = None,
    threads: int | None = None,
    gpus: int | None = None,
    retries: int = 3,
    device: str = "auto",
    **options: Any,
) -> ScanResult:
    """Run the tasks that have not finished, and merge. `options` are `scan`'s.

    It uses the Ray that this process has joined, else that at `address` or RAY_ADDRESS, else starts a local one.
    A worker gets one GPU if the cluster has any, unless `gpus` or `device` says otherwise.
    """
    if find_spec("ray") is None:
        raise SieveError("Ray is not installed; pip install 'synthsieve[ray]'")
    request = ScanRequest(corpus, **options)
    address = address or os.environ.get("RAY_ADDRESS")
    with _joined(address) as (ray, local):
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        if gpus is None:
            gpus = int(device.startswith("cuda") or (device == "auto" and any("GPU" in node for node in nodes)))
        threads = threads or _threads_per_worker(nodes, gpus)
        workers = sum(int(node.get("GPU" if gpus else "CPU", 0)) // (gpus or threads) for node in nodes)
        if local and not _fits(nodes, threads, gpus):
            raise SieveError(f"Ray has no node with {threads} cores and {gpus} GPUs; lower --threads or --gpus")
        count, missing = plan_tasks(request, output, tasks, fewest=max(workers, 1) * _TASKS_PER_WORKER)
        variables = {
            **pool_sizes(threads),
            "OPENBLAS_NUM_THREADS": "1",
            **({"HOME": str(Path.home())} if local else {}),
        }
        settings = {"env_vars": variables}
        remote = ray.remote(
            num_cpus=threads, num_gpus=gpus, max_retries=retries, retry_exceptions=True, runtime_env=settings
        )(_run_task)
        shared = (request.stored(), str(output), str(Path.cwd()), threads, device)
        _wait(ray, {remote.remote(*shared, (task, count)): task for task in missing})
    return merge_run(output, device="cpu" if device == "cpu" else "auto")


def describe_tasks(
    corpus: Source,
    output: str | Path,
    *,
    address: str | None,
    tasks: int | None,
    threads: int | None,
    gpus: int | None,
    retries: int,
    device: str,
    **options: Any,
) -> list[str]:
    """Return what `submit_ray` would run, as commands. Ray is not contacted."""
    request = ScanRequest(corpus, **options)
    count, missing = plan_tasks(request, output, tasks, keep=False)
    where = address or os.environ.get("RAY_ADDRESS") or "this machine"
    shares = f"{threads or 'a share of the'} cores, {'1 if there are any' if gpus is None else gpus} GPUs"
    commands = [scan_arguments(request, output, device, f"{task}/{count}") for task in missing]
    return [
        f"# Ray on {where}; for each task: {shares}, {retries} retries",
        *(shlex.join(["synthsieve", *arguments]) for arguments in [*commands, ["merge", "--", str(output)]]),
    ]


def _run_task(
    stored: dict[str, Any], output: str, directory: str, threads: int, device: str, task: tuple[int, int]
) -> None:
    with chdir(directory) if Path(directory).is_dir() else nullcontext():  # the worker's process is the task's own
        scan(output=output, threads=threads, device=device, task=task, **vars(ScanRequest.from_stored(stored)))


def _wait(ray: Any, running: dict[Any, int]) -> None:
    """A task that fails for good does not stop the others; merge then names it."""
    with progress("Scanning", len(running), "task") as advance:
        while running:
            [done], _ = ray.wait(list(running))
            task = running.pop(done)
            try:
                ray.get(done)
            except ray.exceptions.RayError as error:
                cause = getattr(error, "cause", error)
                log.error("Task %d failed: %s", task, cause if isinstance(cause, SieveError) else type(cause).__name__)
            advance(1)


def _threads_per_worker(nodes: list[dict[str, float]], gpus: int) -> int:
    """Return as many threads as make the workers fill the smallest node that can take one."""
    usable = [node for node in nodes if node.get("CPU") and node.get("GPU", 0) >= gpus]
    shares = [node["CPU"] // (node["GPU"] // gpus if gpus else -(-node["CPU"] // _MOST_THREADS)) for node in usable]
    return max(int(min(shares, default=1)), 1)


def _fits(nodes: list[dict[str, float]], threads: int, gpus: int) -> bool:
    return any(node.get("CPU", 0) >= threads and node.get("GPU", 0) >= gpus for node in nodes)


@contextmanager
def _joined(address: str | None) -> Iterator[tuple[Any, bool]]:
    """Give Ray, and whether it was started here.

    A local Ray is kept to loopback. With no cluster file in its home, it would probe cloud metadata addresses.
    """
    private = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    private["RAY_AUTH_TOKEN"] = secrets.token_hex(32)  # or Ray would keep one in that home, which workers don't have
    with _environment({} if address else private), job_scratch() as home:
        import ray

        if ray.is_initialized():
            yield ray, False
            return
        try:
            if address:
                ray.init(address, logging_level=logging.ERROR)
            else:
                (home / "ray_bootstrap_config.yaml").write_text("{}")
                with _environment({"HOME": str(home)}):
                    ray.init("local", num_cpus=allowed_threads(), include_dashboard=False, logging_level=logging.ERROR)
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise SieveError(f"cannot {'join' if address else 'start'} Ray: {' '.join(str(error).split())}") from None
        try:
            yield ray, not address
        finally:
            ray.shutdown()


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)
