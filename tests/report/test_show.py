import json
import shutil

import polars as pl
import pytest

import synthsieve
from synthsieve.corpus.inputs.unchanged import Changed
from synthsieve.report.differences import marked
from synthsieve.report.evidence import Evidence
from synthsieve.report.passages import Passage
from synthsieve.report.show import show_run


def flat(text):
    return " ".join(text.split())


@pytest.fixture
def own(sample, tmp_path):
    """A run whose inputs a test may change."""
    corpus, reference = shutil.copy(sample.corpus, tmp_path), shutil.copy(sample.reference[0], tmp_path)
    synthsieve.build_index(reference, tmp_path / "index", checks="verbatim")
    synthsieve.scan(corpus, tmp_path / "run", index=tmp_path / "index", checks="verbatim")
    return tmp_path


def test_every_kind_has_its_text(sample):
    shown = show_run(sample.run, limit=None)
    assert not shown.gaps
    of = {(item.finding["id"], item.finding["kind"]): item for item in reversed(shown.evidence)}
    copy = of["edited", "copy"]
    assert "".join(copy.record[:3]) == sample.records["edited"]["text"]
    assert copy.reference.match in sample.secrets[0]
    assert of["split", "split"].record.match == sample.secrets[2][:70]
    assert of["identifier", "identifier"].record[:2] == ("Her number is ", sample.table[0]["ssn"])
    assert sample.table[1]["ssn"] in of["key", "identifier"].record.match
    assert "Dear" in of["template", "template"].record.before + of["template", "template"].record.match
    differing = [[text for style, text in side if style == "changed"] for side in marked(of["row", "row"])]
    assert differing == [["Elsewhere\nid: row"], [sample.table[2]["city"]]]


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ("--kind template", ["template"]),
        ("--action review", ["template"]),
        ("--id edited --id again-1", ["edited", "again-1"]),
        ("--row 1 --file corpus.*", ["again-0"]),
        ("--field messages", ["split", "split"]),
        ("--reference-id doc-1 --offset 1 -n 1", ["again-1"]),
        ("--generator parrot", ["again-0", "again-1", "again-2"]),
        ("--kind copy --min-score 1", ["again-0", "again-1", "again-2"]),
        ("--check diversity", []),
    ],
)
def test_filters(sample, command, options, ids):
    done = command("show", sample.run, *options.split())
    assert done.exit_code == 0
    assert [part.partition(")")[0] for part in done.stdout.split("(id ")[1:]] == ids


def test_the_terminal_marks_match_and_differences(sample, command):
    output = flat(command("show", sample.run, "--id", "edited").stdout)
    assert "Preface. «" in output
    assert "INSERTED" in output.partition("[")[2].partition("]")[0]
    assert "Next: synthsieve review" in output


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [("--check pii", 2, "has only verbatim"), ("--file other", 2, "names no input"), ("--index no", 1, "not an index")],
)
def test_wrong_options(sample, command, options, code, message):
    done = command("show", sample.run, *options.split())
    assert (done.exit_code, message in done.stderr) == (code, True)


def test_what_is_no_run(own, command):
    assert command("show", own / "index").exit_code == 1
    (own / "run/findings.parquet").write_bytes(b"PAR1")
    assert "findings.parquet is damaged" in command("show", own / "run").stderr


@pytest.mark.parametrize("new", ["Prefaze", "A longer preface"])
def test_a_changed_file_is_refused(own, command, new):
    (own / "corpus.jsonl").write_text((own / "corpus.jsonl").read_text().replace("Preface", new))
    (item,) = show_run(own / "run", id="edited").evidence
    assert item.record is None
    assert isinstance(item.gaps[0], Changed)
    done = command("show", own / "run")
    assert (done.exit_code, "has changed since the scan" in done.stderr, new in done.output) == (1, True, False)


def test_it_says_what_is_gone(own, command):
    whole = show_run(own / "run", id="edited").evidence[0]
    (own / "index").rename(own / "moved")
    assert show_run(own / "run", id="edited").evidence[0] == whole  # from the reference's own file
    (own / "documents.jsonl").unlink()
    assert show_run(own / "run", id="edited", index=own / "moved").evidence[0] == whole
    (own / "corpus.jsonl").unlink()
    done = command("show", own / "run")
    assert "(id edited)" in done.stdout
    assert "corpus.jsonl cannot be opened" in done.stderr
    assert "index is gone or rebuilt" in done.stderr


def test_a_frame_cannot_be_read_again(sample, tmp_path):
    synthsieve.scan(sample.secrets[:1], tmp_path, index=sample.index, checks="verbatim")
    (item,) = show_run(tmp_path).evidence
    assert (item.record, item.reference.match) == (None, sample.secrets[0])
    assert "--snippets" in str(item.gaps[0])


def test_references_of_one_id_are_told_apart(sample, tmp_path, write):
    indexes = [
        synthsieve.build_index(pl.DataFrame({"id": "same", "text": texts}), tmp_path / name, checks="verbatim")
        for name, texts in (("a", sample.secrets[:2]), ("b", sample.secrets[2:]))
    ]
    corpus = write(tmp_path / "corpus.jsonl", [{"text": text[:200]} for text in sample.secrets])
    synthsieve.scan(corpus, tmp_path / "run", index=indexes, checks="verbatim")
    evidence = show_run(tmp_path / "run").evidence
    assert [item.reference.match for item in evidence] == [text[:200].strip() for text in sample.secrets]


def test_case_and_white_space_are_no_difference():
    ours, theirs = marked(Evidence({}, Passage("", " ONE\ntwo 病人昨夜", ""), Passage("", " one 2 病人昨晚", "")))
    assert [text for style, text in ours if style == "changed"] == ["two", "夜"]
    assert "".join(text for _, text in theirs) == " one 2 病人昨晚"


def test_json_in_a_string_is_shown_decoded_and_an_id_may_be_a_number(write, tmp_path):
    write(tmp_path / "a.jsonl", [{"id": 7, "text": json.dumps({"to": '请发到\n"éva@mail.de"'})}])
    synthsieve.scan(tmp_path / "a.jsonl", tmp_path / "run", checks="pii")
    (evidence,) = show_run(tmp_path / "run", id=7).evidence
    assert evidence.record == Passage('{"to": "请发到\n"', "éva@mail.de", '""}')


def test_a_run_with_other_content_is_an_error(own):
    pl.DataFrame({"a": [1]}).write_parquet(own / "run/findings.parquet")
    with pytest.raises(synthsieve.SieveError, match="is damaged"):
        show_run(own / "run")
    (own / "run/summary.json").write_text('{"format": "synthsieve-run", "format_version": 1}')
    with pytest.raises(synthsieve.SieveError, match="holds no scan"):
        show_run(own / "run")
