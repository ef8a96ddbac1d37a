import polars as pl
import pytest

from synthsieve.corpus import covers


def chat(*speakers, key="role", text="content"):
    texts = {"system": "IN", "user": "IN", "human": "IN", "tool": "IN"}
    return [{key: speaker, text: texts.get(speaker, "OUT")} for speaker in speakers]


def parts(text):
    return [{"type": "text", "text": text}]


SHAPES = {
    "alpaca": {"instruction": "IN", "input": "IN", "output": "OUT"},
    "sharegpt": {"id": "META", "conversations": chat("system", "human", "gpt", key="from", text="value")},
    "messages": {"messages": chat("system", "user", "assistant", "tool", "assistant"), "topic": "OTHER"},
    "parts": {
        "messages": [
            {"role": "user", "content": parts("IN"), "reasoning_content": None, "tool_calls": None},
            {
                "role": "assistant",
                "content": parts("OUT"),
                "reasoning_content": "OUT",
                "tool_calls": [{"id": "META", "function": {"name": "META", "arguments": "OUT"}}],
            },
        ]
    },
    "batch": {
        "custom_id": "META",
        "response": {
            "request_id": "META",
            "body": {
                "object": "META",
                "model": "META",
                "choices": [{"message": chat("assistant")[0], "finish_reason": "META"}],
            },
        },
    },
    "distilabel": {
        "instruction": "IN",
        "generation": "OUT",
        "model_name": "META",
        "distilabel_metadata": {"raw_output_0": "META", "raw_input_0": [{"role": "user", "content": "META"}]},
    },
    "dpo": {"prompt": "IN", "chosen": "OUT", "rejected": "OUT", "generator_model_id": "META"},
    "dpo turns": {"chosen": chat("user", "assistant"), "rejected": chat("user", "assistant")},
    "dolma": {"id": "META", "text": "OTHER", "added": "META", "metadata": {"title": "META"}},
}
ROLES = {"IN": "input", "OUT": "output", "OTHER": "other"}


@pytest.mark.parametrize("shape", SHAPES)
def test_roles_of_the_shapes_that_users_bring(read, write, shape):
    records = [SHAPES[shape]] * 2
    strings = read(write("a.jsonl", records)).strings
    assert [string[3] for string in strings] == [ROLES.get(string[4], "metadata") for string in strings]
    assert len(strings) > 4
    assert read(pl.DataFrame(records)).strings == strings


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        *((name, True) for name in ("messages", "messages.content", "messages[].content", "Messages[*].Content")),
        *((name, True) for name in ("messages[1]", "messages[].content[].text", "messages.content.text")),
        *((name, False) for name in ("message", "content", "messages[0]", "messages.role", "messages.con", "")),
    ],
)
def test_covers(option, expected):
    assert covers(option, "messages[1].content[12].text") == expected


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_fields_and_ids(read, write, name):
    records = [{"id": "i", "meta": {"key": "k"}, "messages": chat("user", "assistant")}]
    path = write(name, records)
    if name.endswith("parquet"):
        pl.DataFrame(records).write_parquet(path)
    narrowed = read(path, fields=("messages.content",), id_field="meta.key")
    assert narrowed.records == [(0, 0, "k")]
    assert [string[3:] for string in narrowed.strings] == [("input", "IN"), ("output", "OUT")]
    assert "i" in read(path).texts
    assert "i" not in read(path, reference=True).texts
    assert read(path, fields=("misspelt",)).texts == []
