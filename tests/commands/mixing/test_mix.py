import json
import random

import polars as pl
import pytest
from click.testing import CliRunner

from governed import texts
from json_lines import read_lines, write_lines
from synthsieve import SieveError
from synthsieve.audit.verify import verify_log
from synthsieve.cli import cli
from synthsieve.commands.mixing.job import check_mix
from synthsieve.planting import typos


def sized(count, seed, size=150):
    return [text[: size - 1] + "." for text in texts(count, seed, size // 2)]


REAL, SYNTHETIC = sized(20, 1), sized(80, 2)


def mix(real=REAL, synthetic=SYNTHETIC, output=None, **options):
    return check_mix(real, synthetic, output, **{"verified_by": "records office", "threads": 1, **options})


def reasons(result):
    return dict(result.uncounted.select("row", "reason").rows())


def test_a_fifth_passes_and_less_does_not():
    assert (mix().exit_code, mix().real_fraction) == (0, 0.2)
    short = mix(REAL[:19])
    assert (short.exit_code, short.real_fraction) == (3, 19 / 99)
    assert short.summary["advice"] == {"add_real": {"records": 1, "bytes": 150}, "drop": {"records": 4, "bytes": 600}}
    assert mix(REAL[:19], SYNTHETIC[:76]).verdict == "pass"


def test_the_lower_share_counts_to_the_byte():
    result = mix(synthetic=[*SYNTHETIC[:79], SYNTHETIC[79] + "x"])
    assert (result.verdict, result.summary["by_records"], result.real_fraction) == ("reject", 0.2, 3000 / 15001)
    assert mix(sized(1, 3, 9000)).real_fraction == 1 / 81
    assert mix([text + " " * 500 for text in sized(20, 1, 100)]).verdict == "reject"


def test_the_limit_can_be_set():
    assert mix(REAL[:3], SYNTHETIC[:7], policy={"mix": {"min_real": 0.3}}).verdict == "pass"
    assert mix(min_real=1).summary["advice"]["add_real"] is None
    with pytest.raises(SieveError, match="at most 1"):
        mix(min_real=20)


def test_real_data_needs_a_stamp_or_a_name():
    assert mix(verified_by=None).real_fraction == 0
    frame = pl.DataFrame({"text": REAL, "data_origin": "real", "verified_by": [""] + ["records office"] * 19})
    result = mix(frame, verified_by=None)
    assert (reasons(result), result.real_fraction) == ({0: "unverified"}, 0.19)
    assert result.summary["stamped_by"] == [{"name": "records office", "records": 19}]
    with pytest.raises(SieveError, match="needs the name"):
        mix(verified_by=" ")


def test_what_does_not_count(tmp_path):
    long = sized(1, 5, 2000)[0]
    records = [
        {"text": REAL[0], "id": 1, "source": "a"},
        {"text": f" {REAL[0].upper()}", "id": 2, "source": "b"},
        {"text": REAL[1], "generator_model_id": "m"},
        {"text": REAL[1]},
        {"text": REAL[2], "metadata": {"generator_model_id": "m"}},
        {"text": REAL[3], "generator_model_id": None},
        {"body": SYNTHETIC[0]},
        {"text": typos(SYNTHETIC[1], 0.03, random.Random(0))},
        {"text": f"{REAL[4]} {long[500:700]} {REAL[5]}"},
        {"text": long[1000:1060]},
        {"text": ""},
    ]
    result = mix(write_lines(tmp_path / "real.jsonl", records), [*SYNTHETIC, long])
    assert reasons(result) == {
        1: "repeat",
        **dict.fromkeys((2, 3, 4), "generator_provenance"),
        **dict.fromkeys((6, 7, 8, 9), "copies_synthetic"),
        10: "no_text",
    }
    assert result.summary["by_records"] == 2 / 91


def test_repeating_helps_neither_side():
    assert mix(REAL[:2] * 10).real_fraction == 2 / 82
    assert mix(REAL, SYNTHETIC[:1] * 81).verdict == "reject"


def test_many_variants_of_one_synthetic_record_are_all_copies(monkeypatch):
    monkeypatch.setattr("synthsieve.commands.mixing.copies._INDEX_BYTES", 1)
    (source,) = sized(1, 7, 400)
    variants = [f"{source} Number {number}." for number in range(60)]
    assert reasons(mix(variants + REAL, [source, *SYNTHETIC])) == dict.fromkeys(range(60), "copies_synthetic")


def test_shared_prompts_and_boilerplate_make_no_copy():
    (footer,) = sized(1, 8, 120)
    real = pl.DataFrame({"prompt": REAL * 2, "response": [f"{text} {footer}" for text in sized(40, 9, 400)]})
    synthetic = pl.DataFrame({"prompt": REAL * 4, "response": [f"{text} {footer}" for text in SYNTHETIC]})
    assert reasons(mix(real, synthetic)) == {}


def test_a_stock_turn_makes_no_copy():
    def chats(answers):
        last = "Is there anything else that I can help you with today?"
        turns = [[{"role": "assistant", "content": text} for text in (answer, last)] for answer in answers]
        return pl.DataFrame({"messages": turns})

    assert reasons(mix(chats([*REAL, SYNTHETIC[5]]), chats(SYNTHETIC))) == {20: "copies_synthetic"}


def test_tables_go_by_all_their_values():
    real = pl.DataFrame({"age": [30, 31, 30, 40, 2], "children": [2, 2, 2, 0, 30], "town": "Leeds"})
    synthetic = pl.DataFrame({"age": [40.0, 50.0], "children": [0, 1], "town": "Leeds", "seed": 1})
    assert reasons(mix(real, synthetic)) == {2: "repeat", 3: "copies_synthetic"}


def test_each_sign_of_a_generator(tmp_path):
    signs = [
        {"provenance": {"generator_model_version": "2"}},
        {"meta": {"sampling": {"generation_temperature": 0.7}}},
        {"metadata": json.dumps({"source": "a", "generator_model_id": "m"})},
        *({name: "acme/writer"} for name in ("generated_by", "generator")),
        {"generation_top_p": 0.9},
        {"is_synthetic": True},
        {"data_origin": "Synthetic"},
        {"generation_number": 1},
    ]
    no_signs = [{"generated_by": "human"}, {"generator_model_id": "Human"}, {"is_synthetic": False}, {"model": "Golf"}]
    no_signs += [{"metadata": '{"generator_model_id": null}'}, {"generation_number": 0}]
    records = [{"text": text, **more} for text, more in zip(REAL, signs + no_signs, strict=False)]
    result = mix(write_lines(tmp_path / "real.jsonl", records))
    assert reasons(result) == dict.fromkeys(range(len(signs)), "generator_provenance")


def test_a_row_number_or_a_rating_makes_no_new_record(tmp_path):
    reviews = pl.DataFrame({"review": "Arrived late, but it works well.", "stars": range(20)})
    assert mix(reviews).summary["uncounted"]["repeat"] == 19
    (real := tmp_path / "real.csv").write_text(",age,town\n0,30,Leeds\n1,30,Leeds\n2,40.0,York\n")
    assert reasons(mix(real, pl.DataFrame({"idx": [7], "age": 40, "town": "York"}))) == {
        1: "repeat",
        2: "copies_synthetic",
    }


def test_a_column_of_yes_and_no_is_not_a_tables_whole_content():
    table = pl.DataFrame({"age": range(100), "town": "Leeds", "response": ["yes", "no"] * 50})
    assert mix(table[:30], table[30:]).summary["by_records"] == 0.3


def test_a_generated_input_with_a_label_can_be_copied():
    synthetic = pl.DataFrame({"input": SYNTHETIC, "output": "positive"})
    assert reasons(mix([REAL[0], SYNTHETIC[3]], synthetic)) == {1: "copies_synthetic"}

    def labelled(inputs):
        turns = [[("system", REAL[5]), ("user", text), ("assistant", "yes")] for text in inputs]
        chats = [[{"role": role, "content": text} for role, text in chat] for chat in turns]
        return pl.DataFrame({"context": REAL[6], "messages": chats})

    assert reasons(mix(labelled([REAL[0], SYNTHETIC[3] + "!"]), labelled(SYNTHETIC))) == {1: "copies_synthetic"}


def test_a_list_of_short_lines_has_its_size_and_a_list_of_numbers_has_none():
    synthetic = pl.DataFrame({"text": SYNTHETIC, "steps": [["Stir it."] * 20] * 80, "vector": [[0.125] * 40] * 80})
    assert mix(synthetic=synthetic).summary["synthetic"]["bytes"] == 80 * (150 + 160)


def test_a_written_mix_complies_and_follows_its_seed(tmp_path):
    real = write_lines(tmp_path / "real.jsonl", [{"text": text} for text in [*REAL[:10], REAL[0], SYNTHETIC[0]]])
    pl.DataFrame({"text": SYNTHETIC + sized(20, 4, 900)}).write_parquet(synthetic := tmp_path / "synthetic.parquet")
    chosen = []
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        result = mix(real, synthetic, tmp_path / name, write=True, allow_unscanned=True, seed=seed)
        again = mix(tmp_path / name / "mix/real", tmp_path / name / "mix/synthetic")
        assert (result.verdict, again.verdict) == ("reject", "pass")
        assert 0.2 <= again.real_fraction == result.summary["written"]["real_fraction"] < 0.23
        chosen.append(pl.read_parquet(tmp_path / name / "mix/synthetic/synthetic.parquet").rows())
    assert chosen[0] == chosen[1] != chosen[2]
    assert read_lines(tmp_path / "a/mix/real/real.jsonl") == read_lines(real)[:10]
    unverified = mix(REAL, SYNTHETIC, tmp_path / "d", write=True, allow_unscanned=True, verified_by=None)
    assert unverified.summary["written"] is None


def test_the_command_logs_who_vouched(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, side in (("real", REAL[:10]), ("synthetic", SYNTHETIC)):
        write_lines(tmp_path / f"{name}.jsonl", [{"text": text} for text in side])
    result = CliRunner().invoke(cli, "mix --real real.jsonl --synthetic synthetic.jsonl -o out --verified-by us")
    assert result.exit_code == 3
    assert "at least 10 records" in result.output and "at least 40 records" in result.output
    assert json.loads((tmp_path / "out/summary.json").read_text())["real_fraction"] == 1 / 9
    assert read_lines(tmp_path / "out/audit.jsonl")[0]["verified_by"] == "us"
    assert verify_log("out").verdict == "pass"
    summary = tmp_path / "out/summary.json"
    summary.write_text(json.dumps({**json.loads(summary.read_text()), "real_fraction": 0.5}))
    assert verify_log("out").verdict == "reject"


def test_input_that_is_not_read_whole_is_an_error(tmp_path):
    (broken := tmp_path / "broken.jsonl").write_text('{"text": "fine"}\n{"text": \n')
    with pytest.raises(SieveError, match="line 2"):
        mix(synthetic=broken)
    with pytest.raises(SieveError, match="holds no text"):
        mix(synthetic=[""])
    with pytest.raises(SieveError, match="--field"):
        mix(synthetic=pl.DataFrame({"output": SYNTHETIC}), fields=["text"])
