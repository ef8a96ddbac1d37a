"""What a user can say about reading, and the limits that hold whatever they say."""

import hashlib
import io
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from synthsieve.errors import UsageError
from synthsieve.support.directory import located

MAX_RECORD_BYTES = 64 << 20
MAX_RECORD_STRINGS = 1_000_000
MAX_DEPTH = 100
TOO_LARGE = f"the record is over the limit of {MAX_RECORD_BYTES >> 20} MiB; split it"
TOO_MANY = f"the record is over the limit of {MAX_RECORD_STRINGS:,} strings, or of their paths' size; split it"
TOO_DEEP = f"the record is nested over the limit of {MAX_DEPTH} levels; flatten it"

_REFERENCE_ENCODING = "--reference-encoding"
NAMED_FORMATS = ("parquet", "arrow", "json", "csv", "tsv", "text")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Field names match in any letter case.

    fields: scan only these, and all that is nested under them.
    id_field: where a record's id is; by default the first of `usual_ids` that it has.
    columns: top-level or dotted names, to be given typed in `Batch.columns`.
    encoding: that of the text files. encoding_option: the option that sets it, for messages to name.
    reference_encoding: that of the files that the corpus is compared with; see `for_other_side`.
    from_older_run: the options are those of a run of release 0.2.0; see `inputs.older_runs`.
    exclude: patterns of files and folders to leave out.
    reference: leave the id out of the strings, and take office documents too.
    scalars: if not 0, fill `Batch.scalars`. Of the numbers in a list it gets the whole ones of so many digits or more.
    opaque: fill `Batch.opaque`.
    format: of standard input, and of files whose names don't tell.
    tokenizer: the name or folder of the tokenizer that decodes columns of token ids.
    tokenizer_sha256: filled in for a local tokenizer, so that stored work is not reused once it has changed.
    as_stored: give strings as stored, without decoding the escapes of embedded JSON.
    columns_only: nothing needs `Batch.strings`. They are still read, so that damage is noticed.
    """

    fields: tuple[str, ...] = ()
    id_field: str | None = None
    columns: tuple[str, ...] = ()
    encoding: str = "utf-8"
    encoding_option: str = "--encoding"
    reference_encoding: str = "utf-8"
    from_older_run: bool = False
    exclude: tuple[str, ...] = ()
    reference: bool = False
    format: str | None = None
    usual_ids: tuple[str, ...] = ("id", "custom_id")
    scalars: int = 0
    opaque: bool = False
    as_stored: bool = False
    columns_only: bool = False
    tokenizer: str | None = None
    tokenizer_sha256: str | None = None

    def __post_init__(self) -> None:
        for name in ("fields", "columns", "exclude", "usual_ids"):
            value = getattr(self, name)
            object.__setattr__(self, name, (value,) if isinstance(value, str) else tuple(dict.fromkeys(value)))
        if self.tokenizer and Path(located(self.tokenizer)).exists():  # `show` and `merge` may run in another folder
            object.__setattr__(self, "tokenizer", str(Path(located(self.tokenizer)).resolve()))
        if self.tokenizer and not self.tokenizer_sha256 and (file := tokenizer_file(self.tokenizer)):
            with suppress(OSError):  # loading it will fail too, and say why
                object.__setattr__(self, "tokenizer_sha256", hashlib.sha256(file.read_bytes()).hexdigest())
        _require_known(self.encoding, self.encoding_option)
        _require_known(self.reference_encoding, _REFERENCE_ENCODING)
        if self.format not in (None, *NAMED_FORMATS):
            raise UsageError(f"--format {self.format} is unknown; choose from {', '.join(NAMED_FORMATS)}")

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "ReadOptions":
        """Return the options that a summary gives as `settings.read`. Release 0.2.0 had one encoding for both sides."""
        options = cls(**stored)
        if "reference_encoding" in stored:
            return options
        return replace(options, reference_encoding=options.encoding, from_older_run=True)

    def for_other_side(self, **options: Any) -> "ReadOptions":
        """Return options for what the corpus is compared with: a reference, allowed text, terms or real records.

        Nothing that narrows the corpus applies there, unless it is given again in `options`.
        """
        return ReadOptions(
            encoding=self.reference_encoding,
            encoding_option=_REFERENCE_ENCODING,
            from_older_run=self.from_older_run,
            tokenizer=self.tokenizer,
            tokenizer_sha256=self.tokenizer_sha256,
            **options,
        )

    @property
    def id_fields(self) -> tuple[str, ...]:
        return (self.id_field,) if self.id_field else self.usual_ids


def tokenizer_file(name: str) -> Path | None:
    """Return the file of a local tokenizer, or None if the name is one on the Hugging Face hub."""
    path = Path(name)
    if path.is_dir():
        return path / "tokenizer.json"
    return path if path.exists() else None


def _require_known(encoding: str, option: str) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except LookupError:
        raise UsageError(f"{option} {encoding} is unknown; try utf-16, cp1252 or gb18030") from None
