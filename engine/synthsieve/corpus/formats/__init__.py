"""One module per stored format, imported when first needed.

Each has `read(stream, request)`, which gives chunks, and most a `Writer` that takes them back.
"""

from collections.abc import Iterator
from importlib import import_module
from typing import Any, BinaryIO

import polars as pl

from synthsieve.corpus.chunks import Chunk, Damaged, Request, Writer
from synthsieve.corpus.inputs.files import PACKED, DataFile
from synthsieve.corpus.inputs.older_runs import refuse_if_read_otherwise
from synthsieve.corpus.inputs.streams import compression_of, not_encoded, through
from synthsieve.corpus.options import ReadOptions
from synthsieve.errors import SieveError

_OFFICE = ("docx", "pdf", "xlsx")


def read_chunks(file: DataFile, request: Request) -> Iterator[tuple[Chunk, int]]:
    """Yield each chunk, and how far into the stored bytes the reader is. Whatever goes wrong raises `Damaged`."""
    line = 1 if file.format in ("json", "csv", "tsv") else None  # where the next chunk starts, if the file has lines
    if request.lines:
        line = request.lines.first
    try:
        if isinstance(file.held, pl.DataFrame | pl.LazyFrame):
            yield from _module("frame").read(file.held, request)
            return
        if file.format == "special":
            raise Damaged("not a regular file; leave it out with --exclude")
        request = request._replace(options=file.stored_with(request.options))
        refuse_if_read_otherwise(file, request.options)
        with file.open() as stored, through(compression_of(stored), stored) as stream:
            if file.format is None:
                raise Damaged("the format is not known; name it with --format or leave the file out with --exclude")
            if file.format in _OFFICE and not request.options.reference:
                raise Damaged("this format is read only as a reference; convert it or leave it out with --exclude")
            if not file.size and file.name.lower().rpartition(".")[2] in PACKED:
                raise EOFError
            for chunk in _module(file.format).read(stream, request):
                if line and chunk.lines is not None and chunk.rows:
                    line = int(chunk.lines[-1]) + 1
                yield chunk, stored.tell()
    except Damaged:
        raise
    except Exception as error:  # a damaged file can make a library raise anything
        unopened = isinstance(error, FileNotFoundError | PermissionError | IsADirectoryError)
        raise Damaged(_cause(error, file, request.options), None if unopened else line) from None


def new_writer(file: DataFile, stream: BinaryIO, first: Chunk, options: ReadOptions) -> Writer:
    writer: Writer = _module(str(file.format)).Writer(stream, first, file.stored_with(options))
    return writer


def _module(name: str) -> Any:
    return import_module(f"{__name__}.{name}")


def _cause(error: Exception, file: DataFile, options: ReadOptions) -> str:
    """Return what went wrong and what to do, without the library's own message, which may quote the text."""
    if isinstance(error, SieveError):
        return str(error)
    if isinstance(error, ImportError) and file.format in _OFFICE:
        return f"reading .{file.format} needs {error.name}; run: pip install 'synthsieve[documents]'"
    if isinstance(error, UnicodeError) and file.format not in ("parquet", "arrow", *_OFFICE):
        return not_encoded(options)
    if isinstance(error, OSError) and error.errno:
        return f"cannot be read ({error.strerror}); mend that or leave it out with --exclude"
    if isinstance(error, EOFError):
        return "the file is cut short; copy it again"
    if file.format == "frame":
        return f"cannot be collected as Arrow data ({type(error).__name__}); check the query and the column types"
    return f"the file is cut short, damaged or not {file.format} data ({type(error).__name__}); copy it again"
