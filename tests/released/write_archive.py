"""Write `VERSION.tar.xz`: a small project with what the installed release stores.

    python tests/released/write_archive.py

Each release gets an archive of its own. An archive is never written again.
"""

import os
import random
import sys
import tarfile
import tempfile
from pathlib import Path

import polars as pl

sys.path.insert(0, str(Path(__file__).parents[1] / "helpers"))

import samples
import synthsieve
from json_lines import write_lines
from people import chat, letters, people

CODE = """def tally_{0}({0}, {1}):
    {2} = 17
    for {3} in sorted({0}, reverse=True):
        if abs({3}) > {1} and {3} % 11 != 4:
            {2} = ({2} * 31 + max({3}, {1})) % 9973
    return hex({2}).upper().zfill(8)
"""


def write_inputs():
    rng, table, forms = random.Random(0), people(100).drop("id").to_dicts(), letters(32, 5, "en")
    secrets = [samples.prose(rng, 60) for _ in range(3)]
    Path("reference").mkdir()
    documents = [{"id": f"doc-{at}", "text": text} for at, text in enumerate([*secrets[:2], *forms[:30]])]
    documents.append({"id": "code", "text": CODE.format("measurements", "threshold", "running_sum", "measurement")})
    write_lines(Path("reference/documents.jsonl"), [*documents, {"id": "219-09-9999", "text": secrets[2]}])
    write_lines(Path("reference/table.jsonl"), table)
    records = {
        "copy": {"text": f"Preface. {secrets[0][:100]} INSERTED {secrets[0][100:]} Afterword."},
        "split": {"messages": chat("Go on.", secrets[1][:70], "Go on.", secrets[1][70:140])},
        "private-source": {"text": secrets[2]},
        "identifier": {"text": f"Her number is {table[0]['ssn']}, I believe."},
        "row": {**table[2], "city": "Elsewhere"},
        "template-0": {"text": forms[30]},
        "template-1": {"text": forms[31]},
        "structure": {"text": CODE.format("a", "b", "c", "d")},
        "card": {"text": f"{samples.prose(rng, 20)} Pay with 4929 5831 7702 6419."},
    }
    Path("corpus").mkdir()
    write_lines(Path("corpus/a.jsonl"), [{"id": name, **record} for name, record in records.items()])
    clean = {"id": [f"clean-{at}" for at in range(6)], "text": [samples.prose(rng, 40) for _ in range(6)]}
    pl.DataFrame(clean).with_columns(generator_model_id=pl.lit("writer")).write_parquet("corpus/b.parquet")
    write_lines(Path("real.jsonl"), [{"text": samples.prose(rng, 40)} for _ in range(6)])


def run_commands():
    log = {"audit_log": "shared.jsonl"}
    synthsieve.build_index("reference", "index", checks="verbatim")
    synthsieve.scan("corpus", "run", index="index", checks="verbatim,pii,diversity", **log)
    synthsieve.export_review("run", "review.csv")
    queue = pl.read_csv("review.csv", infer_schema=False)
    queue.with_columns(decision=pl.lit("accept"), reviewer=pl.lit("data team")).write_csv("decided.csv")
    synthsieve.filter_run("run", "clean", decisions="decided.csv", **log)
    mix = {"verified_by": "data team", "write": True, "allow_unscanned": True}
    synthsieve.check_mix("real.jsonl", "clean/accepted", "mixed", **mix, **log)
    synthsieve.mask_corpus("corpus", "masked")
    synthsieve.score_diversity("corpus", "diversity")


def without_owner(member):
    return member.replace(deep=False, uid=0, gid=0, uname="", gname="", mtime=0)


if __name__ == "__main__":
    archive = Path(__file__).with_name(f"{synthsieve.__version__}.tar.xz").absolute()
    os.environ["LOGNAME"] = "operator"
    with tempfile.TemporaryDirectory(prefix="project-") as folder:
        os.chdir(folder)
        write_inputs()
        run_commands()
        with tarfile.open(archive, "x:xz") as packed:
            packed.add(".", filter=without_owner)
