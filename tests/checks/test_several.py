import shutil

import polars as pl
import pytest

import synthsieve
from people import letters, people, text


def build(folder, reference, **options):
    return synthsieve.build_index(reference, folder, **{"checks": "verbatim", **options})


def documents(*seeds):
    return pl.DataFrame({"id": range(len(seeds)), "text": [text("en", seed, 400) for seed in seeds]})


def test_each_index_is_searched_and_named(tmp_path):
    old, new = build(tmp_path / "old", documents(1, 2)), build(tmp_path / "new", documents(3, 2))
    result = synthsieve.scan(documents(1, 3, 4, 2), index=[old, new.path], checks="verbatim")
    found = result.findings["row", "reference_id", "reference_index"].rows()
    assert result.findings["detail"].str.split("; ").list.last().to_list() == [
        "in indexes[0]",
        "in indexes[1]",
        "in indexes[0]",
    ]
    assert found == [(0, "0", 0), (1, "0", 1), (3, "1", 0)]
    assert [one["sha256"] for one in result.summary["indexes"]] == [old.manifest["sha256"], new.manifest["sha256"]]
    figures = result.summary["checks"]["verbatim"]
    assert figures["windows"] == sum(one["windows"] for one in figures["indexes"]) > 0


def test_the_same_index_twice_is_one(tmp_path):
    index = build(tmp_path / "index", documents(1, 2))
    shutil.copytree(index.path, tmp_path / "copy")
    once, twice = (
        synthsieve.scan(documents(2, 5), index=given, checks="verbatim")
        for given in (index, [index, str(index.path), tmp_path / "copy"])
    )
    assert len(once.findings) == 1
    assert once.findings.equals(twice.findings)
    assert twice.summary["indexes"] == [once.summary["index"]]


def test_every_kind_is_found_in_a_later_index(tmp_path):
    table, forms, passage = people(200, 0), letters(30, 0, "en"), text("en", 7, 400)
    references = (documents(1), table, forms, [passage])
    indexes = [build(tmp_path / str(number), reference) for number, reference in enumerate(references)]
    turns = [{"role": "assistant", "content": piece} for piece in (passage[:70], passage[70:140])]
    records = {"text": [*letters(2, 1, "en"), "the plan is called bluebird", None], "messages": [None] * 3 + [turns]}
    corpus = pl.concat((table.head(1), pl.DataFrame(records)), how="diagonal")
    result = synthsieve.scan(corpus, index=indexes, terms=["bluebird"], checks="verbatim")
    found = set(result.findings["row", "kind", "reference_index"].rows())
    assert found >= {(0, "row", 1), (0, "identifier", 1), (1, "template", 2), (3, "identifier", 0), (4, "split", 3)}
    assert len(result.findings.filter(row=3)) == 1
    assert result.dispositions["disposition"].to_list() == ["rejected", "review", "review", "rejected", "rejected"]


def test_an_id_that_one_index_lists_is_kept_out_of_the_findings_of_another(tmp_path):
    secret, forms = "ACC-7731-90215", letters(30, 0, "en")
    indexes = [build(tmp_path / "forms", forms), build(tmp_path / "terms", documents(1), terms=[secret])]
    corpus = pl.DataFrame({"id": [f"{secret} a", f"{secret} b"], "text": [letters(1, 1, "en")[0], forms[0]]})
    findings = synthsieve.scan(corpus, index=indexes, checks="verbatim", fields=["text"]).findings
    assert {"copy", "template"} <= {*findings["kind"]}
    assert secret not in findings.write_csv()


def test_paraphrases_are_found_in_each_and_a_missing_part_is_refused(tmp_path):
    sources = [
        "The board agreed to close the Leeds factory in March and move its production to Poland, cutting 400 jobs.",
        "The patient was diagnosed with stage two lymphoma in June and began chemotherapy at the clinic a week later.",
    ]
    reworded = [
        "In March the Leeds factory will close, the board agreed, with production moving to Poland and 400 jobs cut.",
        "A week after a June diagnosis of stage two lymphoma, the patient began chemotherapy at the clinic.",
    ]
    indexes = [build(tmp_path / str(number), [source], checks="paraphrase") for number, source in enumerate(sources)]
    findings = synthsieve.scan(reworded, index=indexes, checks="paraphrase").findings
    assert findings["row", "reference_index"].rows() == [(0, 0), (1, 1)]
    with pytest.raises(synthsieve.SieveError, match="lexical was built without the paraphrase check"):
        synthsieve.scan(reworded, index=[indexes[0], build(tmp_path / "lexical", sources)], checks="paraphrase")


def test_a_reference_has_the_same_account_each_time():
    first, second, other = (
        synthsieve.scan(["text"], reference=people(300, seed), checks="verbatim", threads=threads).summary["indexes"]
        for seed, threads in ((0, 1), (0, 2), (1, 1))
    )
    assert first == second
    assert first[0]["sha256"] != other[0]["sha256"]
