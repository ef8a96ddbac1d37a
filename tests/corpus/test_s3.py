import gzip
import io
import json

import polars as pl
import pytest

from outcomes import outcome, scan_as_tasks
from prose import varied
from synthsieve import merge_run, scan
from synthsieve.commands.filtering.job import filter_run
from synthsieve.corpus import Corpus, open_corpus
from synthsieve.errors import SieveError
from synthsieve.support.folders import new_folder, read_output, write_manifest

s3fs = pytest.importorskip("s3fs")
moto_server = pytest.importorskip("moto.server")


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    server = moto_server.ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    absent = str(tmp_path_factory.mktemp("aws") / "absent")
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": absent,
        "AWS_SHARED_CREDENTIALS_FILE": absent,
        "no_proxy": "127.0.0.1",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(name, value)
        s3fs.S3FileSystem.clear_instance_cache()
        system = s3fs.S3FileSystem()
        system.mkdir("bucket")
        parquet = io.BytesIO()
        pl.DataFrame({"text": ["c", "d"]}).write_parquet(parquet)
        system.pipe("bucket/in/1.jsonl.gz", gzip.compress(b'{"text": "a"}\n{"text": "b"}\n'))
        system.pipe({"bucket/in/sub/2.parquet": parquet.getvalue(), "bucket/in/sub/3.csv": b"text\ne\n"})
        system.pipe({"bucket/in/_SUCCESS": b"", "bucket/in-other/4.txt": b"f"})
        yield system
        s3fs.S3FileSystem.clear_instance_cache()
    server.stop()


@pytest.mark.parametrize(
    ("url", "texts"),
    [("in", "abcde"), ("in/", "abcde"), ("in/**/*.parquet", "cd"), ("in/s*", "cde"), ("in/1.jsonl.gz", "ab")],
)
def test_folders_globs_and_files(s3, read, url, texts):
    result = read(f"s3://bucket/{url}")
    assert (result.texts, result.unreadable) == (list(texts), [])
    assert all(s3.isfile(file.name) for file in result.corpus.files)


@pytest.mark.parametrize("url", ["s3://bucket/absent", "s3://bucket/in/*.tsv", "s3://absent/in", "unknown://a/b"])
def test_nothing_there_is_an_error(s3, url):
    with pytest.raises(SieveError, match=url[:5]):
        open_corpus(url)


def test_filter_from_and_to_a_bucket(s3, read, dealt):
    run = dealt("s3://bucket/in")
    assert filter_run(run, "s3://bucket/out") == (2, 2, 1)
    assert read("s3://bucket/out/accepted").texts == ["a", "d"]
    with pytest.raises(SieveError, match="--overwrite"):
        filter_run(run, "s3://bucket/out")
    s3.pipe("bucket/out/mine", b"kept")
    filter_run(dealt("s3://bucket/in-other"), "s3://bucket/out/", overwrite=True)
    names = ("README.md", "accepted/4.txt", "audit.jsonl", "filter.json", "mine")
    assert s3.find("bucket/out") == [f"bucket/out/{name}" for name in names]


def test_a_run_in_a_bucket_is_scanned_to_and_filtered_from(s3, read, tmp_path):
    secret = "The ledger for the harbour trust shows forty-one payments to a firm that was dissolved in the spring."
    s3.pipe({"bucket/corpus.csv": f"text\nfine\n{secret}\n".encode(), "bucket/private/a.txt": secret.encode()})
    scan("s3://bucket/corpus.csv", "s3://bucket/scanned", reference="s3://bucket/private", checks="verbatim")
    assert filter_run("s3://bucket/scanned", tmp_path / "out") == (1, 0, 1)
    assert read(tmp_path / "out/rejected").texts == [secret]


def write_output(url):
    with new_folder(url, "run", "summary.json", overwrite=True) as draft:
        (draft / "a").write_text("a")
        write_manifest(draft / "summary.json", "run", {})


@pytest.mark.parametrize("name", ["run[1]", "run*", "run?"])
def test_a_name_that_looks_like_a_pattern_overwrites_only_its_own_run(s3, name, tmp_path):
    (corpus := tmp_path / "a.txt").write_text("some text")
    folder = f"bucket/{tmp_path.name}"
    others = {f"{folder}/run1/{entry}": b"kept" for entry in ("summary.json", "report.html", ".draft-parts/job.json")}
    s3.pipe(others)
    scan(corpus, f"s3://{folder}/{name}", checks="diversity")
    scan(corpus, f"s3://{folder}/{name}", checks="diversity", fields=["text"], overwrite=True)
    s3.invalidate_cache()
    assert s3.find(f"{folder}/run1") == sorted(others)
    assert not [entry for entry in s3.find(f"{folder}/{name}") if ".draft-" in entry]
    assert merge_run(f"s3://{folder}/{name}").summary["settings"]["read"]["fields"] == ["text"]


def test_output_appears_whole_or_not_at_all(s3, monkeypatch):
    write_output("s3://bucket/run")
    assert json.loads(read_output("s3://bucket/run", "summary.json"))["entries"] == ["a"]
    for url, message in (("s3://bucket/in", "is not empty"), ("s3://absent/run", "cannot be written")):
        with pytest.raises(SieveError, match=message):
            write_output(url)
    assert not s3.exists("absent")

    put_file = s3.put_file

    def refuse_manifest(source, target):
        if target.endswith("summary.json"):
            raise PermissionError("Access Denied")
        put_file(source, target)

    monkeypatch.setattr(s3, "put_file", refuse_manifest)
    with pytest.raises(SieveError, match="Access Denied"):
        write_output("s3://bucket/failed")
    assert s3.find("bucket/failed") == []


def test_tasks_share_a_run_folder_there(s3):
    s3.pipe("bucket/large/a.jsonl", "".join(json.dumps({"text": text}) + "\n" for text in varied(400)).encode())
    options = {"checks": "diversity"}
    for attempt in range(2):
        share = scan("s3://bucket/large", "s3://bucket/shared", task="0/3", **options).summary["task"]
        assert share["reused"] == attempt * share["units"] and share["units"]
    with pytest.raises(SieveError, match="missing tasks: 1, 2"):
        merge_run("s3://bucket/shared")
    s3.pipe("bucket/large/a.jsonl", s3.cat("bucket/large/a.jsonl").replace(b"g", b"h"))
    with pytest.raises(SieveError, match="the input changed"):
        merge_run("s3://bucket/shared")
    merged = scan_as_tasks("s3://bucket/large", "s3://bucket/shared", 3, **options)
    assert outcome(merged) == outcome(scan("s3://bucket/large", **options))
    assert not [name for name in s3.find("bucket/shared") if "/." in name]


def test_an_object_that_is_replaced_during_a_scan_makes_it_incomplete(s3, monkeypatch):
    s3.pipe("bucket/live/a.jsonl", b'{"text": "first"}\n')
    read = Corpus.cut

    def replacing(*arguments):
        yield from read(*arguments)
        s3.pipe("bucket/live/a.jsonl", b'{"text": "later"}\n')

    monkeypatch.setattr(Corpus, "cut", replacing)
    result = scan("s3://bucket/live", checks="diversity")
    assert result.verdict == "incomplete"
    assert "a.jsonl changed while it was being read" in result.summary["problems"][0]
