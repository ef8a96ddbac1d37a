"""What takes a value's place: the name of its kind, or a pseudonym that only the key's holder can work out."""

import base64
import hmac
import os
from functools import lru_cache
from pathlib import Path

from synthsieve.errors import SieveError, UsageError
from synthsieve.privacy.personal.finder import Finder

KEY_VARIABLE = "SYNTHSIEVE_MASK_KEY"
_LEAST_KEY_BYTES = 16  # with a key that can be guessed, so can every phone number
_MOST_KEY_BYTES = 4000
_NUMBERS = 10**15  # all of which a 64-bit float holds exactly


def read_key(key: str | bytes | None, key_file: str | Path | None, pseudonyms: bool) -> bytes | None:
    """None for redaction."""
    if key is not None and key_file is not None:
        raise UsageError("give a key or a key file, not both")
    if key_file is not None:
        try:
            with Path(key_file).open("rb") as file:
                key = file.read(2 * _MOST_KEY_BYTES)
        except OSError as error:  # not named: it may be the key itself, given by mistake
            raise SieveError(f"the key file cannot be read ({error.strerror}); check --key-file") from None
    elif key is None and pseudonyms and not (key := os.environ.get(KEY_VARIABLE)):
        raise UsageError(f"pseudonyms need a secret key; pass --key-file or set {KEY_VARIABLE}")
    if key is None:
        return None
    secret = os.fsencode(key).removeprefix(b"\xef\xbb\xbf").strip()
    if not _LEAST_KEY_BYTES <= len(secret) <= _MOST_KEY_BYTES:
        raise UsageError(f"the key must have {_LEAST_KEY_BYTES} to {_MOST_KEY_BYTES} bytes; try: openssl rand -hex 32")
    return secret


class StandIns:
    def __init__(self, finder: Finder, key: bytes | None) -> None:
        self._finder, self._key = finder, key
        self._digests = lru_cache(maxsize=1 << 16)(self._digest)

    def text(self, kind: str, value: str) -> str:
        """It holds nothing that JSON or CSV would have to escape."""
        if self._key is None:
            return f"[{kind.upper()}]"
        return f"[{kind.upper()}_{base64.b32encode(self._digests(kind, value))[:13].decode().lower()}]"

    def number(self, kind: str, value: str) -> int | None:
        """For a value that is stored as a number. Negative, so that it is nobody's real one."""
        return None if self._key is None else -1 - int.from_bytes(self._digests(kind, value)[:8]) % (_NUMBERS - 1)

    def _digest(self, kind: str, value: str) -> bytes:
        message = f"{kind}\0{self._finder.canonical(kind, value)}"
        return hmac.digest(self._key or b"", message.encode(), "sha256")
