import json
import random

import polars as pl
import pytest

import synthsieve
from people import chat, text
from synthsieve.planting import typos

pytestmark = pytest.mark.parametrize("language", ["en", "zh"])


def scan(tmp_path, chats, reference, **options):
    (path := tmp_path / "chats.jsonl").write_text("\n".join(json.dumps({"messages": turns}) for turns in chats))
    return synthsieve.scan(path, reference=reference, checks="verbatim", **options)


def passage(language, size=130):
    """A passage of a longer text, and that text."""
    source = text(language, 0, 2000)
    if language == "zh":
        return source[100 : 100 + size // 3], source
    return source[source.index(" ", 100) + 1 : source.index(" ", 100 + size)], source


@pytest.mark.parametrize("share", [0.35, 0.5, 0.65])  # much more, and with chance matches one piece is a copy
def test_a_passage_over_two_turns(language, share, tmp_path):
    secret, source = passage(language)
    first, second = secret[: int(share * len(secret))].strip(), secret[int(share * len(secret)) :].strip()
    turns = ["go", f"{text(language, 1, 500)} | {first}", "more", f"{second} | {text(language, 2, 500)}"]
    apart = [chat(*turns[:2]), chat(*turns[2:])]
    findings = scan(tmp_path, [chat(*turns), *apart], [source]).findings
    assert findings.select("row", "kind", "action", "field").rows() == [
        (0, "split", "reject", f"messages[{turn}].content") for turn in (1, 3)
    ]
    spans = findings.select("start", "end").rows()
    assert [turn[start:end] for turn, (start, end) in zip(turns[1::2], spans, strict=True)] == [first, second]


@pytest.mark.parametrize("length", [3, 12])
@pytest.mark.parametrize("role", ["assistant", "user"])
def test_a_passage_in_many_small_parts(language, length, role, tmp_path):
    secret, source = passage(language)
    parts = [{"type": "text", "text": secret[at : at + length]} for at in range(0, len(secret), length)]
    findings = scan(tmp_path, [[{"role": role, "content": parts}]], [source]).findings
    assert findings["kind"].to_list() == ["split"] * len(parts)


def test_edited_passages_are_found_about_as_often_as_in_one_piece(language, tmp_path):
    rng, (_, source), pieces = random.Random(0), passage(language), []
    size = 140 if language == "en" else 47
    for _ in range(200):
        copy = typos(source[(at := rng.randrange(len(source) - size)) : at + size], 0.07, rng)
        cut = rng.randrange(size // 4, 3 * size // 4)
        pieces.append((f"{text(language, at + 1, 200)} {copy[:cut]}", f"{copy[cut:]} {text(language, -at - 1, 200)}"))
    whole = scan(tmp_path, [chat("go", first + second) for first, second in pieces], [source])
    split = scan(tmp_path, [chat("go", first, "on", second) for first, second in pieces], [source])
    assert split.summary["records"]["rejected"] >= 0.99 * whole.summary["records"]["rejected"] > 180


def test_a_string_joins_a_list_of_parts(language, tmp_path):
    secret, source = passage(language)
    half = len(secret) // 2
    turns = chat("go", secret[:half], "on", [{"type": "text", "text": secret[half:]}])
    assert scan(tmp_path, [turns], [source]).findings["kind"].to_list() == ["split"] * 2


def test_a_piece_that_is_a_copy_by_itself_is_no_split(language, tmp_path):
    secret, source = passage(language, 300)
    turns = chat("go", secret[:-15], "on", secret[-15:])
    assert scan(tmp_path, [turns], [source]).findings["kind"].to_list() == ["copy"]


def test_allowed_text_is_no_split_and_a_secret_beside_it_is_a_copy(language, tmp_path):
    licence, secret = passage(language)[0], text(language, 5, 360)
    half, both = len(licence) // 2, f"{licence}\n{secret}"
    chats = [chat("go", licence[:half], "on", licence[half:]), chat("go", both)]
    findings = scan(tmp_path, chats, pl.Series([both]), allow=[licence]).findings
    assert [
        (row, kind, both[start:end]) for row, kind, start, end in findings["row", "kind", "start", "end"].rows()
    ] == [(1, "copy", secret)]
