"""The decisions that `filter` keeps for later runs, and finding those that cover a run's holds.

The table has a *fingerprint* in place of each question: a hash of its identity under a random key. The key is in a
second file, which only its owner can read. So the table alone gives away no value, however few there are to try.
The key also vouches for the table, whose every change shows.

A kept decision covers a hold with the same fingerprint, if the hold's span in the reference lies within its own.
Of several, the latest counts.
"""

import hashlib
import hmac
import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from synthsieve.audit.entries import output_place
from synthsieve.decisions.holds import KEY, REJECT
from synthsieve.decisions.identities import Identifier
from synthsieve.errors import SieveError
from synthsieve.support.directory import located
from synthsieve.support.folders import FILTER_FILE, entries_in, is_url, new_file, read_output

KEPT_FILE, KEY_FILE, DECISIONS_FILE = "kept_decisions.parquet", "kept_decisions.key", "decisions.parquet"

RULING = pl.Schema({"decision": pl.String, "reviewer": pl.String, "reason": pl.String, "date": pl.String})
KEPT = pl.Schema({"fingerprint": pl.Binary(), "start": pl.Int64(), "end": pl.Int64(), **RULING})

_FORMAT_VERSION = 1
_KEY_BYTES, _FINGERPRINT_BYTES = 32, 16
# Code points by which a span may stand out at either end. A match takes in the word or two around it that happen to
# agree, so no two are quite the same. Both together stay under the 32 bytes of the shortest copy.
_SLACK = 15
_BLOCK = 1024  # code points; spans are only compared with the decisions that touch the block of their middle
_SPAN = [*KEY, "start", "end"]


@dataclass(frozen=True)
class Kept:
    """Decisions from earlier runs. table: KEPT, under any of the `keys`. files: `name` and `sha256` of each source."""

    table: pl.DataFrame
    keys: tuple[bytes, ...]
    files: list[dict[str, str]]

    def rulings(self, holds: pl.DataFrame, identifier: Identifier) -> pl.DataFrame:
        """Return the columns of RULING for each of the holds, null where no decision covers it."""
        if self.table.is_empty():
            return RULING.to_frame().clear(len(holds))
        spans = holds.select(_SPAN).unique()
        known = spans.join(_fingerprints(identifier.identities(spans), self.keys), KEY)
        blocks = pl.int_ranges(pl.col("start") // _BLOCK, pl.col("end") // _BLOCK + 1)
        decided = self.table.with_columns(block=blocks).explode("block")
        middle = (pl.col("start") + pl.col("end")) // (2 * _BLOCK)
        covered = (
            known.with_columns(block=middle)
            .join(decided, ["fingerprint", "block"], suffix="_decided")
            .filter(
                pl.col("start") >= pl.col("start_decided") - _SLACK, pl.col("end") <= pl.col("end_decided") + _SLACK
            )
        )
        latest = covered.sort("date", pl.col("decision") == REJECT, "reviewer", "reason").unique(_SPAN, keep="last")
        return holds.select(_SPAN).join(latest, _SPAN, "left", maintain_order="left").select(RULING.names())

    def adding(self, decided: pl.DataFrame, identifier: Identifier) -> "Kept":
        """Return these decisions and those on some holds, which have the columns of RULING."""
        keys = self.keys or (secrets.token_bytes(_KEY_BYTES),)
        spans = _joined_spans(decided)
        new = spans.join(_fingerprints(identifier.identities(spans), keys[:1]), KEY).select(KEPT.names())
        table = pl.concat((self.table, new)).sort("date", pl.col("decision") == REJECT)
        return Kept(table.unique(["fingerprint", "start", "end"], keep="last").sort(pl.all()), keys, self.files)

    def joined(self, other: "Kept") -> "Kept":
        """Return the decisions of both."""
        keys = tuple(dict.fromkeys((*self.keys, *other.keys)))
        return Kept(pl.concat((self.table, other.table)), keys, self.files + other.files)

    def write(self, folder: Path) -> None:
        self.table.write_parquet(folder / KEPT_FILE)
        content = {
            "format_version": _FORMAT_VERSION,
            "keys": [key.hex() for key in self.keys],
            "seal": _seal(self.keys, (folder / KEPT_FILE).read_bytes()),
        }
        with new_file(folder / KEY_FILE, private=True) as file:
            file.write(json.dumps(content).encode())


def filter_folder(path: str | Path) -> str | Path | None:
    """Return the output of `filter` that a `--decisions` names, itself or by a file in it. None means a review file."""
    parent, _, name = str(path).rpartition("/")
    if name in (KEPT_FILE, KEY_FILE, DECISIONS_FILE, FILTER_FILE):
        return parent or "."
    is_folder = not name.lower().endswith((".csv", ".tsv", ".xlsx")) if is_url(path) else Path(path).is_dir()
    return path if is_folder else None


def read_kept(paths: Sequence[str | Path]) -> Kept:
    """Return the decisions that these outputs of `filter` keep. Raise SieveError if one has none, or was changed."""
    kept = Kept(KEPT.to_frame(), (), [])
    for path in paths:
        folder = filter_folder(path if is_url(path) else located(path))
        if folder is None or KEPT_FILE not in entries_in(folder):
            raise SieveError(
                f"{path} keeps no decisions; name the folder that `filter --decisions` wrote. "
                "If release 0.2 wrote it, scan and decide again"
            )
        stored = read_output(folder, KEPT_FILE)
        keys = tuple(_keys_for(stored, folder))
        source = {"name": output_place(folder), "sha256": hashlib.sha256(stored).hexdigest()}
        kept = kept.joined(Kept(pl.read_parquet(stored), keys, [source]))
    return kept


def _keys_for(table: bytes, folder: str | Path) -> list[bytes]:
    """Return the keys in a folder, if they vouch for these bytes of its table."""
    try:
        content = json.loads(read_output(folder, KEY_FILE))
        if content["format_version"] > _FORMAT_VERSION:
            raise SieveError(f"{folder}: its decisions are newer than this release reads; upgrade synthsieve")
        keys = [bytes.fromhex(key) for key in content["keys"]]
        if hmac.compare_digest(content["seal"], _seal(keys, table)):
            return keys
    except (ValueError, KeyError, TypeError, IndexError):
        pass
    raise SieveError(f"{folder}: {KEPT_FILE} and {KEY_FILE} do not agree, so one was changed; put both back")


def _seal(keys: Sequence[bytes], table: bytes) -> str:
    return hmac.digest(b"seal" + b"".join(keys), table, "sha256").hex()


def _fingerprints(identities: pl.DataFrame, keys: Sequence[bytes]) -> pl.DataFrame:
    """Return KEY and `fingerprint` for each identity under each key."""
    texts = [identity.encode() for identity in identities["identity"]]
    hashes = [hmac.digest(key, text, "sha256")[:_FINGERPRINT_BYTES] for key in keys for text in texts]
    questions = pl.concat((identities.clear(), *[identities] * len(keys))).select(KEY)
    return questions.with_columns(fingerprint=pl.Series(hashes, dtype=pl.Binary))


def _joined_spans(decided: pl.DataFrame) -> pl.DataFrame:
    """Return KEY, `start`, `end` and RULING for each stretch that a question's decided holds cover without a gap."""
    alike = [*KEY, *RULING]
    spans = decided.select(*alike, "start", "end").unique().sort(*alike, "start")
    opens = (pl.col("start") > pl.col("end").cum_max().shift().over(alike)).fill_null(True)
    stretches = spans.with_columns(stretch=opens.cum_sum()).group_by(*alike, "stretch")
    return stretches.agg(pl.col("start").min(), pl.col("end").max()).drop("stretch")
