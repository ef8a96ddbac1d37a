"""Peers whose requirements conflict with ours. This runs in their environment, with JSON in and JSON out."""

import gc
import json
import sys
import time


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


if __name__ == "__main__":
    peer = {"presidio": presidio, "sdmetrics": sdmetrics, "semhash": semhash}[sys.argv[1]]
    print(json.dumps(peer(json.load(sys.stdin))))
