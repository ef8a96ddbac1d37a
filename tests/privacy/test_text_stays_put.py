"""Sensitive text stays out of results, and users' text never becomes markup or a terminal command."""

import polars as pl
import pytest

from synthsieve.report.show import describe_evidence, show_run

CHECKS = "verbatim,pii,diversity,duplicates,poisoning,provenance,licence"
PERSONAL = ("li.wei@corp-mail.cn", "4929 5831 7702 6419", "219-09-9999")


def everything_in(folder):
    """Tables are unpacked, as their compression would hide text."""
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        yield path.name
        yield path.read_bytes().decode(errors="replace")
        if path.suffix == ".parquet":
            yield pl.read_parquet(path).write_ndjson()


@pytest.mark.parametrize("tasks", [0, 2])
def test_no_text_without_snippets(sample, command, write, tmp_path, tasks):
    mail, card, ssn = PERSONAL
    records = [{"id": mail, "text": f"Write to {mail}, card {card}, SSN {ssn}."}, {"id": sample.table[0]["ssn"]}]
    personal = write(tmp_path / "personal.jsonl", records)
    with personal.open("a") as file:
        file.write(f'{{"text": "{sample.secrets[0]}\n')
    out = tmp_path / "out"
    line = ["scan", sample.corpus, personal, "--index", sample.index.path, "--checks", CHECKS]
    line += ["-o", out / "run", "--audit-log", tmp_path / "audit.jsonl", "--max-unreadable", 1]
    runs = [command(*line, "--task", f"{task}/{tasks}") for task in range(tasks)]
    runs.append(command("merge", out / "run") if tasks else command(*line))
    assert runs[-1].exit_code == 3
    kinds = pl.read_parquet(out / "run/findings.parquet").select("check", "kind").unique().rows()
    assert {kind for check, kind in kinds if check == "verbatim"} == {"copy", "split", "identifier", "row", "template"}
    assert sum(check == "pii" for check, _ in kinds) >= 3
    assert (out / "run/report.html").exists()
    seen = "\n".join([*everything_in(out), (tmp_path / "audit.jsonl").read_text(), *(run.output for run in runs)])
    assert [text for text in (*sample.sensitive, *PERSONAL) if text in seen] == []


def test_the_same_search_finds_text_with_snippets(sample, command, tmp_path):
    done = command(
        "scan", sample.corpus, "--index", sample.index.path, "--checks", "verbatim", "-o", tmp_path, "--snippets"
    )
    holders = [path.name for path in tmp_path.iterdir() if sample.sensitive[12].encode() in path.read_bytes()]
    assert holders == ["report.html"]
    assert sample.sensitive[12] not in done.output


def test_hostile_names_and_records_stay_text_in_the_page(hostile):
    page = (hostile.run / "report.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert "&lt;script&gt;alert(2)" in page
    assert not any(markup in page for markup in ("<script", "<img", "<!--"))
    assert page.replace("\n", "").isprintable()


def test_hostile_names_and_records_stay_text_in_the_terminal(hostile, command, tmp_path):
    scan = command(
        "scan", hostile.corpus, "--reference", hostile.reference, "--checks", "verbatim", "-o", tmp_path / "\x1b[H"
    )
    show = command("show", hostile.run)
    for output in (scan.output, show.output):
        assert output.replace("\n", "").isprintable()
        assert r"=cmd() <script>alert(1)<!--\x1b[2J\x9b" in output
    assert r"\x1b]0;x\x07" in show.output
    coloured = describe_evidence(show_run(hostile.run).evidence[0], 80, colour=True)
    assert {part.partition("m")[0] for part in coloured.split("\x1b")[1:]} <= {"[0", "[1", "[2", "[4", "[31"}


@pytest.mark.parametrize("narrowed", [[], ["--field", "text"]])
def test_names_that_are_sensitive_themselves_are_left_out(sample, command, write, tmp_path, narrowed):
    mail, phone, copied, ssn = "li.wei@corp-mail.cn", "467 3395", sample.secrets[0][:180], sample.table[0]["ssn"]
    fields = ["generator_model_id", "generator_model_version", "base_dataset", "licence", "sex", "phone"]
    plain = {"text": "The same again.", "generator_model_id": "acme/writer", "generator_model_version": "2.0"}
    records = [{**plain, "sex": "f", "ok": 1, field: value} for field in fields for value in (mail, copied, ssn)]
    records += [{**plain, "sex": "m", "ok": 0, "phone": phone}] * 60
    (tmp_path / "policy.toml").write_text('[fairness]\ngroup = ["sex", "phone"]\noutcome = "ok"\n')
    line = ["scan", write(tmp_path / "corpus.jsonl", records), "--index", sample.index.path, "--batch-field", "phone"]
    line += ["--checks", f"{CHECKS},fairness", "--policy", tmp_path / "policy.toml", "-o", tmp_path / "run"]
    done = command(*line, *narrowed)
    assert done.exit_code == 3
    seen = "\n".join([*everything_in(tmp_path / "run"), done.output])
    assert [text for text in ("corp-mail", phone, ssn, *sample.sensitive) if text in seen] == []
    assert "batch '<private>': mean self-BLEU" in seen
    assert "acme/writer@2.0" in pl.read_parquet(tmp_path / "run/dispositions.parquet")["generator"]
