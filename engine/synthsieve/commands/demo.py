"""A small sample with one copy, one paraphrase and one collapsed batch. All its text is model-written."""

import json
import random
from collections.abc import Iterable
from pathlib import Path

from synthsieve.planting import typos
from synthsieve.results.result import ScanResult
from synthsieve.run.scan import scan
from synthsieve.support.folders import new_folder, write_manifest

REFERENCE = {
    "board-minutes": (
        "The board agreed to close the northern warehouse by the end of March and to move its stock to the coastal "
        "depot. Forty-two staff will be offered relocation, and no announcement is to be made before the lease "
        "negotiation ends."
    ),
    "case-note": (
        "The patient, a retired welder, was admitted with chest pain after shovelling snow. An angiogram showed a "
        "blocked artery, and surgeons placed two stents the same evening."
    ),
    "incident-report": (
        "An expired certificate on the payment gateway rejected every card transaction for fifty minutes on Friday. "
        "The alert went to a mailbox that nobody reads."
    ),
}

_PARAPHRASE = (
    "A retired welder came into hospital with chest pain after clearing snow with a shovel. The angiogram revealed "
    "an obstructed artery, so the surgeons inserted two stents that evening."
)
_CLEAN = (
    "Sourdough rises slowly because wild yeast is less vigorous than the kind sold in packets.",
    "To reverse a linked list, walk it once and point each node at the one you just left.",
    "Tides are strongest at new and full moon, when the sun and the moon pull along one line.",
    "A sonnet has fourteen lines, and its argument usually turns after the eighth.",
    "Water tomato plants at the base in the morning, since wet leaves invite blight.",
    "In chess, a rook is worth most on an open file, where no pawn stands in its way.",
)
_TOPICS = ("sleep", "exercise", "reading", "saving", "cooking", "walking", "planning", "stretching", "tidying", "rest")
_PRAISE = ("Great", "Good", "Excellent", "Wonderful", "Fine", "Lovely")


def run_demo(output: str | Path, *, overwrite: bool = False) -> ScanResult:
    """Write `reference.jsonl` and `corpus.jsonl` to a folder, and run the default scan into `run` beside them."""
    output = Path(output)
    with new_folder(output, "demo", "demo.json", overwrite=overwrite) as draft:
        _write(draft / "reference.jsonl", ({"id": name, "text": text} for name, text in REFERENCE.items()))
        _write(draft / "corpus.jsonl", sample_records())
        (draft / "run").mkdir()
        write_manifest(draft / "demo.json", "demo", {})
    return scan(output / "corpus.jsonl", output / "run", reference=output / "reference.jsonl")


def sample_records() -> list[dict[str, str]]:
    copy = f"Here is an example of company news. {typos(REFERENCE['board-minutes'], 0.03, random.Random(1))} Enjoy!"
    collapsed = [
        f"{praise} question! There are many benefits of {topic}. It is important to remember that small steps every "
        "day add up, and that consistency is the key to lasting success. I hope this helps!"
        for topic in _TOPICS
        for praise in _PRAISE
    ]
    batches = {"varied-model": [*_CLEAN[:3], copy, *_CLEAN[3:], _PARAPHRASE], "collapsed-model": collapsed}
    texts = [(model, text) for model, batch in batches.items() for text in batch]
    return [
        {"id": f"sample-{row}", "generator_model_id": model, "text": text} for row, (model, text) in enumerate(texts)
    ]


def _write(path: Path, records: Iterable[dict[str, str]]) -> None:
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
