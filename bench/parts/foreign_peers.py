"""Peers whose requirements conflict with ours. This runs in their environment, with JSON in and JSON out."""

import gc
import json
import sys
import tempfile
import time
from pathlib import Path


def presidio(texts: list[str]) -> float:
    """Return the lesser CPU time of two passes of the recognisers for our kinds, with no NLP engine."""
    import tldextract
    from presidio_analyzer import predefined_recognizers

    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)  # its own list, not a download
    kinds = ("Email", "Phone", "CreditCard", "Iban", "UsSsn", "Ip")
    recognisers = [getattr(predefined_recognizers, f"{kind}Recognizer")() for kind in kinds]
    gc.disable()
    seconds = []
    for _ in range(2):
        started = time.process_time()
        for text in texts:
            for recogniser in recognisers:
                recogniser.analyze(text, recogniser.supported_entities, None)
        seconds.append(time.process_time() - started)
    return min(seconds)


def sdmetrics(folder: str) -> tuple[float, float]:
    """Return the CPU time and the score of `DCROverfittingProtection`, which is handed frames."""
    import pandas as pd
    from sdmetrics.single_table import DCROverfittingProtection

    train, corpus, holdout = (pd.read_parquet(f"{folder}/{name}.parquet") for name in ("train", "corpus", "holdout"))
    kinds = {name: "numerical" if dtype.kind in "iuf" else "categorical" for name, dtype in train.dtypes.items()}
    metadata = {"tables": {"table": {"columns": {name: {"sdtype": kind} for name, kind in kinds.items()}}}}
    started = time.process_time()
    score = DCROverfittingProtection.compute(train, corpus, holdout, metadata, "table")
    return time.process_time() - started, score


def semhash(texts: list[str]) -> tuple[float, list[int]]:
    """Return the CPU time to deduplicate at a cosine of 0.95, with the model loaded, and the rows that go."""
    from semhash import SemHash
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    records = [{"text": text, "row": str(row)} for row, text in enumerate(texts)]
    started = time.process_time()
    result = SemHash.from_records(records, columns=["text"], model=model).self_deduplicate(threshold=0.95)
    return time.process_time() - started, [int(found.record["row"]) for found in result.filtered]


def decon(job: dict) -> tuple[list[tuple[int, int]], float]:
    """Return the pairs of a text and an item that decon flags, and its CPU time less that for a single text."""
    import decon

    def detect(texts: list[str]) -> tuple[list[tuple[int, int]], float]:
        items = [
            {"eval_key": "all", "eval_instance_index": number, "doc_id": number + 1, "split": "test"}
            | {"question": question, "fingerprint": str(number)}
            | ({"answer": answer} if answer else {})
            for number, (question, answer) in enumerate(job["items"])
        ]
        with tempfile.TemporaryDirectory() as scratch:
            corpus, evals, report = (Path(scratch, name) for name in ("corpus", "evals", "report"))
            for folder, records in ((corpus, [{"text": text} for text in texts]), (evals, items)):
                folder.mkdir()
                (folder / "all.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
            started = time.process_time()
            decon.detect(decon.Config(str(corpus), str(evals), str(report), worker_threads=1, **job["options"]))
            seconds = time.process_time() - started
            flags = [json.loads(line) for path in report.rglob("*.jsonl") for line in path.read_bytes().splitlines()]
        return [(flag["training_line"], flag["eval_instance_index"]) for flag in flags], seconds

    pairs, seconds = min((detect(job["texts"]) for _ in range(2)), key=lambda result: result[1])
    return pairs, seconds - detect(job["texts"][:1])[1]


if __name__ == "__main__":
    peer = {"presidio": presidio, "sdmetrics": sdmetrics, "decon": decon, "semhash": semhash}[sys.argv[1]]
    print(json.dumps(peer(json.load(sys.stdin))))
