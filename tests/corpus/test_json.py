import json
import re

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xopen import xopen

from synthsieve.corpus.content.embedded import unescaped
from synthsieve.corpus.fields import is_text
from synthsieve.corpus.options import MAX_RECORD_BYTES
from synthsieve_kernels.normalise import normalise
from synthsieve_kernels.texts import pack, unpack

PASSAGE = 'The patient said "it hurts",\nwas seen by Dr Müller 😀 and went home to 北京 on the third day.'


class Members(list):
    pass


def naive_strings(value, path=""):
    if isinstance(value, str):
        if value:
            value = re.sub("[\ud800-\udfff]", "\ufffd", value)
            yield path or "text", unescaped(pl.Series([value]))[0] if "\\" in value else value
    elif isinstance(value, Members):
        for position, (key, member) in enumerate(value):
            key = re.sub("[\ud800-\udfff]", "\ufffd", key)
            prefix = path + "." if path else ""
            if is_text(key):
                yield f"{prefix}<key {position}>", key
                key = f"<value {position}>"
            yield from naive_strings(member, prefix + key)
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from naive_strings(item, f"{path}[{position}]")


def naive_read(lines):
    found, broken = [], []
    for row, line in enumerate(lines):
        try:
            found += [(row, *entry) for entry in naive_strings(json.loads(line, object_pairs_hook=Members))]
        except ValueError:
            broken.append(row)
    return found, broken


texts = st.text(st.sampled_from('ab \n\t"\\/é北😀\x00\ud83d\udc00,]}'), max_size=6)
keys = texts | st.sampled_from(["k" * 64, "k" * 65, "k " * 16, "k" * 30 + " ", "é" * 16])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=12) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=15,
)
edits = st.tuples(st.integers(0, 200), st.integers(0, 2), st.sampled_from(["", *'{}[]",:\\ue.-+01 tN\t']))


@settings(max_examples=300)
@given(st.lists(st.tuples(values, st.none() | edits), min_size=1, max_size=5))
def test_lines_whole_or_edited_are_read_as_the_standard_library_reads_them(read, write, cases):
    lines = ["{}"]
    for value, edit in cases:
        line = json.dumps({"v": value})
        at, cut, put = edit or (0, 0, "")
        lines.append(line[: at % len(line)] + put + line[at % len(line) + cut :])
    result = read(write("a.jsonl", "\n".join(lines)))
    assert (result.fields, [entry.row for entry in result.unreadable]) == naive_read(lines)


@given(st.lists(values, max_size=6), st.sampled_from([None, 0, 2]), st.integers(1, 300))
def test_an_array_gives_its_items_at_any_batch_size(read, write, items, indent, batch_bytes):
    result = read(write("a.json", json.dumps(items, indent=indent)), batch_bytes)
    assert (result.fields, result.unreadable) == naive_read(map(json.dumps, items))
    assert len(result.records) == len(items)


@pytest.mark.parametrize("layout", ["lines", "array", "indented"])
def test_records_that_straddle_reads(read, write, layout):
    records = [{"text": f'{n} "]}},\\' * (n % 400)} for n in range(1, 2000)]
    text = {
        "lines": "\n".join(map(json.dumps, records)),
        "array": json.dumps(records),
        "indented": "\n".join(json.dumps(record, indent=2) for record in records),
    }[layout]
    result = read(write("a.json", text), 100_000)
    assert result.fields == [(row, "text", record["text"]) for row, record in enumerate(records) if record["text"]]
    assert len(result.batches) > 10


def test_a_late_key_and_content_of_changing_type(read, write):
    contents = [PASSAGE, [{"type": "text", "text": PASSAGE}], None]
    records = [{"content": contents[row % 3]} for row in range(150)] + [{"late": PASSAGE}]
    found = [(row, field) for row, field, text in read(write("a.jsonl", records)).fields if text == PASSAGE]
    assert found[:3] == [(0, "content"), (1, "content[0].text"), (3, "content")]
    assert (len(found), found[-1]) == (101, (150, "late"))


def test_a_repeated_key_hides_nothing(read, write):
    result = read(write("a.jsonl", '{"id": 1, "id": 2, "a": "first", "a": "second"}'))
    assert (result.texts, result.records) == (["first", "second"], [(0, 0, "2")])


@pytest.mark.parametrize("cut", [0, 2])
def test_escapes_in_tool_arguments_are_decoded_in_place(read, write, cut):
    arguments = json.dumps({"note": PASSAGE})[: -cut or None]
    record = {"messages": [{"role": "assistant", "tool_calls": [{"function": {"arguments": arguments}}]}]}
    _, _, field, role, text = read(write("a.jsonl", [record])).strings[-1]
    assert (field, role) == ("messages[0].tool_calls[0].function.arguments", "output")
    seen, wanted = unpack(normalise(pack([text, PASSAGE])))
    assert wanted in seen
    assert (len(text), text.index("third day")) == (len(arguments), arguments.index("third day"))


def test_escapes_in_other_text_are_left_alone(read):
    assert read([r'print("a\n")', r"[see \note]"]).texts == [r'print("a\n")', r"[see \note]"]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_bom_nan_lone_surrogates_and_blank_lines(read, write, newline):
    lines = ['\ufeff{"a": "x", "n": NaN}', '{"a": "\\ud83dy"}', "", "  ", '\ufeff{"a": "z"}', ""]
    result = read(write("a.JSONL", newline.join(lines)))
    assert (result.fields, result.unreadable) == ([(0, "a", "x"), (1, "a", "\ufffdy"), (2, "a", "z")], [])


@pytest.mark.parametrize("suffix", ["gz", "zst"])
def test_joined_and_cut_compressed_files(read, write, tmp_path, suffix):
    with xopen(path := tmp_path / f"a.json.{suffix}", "w", threads=0, compresslevel=1) as file:
        file.writelines(json.dumps({"text": f"{row} {row**9}"}) + "\n" for row in range(20_000))
    whole = path.read_bytes()
    assert len(read(write(path.name, whole + whole)).records) == 40_000
    for size in (len(whole) * 9 // 10, len(whole) - 1, 0):
        result = read(write(path.name, whole[:size]))
        (lost,) = result.unreadable
        assert lost.row is None
        assert f"{path} line {len(result.records) + 1}: the file is cut short" in lost.message
        assert len(result.records) >= (10_000 if size else 0)


def test_a_broken_line_is_named_and_not_quoted(read, write):
    path = write("a.jsonl", b'{"a": "secret\n\n{"a": "caf\xe9"}\n{"a": "fine"}\n')
    result = read(path)
    assert result.fields == [(2, "a", "fine")]
    assert [entry.message.partition(";")[0] for entry in result.unreadable] == [
        f"{path} line 1: not valid JSON",
        f"{path} line 3: not valid UTF-8 text",
    ]
    assert "--encoding" in result.unreadable[1].message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[\n{"a": "x"},\n{"a": "y', "line 3: the JSON is not closed"),
        ('[\n{"a": "x"},\n{"a" "y"}\n]', "line 3: not valid JSON"),
        ('[\n{"a": "x"}\n]\n[\n{"a": "y"}]', "line 4: text follows"),
        ('{\n "a": "x"\n}\nmore', "line 4: the JSON is not closed"),
    ],
)
def test_a_broken_array_never_passes(read, write, text, message):
    result = read(write("a.json", text))
    assert result.texts == ["x"]
    assert message in result.unreadable[0].message


def test_lines_that_are_lists_of_turns(read, write):
    result = read(write("a.jsonl", [[{"role": "user", "content": "x"}]] * 2))
    assert result.strings[-1] == (0, 1, "[0].content", "input", "x")


def test_limits(read, write):
    lines = ["{}", "[" * 100 + '"deep"' + "]" * 100, "[" * 101 + "]" * 101, "[" * 1_000_000]
    lines += [json.dumps([""] * 1_000_001), json.dumps("x" * (2 * MAX_RECORD_BYTES + 9)), '"last"', "broken"]
    result = read(write("a.jsonl", "\n".join(lines)))
    assert result.texts == ["deep", "last"]
    causes = ["100 levels", "100 levels", "1,000,000 strings", "64 MiB", "line 8: not valid"]
    assert [cause in entry.message for cause, entry in zip(causes, result.unreadable, strict=True)] == [True] * 5


def test_an_array_item_over_the_limit(read, write):
    result = read(write("a.json", json.dumps(["first", "x" * (2 * MAX_RECORD_BYTES + 9)])))
    assert result.texts == ["first"]
    assert "64 MiB" in result.unreadable[0].message


@pytest.mark.parametrize("suffix", ["bz2", "xz"])
def test_bzip2_and_xz_are_refused(read, tmp_path, suffix):
    with xopen(tmp_path / f"a.jsonl.{suffix}", "w", threads=0) as file:
        file.write('{"a": "b"}')
    (entry,) = read(tmp_path).unreadable
    assert (entry.row, f"{suffix} compression is not read" in entry.message) == (None, True)


@pytest.mark.parametrize("first", ['{"text": "cut",', '{"text":', '{"text": ['])
def test_a_broken_first_line_above_an_indented_one(read, write, first):
    result = read(write("a.jsonl", first + '\n  {"text": "x"}\n{"text": "y"}\n'))
    assert (result.texts, [entry.row for entry in result.unreadable]) == (["x", "y"], [0])


def test_an_object_may_hold_lines_of_objects(read, write):
    assert read(write("a.json", '{"data": [\n  {"a": "x"},\n{"a": "y"}\n]}')).fields[1] == (0, "data[1].a", "y")
