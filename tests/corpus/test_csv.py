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
        if mark == "\t" and result.unreadable:  # the same bytes could be rows with two stray quotes
            assert "each look like a row" in result.unreadable[0].message
            continue
        assert (result.texts, result.unreadable) == ([cell for row in rows for cell in row], [])


def test_stray_quotes_lose_no_row(read, write):
    result = read(write("a.csv", 'item,text\n5" nail,one\nscrew,two\n5" nail,three\n'), fields=("text",))
    assert result.texts == ["one", "two", "three"]
    result = read(write("a.tsv", 'a\tb\n"Yes" he said\tone\n"Open\ttwo\n'))
    assert result.texts == ['"Yes" he said', "one", '"Open', "two"]


def test_one_column_and_an_index_column(read, write):
    assert read(write("a.csv", "text\nWell, yes\nNo; never\n")).texts == ["Well, yes", "No; never"]
    assert read(write("a.csv", ",Text\nx,hello\n")).fields == [(0, "column 1", "x"), (0, "Text", "hello")]


SENTENCE = "She was admitted on the ninth of March, and her husband told the insurer, who settled"
LIST = "Ann Lee, Bo Chan, Cy Dunn, Di Eads, Ed Fox"


@pytest.mark.parametrize("reference", [False, True])
@pytest.mark.parametrize(
    ("text", "records"),
    [
        (f"{SENTENCE}\n", [[SENTENCE]]),
        (f"{SENTENCE}\nfine\nwell, yes\n", [[SENTENCE], ["fine"], ["well, yes"]]),
        (f"{LIST}\nfine\n", [[LIST], ["fine"]]),
        (f'a,"{SENTENCE}"\nb,\n', [["a", SENTENCE], ["b"]]),
        ("Ann Lee,078-05-1120\nBo Chan,none\n", [["Ann Lee", "078-05-1120"], ["Bo Chan", "none"]]),
        ("Ann;ann@example.com\nBo;none\n", [["Ann", "ann@example.com"], ["Bo", "none"]]),
    ],
)
def test_a_first_row_of_text_or_values_is_a_record(read, write, reference, text, records):
    expected = [(row, f"column {n}", cell) for row, cells in enumerate(records) for n, cell in enumerate(cells, 1)]
    assert read(write("a.csv", text), reference=reference).fields == expected


def test_headers_that_might_be_taken_for_records(read, write):
    assert read(write("a.csv", "land,2020\na,b\n")).fields == [(0, "land", "a"), (0, "2020", "b")]
    assert read(write("a.csv", ",0\na,b\n")).fields[1:] == [(0, "0", "b")]
    assert read(write("a.csv", f'text,"{SENTENCE}"\na,b\n'), fields=("Text",)).fields == [(0, "text", "a")]


@pytest.mark.parametrize("title", ["Sure, here is the data, as you asked:", "Report, May", LIST, SENTENCE])
def test_a_title_with_commas_is_scanned_whole(read, write, title):
    assert read(write("a.csv", f"{title}\nid,text,label\n1,hello,a\n")).fields == [
        (0, field, text) for field, text in {"id": "1", "text": "hello", "label": "a", "<title>": title}.items()
    ]


@pytest.mark.parametrize("rest", ['x,"open\n3,4\n', 'x,"a "b" c\nd, e\nf"\n', 'x,"5" nail\nmore"\n', 'x,"a\nb",c\n'])
def test_a_broken_row_that_may_span_lines_ends_the_file(read, write, rest):
    result = read(write("a.csv", f"a,b\n1,2\n{rest}5,6\n"))
    assert result.texts == ["1", "2"]
    assert (result.unreadable[-1].row, "a.csv line 3: " in result.unreadable[-1].message) == (None, True)


def test_a_late_stray_quote_in_tsv(read, write):
    top = "a\tb\n" + "x\ty\n" * 500
    for cell in ('"Hello" she said', '"Hello she said'):
        result = read(write("a.tsv", f"{top}1\t{cell}\n2\tfine\n"))
        assert (result.texts[-4:], result.unreadable) == (["1", cell, "2", "fine"], [])
    (entry,) = read(write("a.tsv", f'{top}1\t"Hello\n2\tfine\n3\tit is 5"\n')).unreadable
    assert (entry.row, "line 502: a quote joins lines" in entry.message) == (None, True)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"x,y,z\n", "3 cells under a header of 2"),
        (b'"x"y,z\n', "text follows its quote"),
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


def test_a_broken_row_counts_when_it_is_read_alone(read, write):
    result = read(write("a.csv", '12,34\n56,78\n"a"b,9\n'), batch_bytes=1)
    assert (len(result.records), [entry.row for entry in result.unreadable]) == (2, [2])


def test_a_space_after_each_separator_but_before_a_quote(read, write):
    rows = "".join(f'p{number}, Megan, Gilbert, West Jamie, gout, F,"Seen, and well"\n' for number in range(3))
    result = read(write("a.csv", f"record, first, last, home town, illness, sex, note\n{rows}"))
    assert (2, "note", "Seen, and well") in result.fields and (0, "first", "Megan") in result.fields
