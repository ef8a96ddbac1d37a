"""Values that are content though they are no text: media, arrays of samples or pixels, and undecoded token ids.

They are given as hashes, and only if the options ask for them. Arrays of other numbers, such as embeddings and
scores, are derived from a record and are left out.
"""

import re
from functools import lru_cache

from synthsieve.corpus.content.strings import Strings

MEDIA_NAMES = "(?:image|img|photo|picture|audio|wav|waveform|speech|sound|video)s?"

_ARRAY = re.compile(rf"(?i)(^|[._])({MEDIA_NAMES}|pixels|pixel_values|input_(values|features))(\.array|\[\d+\])*$")


@lru_cache(maxsize=1 << 14)
def names_media_array(path: str) -> bool:
    """Return whether a list of numbers at this path is an image or a recording."""
    return bool(_ARRAY.search(path))


def hashed(values: Strings) -> Strings:
    """Return the values that are not null, each with its hash in place of a text."""
    present = values.where(values.text.is_not_null().to_numpy())
    return present._replace(text=present.text.hash())
