"""What a binary value is: text, a known kind of media, a digest, or unknown.

A wrong guess of "media" would let text pass unread. So only signatures that no text begins with count, and formats
that carry text (PDF, ZIP, DICOM, compressed data) are unknown. General file-type libraries are looser: to them
"BMW" begins a bitmap.
"""

from typing import NamedTuple

import polars as pl

from synthsieve.corpus.content.unscanned import AUDIO, DIGEST, IMAGE, UNKNOWN_BYTES, VIDEO

_SIGNATURE_BYTES = 16
# Patterns for the first bytes, in hexadecimal. The first kind that matches counts.
_SIGNATURES = {
    IMAGE: (
        "89504e470d0a1a0a",  # PNG
        "ffd8ff",  # JPEG
        "474946383[79]61..[01]",  # GIF
        "52494646.{8}57454250",  # WebP
        "424d.{8}00000000.{8}(0c|28|34|38|40|6c|7c)00",  # BMP
        "49492[ab]00|4d4d002[ab]",  # TIFF
        "0000000c(6a5020|4a584c)200d0a870a",  # JPEG 2000, JPEG XL
        "000000..66747970(617669|686569|6d696631)",  # AVIF, HEIF
    ),
    AUDIO: (
        "(52494646|52463634).{8}57415645",  # WAV
        "664c6143[08]0",  # FLAC
        "4f67675300",  # Ogg
        "4944330[234]00|fff[b3a2]|ffe[32]",  # MP3
        "fff[19]",  # AAC
        "464f524d.{8}4149464[63]",  # AIFF
        "000000..667479704d344[12]",  # M4A
        "4d54686400000006",  # MIDI
    ),
    VIDEO: (
        "000000..66747970",  # MP4, QuickTime
        "1a45dfa3",  # Matroska, WebM
        "52494646.{8}41564920",  # AVI
        "000001b[a3]",  # MPEG
        "464c5601",  # FLV
    ),
    UNKNOWN_BYTES: (
        "255044462d",  # PDF, which can be mostly ASCII around compressed text
        "1f8b080[08]|28b52ffd",  # gzip and zstd, which can be as short as a digest
    ),
}
_WIDE_TEXT = "^(fffe)?([2-7].0[04]){4}|^(feff)?(0[04][2-7].){4}"  # UTF-16, which can be as short too
_DIGEST_SIZES = (*range(17), 20, 28, 32, 48, 64)  # numbers and UUIDs; MD5, SHA-1 and SHA-2
_NOT_TEXT = r"[\x00-\x08\x0e-\x1a\x1c-\x1f\ufffd]"


class Sorted(NamedTuple):
    """For each value its text, or else why it is not scanned. A null has neither."""

    text: pl.Series
    why: pl.Series


def sort_bytes(values: pl.Series) -> Sorted:
    """Return the text of the values of which nine tenths are UTF-8 text, and the kind of the others."""
    start = values.bin.head(_SIGNATURE_BYTES).bin.encode("hex")
    signed = pl.coalesce(
        pl.when(start.str.contains(f"^({'|'.join(patterns)})")).then(pl.lit(kind))
        for kind, patterns in _SIGNATURES.items()
    )
    kind = pl.select(signed).to_series()
    text = _decoded(pl.select(pl.when(kind.is_null()).then(values)).to_series())

    unpadded = text.str.strip_chars_end("\0")
    is_text = 10 * unpadded.str.count_matches(_NOT_TEXT).cast(pl.Int64) <= unpadded.str.len_chars()
    is_digest = values.bin.size().is_in(_DIGEST_SIZES) & ~start.str.contains(_WIDE_TEXT)
    is_digest &= kind.ne_missing(UNKNOWN_BYTES)  # a digest may begin like media by chance
    other = pl.when(is_digest).then(pl.lit(DIGEST)).otherwise(kind.fill_null(UNKNOWN_BYTES))
    why = pl.when(values.is_not_null() & ~is_text.fill_null(False)).then(other)
    return Sorted(*pl.select(text=pl.when(is_text).then(unpadded), why=why))


def _decoded(values: pl.Series) -> pl.Series:
    """Return the values as text, with U+FFFD for the bytes that are not UTF-8."""
    try:
        return values.cast(pl.String)
    except (pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError):
        return pl.Series(
            [None if value is None else value.decode(errors="replace") for value in values], dtype=pl.String
        )
