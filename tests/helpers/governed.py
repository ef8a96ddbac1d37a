"""Records with provenance, and a registry for them."""

import random

import samples

STAMP = {
    "generator_model_id": "acme/writer",
    "generator_model_version": "2.0",
    "generation_temperature": 0.8,
    "generation_prompt_hash": "9f86d081884c7d65",
    "generation_timestamp": "2025-03-04T10:15:00Z",
    "generated_by": "data team",
    "base_dataset": "tickets",
    "base_dataset_version": "7",
    "seed": 42,
}
REGISTRY = """
[[generator]]
id = "acme/writer"
version = "1.0"
status = "superseded"
since = 2025-01-01
licence = "Apache-2.0"

[[generator]]
id = "acme/writer"
version = "2.0"
status = "active"
licence = "Apache-2.0"
"""


def texts(count, seed=0, words=30):
    rng = random.Random(seed)
    return [samples.prose(rng, words) for _ in range(count)]


def stamped(*changes):
    """A record for each dict of changes. None removes a field."""
    records = [{"text": text, **STAMP, **change} for text, change in zip(texts(len(changes)), changes, strict=True)]
    return [{key: value for key, value in record.items() if value is not None} for record in records]
