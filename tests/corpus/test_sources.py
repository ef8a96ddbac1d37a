import gzip
import hashlib
import io
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest

from synthsieve.corpus import ReadOptions, open_corpus, paths
from synthsieve.errors import SieveError, UsageError


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def names(corpus):
    return [file.name for file in corpus.files]


def test_files_are_sorted_under_each_name_and_counted_once(write):
    for name in ("d/b.txt", "d/a [1].txt", "d/sub/c.md"):
        write(name, "x")
    Path("d/sub/loop").symlink_to(Path("d").absolute())
    expected = ["d/a [1].txt", "d/b.txt", "d/sub/c.md"]
    assert names(open_corpus(paths("d/*.txt", "d", "d/b.txt", "d/a [1].txt"))) == expected
    assert names(open_corpus([Path("d/b.txt"), Path("d/a [1].txt")])) == expected[1::-1]


@pytest.mark.parametrize("source", ["*.jsonl", "absent", "empty", "", [], "sides"])
def test_no_input_is_an_error(write, source):
    Path("empty").mkdir()
    write("sides/_SUCCESS", "")
    with pytest.raises(SieveError):
        open_corpus(source)


def test_one_glob_that_matches_nothing_is_an_error(write):
    with pytest.raises(SieveError, match=r"\*\.csv"):
        open_corpus(paths(write("a.txt", "x"), "*.csv"))


@pytest.mark.parametrize("strings", [["a.jsonl", "b.parquet"], ["data/*"], ["s3://b/k"], ["my folder"]])
def test_a_list_of_names_is_not_scanned_as_text(strings):
    Path("my folder").mkdir()
    with pytest.raises(UsageError, match="Path objects"):
        open_corpus(strings)


def test_texts_may_mention_files(read):
    assert len(read(["see a.jsonl", "notes.txt"]).texts) == 2


def test_side_files_are_listed_and_others_are_not_passed_over(read, write):
    sides = ["d/.git/", "d/.part.crc", "d/README.md", "d/_SUCCESS", "d/dataset_info.json"]
    for name in [*sides[1:], "d/.git/config", "d/logo.png", "d/old/x.bin", "d/notes.docx"]:
        write(name, "x")
    write("d/dataset_info.json", [{"features": {}}])
    write("d/a.jsonl", [{"text": "x"}])
    os.mkfifo("d/pipe")
    Path("d/gone.jsonl").symlink_to("nowhere")
    assert len(read("d").unreadable) == 5
    assert all("--exclude" in entry.message for entry in read("d").unreadable)
    result = read("d", exclude=("*.png", "old/", "d/notes.docx", "pipe", "gone.*"))
    assert (names(result.corpus), result.unreadable) == (["d/a.jsonl"], [])
    assert set(result.corpus.skipped) > set(sides)


def test_among_documents_a_readme_is_one_more(read, write):
    write("d/README.md", "\ufeffone\r\ntwo")
    write("d/sub/b.txt.gz", gzip.compress(b"three"))
    result = read("d")
    assert result.fields == [(0, "text", "one\ntwo"), (0, "text", "three")]
    assert result.records == [(0, 0, "README.md"), (1, 0, "sub/b.txt.gz")]


@pytest.mark.parametrize("suffix", ["txt", "jsonl", "csv"])
def test_small_files_share_batches(read, write, suffix):
    for number in range(300):
        write(f"{number:03}.{suffix}", {"txt": "{}", "jsonl": '{{"a": "{}"}}', "csv": "a\n{}\n"}[suffix].format(number))
    result = read(".")
    assert (len(result.batches), result.texts) == (1, list(map(str, range(300))))


def test_standard_input(read, monkeypatch):
    parquet = io.BytesIO()
    pl.DataFrame({"a": ["x"]}).write_parquet(parquet)
    for content, options in [
        (gzip.compress(b'{"a": "x"}'), {}),
        (parquet.getvalue(), {}),
        (b"a\nx", {"format": "csv"}),
    ]:
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(content)))
        result = read("-", **options)
        assert (names(result.corpus), result.fields) == (["<stdin>"], [(0, "a", "x")])
        assert result.corpus.describe(0)["sha256"] == hashlib.sha256(content).hexdigest()


def test_a_file_that_changes_during_the_scan_gets_no_digest(write):
    corpus = open_corpus(path := write("a.txt", "x"))
    assert corpus.describe(0)["location"] == str(path)
    write("a.txt", "xy")
    with pytest.raises(SieveError, match="changed"):
        corpus.describe(0)


@pytest.mark.parametrize("options", [{"encoding": "klingon"}, {"encoding": "hex"}, {"format": "yaml"}])
def test_unknown_options(options):
    with pytest.raises(UsageError):
        ReadOptions(**options)


@pytest.mark.parametrize("name", ["NOTICE.txt", "README.md", "LICENSE"])
def test_a_card_beside_the_records_of_a_reference_is_read(read, write, tmp_path, name):
    write(name, "A secret")
    write("a.jsonl", [{"text": "A record"}])
    assert read(tmp_path, reference=True).texts == ["A secret", "A record"]
