"""A scan as a Kubernetes Indexed Job. Paths are those inside the pods, so nothing is read here."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from synthsieve.cluster.command import log_format, require_task_count, scan_arguments
from synthsieve.corpus import Source
from synthsieve.errors import UsageError
from synthsieve.run.request import ScanRequest
from synthsieve.support.folders import is_url
from synthsieve.support.progress import log

_WRONG_USAGE = 2


def kubernetes_job(
    corpus: Source,
    output: str | Path,
    *,
    image: str,
    tasks: int,
    name: str = "synthsieve-scan",
    parallelism: int | None = None,
    volumes: Sequence[str] = (),
    secrets: Sequence[str] = (),
    threads: int | None = None,
    memory: str = "4Gi",
    gpus: int = 0,
    retries: int = 3,
    device: str = "auto",
    **options: Any,
) -> dict[str, Any]:
    """Return the manifest.

    `volumes` are CLAIM:PATH, and relative paths start from the first. `options` are `scan`'s.
    """
    threads = threads or 4
    arguments = scan_arguments(ScanRequest(corpus, **options), output, device, f"auto/{require_task_count(tasks)}")
    arguments.insert(1, f"--threads={threads}")
    if not volumes and not is_url(output):
        log.warning("No volume holds %s, so each pod's work would be lost; add --volume", output)
    mounts = {f"data-{number}": _mount(volume) for number, volume in enumerate(volumes)}
    limits = {"memory": memory, **({"nvidia.com/gpu": gpus} if gpus else {})}
    container = {
        "name": "scan",
        "image": image,
        "command": ["synthsieve"],
        "args": [argument.replace("$", "$$") for argument in arguments],  # or $(NAME) would be expanded
        "env": [{"name": variable, "value": value} for variable, value in log_format().items()],
        "envFrom": [{"secretRef": {"name": secret}} for secret in secrets],
        "resources": {"requests": {"cpu": str(threads), **limits}, "limits": limits},
        "volumeMounts": [{"name": volume, "mountPath": path} for volume, (_, path) in mounts.items()],
        **({"workingDir": mounts["data-0"][1]} if mounts else {}),
    }
    claims = [{"name": volume, "persistentVolumeClaim": {"claimName": claim}} for volume, (claim, _) in mounts.items()]
    rules = [
        {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]},
        {"action": "FailJob", "onExitCodes": {"operator": "In", "values": [_WRONG_USAGE]}},
    ]
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name},
        "spec": {
            "completionMode": "Indexed",
            "completions": tasks,
            "parallelism": parallelism or tasks,
            "backoffLimitPerIndex": retries,
            "podFailurePolicy": {"rules": rules},
            "template": {"spec": {"restartPolicy": "Never", "containers": [container], "volumes": claims}},
        },
    }


def _mount(volume: str) -> tuple[str, str]:
    claim, _, path = volume.partition(":")
    if not claim or not PurePosixPath(path).is_absolute():
        raise UsageError(f"--volume {volume}: write CLAIM:/absolute/path")
    return claim, path
