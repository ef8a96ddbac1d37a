"""All that a user points at is found: read, listed as left out, or a reason for the run to be incomplete."""

import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.filesystems import AbstractedFS
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.servers import FTPServer

import synthsieve
from synthsieve import UsageError
from synthsieve.cli import cli
from synthsieve.commands.demo import REFERENCE
from synthsieve.corpus import open_corpus
from synthsieve.run import scan as scanning

SECRET = next(iter(REFERENCE.values()))
CLEAN = "Ferries leave the harbour twice a day in summer, and once a week in winter."


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def names(source):
    return [file.name for file in open_corpus(source).files]


@pytest.mark.parametrize(
    "strings",
    [
        ["folder", "mistyped"],
        ["my folder", "my flder"],
        ["folder/trian"],
        ["a.jsonl", "b.jsnol"],
        ("x", "y", "folder/"),
    ],
)
def test_a_mistyped_name_does_not_turn_names_into_texts(write, strings):
    write("folder/a.txt", "x")
    write("my folder/a.txt", "x")
    with pytest.raises(UsageError, match="Path objects"):
        synthsieve.scan(strings, checks="pii")


@pytest.mark.parametrize(
    "texts", [["yes", "no"], ["folder", CLEAN], ["folder", "Hello."], [".", "and/or"], ["folder", *"abcdefghij"]]
)
def test_short_texts_are_still_texts(read, write, texts):
    write("folder/a.txt", "x")
    assert read(texts).texts == texts


def test_exclude_narrows_the_corpus_alone(write):
    write("private/plan.md", SECRET)
    write("private/other.txt", CLEAN * 2)
    write("data/a.jsonl", [{"text": SECRET}])
    write("data/notes.md", "x")
    options = {"reference": "private", "exclude": "*.md", "checks": "verbatim"}
    assert synthsieve.scan("data", **options).verdict == "reject"
    assert synthsieve.scan("data", allow="private", **options).verdict == "pass"


def test_the_id_field_does_not_take_a_column_from_the_reference():
    reference = pl.DataFrame({"account": [f"ACC-{7919 * n + 48213377}" for n in range(30)], "note": [CLEAN] * 30})
    corpus = pl.DataFrame({"account": ["a"], "text": [f"Send it to {reference['account'][3]} today."]})
    assert synthsieve.scan(corpus, reference=reference, id_field="account", checks="verbatim").verdict == "reject"


@pytest.mark.parametrize(
    "name",
    [
        *("state.json", "dataset_info.json", "dataset_infos.json", "dataset_dict.json", "._a.jsonl", "~$a.jsonl"),
        *(".cache/b.jsonl", ".ipynb_checkpoints/a-checkpoint.jsonl", "__MACOSX/b.jsonl"),
    ],
)
@pytest.mark.parametrize("reference", [False, True])
def test_records_under_a_side_files_name_are_read(read, write, name, reference):
    write("d/a.jsonl", [{"text": CLEAN}])
    write(f"d/{name}", [{"text": SECRET}])
    assert sorted(read("d", reference=reference).texts) == sorted([CLEAN, SECRET])


def test_what_tools_leave_is_listed(read, write):
    import datasets

    datasets.DatasetDict(train=datasets.Dataset.from_dict({"text": [CLEAN]})).save_to_disk("d")
    write("d/.cache/huggingface/download/a.metadata", "x")
    write("d/.cache/huggingface/.gitignore", "*")
    write("d/__MACOSX/._a.jsonl", b"\0\x05\x16\x07\0\x02")
    write("d/a.jsonl", [{"text": SECRET}])
    write("d/.ipynb_checkpoints/a-checkpoint.jsonl", [{"text": SECRET}])
    corpus = open_corpus("d")
    assert [file.name for file in corpus.files] == ["d/a.jsonl", "d/train/data-00000-of-00001.arrow"]
    assert len(corpus.skipped) == 7


def test_what_a_reference_leaves_out_is_listed(write):
    write("private/a.txt", SECRET)
    write("private/old.md", CLEAN)
    write("private/.DS_Store", "x")
    done = CliRunner().invoke(cli, ["index", "private", "--exclude", "*.md", "--checks", "verbatim", "-o", "index"])
    manifest = json.loads(Path("index/index.json").read_text())
    assert manifest["skipped"] == ["private/.DS_Store", "private/old.md"]
    assert "Skipped: private/old.md" in done.output
    assert (
        synthsieve.scan([CLEAN], index="index", checks="verbatim").summary["indexes"][0]["skipped"]
        == manifest["skipped"]
    )
    assert [entry["why"] for entry in manifest["not_scanned"]] == ["side file", "left out by --exclude"]
    del manifest["skipped"], manifest["not_scanned"]  # as release 0.2.0 wrote it
    Path("index/index.json").write_text(json.dumps(manifest))
    assert synthsieve.scan([SECRET], index="index", checks="verbatim").verdict == "reject"


@pytest.fixture
def ftp(tmp_path):
    """The URL of tmp_path on a server that refuses to list any folder named `closed`."""

    class Refusing(AbstractedFS):
        def listdir(self, path):
            if Path(path).name == "closed":
                raise PermissionError(13, "Permission denied")
            return super().listdir(path)

    class Handler(FTPHandler):
        authorizer, abstracted_fs = DummyAuthorizer(), Refusing

    Handler.authorizer.add_anonymous(str(tmp_path))
    logging.getLogger("pyftpdlib").addHandler(logging.NullHandler())
    server, stop = FTPServer(("127.0.0.1", 0), Handler), threading.Event()

    def serve():
        while not stop.is_set():
            server.ioloop.loop(0.02, blocking=False)
        server.close_all()

    (thread := threading.Thread(target=serve)).start()
    yield f"ftp://127.0.0.1:{server.address[1]}"
    stop.set()
    thread.join()


@pytest.mark.parametrize("pattern", ["d", "d/**/*.jsonl"])
@pytest.mark.parametrize("protocol", ["file", "ftp"])
def test_links_under_a_url_are_followed(read, write, tmp_path, ftp, protocol, pattern):
    for name in ("d/a", "other/b", "more/c"):
        write(f"{name}.jsonl", [{"text": name}])
    Path("d/b.jsonl").symlink_to("../other/b.jsonl")
    Path("d/more").symlink_to("../more")
    Path("d/loop").symlink_to(".")
    url = f"{ftp if protocol == 'ftp' else tmp_path.as_uri()}/{pattern}"
    result = read(url)
    assert (result.texts, result.unreadable) == (["d/a", "other/b", "more/c"], [])
    Path("d/gone.jsonl").symlink_to("nowhere")
    assert ["gone.jsonl" in lost.message for lost in read(url).unreadable] == [True]


@pytest.mark.parametrize("pattern", ["d", "d/**/*.jsonl"])
def test_a_folder_that_ftp_does_not_list_makes_the_run_incomplete(write, ftp, pattern):
    write("d/a.jsonl", [{"text": CLEAN}])
    write("d/closed/b.jsonl", [{"text": SECRET}])
    Path("d/empty").mkdir()
    result = synthsieve.scan(f"{ftp}/{pattern}", checks="pii")
    assert result.verdict == "incomplete"
    assert ["d/closed: cannot be read (the folder cannot be listed" in one for one in result.summary["problems"]] == [
        True
    ]


def test_an_unreadable_subfolder_is_named_with_its_cause():
    program = """
import os, sys, fsspec.implementations.local, synthsieve.corpus.inputs.remote
from synthsieve.corpus import open_corpus
open_corpus("file://" + sys.argv[1])
if os.geteuid() == 0:
    os.setuid(65534)
for name in (sys.argv[1], sys.argv[1] + "/**/*.txt", "file://" + sys.argv[1], sys.argv[1] + "/closed/b.txt"):
    try:
        corpus = open_corpus(name)
        print([lost.message for unit in corpus.units for batch in corpus.read(unit, 99) for lost in batch.unreadable])
    except Exception as error:
        print(error)
"""
    folder = Path(tempfile.mkdtemp(dir="/tmp"))  # where another user can come
    try:
        (folder / "closed").mkdir()
        (folder / "closed/b.txt").write_text(SECRET)
        (folder / "closed").chmod(0)
        folder.chmod(0o755)
        done = subprocess.run([sys.executable, "-c", program, folder], capture_output=True, text=True, check=True)
    finally:
        (folder / "closed").chmod(0o700)
        shutil.rmtree(folder)
    *listed, named = done.stdout.splitlines()
    cause = "/closed: cannot be read (the folder cannot be listed: Permission denied)"
    assert [cause in line for line in listed] == [True] * 3
    assert "cannot be reached (Permission denied)" in named


def test_a_glob_over_looping_links_is_quick(write):
    write("d/sub/a.txt", "x")
    for name in ("one", "two"):
        Path("d", name).symlink_to(".")
    started = time.process_time()
    assert names("d/**/*.txt") == names("d/**") == names("**/sub/**/a.*") == ["d/sub/a.txt"]
    assert time.process_time() - started < 1


def test_globs_match_as_the_standard_librarys_do(write):
    import glob

    for name in ("a.txt", "d/b.txt", "d/.c.txt", "d/e/f.txt", "d/e/g.md", "dd/e/h.txt"):
        write(name, "x")
    for pattern in ("*.txt", "**/*.txt", "d*/e/*", "./d/?.txt", "*/e/f.txt", "d/**/*.md", "[ad]*/*.txt", "d//*.txt"):
        expected = glob.glob(pattern, recursive=True, include_hidden=True)  # noqa: PTH207
        assert names(pattern) == sorted(str(Path(name)) for name in expected)


def add_a_shard(write):
    write("d/b.jsonl", [{"text": SECRET}])


def replace_a_shard(write):
    before = Path("d/a.jsonl").stat()
    while (path := write("d/a.jsonl", [{"text": CLEAN[::-1]}])).stat().st_ctime_ns == before.st_ctime_ns:
        pass
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("source", ["d", "d/*.jsonl", "file://{}/d"])
@pytest.mark.parametrize("change", [add_a_shard, replace_a_shard])
def test_a_change_during_the_scan_makes_it_incomplete(write, monkeypatch, tmp_path, source, change):
    write("d/a.jsonl", [{"text": CLEAN}])
    run_task = scanning.run_task

    def then_change(*arguments):
        run_task(*arguments)
        change(write)

    with monkeypatch.context() as patched:
        patched.setattr(scanning, "run_task", then_change)
        result = synthsieve.scan(source.format(tmp_path), "run", checks="pii")
    assert result.verdict == "incomplete"
    [problem] = result.summary["problems"]
    assert ("b.jsonl appeared while" if change is add_a_shard else "a.jsonl changed while") in problem
    assert synthsieve.scan(source.format(tmp_path), "run", checks="pii", overwrite=True).verdict != "incomplete"


def test_a_run_folder_and_a_log_inside_the_input_are_no_change(write):
    write("d/a.jsonl", [{"text": CLEAN}])
    assert synthsieve.scan("d", "d/run", checks="pii", audit_log="d/log.jsonl").verdict == "pass"


def test_records_in_a_state_file_beside_arrow_shards_are_read(read, write):
    write("d/state.json", [{"text": SECRET}])
    pl.DataFrame({"text": [CLEAN]}).write_ipc("d/a.arrow")
    assert read("d").texts == [CLEAN, SECRET]
