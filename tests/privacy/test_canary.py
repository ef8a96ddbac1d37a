"""One canary in every place that can carry text is found only in the folders that are private."""

import base64
import gzip
import json
import random
import threading
from contextlib import chdir, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import datasets
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import every_check
import samples
import synthsieve
from synthsieve.support import urls

CANARY = "zq7canary"
MAIL = f"{CANARY}@corp-mail.cn"
PRIVATE = ("index", "clean/review", "clean/rejected")
NAMED_COLUMNS = ("generator_model_id", "generator_model_version", "base_dataset", "licence", "group", "label", "seed")


def readings_of(path):
    """Tables and gzip files are unpacked, as compression would hide text."""
    stored = path.read_bytes()
    yield stored.decode(errors="replace")
    if path.suffix == ".gz":
        yield gzip.decompress(stored).decode(errors="replace")
    if path.suffix in (".parquet", ".arrow"):
        table = (
            pq.read_table(path, partitioning=None)
            if path.suffix == ".parquet"
            else pa.ipc.open_stream(stored).read_all()
        )
        yield table.schema.to_string(truncate_metadata=False)
        yield repr([table.to_pylist(), [str(column) for column in table.columns]])


def holders(folder, text=CANARY):
    """Give the files outside the private folders that have the text in their content or their path."""
    names = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    return sorted(
        name
        for name, path in names.items()
        if not name.startswith(PRIVATE)
        and any(text in one for one in (name, *(readings_of(path) if path.is_file() else ())))
    )


@contextmanager
def serving(folder):
    """An HTTP server on loopback that gives a file only for the canary, as a password or as a signature."""

    class Handler(SimpleHTTPRequestHandler):
        def send_head(self):
            login = "Basic " + base64.b64encode(f"reader:{CANARY}".encode()).decode()
            if CANARY in self.path or self.headers.get("Authorization") == login:
                return super().send_head()
            return self.send_error(403)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def write_corpus(folder, rng, secrets, write):
    def record(**changes):
        stamp = {"generator_model_id": "model", "generator_model_version": "1", "base_dataset": "own"}
        stamp |= {
            "generation_temperature": 0.9,
            "generation_prompt_hash": "ab" * 32,
            "generation_timestamp": "2024-05-01T12:00:00Z",
        }
        return {
            "text": samples.prose(rng, 40),
            "group": rng.choice("ab"),
            "label": rng.choice("01"),
            **stamp,
            **changes,
        }

    def table(**columns):
        return pl.DataFrame([record() for _ in range(3)]).with_columns(**columns).to_arrow()

    (folder / f"from {MAIL}").mkdir(parents=True)
    (folder / f"email={MAIL.replace('@', '%40')}").mkdir()
    planted = [
        record(text=f"Write to {MAIL}."),
        record(id=MAIL),
        record(notes={MAIL: "x"}),
        record(notes=[{"to": MAIL}]),
    ]
    planted += [record(arguments=json.dumps({"to": MAIL})), *(record(**{name: MAIL}) for name in NAMED_COLUMNS * 12)]
    planted += [record(text=secret, id=f"{MAIL}-{at}") for at, secret in enumerate(secrets)]
    planted += [record(id=MAIL, text=secrets[0]), record(text=secrets[0]), record(notes={MAIL: secrets[1]})]
    with write(folder / "plain.jsonl", [*(record() for _ in range(300)), *planted]).open("a") as file:
        file.write(f'{{"text": "{MAIL}\n')
    write(folder / f"{MAIL}.jsonl", [record(), record(text=secrets[0])])
    write(folder / f"from {MAIL}/part.jsonl", [record(), record(text=secrets[0])])
    write(folder / f"email={MAIL.replace('@', '%40')}/part.jsonl", [record()])
    write(folder / f"{MAIL}.draft.jsonl", [record()])
    with (folder / "packed.jsonl.gz").open("wb") as file, gzip.GzipFile(MAIL, "wb", fileobj=file) as packed:
        packed.write(json.dumps(record()).encode())
    rows = "".join(f"{samples.prose(rng, 30)},a\n" for _ in range(3))
    (folder / "titled.csv").write_text(f"Exported for {MAIL} last week\ntext,group\n{rows}")
    pq.write_table(table().replace_schema_metadata({"contact": MAIL}), folder / "metadata.parquet")
    described = table()
    schema = described.schema.set(0, described.field(0).with_metadata({"owner": MAIL}))
    pq.write_table(described.cast(schema), folder / "field.parquet")
    pq.write_table(table(**{MAIL: pl.lit("x")}), folder / "column.parquet")
    pq.write_table(table(blob=pl.Series([MAIL.encode(), b"plain", b"plain"])), folder / "binary.parquet")
    owners = pl.Series([MAIL, "team", "team"], dtype=pl.Enum([MAIL, "team"]))
    pl.DataFrame(table(owner=owners)).write_parquet(folder / "enum.parquet")
    datasets.Dataset(table(), datasets.DatasetInfo(description=f"Ask {MAIL}")).save_to_disk(folder / "saved")


def write_reference(folder, secrets, write):
    folder.mkdir()
    write(folder / "notes.jsonl", [{"id": MAIL, "text": secrets[0]}, {"id": "ref-4655", "by": {MAIL: secrets[1]}}])
    write(folder / "short.jsonl", [{"id": f"other-{MAIL}", "text": "ok"}])
    write(folder / f"{MAIL}.jsonl", [{"text": secrets[2]}])
    (folder / f"{MAIL}.txt").write_text(secrets[3])
    (folder / f"{MAIL}.draft.txt").write_text("Left out.")


def test_a_canary_stays_in_the_private_folders(tmp_path, command, write, monkeypatch):
    rng, given, out = random.Random(3), tmp_path / "given", tmp_path / "out"
    secrets = [samples.prose(rng, 60) for _ in range(4)]
    write_corpus(given / "corpus", rng, secrets, write)
    write_reference(given / "reference", secrets, write)
    for name in ("train", "holdout", "real", "login", "signed"):
        texts = [samples.prose(rng, 40) for _ in range(120)]
        frame = pl.DataFrame({"id": [f"{at}-{MAIL}" if name == "train" else None for at in range(120)], "text": texts})
        frame.write_parquet(given / f"{name}.parquet") if name in ("train", "holdout") else frame.write_ndjson(
            given / f"{name}.jsonl"
        )
    write(given / "corpus/near.jsonl", [{"text": pl.read_parquet(given / "train.parquet")["text"][0]}])
    (given / "policy.toml").write_text(every_check.POLICY)
    out.mkdir()
    monkeypatch.setenv("SYNTHSIEVE_AUDIT_LOG", str(out / "shared.jsonl"))
    with serving(given) as server, chdir(out):
        at_urls = f"http://reader:{CANARY}@{server}/login.jsonl", f"http://{server}/signed.jsonl?Signature={CANARY}"
        drafts = "--exclude", "*.draft.*"
        done = [command("index", given / "reference", "-o", "index", *drafts)]
        line = ["scan", given / "corpus", *at_urls, "--index", "index", "--policy", given / "policy.toml", *drafts]
        done.append(command(*line, "--max-unreadable", 1, "--batch-field", "group", "-o", "run"))
        assert done[-1].exit_code == 3, done[-1].output
        done.append(command("review", "run", "-o", "review.csv", "--sample", 3))
        queue = pl.read_csv("review.csv", infer_schema=False).filter(pl.col("choices") == "accept or reject")
        decision = pl.when(pl.col("check") != "pii").then(pl.lit("accept")).otherwise(pl.lit("reject"))
        pl.concat([queue.with_columns(decision=decision), sampled()]).write_csv("decided.csv")
        done.append(command("filter", "run", "-o", "clean", "--decisions", "decided.csv"))
        real = "--real", given / "real.jsonl", "--verified-by", "data team", "--allow-unscanned"
        done.append(command("mix", *real, "--synthetic", "clean/accepted", "--write", "-o", "mixed"))
    assert [one.exit_code for one in done] == [0, 3, 0, 3, 0], "".join(one.output for one in done)
    summary = json.loads((out / "run/summary.json").read_text())
    assert not summary["checks_not_run"]
    assert any((out / "mixed/mix/synthetic").rglob("*.jsonl"))
    assert holders(out) == []
    assert [one.output for one in done if CANARY in one.output] == []
    assert holders(out / "clean/rejected")  # the same search does find it
    assert [name for name in PRIVATE if (out / name).stat().st_mode & 0o077] == []


def sampled():
    rows = pl.read_csv("review.csv", infer_schema=False).filter(pl.col("choices") == "right or wrong")
    return rows.with_columns(decision=pl.lit("right"))


@pytest.mark.parametrize("stored", [True, False])
@pytest.mark.parametrize("name", ["219-09-9999", MAIL, "Maria Gonzalez", "okonkwo_daniel", "周明远"])
def test_a_position_stands_for_a_sensitive_id_or_file_name_and_show_resolves_it(tmp_path, command, write, name, stored):
    rng, given, out = random.Random(0), tmp_path / "given", tmp_path / "out"
    secrets = [samples.prose(rng, 60) for _ in range(4)]
    (given / "reference").mkdir(parents=True)
    (given / "corpus").mkdir()
    write(given / "reference/notes.jsonl", [{"id": "ref-4655", "text": secrets[0]}, {"id": name, "text": secrets[1]}])
    (given / f"reference/{name}.txt").write_text(secrets[2])
    (given / "reference/staff_handbook.txt").write_text(secrets[3])
    write(given / f"corpus/{name}.jsonl", [{"text": text} for text in (*secrets, samples.prose(rng, 40))])
    source = {"reference": given / "reference"}
    if stored:
        source = {"index": synthsieve.build_index(given / "reference", out / "index", checks="verbatim")}
    findings = synthsieve.scan(given / "corpus", out / "run", checks="verbatim", **source).findings
    assert set(findings["file"]) == {f"{given}/corpus/<file 0>.jsonl"}
    serial, place, document, ordinary = findings["reference_id"]
    assert (serial, place, ordinary) == ("ref-4655", f"{given}/reference/notes.jsonl:1", "staff_handbook.txt")
    assert document in ("<file 0>.txt", "<file 1>.txt", "<file 2>.txt")
    assert synthsieve.filter_run(out / "run", out / "clean").accepted == 1
    assert (out / "clean/accepted/file-0.jsonl").exists()
    assert holders(out, name) == holders(out, json.dumps(name)[1:-1]) == []

    evidence = synthsieve.show_run(out / "run").evidence
    assert [one.reference.match for one in evidence] == secrets
    assert {one.true_names["file"] for one in evidence} == {f"{given}/corpus/{name}.jsonl"}
    sources = [one.true_names.get("reference_id") for one in evidence]
    assert sources == [None, name, f"{given}/reference/{name}.txt", None]
    assert f"Reference: {name}," in command("show", out / "run").output
    assert synthsieve.replay_scan(out / "run").differences == []


def test_a_name_that_only_the_reference_knows_is_hidden_too(tmp_path, write):
    rng = random.Random(1)
    secret = samples.prose(rng, 60)
    write(tmp_path / "project_falcon.jsonl", [{"id": "project-falcon-7", "by": {"Project Falcon": secret}}])
    options = {"reference": [secret], "terms": ["Project Falcon"], "checks": "verbatim"}
    result = synthsieve.scan(tmp_path / "project_falcon.jsonl", tmp_path / "out", **options)
    assert result.findings.select("id", "field").unique().rows() == [(None, "by.<key>")]
    assert holders(tmp_path / "out", "alcon") == []
    assert synthsieve.filter_run(tmp_path / "out", tmp_path / "clean").rejected == 1


def test_a_key_of_a_templates_field_is_hidden(sample, tmp_path):
    record = {"letters": {MAIL: sample.records["template"]["text"]}}
    result = synthsieve.scan([record], tmp_path / "run", index=sample.index, checks="verbatim,pii")
    assert result.findings.filter(kind="template")["field"].to_list() == ["<key>"]
    assert holders(tmp_path) == []


def test_equal_files_in_hidden_partitions_keep_their_own_values(tmp_path, write):
    authors = ["Daniel Okonkwo", "Maria Gonzalez"]
    for author in authors:
        (tmp_path / f"corpus/author={author}").mkdir(parents=True)
        write(tmp_path / f"corpus/author={author}/part.jsonl", [{"text": "The same words in both."}])
    result = synthsieve.scan(tmp_path / "corpus", tmp_path / "run", checks="pii")
    assert [file["inside"] for file in result.summary["inputs"]] == [
        f"author=<folder {at}>/part.jsonl" for at in (0, 1)
    ]
    synthsieve.filter_run(tmp_path / "run", tmp_path / "clean")
    assert sorted(path.name for path in (tmp_path / "clean/accepted").glob("author=*")) == [
        f"author={a}" for a in authors
    ]
    synthsieve.mask_corpus(tmp_path / "corpus", tmp_path / "masked")
    assert holders(tmp_path / "masked", "Gonzalez") == []


def test_another_process_takes_a_urls_credentials_from_the_environment(tmp_path, write, monkeypatch):
    write(tmp_path / "part.jsonl", [{"text": "Nothing to find here."}])
    with serving(tmp_path) as server:
        url = f"http://reader:{CANARY}@{server}/part.jsonl"
        assert synthsieve.scan(url, tmp_path / "run", checks="pii").verdict == "pass"
        monkeypatch.setattr(urls, "_logins", {})
        with pytest.raises(synthsieve.SieveError, match="SYNTHSIEVE_URLS"):
            synthsieve.filter_run(tmp_path / "run", tmp_path / "clean")
        monkeypatch.setenv("SYNTHSIEVE_URLS", url)
        assert synthsieve.filter_run(tmp_path / "run", tmp_path / "clean").accepted == 1
        with pytest.raises(synthsieve.SieveError) as refusal:
            synthsieve.scan(url.replace("part", "absent"), checks="pii")
    assert CANARY not in str(refusal.value)


def test_urls_that_differ_only_in_their_credentials_are_not_taken_for_one():
    with pytest.raises(synthsieve.UsageError, match="differ only"):
        synthsieve.corpus.paths("http://127.0.0.1/export?token=a", "http://127.0.0.1/export?token=b")


def test_a_finding_in_metadata_is_shown_and_decides_no_records_fate(tmp_path, command):
    rng = random.Random(2)
    secret = samples.prose(rng, 60)
    table = pa.table({"text": [samples.prose(rng, 40)]}).replace_schema_metadata({"note": secret})
    pq.write_table(table, tmp_path / "part.parquet")
    result = synthsieve.scan(tmp_path / "part.parquet", tmp_path / "run", reference=[secret], checks="verbatim")
    assert (result.verdict, result.summary["records"]["accepted"]) == ("reject", 1)
    assert result.findings.select("row", "kind").rows() == [(None, "copy")]
    assert synthsieve.show_run(tmp_path / "run").evidence[0].record.match == secret
    assert "part.parquet, <metadata" in command("show", tmp_path / "run").output
