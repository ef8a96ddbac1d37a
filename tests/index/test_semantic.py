"""The paraphrase part of an index, with the real model."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import synthsieve
from synthsieve.errors import SieveError
from synthsieve.index.semantic.encoder import Encoder
from synthsieve.index.semantic.language import is_english
from synthsieve.index.semantic.model import ENGLISH_MODEL, ModelSource, default_files, load_model
from synthsieve_kernels.normalise import normalise
from synthsieve_kernels.texts import pack

SECRET = "Auditors found that the finance manager had embezzled three million dollars by issuing false invoices."
REWORDED = "By writing fake invoices the finance manager embezzled $3 million, the auditors discovered."


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return synthsieve.build_index([SECRET], tmp_path_factory.mktemp("index"), checks="paraphrase")


@pytest.fixture(scope="module")
def plain(index):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(ENGLISH_MODEL, device="cpu", local_files_only=True)


@pytest.mark.parametrize(
    ("english", "texts"),
    [
        (True, [SECRET, "Revenue fell sharply in March after two customers left."]),
        (True, ["def f(x):\n    return x[0] + g(x)", "Lipe Mutefi, born 1965-04-10, 2354 Dalumi Road", "42"]),
        (False, ["病人昨夜发热三十九度，伴有干咳。", SECRET]),
        (False, ["Der Vorstand hat beschlossen, das Werk in Leipzig im nächsten Jahr zu schließen."]),
        (False, ["Bodi ya wakurugenzi imeamua kufunga kiwanda mwaka ujao na wafanyakazi watahamishwa."]),
        (False, [SECRET * 20_000, "Совет директоров решил закрыть завод. " * 5000]),
    ],
)
def test_language(english, texts):
    assert is_english(normalise(pack(texts))) == english


def test_vectors_are_the_models_whatever_their_company(plain):
    texts = [SECRET, REWORDED, "", "short", SECRET * 3]
    together = Encoder(ModelSource(ENGLISH_MODEL)).encode(texts)
    assert ((together * plain.encode(texts)).sum(axis=1) > 0.98).all()
    np.testing.assert_allclose([Encoder(ModelSource(ENGLISH_MODEL)).encode([t])[0] for t in texts], together, atol=1e-6)


def test_a_default_model_is_known_without_torch_and_reports_to_nobody(plain, tmp_path, monkeypatch):
    source = ModelSource(ENGLISH_MODEL)
    assert default_files(source).weights == load_model(source).weights
    Encoder(source).encode([SECRET])
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    monkeypatch.setattr(plain, "prompts", {"query": "Find: "})
    monkeypatch.setattr(plain, "default_prompt_name", "query")
    plain.save(str(tmp_path))
    assert default_files(ModelSource(str(tmp_path))) is None


def test_text_past_the_length_limit_counts(plain):
    texts = ["A report on the weather. " * 50 + tail * 15 for tail in (SECRET, "Frogs lay eggs in ponds. ")]
    cut, whole = plain.encode(texts), Encoder(ModelSource(ENGLISH_MODEL)).encode(texts)
    assert cut[0] @ cut[1] > 0.999 and whole[0] @ whole[1] < 0.9


def test_the_index_names_its_model(index):
    model = index.part("paraphrase")[1]["model"]
    assert model["name"] == ENGLISH_MODEL and len(model["revision"]) == 40


def test_the_same_model_is_accepted_anywhere_and_another_refused(index, plain, tmp_path):
    from safetensors.torch import load_file, save_file

    plain.save(str(tmp_path / "saved"))
    assert default_files(ModelSource(str(tmp_path / "saved")))
    local = synthsieve.build_index([SECRET], tmp_path / "index", checks="paraphrase", model=tmp_path / "saved")
    assert local.part("paraphrase")[1]["threshold"] == index.part("paraphrase")[1]["threshold"]
    moved = Path(shutil.move(tmp_path / "saved", tmp_path / "moved"))
    for built in (index, local):
        assert synthsieve.scan([REWORDED], index=built, checks="paraphrase", model=moved).verdict == "review"
    with pytest.raises(SieveError, match=r"cannot load the model .*saved.*--model"):
        synthsieve.scan(["Nothing here is near the reference."], index=local, checks="paraphrase")

    weights = load_file(moved / "model.safetensors")
    save_file({name: tensor * 1.01 for name, tensor in weights.items()}, moved / "model.safetensors")
    with pytest.raises(SieveError, match="not the model that the index was built with"):
        synthsieve.scan([REWORDED], index=index, checks="paraphrase", model=moved)
    other = synthsieve.scan([REWORDED], reference=[SECRET], checks="paraphrase", model=moved)
    assert other.verdict == "review" and 0.6 < other.summary["checks"]["paraphrase"]["threshold"] < 0.73

    (moved / "model.safetensors").write_bytes(b"cut")
    for folder in (moved, tmp_path / "index", tmp_path / "absent"):
        with pytest.raises(SieveError, match=r"^cannot load the model [^\n]*$"):
            synthsieve.scan([REWORDED], reference=[SECRET], checks="paraphrase", model=folder)


def test_two_processes_offline_keep_to_their_threads_and_load_the_model_only_when_needed(index):
    script = f"""
import sys, time, synthsieve
def scan(texts, **options):
    return synthsieve.scan(texts, index={str(index.path)!r}, checks="paraphrase", device="cpu", threads=1, **options)
assert scan(["Most frogs lay their eggs in shallow ponds in spring."]).verdict == "pass"
assert "onnxruntime" not in sys.modules
assert scan([{REWORDED!r}]).verdict == "review"
assert "torch" not in sys.modules
wall, cpu = time.perf_counter(), time.process_time()
assert scan([f"{REWORDED} Case {{n}}." for n in range(60)], thorough=True).summary["records"]["review"] == 60
assert time.process_time() - cpu < 1.4 * (time.perf_counter() - wall)
"""
    environment = {**os.environ, "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "8"}
    workers = [subprocess.Popen([sys.executable, "-c", script], env=environment) for _ in range(2)]
    assert [worker.wait() for worker in workers] == [0, 0]


def test_a_model_folder_without_its_vocabulary_is_refused(tmp_path):
    source = ModelSource.named(ENGLISH_MODEL)
    load_model(source)
    shutil.copytree(source.folder(), tmp_path / "model", ignore=shutil.ignore_patterns("tokenizer.json", "vocab.txt"))
    with pytest.raises(SieveError, match="vocabulary is missing"):
        load_model(ModelSource.named(str(tmp_path / "model")))
