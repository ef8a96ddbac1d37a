"""The files that tools leave beside data, and that are no data themselves.

A name that records could have too, such as `state.json`, is never enough: the content must be the tool's.
"""

import json
import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import Any

from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.writing.saved_datasets import is_map_cache

_TOOL_FOLDERS = re.compile(r"(?:^|/)(?:\.git|\.draft-[^/]*|\.cache/huggingface/(?:download|upload|trees))(?:/|$)")
_NEVER_DATA = re.compile(
    r"_SUCCESS|_(common_)?metadata|_(started|committed)_\d+|\..*\.crc|\.git(attributes|ignore|keep)"
    r"|\.DS_Store|Thumbs\.db|desktop\.ini|CACHEDIR\.TAG",
    re.IGNORECASE,
)
_CARDS = re.compile(r"(README|LICEN[CS]E|NOTICE)(\.md|\.txt)?", re.IGNORECASE)
_CHECKPOINT = re.compile(r"(?P<folder>(?:.*/)?)\.ipynb_checkpoints/(?P<stem>[^/]*)-checkpoint(?P<suffix>\.[^/.]*)?")
_APPLE_DOUBLE = b"\0\x05\x16\x07"
_OFFICE_LOCK_SIZES = (162, 165)
_MOST_STATE_BYTES = 64 << 20
_STATE_FILES = ("state.json", "dataset_dict.json")
_INFO_FILES = ("dataset_info.json", "dataset_infos.json")  # the hub has these beside other formats too
_INFO_KEYS = {
    *("description", "citation", "homepage", "license", "features", "post_processed", "supervised_keys"),
    *("task_templates", "builder_name", "dataset_name", "config_name", "version", "splits", "download_checksums"),
    *("download_size", "post_processing_size", "dataset_size", "size_in_bytes"),
}


def is_tool_folder(path: str) -> bool:
    """Return whether the path ends with a folder that holds nothing but a tool's own files."""
    return any(match.end() == len(path) for match in _TOOL_FOLDERS.finditer(path))


def is_card(file: DataFile) -> bool:
    return _CARDS.fullmatch(posixpath.basename(file.name)) is not None


def side_files(files: Sequence[DataFile], *, of_reference: bool) -> set[str]:
    """Return the names of the side files among these. A file of a known format that the user named is never one."""
    by_name = {file.name: file for file in files}
    saved = {posixpath.dirname(file.name) for file in files if file.format == "arrow"}
    saved |= {posixpath.dirname(folder) for folder in saved}
    elsewhere = () if of_reference else _INFO_FILES
    sides = set()
    for file in files:
        states = _STATE_FILES + _INFO_FILES if posixpath.dirname(file.name) in saved else elsewhere
        if (file.inside is not None or not file.format) and _is_side(file, by_name, states):
            sides.add(file.name)
    return sides


def _is_side(file: DataFile, others: Mapping[str, DataFile], states: Sequence[str]) -> bool:
    """`states` are the names that the `datasets` library may have written in this file's folder."""
    name = posixpath.basename(file.name)
    if file.inside and (file.inside.endswith("/") or _TOOL_FOLDERS.search(file.inside)):
        return True
    if _NEVER_DATA.fullmatch(name) or (name.startswith("~$") and file.size in _OFFICE_LOCK_SIZES):
        return True
    try:
        if name.startswith("._"):
            with file.open() as stored:
                return stored.read(len(_APPLE_DOUBLE)) == _APPLE_DOUBLE
        if name in states and file.size <= _MOST_STATE_BYTES and file.format != "special":
            with file.open() as stored:
                content = json.load(stored)
            return all(map(_is_state, content.values() if name == "dataset_infos.json" else [content]))
        if checkpoint := _CHECKPOINT.fullmatch(file.name):  # one that differs from its original holds other text
            original = others.get("".join(checkpoint.groups("")))
            return original is not None and original.size == file.size > 0 and original.sha256() == file.sha256()
        return is_map_cache(file)
    except Exception:  # then it is read as data, which says what is wrong with it
        return False


def _is_state(content: Any) -> bool:
    """Return whether this is one object with only the keys that the `datasets` library writes."""
    return isinstance(content, dict) and all(key in _INFO_KEYS or key.startswith("_") for key in content)
