"""Fixtures for all tests: the command line, and small scans with a finding of every kind."""

import random
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import samples
import synthsieve
from json_lines import write_lines
from people import chat, letters, people
from synthsieve.cli import cli


@pytest.fixture(scope="session")
def command():
    def invoke(*words):
        result = CliRunner().invoke(cli, [*map(str, words)], color=True)
        assert isinstance(result.exception, SystemExit | None), result.exception
        return result

    return invoke


@pytest.fixture(scope="session")
def write():
    return write_lines


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """A corpus with a finding of every verbatim kind, and `sensitive`: the strings that no result may hold."""
    folder, rng = tmp_path_factory.mktemp("sample"), random.Random(0)
    secrets, table = [samples.prose(rng, 60) for _ in range(3)], people(100).drop("id").to_dicts()
    forms = letters(31, 5, "en")
    documents = [{"id": f"doc-{at}", "text": text} for at, text in enumerate([*secrets, *forms[:30]])]
    reference = [write_lines(folder / "documents.jsonl", documents), write_lines(folder / "table.jsonl", table)]
    records = {
        "edited": {"text": f"Preface. {secrets[0][:100]} INSERTED {secrets[0][100:]} Afterword."},
        **{f"again-{at}": {"text": secrets[1], "generator_model_id": "parrot"} for at in range(3)},
        "split": {"messages": chat("Go on.", secrets[2][:70], "Go on.", secrets[2][70:140])},
        "identifier": {"text": f"Her number is {table[0]['ssn']}, I believe."},
        "key": {"balances": {table[1]["ssn"]: "overdrawn"}},
        "row": {**table[2], "city": "Elsewhere"},
        "template": {"text": forms[30]},
        **{f"clean-{at}": {"text": samples.prose(rng, 40), "generator_model_id": "honest"} for at in range(5)},
    }
    corpus = write_lines(folder / "corpus.jsonl", [{"id": name, **record} for name, record in records.items()])
    index = synthsieve.build_index(reference, folder / "index", checks="verbatim")
    result = synthsieve.scan(corpus, folder / "run", index=index, checks="verbatim,diversity")
    sensitive = [text[at : at + 20] for text in (*secrets, forms[30]) for at in range(0, 120, 10)]
    sensitive += [table[0]["ssn"], table[1]["ssn"], *(str(table[2][name]) for name in ("name", "ssn", "account"))]
    return SimpleNamespace(
        corpus=corpus,
        records=records,
        reference=reference,
        index=index,
        run=folder / "run",
        result=result,
        secrets=secrets,
        table=table,
        sensitive=sensitive,
    )


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """A run with snippets in which every name, id and text holds markup, a formula and terminal escapes."""
    folder, rng = tmp_path_factory.mktemp("hostile"), random.Random(1)
    name = "<script>alert(1)<!--\x1b[2J\x9b\"'"
    text = "</blockquote></style><script>alert(2)</script><img src=x onerror=alert(3)> =cmd() \x1b]0;x\x07\r\u202e "
    text += samples.prose(rng, 40)
    reference = write_lines(folder / f"{name} reference.jsonl", [{"id": name, name: text}])
    records = [{"id": id, name: text + "\x1b[31m", "generator_model_id": name} for id in (name, "=cmd()")]
    corpus = write_lines(folder / f"=cmd() {name}.jsonl", records)
    with corpus.open("a") as file:
        file.write("{broken\n")
    synthsieve.scan(corpus, folder / name, reference=reference, checks="verbatim,diversity", snippets=True)
    return SimpleNamespace(run=folder / name, corpus=corpus, reference=reference)
