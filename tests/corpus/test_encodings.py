"""A file is decoded as the user says, and each side has its own option."""

import pickle

import pytest

from synthsieve import Scanner, SieveError, scan
from synthsieve.corpus import ReadOptions, open_corpus

FORMS = [("a.csv", "text\n%s\n"), ("a.jsonl", '{"text": "%s"}'), ("a.txt", "%s")]
NOTE = "Пациентка Зинаида Корчагина поступила ночью с болью в левом колене после падения с велосипеда у вокзала"


@pytest.mark.parametrize("encoding", ["cp1251", "gb18030", "utf-16-le", "utf-16", "utf-32", "utf-8-sig"])
@pytest.mark.parametrize(("name", "form"), FORMS)
def test_a_file_is_decoded_as_named(read, write, encoding, name, form):
    path = write(name, (form % "привет мир").encode(encoding))
    assert read(path, encoding=encoding).fields == [(0, "text", "привет мир")]


@pytest.mark.parametrize(
    ("stored", "named"),
    [("utf-8", "cp1251"), ("utf-8", "utf-16-le"), ("utf-16-be", "utf-16-le"), ("utf-32-le", "utf-16")],
)
@pytest.mark.parametrize(("name", "form"), FORMS)
def test_a_byte_order_mark_that_contradicts_the_option_is_refused(read, write, stored, named, name, form):
    result = read(write(name, ("\ufeff" + form % "привет мир").encode(stored)), encoding=named)
    assert result.texts == []
    assert "byte order mark" in result.unreadable[0].message


def test_each_side_has_its_own_encoding(write):
    corpus, reference = write("corpus.txt", NOTE.encode("koi8-r")), write("reference.txt", NOTE.encode("cp1251"))
    result = scan(corpus, reference=reference, checks="verbatim", encoding="koi8-r", reference_encoding="cp1251")
    assert result.verdict == "reject"
    with pytest.raises(SieveError, match="with --reference-encoding"):
        scan(corpus, reference=reference, checks="verbatim", encoding="cp1251")


def test_terms_have_the_references_encoding(write):
    terms = write("terms.txt", "Корчагина\n".encode("utf-16-le") + "Smith\n".encode("utf-16-le") * 9)
    with pytest.raises(SieveError, match="with --reference-encoding"):
        Scanner(terms=terms, checks="verbatim")
    with Scanner(terms=terms, checks="verbatim", reference_encoding="utf-16-le") as scanner:
        assert pickle.loads(pickle.dumps(scanner)).check(NOTE).verdict == "reject"


def test_data_from_python_is_not_decoded_again():
    with Scanner(reference=[NOTE], checks="verbatim", reference_encoding="cp1252") as scanner:
        assert scanner.check(NOTE).verdict == "reject"
    with Scanner(reference=[NOTE], allow=[NOTE], checks="verbatim", reference_encoding="cp1252") as scanner:
        assert scanner.check(NOTE).verdict == "pass"


@pytest.mark.parametrize(
    ("text", "stored", "named", "is_refused"),
    [
        (NOTE, "utf-8", "cp1251", True),
        ("plain words.", "utf-8", "utf-16-le", True),
        (NOTE, "cp1251", "cp1251", False),
        (NOTE, "gb18030", "gb18030", False),
        (NOTE, "utf-16-le", "utf-16-le", False),
        ("plain words.", "utf-8", "cp1251", False),
    ],
)
def test_a_file_that_an_older_run_took_for_utf8_is_refused(write, text, stored, named, is_refused):
    corpus = open_corpus(write("a.txt", text.encode(stored)), ReadOptions.from_stored({"encoding": named}))
    (batch,) = corpus.read(corpus.units[0], 1 << 20)
    assert batch.strings["text"].to_list() == ([] if is_refused else [text])
    assert ["scan it again" in lost.message for lost in batch.unreadable] == [True] * is_refused
