"""The order and the columns of `findings.parquet`, and what becomes of a table that lacks the newer ones."""

import io

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

import synthsieve
from people import letters, text
from synthsieve.results.comparison import same_table
from synthsieve.results.findings import read_findings
from synthsieve.run.order import in_corpus_order

PLACES = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 6)), max_size=20).map(sorted)


def stored(table):
    table.write_parquet(file := io.BytesIO())
    return file.getvalue()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(PLACES, PLACES, st.integers(1, 4), st.integers(1, 5))
def test_merging_gives_what_a_stable_sort_gives(early, late, rows_in_a_batch, late_at_once):
    schema = {"file": pl.UInt32, "row": pl.Int64}
    early = pl.DataFrame(early, schema, orient="row").with_row_index()
    late = pl.DataFrame(late, schema, orient="row").with_row_index(offset=100)
    batches = [batch for _, batch in early.group_by("file", pl.col("row") // rows_in_a_batch, maintain_order=True)]
    merged = pl.concat([early.clear(), *in_corpus_order(batches, late.iter_slices(late_at_once))])
    assert merged.equals(pl.concat((early, late)).sort("file", "row", maintain_order=True))


def test_late_findings_stand_in_the_order_of_the_corpus():
    twice = text("en", 1, 300)
    findings = synthsieve.scan([twice, twice, "write to ann.lee@gmail.com", twice], checks="pii,duplicates").findings
    assert findings["check", "row"].rows() == [("duplicates", 1), ("pii", 2), ("duplicates", 3)]


def test_an_id_that_repeats_a_value_of_its_record_is_not_named_as_a_twin(tmp_path):
    record = {"text": text("en", 1, 300), "homePhone": "4673395"}
    other = {"text": text("en", 2, 300), "homePhone": None}
    ids = ("u-4673395", "second", "third", "fourth")
    corpus = [{"id": id, **content} for id, content in zip(ids, (record, record, other, other), strict=True)]
    findings = synthsieve.scan(corpus, tmp_path / "run", checks="pii,duplicates").findings
    assert findings.filter(check="duplicates")["id", "reference_id"].rows() == [("second", None), ("fourth", "third")]
    assert "4673395" not in findings.write_csv() + (tmp_path / "run/report.html").read_text()


def test_the_numbers_in_the_detail_are_columns_and_are_filled_in_where_they_lack(tmp_path):
    references = {"first": [text("en", 1, 400)], "second": letters(30, 0, "en")}
    indexes = [synthsieve.build_index(texts, tmp_path / name, checks="verbatim") for name, texts in references.items()]
    corpus = [*letters(3, 1, "en"), *references["first"], "write to ann.lee@gmail.com"]
    findings = synthsieve.scan(corpus, index=indexes, checks="verbatim,pii").findings
    numbers = findings["kind", "reference_index", "template_records"].rows()
    assert numbers == [("template", 1, 3), ("copy", 0, None), ("email", None, None)]
    assert read_findings(stored(findings.drop("reference_index", "template_records"))).equals(findings)


def test_runs_are_compared_whatever_their_order_and_columns():
    findings = synthsieve.scan([f"write to {name}.lee@gmail.com" for name in ("ann", "bob")], checks="pii").findings

    def run(table, described):
        links = pl.DataFrame({"finding": [described], "item": [7]})
        return {"findings.parquet": stored(table), "item_findings.parquet": stored(links)}.get

    earlier = findings.reverse().drop("reference_index", "template_records")
    assert same_table("findings.parquet", run(earlier, 1), run(findings, 0))
    assert same_table("item_findings.parquet", run(earlier, 1), run(findings, 0))
    assert not same_table("findings.parquet", run(earlier[1:], 0), run(findings, 0))
    assert not same_table("item_findings.parquet", run(earlier, 0), run(findings, 0))
