"""Finding, loading and recognising a sentence-transformers model. Only `load_model` imports torch."""

import hashlib
import math
import os
import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from synthsieve.errors import SieveError
from synthsieve.index.semantic.default_models import ENGLISH, MULTILINGUAL, DefaultFiles, read_default
from synthsieve.support.directory import located
from synthsieve.support.models import broken_model, require_vocabulary
from synthsieve.support.threads import one_torch_thread

ENGLISH_MODEL, MULTILINGUAL_MODEL = ENGLISH.name, MULTILINGUAL.name

_MODEL_FILES = (".json", ".txt", ".model", ".safetensors", ".bin")
_LOADING = threading.Lock()


@dataclass(frozen=True)
class ModelSource:
    """name: a hub name, or a folder's absolute path. revision: the hub's commit, if one is wanted or known."""

    name: str
    revision: str | None = None

    @classmethod
    def named(cls, name: str) -> "ModelSource":
        """Return the source that the user means by this hub name or path."""
        path = Path(name).expanduser()
        if path.is_absolute() or name.startswith(".") or os.path.isdir(located(path)):  # noqa: PTH112
            return cls(str(Path(located(path)).resolve()))
        return cls(name)

    def folder(self) -> Path | None:
        """Return the folder of the model's files, or None if they are not on this machine."""
        if Path(self.name).is_absolute():
            return Path(self.name) if os.path.isdir(self.name) else None  # noqa: PTH112
        from huggingface_hub import try_to_load_from_cache

        cache = os.environ.get("SENTENCE_TRANSFORMERS_HOME")
        for name in (self.name,) if "/" in self.name else (f"sentence-transformers/{self.name}", self.name):
            for file in ("modules.json", "config.json"):
                try:
                    if isinstance(found := try_to_load_from_cache(name, file, cache, self.revision), str):
                        return Path(found).parent
                except (OSError, ValueError):  # not a name that the hub could have; loading says so
                    return None
        return None

    def files_digest(self) -> str | None:
        """Return a digest of the model's files, or None if they cannot be read.

        Equal digests mean the same model, but a model that is saved again has another.
        """
        if (folder := self.folder()) is None:
            return None
        try:
            paths = sorted(
                path for path in (*folder.glob("*"), *folder.glob("[0-9]*/*")) if path.suffix in _MODEL_FILES
            )
            return _digest(tuple((path, path.stat().st_ctime_ns) for path in paths))
        except OSError:
            return None


@lru_cache(maxsize=8)
def _digest(files: tuple[tuple[Path, int], ...]) -> str:
    """Return one digest of the files. Each comes with the time of its last change, for the cache's key."""
    digest = hashlib.sha256()
    for path, _ in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def default_files(source: ModelSource) -> DefaultFiles | None:
    """Return the model's files if it is a default one. If they are not all here, sentence-transformers fetches them."""

    def read() -> DefaultFiles | None:
        folder, digest = source.folder(), source.files_digest()
        with _LOADING:
            return read_default(folder, digest) if folder and digest else None

    _no_tokenizer_threads()
    if files := read():
        return files
    load_model(source)
    return read()


def weights_digest(source: ModelSource) -> str:
    """Return the digest by which an index knows its model, however that was saved."""
    return (default_files(source) or load_model(source)).weights


def _no_tokenizer_threads() -> None:
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")  # the runner supplies the threads


@dataclass(frozen=True)
class Model:
    """A `SentenceTransformer`, in the fastest precision that its device has, and the digest of its weights."""

    network: Any
    weights: str


def load_model(source: ModelSource, device: str = "cpu", *, wide: bool = False) -> Model:
    """Return the model, in float32 if `wide`. A process keeps its last two, so that indexing and scanning share one."""
    folder = source.folder()
    with _LOADING, one_torch_thread():
        return _load(source.name, folder.name if folder else source.revision, source.files_digest(), device, wide)


@lru_cache(maxsize=2)
def _load(name: str, revision: str | None, files: str | None, device: str, wide: bool) -> Model:
    """Return the model, loaded and checked. `files` is there for the cache's key."""
    local = Path(name).is_absolute()
    if local and files is None:
        raise _cannot_load(name, "no such folder, or it cannot be read")
    _no_tokenizer_threads()
    import torch
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    had_bar = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        # What is on this machine is used without asking the hub, unless its download was cut short.
        for offline in (True,) if local else (True, False):
            try:
                network = SentenceTransformer(
                    name, device="cpu", revision=None if local else revision, local_files_only=offline
                )
                require_vocabulary(network.tokenizer)  # a model of images has no tokenizer
                break
            except Exception as error:  # each library under it has errors of its own
                reason = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        else:
            raise _cannot_load(name, reason)
    finally:
        if had_bar:
            logging.enable_progress_bar()  # type: ignore[no-untyped-call]
    digest = hashlib.sha256(" ".join(str(getattr(module, "pooling_mode", "")) for module in network).encode())
    largest = 0.0
    for parameter in network.float().parameters():
        weights = parameter.detach().contiguous().numpy()
        digest.update(weights.data)
        extreme = max(-float(weights.min(initial=0)), float(weights.max(initial=0)))  # NaN if any is
        if not math.isfinite(extreme):
            raise broken_model(name, "has weights that are NaN or infinite")
        largest = max(largest, extreme)
    precision = _fastest_precision(device)
    if wide or largest > torch.finfo(precision).max:
        precision = torch.float32
    return Model(network.to(device, precision).eval(), digest.hexdigest())


def bare_tokenizer(network: Any) -> Any:
    """Return the `tokenizers.Tokenizer` of a `SentenceTransformer`."""
    return getattr(network.tokenizer, "backend_tokenizer", network.tokenizer)


def _fastest_precision(device: str) -> Any:
    import torch

    if device != "cpu":
        return torch.float16
    # Without instructions of its own, bfloat16 is slower than float32.
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def _cannot_load(name: str, reason: str) -> SieveError:
    return SieveError(
        f"cannot load the model {name} ({reason}); pass a sentence-transformers name or folder with --model, "
        "or leave paraphrase out with --checks"
    )


def describe_model(source: ModelSource) -> dict[str, Any]:
    """Return what an index records of its model."""
    weights = weights_digest(source)  # first, as this may fetch the files
    folder = None if Path(source.name).is_absolute() else source.folder()
    revision = folder and folder.name
    return {"name": source.name, "revision": revision, "files": source.files_digest(), "weights": weights}


def matching_source(recorded: dict[str, Any], name: str | None) -> ModelSource:
    """Return the model for a scan, which must be the index's. If its files are the very same, it is not loaded yet."""
    source = ModelSource(recorded["name"], recorded["revision"])
    if name is not None and (given := ModelSource.named(name)).name != source.name:
        source = given
    files = source.files_digest()
    if (files is None or files != recorded["files"]) and weights_digest(source) != recorded["weights"]:
        raise SieveError(
            f"{source.name} is not the model that the index was built with ({recorded['name']}, revision "
            f"{recorded['revision'] or recorded['weights'][:12]}); use that model, or build the index again"
        )
    return source
