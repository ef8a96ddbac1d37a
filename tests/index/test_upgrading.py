"""An index that folded its text otherwise is brought up to date from the text that it holds."""

import json
import random
import shutil

import numpy as np
import polars as pl
import pytest

import synthsieve
from samples import prose
from synthsieve.index import prose as stored_prose
from synthsieve.index import segments
from synthsieve.planting.disguises import percent, tags
from synthsieve.reading import folding
from synthsieve.reading.disguises import Disguises
from synthsieve.run import upgrading
from synthsieve_kernels.normalise import basic_folding

RNG = random.Random(3)
SECRETS = [prose(RNG, 40) for _ in range(3)]
MEMO = "The merger with Halden Bank will be announced on Friday."
REFERENCE = pl.DataFrame(
    {
        "id": ["tagged", "plain", "memo", "accented"],
        "text": [tags(SECRETS[0], RNG), SECRETS[1], MEMO, SECRETS[2].replace("e", "é")],
        "email": [f"josé.garcía{number}@mailhost.org" for number in range(4)],
    }
)
CORPUS = {
    "text": [
        SECRETS[0],
        percent(SECRETS[1], RNG),
        "On Friday we will announce our Halden Bank merger.",
        SECRETS[2],
        "Write to josé.garcía1@mailhost.org now",
    ]
}
EXPECTED = [
    ("copy", "tagged"),
    ("copy", "plain"),
    ("paraphrase", "memo"),
    ("copy", "accented"),
    ("identifier", "plain"),
]


def edit_manifest(folder, change):
    manifest = json.loads((folder / "index.json").read_text())
    change(manifest)
    (folder / "index.json").write_text(json.dumps(manifest))


@pytest.fixture(scope="module")
def format_2(tmp_path_factory):
    """An index with no readings and no folding of variants, which unlike the stored one serves paraphrases too."""
    folder = tmp_path_factory.mktemp("old") / "index"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(folding, "folding", basic_folding)
        patch.setattr(stored_prose, "folding", basic_folding)
        patch.setattr(segments, "with_readings", lambda cells: cells.with_columns(read_from=None, is_whole=True))
        patch.setattr(Disguises, "undone", lambda disguises: disguises.stored)
        synthsieve.build_index(REFERENCE, folder)
    bits = np.load(folder / "paraphrase/words/bits.npy")
    np.save(folder / "paraphrase/words/weights.npy", 0.001 / (0.001 + np.exp2(-bits)))
    for name in ("pairs.npy", "words/bits.npy", "windows/stems.npy", "windows/signatures.npy"):
        (folder / "paraphrase" / name).unlink()
    added = ("readings", "paraphrase/texts")
    for name in added:
        shutil.rmtree(folder / name)

    def as_released(manifest):
        manifest["format_version"] = 2
        manifest["digests"] = {name: of for name, of in manifest["digests"].items() if (folder / name).exists()}
        del manifest["parts"]["paraphrase"]["rare_bits"]
        del manifest["folding"], manifest["parts"]["verbatim"]["keeps_variants"]

    edit_manifest(folder, as_released)
    return folder


def findings(index, checks="verbatim,paraphrase"):
    return synthsieve.scan(CORPUS, index=index, checks=checks, device="cpu").findings


def test_an_old_index_serves_as_it_is_and_once_upgraded(format_2, tmp_path, command, caplog):
    found = findings(format_2)
    assert found.select("kind", "reference_id").rows() == EXPECTED
    assert found.filter(kind="paraphrase").select("reference_start", "reference_end").rows() == [(0, len(MEMO))]
    assert command("index", format_2, "--output", tmp_path / "new").exit_code == 0
    caplog.clear()
    assert findings(tmp_path / "new").equals(found)
    assert "upgraded" not in caplog.text


def test_an_index_of_another_folding_keeps_its_readings(format_2, tmp_path, monkeypatch):
    synthsieve.upgrade_index(format_2, tmp_path / "new")
    expected = findings(tmp_path / "new")
    edit_manifest(tmp_path / "new", lambda manifest: manifest.update(folding="other"))
    monkeypatch.setattr(upgrading, "SEGMENT_BYTES", 10)  # which would part a text from its readings
    assert findings(tmp_path / "new").equals(expected)


def test_an_old_index_with_no_room_for_readings_still_serves(format_2, monkeypatch):
    monkeypatch.setattr(
        stored_prose, "MOST_BYTES", len(synthsieve.open_index(format_2).reference.normalised.data) - 100
    )
    assert findings(format_2, "verbatim")["reference_id"].to_list()[-3:] == ["plain", "accented", "plain"]
