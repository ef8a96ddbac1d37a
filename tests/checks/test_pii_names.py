import pytest

from synthsieve import SieveError, scan
from synthsieve.commands.masking import mask_corpus


def test_names_are_found_to_the_end_of_a_long_text():
    filler = "The report was read again and nothing in it had changed. " * 60
    texts = [f"😀 {filler}It was signed by Maria Kowalczyk in Lisbon.", "She lives at 12 Elm Tree Road.", "no one", "1"]
    result = scan(texts, checks="pii", policy={"pii": {"names": True}}, device="cpu", threads=1)
    found = result.findings.select("kind", "row", "start", "end").rows()
    assert [(kind, texts[row][start:end]) for kind, row, start, end in found] == [
        ("person", "Maria Kowalczyk"),
        ("place", "Lisbon"),
        ("address", "12 Elm Tree Road"),
    ]
    assert result.summary["checks"]["pii"]["names_looked_for"] and result.summary["devices"] == {"pii.names": "cpu"}


def test_names_are_masked_in_every_window():
    masked = mask_corpus(["Then Anna Schmidt left the room. " * 70], names=True, device="cpu", threads=1)
    assert masked == ["Then [PERSON] left the room. " * 70]


def test_a_missing_model_is_an_error(tmp_path):
    with pytest.raises(SieveError, match="cannot load the model"):
        scan(["text"], checks="pii", policy={"pii": {"model": str(tmp_path)}}, device="cpu")


def test_a_model_without_its_vocabulary_is_refused(tmp_path):
    from transformers import AutoConfig

    AutoConfig.from_pretrained("dslim/bert-base-NER").save_pretrained(tmp_path)
    with pytest.raises(SieveError, match="vocabulary is missing"):
        scan(["Anna Schmidt left."], checks="pii", policy={"pii": {"model": str(tmp_path)}}, device="cpu")
