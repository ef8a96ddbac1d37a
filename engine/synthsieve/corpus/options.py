"""What a user can say about reading, and the limits that hold whatever they say."""

import io
from dataclasses import dataclass
from pathlib import Path

from synthsieve.errors import UsageError

MAX_RECORD_BYTES = 64 << 20
MAX_RECORD_STRINGS = 1_000_000
MAX_DEPTH = 100
TOO_LARGE = f"the record is over the limit of {MAX_RECORD_BYTES >> 20} MiB; split it"
TOO_MANY = f"the record is over the limit of {MAX_RECORD_STRINGS:,} strings, or of their paths' size; split it"
TOO_DEEP = f"the record is nested over the limit of {MAX_DEPTH} levels; flatten it"

NAMED_FORMATS = ("parquet", "arrow", "json", "csv", "tsv", "text")


@dataclass(frozen=True)
class ReadOptions:
    """Field names match in any letter case.

    fields: scan only these, and all that is nested under them.
    id_field: where a record's id is; by default the first of `usual_ids` that it has.
    columns: top-level or dotted names, to be given typed in `Batch.columns`.
    exclude: patterns of files and folders to leave out.
    reference: leave the id out of the strings, and take office documents too.
    scalars: if not 0, fill `Batch.scalars`. Of the numbers in a list it gets the whole ones of so many digits or more.
    format: of standard input, and of files whose names don't tell.
    tokenizer: the name or folder of the tokenizer that decodes columns of token ids.
    as_stored: give strings as stored, without decoding the escapes of embedded JSON.
    columns_only: nothing needs `Batch.strings`. They are still read, so that damage is noticed.
    """

    fields: tuple[str, ...] = ()
    id_field: str | None = None
    columns: tuple[str, ...] = ()
    encoding: str = "utf-8"
    exclude: tuple[str, ...] = ()
    reference: bool = False
    format: str | None = None
    usual_ids: tuple[str, ...] = ("id", "custom_id")
    scalars: int = 0
    as_stored: bool = False
    columns_only: bool = False
    tokenizer: str | None = None

    def __post_init__(self) -> None:
        for name in ("fields", "columns", "exclude", "usual_ids"):
            value = getattr(self, name)
            object.__setattr__(self, name, (value,) if isinstance(value, str) else tuple(dict.fromkeys(value)))
        if self.tokenizer and Path(self.tokenizer).exists():  # `show` and `merge` may run in another folder
            object.__setattr__(self, "tokenizer", str(Path(self.tokenizer).resolve()))
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except LookupError:
            raise UsageError(f"--encoding {self.encoding} is unknown; try utf-16, cp1252 or gb18030") from None
        if self.format not in (None, *NAMED_FORMATS):
            raise UsageError(f"--format {self.format} is unknown; choose from {', '.join(NAMED_FORMATS)}")

    @property
    def id_fields(self) -> tuple[str, ...]:
        return (self.id_field,) if self.id_field else self.usual_ids
