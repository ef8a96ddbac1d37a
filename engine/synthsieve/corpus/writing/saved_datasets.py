"""The files beside the Arrow shards of a folder that Hugging Face's `save_to_disk` wrote.

`Dataset.map` stores its result there as `cache-*.arrow`, and finds it again by the fingerprint in `state.json`. So a
copy with other records gets another fingerprint.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.metadata import INFO_FILE, SPLITS_FILE, STATE_FILE, side_files
from synthsieve.corpus.writing.screening import Screen, json_object

_CACHE = re.compile(r"cache-[\w-]+\.arrow")
_SHARDS, _FINGERPRINT = "_data_files", "_fingerprint"
_PLAIN_STATE: dict[str, Any] = {
    "_format_columns": None,
    "_format_kwargs": {},
    "_format_type": None,
    "_output_all_columns": False,
    "_split": None,
}


def is_saved_shard(file: DataFile) -> bool:
    return STATE_FILE in side_files(file)


def is_map_cache(file: DataFile) -> bool:
    """Return whether this is a result of `Dataset.map` that was found beside a dataset, and is no shard of it."""
    if file.inside is None or not _CACHE.fullmatch(_stored_name(file)):
        return False
    sides = side_files(file)
    return bool(sides) and _stored_name(file) not in _listed(json_object(sides.get(STATE_FILE, b"")) or {})


def saved_split(shard: DataFile) -> str | None:
    """Return the name of the split of a DatasetDict that this shard belongs to, if it does."""
    if (content := side_files(shard).get(SPLITS_FILE)) is None:
        return None
    folder = PurePosixPath(str(shard.location)).parent.name
    return folder if folder in _splits(content) else None


def write_side_files(
    shards: Iterable[tuple[DataFile, str]],
    folder: Path,
    *,
    reshaped: bool = False,
    screens: Mapping[str, Screen | None],
) -> None:
    """Write what `load_from_disk` needs for these files, each with its path under `folder`, once all are there.

    It names only the shards and splits that were written. reshaped: the shards have other columns than they had.
    screens: that of each shard that has one, by its path.
    """
    datasets: dict[PurePosixPath, list[tuple[DataFile, Path]]] = defaultdict(list)
    for file, name in shards:
        if file.format == "arrow" and (folder / name).exists():
            datasets[PurePosixPath(name).parent].append((file, folder / name))
    splits: dict[PurePosixPath, list[tuple[int, str]]] = defaultdict(list)
    for place, members in datasets.items():
        first, path = members[0]
        sides, screen = side_files(first), screens.get(str(place / path.name))
        if (info := json_object(sides.get(INFO_FILE, b""))) is not None:
            _write(folder / place / INFO_FILE, screen.dataset_info(info) if screen else info, reshaped)
        if (state := json_object(sides.get(STATE_FILE, b""))) is not None:
            _write(folder / place / STATE_FILE, _new_state(state, members, screen), reshaped)
        if place.name and (split := saved_split(first)):
            splits[place.parent].append((_splits(sides[SPLITS_FILE]).index(split), place.name))
    for place, names in splits.items():
        _write(folder / place / SPLITS_FILE, {"splits": [name for _, name in sorted(names)]}, reshaped=False)


def _new_state(state: dict[str, Any], members: list[tuple[DataFile, Path]], screen: Screen | None) -> dict[str, Any]:
    written = {_stored_name(file): path for file, path in members}
    paths = [written[name] for name in _listed(state) if name in written] or list(written.values())
    fingerprint = hashlib.sha256()
    for path in paths:
        with path.open("rb") as shard:
            fingerprint.update(hashlib.file_digest(shard, "sha256").digest())
    kept = {key: state[key] for key in _PLAIN_STATE if key in state and (not screen or screen.passes_json(state[key]))}
    shards = [{"filename": path.name} for path in paths]
    return {_SHARDS: shards, _FINGERPRINT: fingerprint.hexdigest()[:16], **_PLAIN_STATE, **kept}


def _write(path: Path, content: dict[str, Any], reshaped: bool) -> None:
    if reshaped:  # `datasets` then takes the columns from the shards
        content = {key: None if key in ("features", "_format_columns") else value for key, value in content.items()}
    path.write_text(json.dumps(content, indent=2))


def _listed(state: dict[str, Any]) -> list[str]:
    shards = state.get(_SHARDS)
    return (
        [str(shard.get("filename")) for shard in shards if isinstance(shard, dict)] if isinstance(shards, list) else []
    )


def _splits(content: bytes) -> list[Any]:
    splits = (json_object(content) or {}).get("splits")
    return splits if isinstance(splits, list) else []


def _stored_name(file: DataFile) -> str:
    return str(file.location).rpartition("/")[2]
