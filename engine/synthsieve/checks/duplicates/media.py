"""What a record holds besides text: images, sound and token ids, and the names of such files.

Records that differ in any of these are no duplicates, however alike their words. Media are compared byte for byte.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.corpus.batch import Batch
from synthsieve.corpus.content.opaque import MEDIA_NAMES
from synthsieve.corpus.content.roles import INPUT, OUTPUT
from synthsieve.support.columns import Flags
from synthsieve_kernels.bleu.tokens import Hashes

_ENDINGS = "jpe?g|png|gif|webp|bmp|tiff?|avif|heic|dcm|svg|wav|mp3|flac|ogg|opus|m4a|aac|mp4|mov|avi|mkv|webm"
_FILE = rf"(?i)^data:(image|audio|video)/|^[^\n]{{1,1000}}\.({_ENDINGS})([?#]\S*)?$"
_FILE_FIELD = r"(?i)(file|file_?name|path)s?(\[\d+\])?$"
_NO_WORDS = r"^[!-~]+$"  # under the name of a medium, this is a key or base64, and no caption
_FILE_IN_TAG = r"<(?:img|image|audio|video)(?:>[^<\s]+</| [^<>]*src=[^<>]+>)|!\[[^\]]*\]\([^)\s]+\)"
_FIELD = (
    rf"(?i)(^|[._])({MEDIA_NAMES})(\[\d+\])*([._]?(url|uri|path|file|file_?name|id|data|base64|b64)s?(\[\d+\])*)*$"
    r"|(source|inline_?data)\.data$"
)


class Media(NamedTuple):
    """`digests` has one for each record, 0 if it has no media. `strings` marks those that only stand for some."""

    digests: Hashes
    strings: Flags


def media_of(batch: Batch, names: pl.Series, is_prose: Flags, is_id: Flags) -> Media:
    """Return the batch's media. `names` are its distinct fields, and the flags are for its strings."""
    (record, role), path, texts = batch.records_and_roles, batch.paths[0], batch.strings["text"]
    stands_for_media = np.zeros(len(record), np.bool_)
    named = np.flatnonzero(names.str.contains(_FIELD).to_numpy()[path])
    stands_for_media[named] = texts.gather(named).str.contains(_NO_WORDS).to_numpy()
    may_be_file = ~is_prose | names.str.contains(_FILE_FIELD).to_numpy()[path]
    unsure = np.union1d(named, np.flatnonzero(may_be_file & ~is_id & (role != OUTPUT)))
    stands_for_media[unsure] |= texts.gather(unsure).str.contains(_FILE).to_numpy()

    # Where the bytes are there, the name of the file that they came from says nothing more.
    has_bytes = np.bincount(batch.opaque["record"], minlength=len(batch.records)) > 0
    is_origin = has_bytes[record] & names.str.ends_with(".path").to_numpy()[path]
    values = [batch.opaque]
    if len(references := np.flatnonzero(stands_for_media & ~is_origin)):
        values.append(batch.strings[references].select("record", "field", hash=pl.col("text").hash()))
    if len(inputs := np.flatnonzero(role == INPUT)):
        tags = batch.strings[inputs].filter(pl.col("text").str.contains(_FILE_IN_TAG))
        values.append(tags.select("record", "field", hash=pl.col("text").str.extract_all(_FILE_IN_TAG).hash()))
    digests = np.zeros(len(batch.records), np.uint64)
    if len(found := pl.concat(values)):
        hashes = found.select(pl.col("field").str.to_lowercase(), "hash").hash_rows()
        np.add.at(digests, found["record"].to_numpy(), hashes.to_numpy())
    return Media(digests, stands_for_media)
