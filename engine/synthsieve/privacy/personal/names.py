"""Names, places and addresses, from a token-classification model.

A text of any length is read whole, in windows that overlap; each token takes its label from the window in which it
has the most context. A word has the label of its first token.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, cycle
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from synthsieve.errors import SieveError
from synthsieve.privacy.personal.rules.addresses import STREETS
from synthsieve.privacy.personal.spans import hits_frame, pattern_hits
from synthsieve.support.devices import Devices
from synthsieve.support.directory import located
from synthsieve.support.feeder import feeder_for
from synthsieve.support.models import broken_model, require_vocabulary
from synthsieve.support.threads import one_torch_thread
from synthsieve_kernels.texts import Ints

_KINDS = {
    "person": r"PER|PERSON|(?:FIRST|LAST|MIDDLE|GIVEN|SUR|FULL)?_?NAME",
    "place": r"LOC|LOCATION|GPE|CITY|STATE|COUNTRY",
    "address": r"(?:STREET_?)?ADDRESS|STREET|BUILDING_?NUM(?:BER)?|(?:ZIP|POST(?:AL)?)_?CODE",
}
# Labels that stand for some people or some part of a name. A model that has one does not give those the label above.
_OTHER_PEOPLE = (
    r"(?:NAME_?)?(?:PATIENT|STAFF|DOCTOR|PHYSICIAN|NURSE|HCW|CUSTOMER|CLIENT|EMPLOYEE|STUDENT|RELATIVE)(?:_?NAME)?"
    r"|(?:FAMILY|MAIDEN|NICK|PERSON)_?NAME|(?:FIRST|LAST|GIVEN|SUR)_?NAME_?\d"
)
# Most models know places but not house numbers.
_ADDRESS = (
    rf"(?-u:\b)[0-9]{{1,5}}[A-Za-z]?,? (?:(?:\p{{Lu}}[\p{{L}}.'-]*|[0-9]+(?:st|nd|rd|th)) ){{1,3}}(?:{STREETS})"
    r"(?-u:\b)(?:\.?,? (?:Apt|Suite|Unit)\.? ?[0-9]+[A-Za-z]?)?"
    r"|\p{Lu}[\p{L}-]*(?:stra(?:ß|ss)e|str\.|weg|gasse|platz|straat|laan|gatan|vägen|veien|vej) [0-9]{1,4}[a-z]?"
    r"|(?-u:\b)[0-9]{1,4},? (?:[Rr]ue|avenue|boulevard|chemin) (?:(?:de|du|des|la) )*"
    r"\p{Lu}[\p{L}-]*(?: \p{Lu}[\p{L}-]*)*"
    r"|(?:Calle|Rua|Via|Avenida) (?:(?:de|del|da|do|la) )*(?:\p{Lu}[\p{L}-]*,? ){1,3}[0-9]{1,4}"
    r"|P\.? ?O\.? Box [0-9]+"
)
_WINDOW, _OVERLAP, _PAD_TO = 256, 32, 16  # tokens
_TOKENS_PER_CALL = {"cpu": 4096, "cuda": 65536}
_CHARS_PER_ROUND = 1 << 18
_LOADING = Lock()


class _Tokens(NamedTuple):
    """Those of all texts, end to end."""

    text: Ints
    ids: Ints
    spans: Ints
    words: Ints


def _require_people(model: str, entities: list[str]) -> None:
    """Refuse a model whose labels for people are unknown: the names that it finds would be passed over."""
    known = [entity for entity in entities if re.fullmatch(_KINDS["person"], entity)]
    unknown = [entity for entity in entities if re.fullmatch(_OTHER_PEOPLE, entity)]
    if unknown or not known:
        listed = ", ".join(sorted({*(unknown or entities)} - {"O"})[:12])
        raise SieveError(
            f"the model {model} has labels that are not known to stand for people ({listed}); rename those that do "
            "to PER in its config.json, or set model under [pii] to another NER model"
        )


class NameFinder:
    def __init__(self, model: str, devices: Devices) -> None:
        self._name, self._devices = model, devices.gpus() or ["cpu"]
        self.device = self._devices[0].partition(":")[0]
        config = self._load("AutoConfig")
        labels = [str(config.id2label[number]).upper() for number in range(len(config.id2label))]
        entities = [re.sub("^[BIESLU]-", "", label) for label in labels]
        _require_people(model, entities)
        kinds = [[re.fullmatch(form, entity) for form in _KINDS.values()] for entity in entities]
        self._kinds = np.array([next((at for at, match in enumerate(row) if match), -1) for row in kinds])
        self._opens = np.array([label.startswith(("B-", "S-", "U-")) for label in labels])
        self._window = min(_WINDOW, getattr(config, "max_position_embeddings", _WINDOW) - 4)
        self._overlap = min(_OVERLAP, self._window // 4)
        self._tokenizer = self._load("AutoTokenizer").backend_tokenizer
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()

    def _load(self, loader: str) -> Any:
        os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")  # the runner supplies the threads
        import transformers

        transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]

        def load(**options: bool) -> Any:
            folder = Path(located(Path(self._name).expanduser()))
            loaded = getattr(transformers, loader).from_pretrained(
                str(folder) if folder.is_dir() else self._name, **options
            )
            require_vocabulary(loaded)
            return loaded

        with suppress(Exception):  # what is on this machine is used without asking the hub
            return load(local_files_only=True)
        try:
            return load()
        except Exception as error:  # each library under it has errors of its own
            reason = str(error).strip().partition("\n")[0][:200] or type(error).__name__
            raise SieveError(
                f"cannot load the model {self._name} ({reason}); set model under [pii] to a NER model's name or "
                "folder, or leave names out"
            ) from None

    @cached_property
    def _networks(self) -> Iterator[tuple[str, Any]]:
        """Each device and its model, by turns. In 32 bits, so that a label does not depend on its neighbours."""
        load = partial(self._load, "AutoModelForTokenClassification")
        return cycle([(device, load().float().to(device).eval()) for device in self._devices])

    def find(self, texts: pl.Series) -> pl.DataFrame:
        rows = texts.str.contains(r"\p{L}").arg_true().to_numpy()
        rounds = np.cumsum(texts.gather(rows).str.len_chars().to_numpy(), dtype=np.int64) // _CHARS_PER_ROUND
        found = [pattern_hits(texts, "address", _ADDRESS)]
        for chosen in np.split(rows, np.flatnonzero(np.diff(rounds)) + 1):
            if len((tokens := self._tokens(texts.gather(chosen).to_list(), chosen)).ids):
                found.append(self._entities(tokens, self._labels(tokens)))
        return pl.concat(found)

    def _tokens(self, texts: list[str], rows: Ints) -> _Tokens:
        encoded = self._tokenizer.encode_batch(texts, add_special_tokens=False)
        ids, spans, words = (
            np.array([*chain.from_iterable(getattr(text, part) for text in encoded)], np.int64)
            for part in ("ids", "offsets", "word_ids")
        )
        return _Tokens(np.repeat(rows, [len(text) for text in encoded]).astype(np.int64), ids, spans, words)

    def _labels(self, tokens: _Tokens) -> Ints:
        firsts = np.flatnonzero(np.diff(tokens.text, prepend=-1))
        ends, step = np.append(firsts[1:], len(tokens.ids)), self._window - 2 * self._overlap
        counts = -(-(ends - firsts) // step)
        first, end = np.repeat(firsts, counts), np.repeat(ends, counts)
        kept = first + (np.arange(len(first)) - np.repeat(np.cumsum(counts) - counts, counts)) * step
        start, stop = np.maximum(kept - self._overlap, first), np.minimum(kept + step + self._overlap, end)
        widths, labels = -(-(stop - start + 2) // _PAD_TO) * _PAD_TO, np.zeros(len(tokens.ids), np.int64)
        for width in np.unique(widths).tolist():
            alike = np.flatnonzero(widths == width)
            for part in np.array_split(alike, -(-len(alike) * width // _TOKENS_PER_CALL[self.device])):
                positions = start[part, None] - 1 + np.arange(width)
                guesses = self._guesses(tokens.ids.take(positions, mode="clip"), stop[part] - start[part])
                own = (positions >= kept[part, None]) & (positions < np.minimum(kept + step, end)[part, None])
                labels[positions[own]] = guesses[own]
        return labels

    def _guesses(self, ids: Ints, sizes: Ints) -> Ints:
        """Row i has sizes[i] tokens from its second column on."""
        import torch

        opening, *_, closing = self._tokenizer.encode("a").ids
        seen = np.arange(ids.shape[1]) <= sizes[:, None] + 1
        ids[:, 0], ids[np.arange(len(ids)), sizes + 1] = opening, closing
        with _LOADING:
            device, network = next(self._networks)

        def run() -> Any:
            with torch.inference_mode(), one_torch_thread():
                given = (torch.from_numpy(array).to(device) for array in (ids * seen, seen.astype(np.int64)))
                return network(*given).logits.cpu().numpy()

        try:
            logits = run() if device == "cpu" else feeder_for(device).call(run)
        except torch.OutOfMemoryError:
            raise SieveError(f"{device} has too little free memory for names; use --device cpu") from None
        if not np.isfinite(logits[seen]).all():
            raise broken_model(self._name, "gives NaN or infinity")
        return np.asarray(logits.argmax(-1))

    def _entities(self, tokens: _Tokens, labels: Ints) -> pl.DataFrame:
        new_text = np.diff(tokens.text, prepend=-1) != 0
        heads = np.flatnonzero(new_text | (np.diff(tokens.words, prepend=-1) != 0))
        starts, ends = tokens.spans[heads, 0], tokens.spans[np.append(heads[1:], len(labels)) - 1, 1]
        kinds = self._kinds[labels[heads]]
        after_space = starts > np.append(0, ends[:-1])
        changes = new_text[heads] | (np.diff(kinds, prepend=-2) != 0) | (self._opens[labels[heads]] & after_space)
        firsts = np.flatnonzero(changes)
        lasts = np.append(firsts[1:], len(heads)) - 1
        firsts, lasts = firsts[kinds[firsts] >= 0], lasts[kinds[firsts] >= 0]
        kind = pl.Series(list(_KINDS)).gather(kinds[firsts])
        return hits_frame(tokens.text[heads[firsts]], starts[firsts], ends[lasts], kind, np.zeros(len(firsts), bool))
