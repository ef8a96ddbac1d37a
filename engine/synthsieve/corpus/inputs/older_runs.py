"""Release 0.2.0 read a file that looked like UTF-8 as UTF-8, whatever `--encoding` said, and kept no note of it.

The rows and offsets that its runs hold for such a file do not fit the file as it is decoded today.
"""

import codecs

from synthsieve.corpus.chunks import Damaged
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.streams import compression_of, is_utf8, is_wide, through
from synthsieve.corpus.options import ReadOptions


def refuse_if_read_otherwise(file: DataFile, options: ReadOptions) -> None:
    """Raise if these are the options of such a run, and it may have taken the file for UTF-8."""
    if not options.from_older_run or is_utf8(options.encoding) or file.format not in ("json", "csv", "tsv", "text"):
        return
    beyond_ascii = undecoded = zeros = 0
    with file.open() as stored, through(compression_of(stored), stored) as stream:
        for text in codecs.iterdecode(iter(lambda: stream.read(1 << 20), b""), "utf-8", "replace"):
            beyond_ascii += len(text) - len(text.encode("ascii", "ignore"))
            undecoded += text.count("\ufffd")
            zeros += text.count("\0")
    is_mostly_utf8 = beyond_ascii > 2 * undecoded
    is_ascii_named_wide = file.size and not (beyond_ascii or zeros) and is_wide(options.encoding)
    if is_mostly_utf8 or is_ascii_named_wide:
        raise Damaged(f"release 0.2.0 scanned it as UTF-8, in spite of --encoding {options.encoding}; scan it again")
