"""The folders that jobs write: outputs, local or at a URL, their drafts, and scratch space."""

from synthsieve.support.folders.atomic import new_file, not_written
from synthsieve.support.folders.drafts import (
    FILTER_FILE,
    SHARDS_MANIFEST,
    SUMMARY_FILE,
    holds_only_results,
    make_private,
    new_folder,
    one_at_a_time,
    refuse_unusable,
    write_manifest,
)
from synthsieve.support.folders.places import (
    entries_in,
    file_system,
    make_remote_parent,
    plain_place,
    read_output,
    remote_errors,
    remove_remote,
    require_utf8,
)
from synthsieve.support.folders.scratch import discard, remove_abandoned, remove_own_scratch, scratch_folder
from synthsieve.support.urls import is_url

__all__ = [
    "FILTER_FILE",
    "SHARDS_MANIFEST",
    "SUMMARY_FILE",
    "discard",
    "entries_in",
    "file_system",
    "holds_only_results",
    "is_url",
    "make_private",
    "make_remote_parent",
    "new_file",
    "new_folder",
    "not_written",
    "one_at_a_time",
    "plain_place",
    "read_output",
    "refuse_unusable",
    "remote_errors",
    "remove_abandoned",
    "remove_own_scratch",
    "remove_remote",
    "require_utf8",
    "scratch_folder",
    "write_manifest",
]
