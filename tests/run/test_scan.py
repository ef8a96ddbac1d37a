import json
import stat

import polars as pl
import pytest

import synthsieve
from synthsieve import SieveError, UsageError
from synthsieve.results.findings import FINDINGS

CHECKS = "verbatim,diversity"


def test_the_run_folder(shards, index, secrets, tmp_path):
    result = synthsieve.scan(shards, tmp_path / "run", index=index, checks=CHECKS)
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    findings = pl.read_parquet(tmp_path / "run/findings.parquet")
    assert summary["records"] == {"read": 2000, "accepted": 1920, "review": 0, "rejected": 80, "unreadable": 0}
    assert (summary["verdict"], summary["format_version"], result.exit_code) == ("reject", 1, 3)
    assert [entry["verdict"] for entry in summary["checks"].values()] == ["reject", "pass"]
    assert (summary["checks_not_run"][:2], summary["fields"]) == (["paraphrase", "pii"], ["text"])
    assert summary["index"]["sha256"] == index.manifest["sha256"]
    assert len({file["sha256"] for file in summary["inputs"]}) == 4
    assert findings.schema == FINDINGS
    assert findings["id"].to_list() == [str(1000 * file + row) for file in range(4) for row in range(0, 500, 25)]
    assert findings["file"][20].endswith("1.jsonl")
    assert result.dispositions.filter(disposition="rejected")["row"].to_list() == findings["row"].to_list()
    written = sorted(path.name for path in (tmp_path / "run").iterdir())
    assert written == [
        "audit.jsonl",
        "dispositions.parquet",
        "exposure.parquet",
        "findings.parquet",
        "report.html",
        "summary.json",
    ]
    assert not any(secret[:30] in json.dumps(summary) + findings.write_csv() for secret in secrets)


def test_threads_and_batches_change_nothing(shards, index, request):
    def outcome(threads):
        result = synthsieve.scan(shards, index=index, checks=CHECKS, threads=threads)
        return result.findings.rows(), result.dispositions.rows(), result.summary["checks"]

    expected = outcome(1)
    request.getfixturevalue("small_batches")
    assert outcome(1) == outcome(5) == expected


def test_a_clean_corpus_with_an_empty_shard_passes(index, tmp_path):
    pl.DataFrame({"text": ["nothing to see here"]}).write_parquet(tmp_path / "a.parquet")
    pl.DataFrame(schema={"text": pl.String}).write_parquet(tmp_path / "b.parquet")
    result = synthsieve.scan(str(tmp_path / "*.parquet"), index=index, checks=CHECKS)
    assert (result.exit_code, result.findings.schema, len(result.findings)) == (0, FINDINGS, 0)


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        (pl.DataFrame({"text": ["a"]}), {"fields": ["txet"]}, "--field txet"),
        (pl.DataFrame({"text": ["a"]}), {"fields": ["text", "notes"]}, "--field notes"),
        (pl.DataFrame({"text": ["a"]}), {"id_field": "key"}, "--id-field key"),
        (pl.DataFrame({"id": ["a"], "text": [None]}), {}, "holds no text"),
        (pl.DataFrame({"text": [" ", "\u200b"]}), {}, "holds no text"),
        (pl.DataFrame({"tokens": [[1, 2]]}), {}, "holds no text"),
        (pl.DataFrame(schema={"text": pl.String}), {}, "holds no text"),
    ],
)
def test_what_was_not_read_does_not_pass(index, corpus, options, message):
    result = synthsieve.scan(corpus, index=index, checks=CHECKS, **options)
    assert (result.verdict, result.exit_code) == ("incomplete", 1)
    assert message in result.summary["problems"][0]


def test_a_shard_without_the_field_does_not_pass(index, secrets, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "fine"}\n')
    (tmp_path / "b.jsonl").write_text(json.dumps({"content": secrets[0]}))
    [problem] = synthsieve.scan(tmp_path, index=index, checks="verbatim", fields=["text"]).summary["problems"]
    assert "b.jsonl: no record has text under --field" in problem


def test_unreadable_records_can_be_accepted_but_a_cut_file_cannot(index, shards, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "one"}\n{"text": oops}\n{"text": "three"}\n')
    strict, lenient = (synthsieve.scan(tmp_path, index=index, checks="verbatim", max_unreadable=n) for n in (0, 1))
    assert (strict.exit_code, lenient.exit_code) == (1, 0)
    assert "a.jsonl line 2" in strict.summary["problems"][0]
    assert lenient.summary["records"] == {"read": 3, "accepted": 2, "review": 0, "rejected": 0, "unreadable": 1}
    assert lenient.dispositions["row"].to_list() == [0, 2]
    (tmp_path / "b.parquet").write_bytes((shards / "0.parquet").read_bytes()[:-100])
    assert synthsieve.scan(tmp_path, index=index, checks="verbatim", max_unreadable=99).verdict == "incomplete"


def test_a_check_that_cannot_run_is_an_error(index, tmp_path):
    with pytest.raises(SieveError, match="needs a reference; pass --index or --reference, or leave it out"):
        synthsieve.scan(["text"], tmp_path / "run")
    with pytest.raises(SieveError, match="built without the paraphrase check"):
        synthsieve.scan(["text"], tmp_path / "run", index=index)
    with pytest.raises(UsageError, match="not both"):
        synthsieve.scan(["text"], index=index, reference=["text"])
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("texts", [[None, None], [" ", "\u200b"], []])
def test_an_empty_reference_is_an_error(texts):
    with pytest.raises(SieveError, match=r"no text|only white space"):
        synthsieve.scan(["text"], reference=pl.DataFrame({"text": texts}, {"text": pl.String}), checks="verbatim")


def test_a_reference_must_be_read_whole(tmp_path):
    (tmp_path / "secret.jsonl").write_text('{"text": "one"}\n{"text": \n')
    with pytest.raises(SieveError, match=r"secret\.jsonl line 2") as caught:
        synthsieve.build_index(tmp_path / "secret.jsonl", tmp_path / "index", checks="verbatim")
    assert "--max-unreadable" not in str(caught.value)
    assert not (tmp_path / "index").exists()


def test_only_our_own_output_is_replaced_and_only_when_asked(tmp_path):
    def run(folder, **options):
        return synthsieve.scan(["some text"], folder, checks="diversity", **options)

    run(tmp_path / "run")
    (tmp_path / "run/notes.txt").write_text("mine")
    with pytest.raises(SieveError, match="--overwrite"):
        run(tmp_path / "run")
    with pytest.raises(SieveError, match="holds no synthsieve run"):
        run(tmp_path, overwrite=True)
    assert run(tmp_path / "run", overwrite=True).verdict == "pass"
    assert (tmp_path / "run/notes.txt").read_text() == "mine"


def test_an_index_is_private_and_damage_is_noticed(secrets, tmp_path):
    folder = synthsieve.build_index(secrets, tmp_path / "index", checks="verbatim").path
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [folder, *folder.rglob("*")])
    postings = folder / "verbatim/postings.npy"
    postings.write_bytes(postings.read_bytes()[:-80] + bytes(80))
    with pytest.raises(SieveError, match=r"postings\.npy is missing or damaged"):
        synthsieve.scan(["text"], index=folder, checks="verbatim")
    (folder / "index.json").write_text('{"format_version": 99, "files": {}}')
    with pytest.raises(SieveError, match="upgrade synthsieve"):
        synthsieve.open_index(folder)
    with pytest.raises(SieveError, match="not an index"):
        synthsieve.open_index(tmp_path)


def test_earlier_results_inside_the_input_are_not_input(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "one record"}\n')
    for _ in range(2):
        index = synthsieve.build_index(tmp_path, tmp_path / "index", checks="verbatim", overwrite=True)
        summary = synthsieve.scan(tmp_path, tmp_path / "run", index=index, checks="verbatim", overwrite=True).summary
    assert (summary["records"]["read"], summary["skipped"]) == (1, [f"{tmp_path}/index/"])
    (tmp_path / "run/more.jsonl").write_text('{"text": "not ours"}\n')
    assert any("more.jsonl" in file["name"] for file in synthsieve.scan(tmp_path, checks="diversity").summary["inputs"])


def test_text_given_for_a_path_is_not_quoted(secrets):
    with pytest.raises(SieveError, match="put texts in a list") as caught:
        synthsieve.scan(["text"], reference=secrets[0] + "?", checks="verbatim")
    assert secrets[0][:10] not in str(caught.value)


@pytest.mark.parametrize("name", ["doc", "id"])
def test_the_id_field_serves_a_reference_that_has_it(secrets, name):
    corpus, reference = (pl.DataFrame({key: ["a"], "text": secrets[:1]}) for key in ("doc", name))
    findings = synthsieve.scan(corpus, reference=reference, id_field="doc", checks="verbatim").findings
    assert findings.select("id", "reference_id").rows() == [("a", "a")]
