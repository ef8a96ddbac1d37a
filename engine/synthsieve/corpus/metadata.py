"""The free text that a file carries outside its records: in its schema, its footer and its dataset's side files."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import polars as pl
import pyarrow as pa

from synthsieve.corpus.chunks import Damaged
from synthsieve.corpus.fields import is_text
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.streams import compression_of, head, through
from synthsieve.support.folders import is_url

PLACE = "<metadata"  # how the `field` of a finding in metadata starts
STATE_FILE, INFO_FILE, SPLITS_FILE = "state.json", "dataset_info.json", "dataset_dict.json"
ENUM_KEYS = (b"_PL_ENUM_VALUES", b"_PL_ENUM_VALUES2")  # under which Polars keeps an Enum's categories
EXTENSION_KEYS = (b"ARROW:extension:name", b"ARROW:extension:metadata")

_SHORTEST_NUMBER = 9  # digits from which a number may be an identifier, not a size or a count
_CATEGORY_SIZE = re.compile(rb"(\d{1,9});")


def metadata_of(file: DataFile) -> list[tuple[str, str]]:
    """Return the place, such as `<metadata 3>`, and the text of each different piece. No record is read.

    Raises Damaged if the metadata cannot be read.
    """
    try:
        texts = set(_texts_of(file))
    except Damaged:
        raise
    except Exception as error:  # a damaged file can make a library raise anything, and quote its text
        raise Damaged(f"its metadata cannot be read ({type(error).__name__}); copy the file again") from None
    return [(f"{PLACE} {number}>", text) for number, text in enumerate(sorted(filter(str.strip, texts)))]


def metadata_digest(of_each_file: Iterable[list[tuple[str, str]]]) -> str:
    """Return a summary's `metadata.sha256`, given what `metadata_of` gave for each of its inputs, in their order.

    No input's own digest covers its side files, so this is how `filter` knows that they are the ones that were scanned.
    """
    digest = hashlib.sha256()
    for pieces in of_each_file:
        digest.update(json.dumps(pieces).encode())
    return digest.hexdigest()


def stored_schema(file: DataFile) -> pa.Schema | None:
    """Return the schema of a Parquet or Arrow file, with all its key-values. Other formats have none."""
    if file.format not in ("parquet", "arrow"):
        return None
    with file.open() as stored, through(compression_of(stored), stored) as stream:
        if file.format == "arrow":
            return (pa.ipc.open_file if head(stream, 6) == b"ARROW1" else pa.ipc.open_stream)(stream).schema
        import pyarrow.parquet as pq

        parquet = pq.ParquetFile(stream)
        schema = parquet.schema_arrow
        pairs = {**(parquet.metadata.metadata or {}), **(schema.metadata or {})}
        pairs.pop(b"ARROW:schema", None)  # the schema itself, in base64
        return schema.with_metadata(pairs)


def side_files(shard: DataFile) -> dict[str, bytes]:
    """Return the content of the files that Hugging Face's `save_to_disk` wrote for an Arrow shard, by their names."""
    if shard.format != "arrow" or shard.location is None or (is_url(shard.location) and "?" in shard.location):
        return {}
    found: dict[str, bytes] = {}
    for name, levels_up in ((STATE_FILE, 1), (INFO_FILE, 1), (SPLITS_FILE, 2)):
        if name == SPLITS_FILE and STATE_FILE not in found:
            break
        try:
            with replace(shard, location=f"{shard.location.rsplit('/', levels_up)[0]}/{name}").open() as stored:
                found[name] = stored.read()
        except (FileNotFoundError, IsADirectoryError):
            continue
    return found


def fields_in(fields: Iterable[pa.Field]) -> Iterator[pa.Field]:
    """Yield the fields, and those nested in them at any depth."""
    for field in fields:
        yield field
        kind = field.type
        while isinstance(kind, pa.BaseExtensionType | pa.DictionaryType):
            kind = kind.value_type if isinstance(kind, pa.DictionaryType) else kind.storage_type
        yield from fields_in(kind.field(number) for number in range(kind.num_fields))


def extension_pairs(kind: pa.DataType) -> dict[bytes, bytes]:
    """Return an extension type as the key-values that a process sees which has not registered it."""
    if not isinstance(kind, pa.BaseExtensionType):
        return {}
    if isinstance(kind, pa.ExtensionType):
        details = kind.__arrow_ext_serialize__()
    else:  # one of Arrow's own, which every process knows
        details = json.dumps([getattr(kind, name, None) for name in ("type_name", "vendor_name", "dim_names")]).encode()
    return dict(zip(EXTENSION_KEYS, (kind.extension_name.encode(), details), strict=True))


def texts_in_pair(key: bytes, value: bytes) -> list[str]:
    """Return the texts of one key-value."""
    categories = enum_categories(value) if key in ENUM_KEYS else None
    return [key.decode(errors="replace"), *(texts_in(value) if categories is None else categories)]


@lru_cache(maxsize=8)  # the shards of a dataset share their metadata
def texts_in(value: bytes) -> tuple[str, ...]:
    """Return the keys, strings and long numbers of a JSON value. Any other value is one text."""
    text = value.decode(errors="replace")
    try:
        # As pairs, since a dict would hide the first of two members with one key.
        content = json.loads(text, object_pairs_hook=list, parse_int=_long_number, parse_float=lambda _: None)
    except (ValueError, RecursionError):
        return (text,)
    return tuple(dict.fromkeys(_strings(content)))


def enum_categories(value: bytes) -> list[str] | None:
    """Return the categories in a value such as `3;low4;high`, or None if it has another form."""
    categories, at = [], 0
    while size := _CATEGORY_SIZE.match(value, at):
        at = size.end() + int(size[1])
        categories.append(value[size.end() : at].decode(errors="replace"))
    return categories if at == len(value) else None


def _texts_of(file: DataFile) -> Iterator[str]:
    schema = _frame_schema(file.held) if file.format == "frame" else stored_schema(file)
    if schema is None:
        return
    yield from _texts_in_pairs(schema.metadata or {})
    for field in fields_in(schema):
        yield from _texts_in_pairs(field.metadata or {})
        yield from _texts_in_pairs(extension_pairs(field.type))
        if is_text(field.name):  # a file with no records still has its names
            yield field.name
    for content in side_files(file).values():
        yield from (text for text in texts_in(content) if not _is_shard_name(text))


def _is_shard_name(text: str) -> bool:
    """A state lists every shard, which would make the texts of a dataset grow with the square of their number."""
    return re.fullmatch(r"data-\d{5}-of-\d{5}\.arrow", text) is not None


def _frame_schema(frame: Any) -> pa.Schema | None:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return pl.DataFrame(schema=frame.collect_schema()).select(pl.exclude(pl.Object)).to_arrow().schema
    schema = getattr(frame, "schema", None)
    return schema if isinstance(schema, pa.Schema) else None


def _texts_in_pairs(pairs: Mapping[bytes, bytes]) -> Iterator[str]:
    for key, value in pairs.items():
        yield from texts_in_pair(key, value)


def _long_number(digits: str) -> str | None:
    return digits if len(digits) >= _SHORTEST_NUMBER else None


def _strings(content: Any) -> Iterator[str]:
    waiting = [content]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value.encode(errors="replace").decode()  # JSON can spell a lone surrogate
        elif isinstance(value, list | tuple):
            waiting.extend(value)
