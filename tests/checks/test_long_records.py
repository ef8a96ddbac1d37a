"""One very long record takes memory in proportion to its size, and is read to its end."""

import base64
import json
import random
import subprocess
import sys

import pytest

import samples
import synthsieve
import tiny_models
from synthsieve.privacy.personal import candidates

MEGABYTES = 16
SECRET = samples.prose(random.Random(1), 60)

# Linux gives the peak of this program alone in VmHWM; `getrusage` would count that of the process that started it.
PROGRAM = """
import re, sys, synthsieve
def peak_after(corpus):
    kinds = synthsieve.scan(corpus, index=sys.argv[1], device="cpu", threads=1).findings["kind"]
    assert {"copy", "email"} <= set(kinds), kinds
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1000
before = peak_after(sys.argv[2])
print(peak_after(sys.argv[3]) - before)
"""
FILLINGS = {
    "base64": lambda size: base64.b64encode(random.Random(0).randbytes(size * 3 // 4)).decode(),
    "U+FDFA": lambda size: "\ufdfa" * (size // 3),
}


@pytest.mark.parametrize("filling", FILLINGS)
def test_peak_memory(filling, tmp_path, monkeypatch):
    """60 MB may take 1.5 GB, of which the program itself has a quarter of a gigabyte: 21 bytes for each."""
    synthsieve.build_index([SECRET], tmp_path / "index", model=tiny_models.embedder(tmp_path / "model"))
    paths = [tmp_path / "short.jsonl", tmp_path / "long.jsonl"]
    for path, size in zip(paths, (1_200_000, MEGABYTES * 1_000_000), strict=True):
        text = f"{FILLINGS[filling](size)} {SECRET} Write to maria@corp-mail.cn"
        path.write_text(json.dumps({"text": text}, ensure_ascii=False) + "\n")
    monkeypatch.setenv("MALLOC_MMAP_THRESHOLD_", str(8 << 20))  # freed buffers go back, as they do at the full size
    done = subprocess.run([sys.executable, "-c", PROGRAM, tmp_path / "index", *paths], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) < 21 * MEGABYTES


@pytest.mark.parametrize("round_bytes", [97, 256, 1000])
def test_personal_data_is_found_alike_however_a_long_stretch_is_cut(round_bytes, monkeypatch):
    rng = random.Random(0)
    values = ["maria@corp-mail.cn", "SSN: 536-90-4399", "4532 0151 1283 0366", "99994532015112830366", "地址", "é" * 9]
    texts = [", ".join(rng.choices(values, k=count)) for count in (2, 150, 1, 3, 90)]
    whole = synthsieve.scan(texts, checks="pii").findings
    monkeypatch.setattr(candidates, "_ROUND_BYTES", round_bytes)
    monkeypatch.setattr(candidates, "_OVERLAP", 150)
    assert synthsieve.scan(texts, checks="pii").findings.equals(whole)
    assert {*whole["kind"]} >= {"email", "ssn", "card"}
