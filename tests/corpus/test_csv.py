import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

ROWS = [["id", "prompt", "output"], ["a", "Why, café?", 'He said "no"; twice'], ["b", "Two\nlines", "Fine"]]
EXPECTED = [(row, name, text) for row, cells in enumerate(ROWS[1:]) for name, text in zip(ROWS[0], cells, strict=True)]


def saved(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        saved(),
        "\ufeff" + saved(quoting=csv.QUOTE_ALL),
        *(saved(delimiter=mark) for mark in ";\t|"),
        *(saved(lineterminator=end) for end in ("\n", "\n\n  \n")),
        saved().replace("\r\n", "\r"),
        saved().rstrip(),
        saved() + "```",
        "sep=;\n" + saved(delimiter=";"),
        saved([[*row, ""] for row in ROWS] + [[""] * 4]),
        saved(quoting=csv.QUOTE_ALL).replace('","', '", "'),
        saved([["id ", " prompt", "output "], *ROWS[1:]]),
    ],
)
@pytest.mark.parametrize("name", ["a.CSV", "a.tsv"])
def test_files_as_people_save_them(read, write, name, text):
    result = read(write(name, text))
    assert (result.fields, result.unreadable) == (EXPECTED, [])


@pytest.mark.parametrize("top", ["Report, May\n\n", "Report;;\n;;\n", "Exported;2024-01-02\nBy;the system\n"])
def test_a_title_is_not_the_header_and_is_scanned(read, write, top):
    result = read(write("a.csv", top + saved(delimiter=";")))
    assert [entry for entry in result.fields if entry[1] != "<title>"] == EXPECTED
    assert [(row, text[:6]) for row, field, text in result.fields if field == "<title>"] == [(0, top[:6])]


def test_headers_match_in_any_case(read, write):
    result = read(write("a.csv", saved([["ID", "Prompt", "OUTPUT"], *ROWS[1:]])), fields=("output",))
    assert [record[2] for record in result.records] == ["a", "b"]
    assert result.strings[-1] == (0, 1, "OUTPUT", "output", "Fine")


@given(st.lists(st.lists(st.text('ab ,;"\n\t|', max_size=5).map("x{}".format), min_size=2, max_size=2), max_size=6))
def test_what_the_standard_library_writes_is_read_back(read, write, rows):
    for mark in ",;\t":
        result = read(write("a.csv", saved([["a", "b"], *rows], delimiter=mark)), 100)
        assert (result.texts, result.unreadable) == ([cell for row in rows for cell in row], [])


def test_stray_quotes_lose_no_row(read, write):
    result = read(write("a.csv", 'item,text\n5" nail,one\nscrew,two\n5" nail,three\n'), fields=("text",))
    assert result.texts == ["one", "two", "three"]
    result = read(write("a.tsv", 'a\tb\n"Yes" he said\tone\n"Open\ttwo\n'))
    assert result.texts == ['"Yes" he said', "one", '"Open', "two"]


def test_one_column_and_an_index_column(read, write):
    assert read(write("a.csv", "text\nWell, yes\nNo; never\n")).texts == ["Well, yes", "No; never"]
    assert read(write("a.csv", ",Text\nx,hello\n")).fields == [(0, "column 1", "x"), (0, "Text", "hello")]


@pytest.mark.parametrize("reference", [False, True])
@pytest.mark.parametrize("more", ["", "2,another row\n"])
def test_a_first_row_of_data_is_still_scanned(read, write, reference, more):
    sentence = "A file with no header starts with a sentence like this"
    assert sentence in read(write("a.csv", f"1,{sentence}\n{more}"), reference=reference).texts


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"x,y,z\n", "3 cells under a header of 2"),
        (b'"x"y,z\n', "text follows its quote"),
        (b'x,"never closed\n', "not closed"),
        (b"x,caf\xe9\n", "--encoding"),
        (b"x", "ends in the middle"),
    ],
)
def test_a_bad_row_is_named(read, write, line, cause):
    result = read(write("a.csv", b"a,b\n1,2\n" + line))
    (entry,) = result.unreadable
    assert (result.texts, entry.row) == (["1", "2"], 1)
    assert "a.csv line 3: " in entry.message
    assert cause in entry.message


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"), [("a.csv", "text\ncafé\n"), ("a.jsonl", '{"text": "café"}\n'), ("a.txt", "café")]
)
def test_other_encodings_need_the_option(read, write, encoding, name, text):
    path = write(name, text.encode(encoding))
    assert read(path, encoding=encoding).fields == [(0, "text", "café")]
    result = read(path)
    assert result.texts == []
    assert "--encoding" in result.unreadable[0].message
