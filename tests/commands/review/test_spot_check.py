import pytest

import synthsieve
from reviewing import export, records, save, scan, written
from synthsieve import SieveError


@pytest.fixture
def sample(run, tmp_path):
    rows = export(run, tmp_path / "queue.csv", sample=20, seed=3)
    return [row | {"decision": "right" if row["kind"] == "sample" else "accept"} for row in rows]


def apply(run, folder, rows, **options):
    result = synthsieve.filter_run(run, folder / "out", decisions=save(folder / "done.csv", rows), **options)
    return result, {rate["generator"]: rate for rate in result.decisions["sample"]["generators"]}


def test_the_sample_is_seeded_and_of_each_generators_accepted_records(run, sample, tmp_path):
    drawn = [(row["generator"], int(row["row"])) for row in sample[3:]]
    assert [generator for generator, _ in drawn] == ["a"] * 20 + ["b"] * 20
    assert len(set(drawn)) == 40 and all(row > 12 and "ab"[row % 2] == generator for generator, row in drawn)
    for seed in (3, 4):
        again = export(run, tmp_path / f"{seed}.csv", sample=20, seed=seed)
        assert ([row["row"] for row in again] == [row["row"] for row in sample]) == (seed == 3)


def test_wrong_records_are_rejected_and_a_bad_batch_is_held_back(run, sample, tmp_path):
    for at in (4, 24, 25):
        sample[at]["decision"] = "wrong"
    _, rates = apply(run, tmp_path, sample)
    assert [(rate["error_rate"], rate["held_back"]) for rate in rates.values()] == [(0.05, False), (0.1, True)]
    assert rates["b"]["interval"] == pytest.approx([0.0279, 0.3010], abs=1e-4)
    wrong = {int(sample[at]["row"]) for at in (4, 24, 25)}
    assert set(written(tmp_path / "out", "rejected")) == {1, *wrong}
    assert set(written(tmp_path / "out", "accepted")) == set(range(0, 100, 2)) - wrong
    assert "| b | 20 | 2 | 0 | 10.0%" in (tmp_path / "out/README.md").read_text()
    assert apply(run, tmp_path, sample, policy={"review": {"max_error_rate": 0.1}}, overwrite=True)[0] == (96, 0, 4)


@pytest.mark.parametrize("deleted", [False, True])
def test_skipping_bad_rows_gains_nothing(run, sample, tmp_path, deleted):
    bad = [sample.pop(at) | {"decision": ""} for at in (25, 24, 4)]
    _, rates = apply(run, tmp_path, sample if deleted else sample + bad)
    assert [(rate["error_rate"], rate["held_back"]) for rate in rates.values()] == [(0.05, False), (0.1, True)]
    assert set(written(tmp_path / "out", "accepted")) == set(range(0, 100, 2)) - {int(bad[2]["row"])}


def test_deleting_the_whole_sample_holds_everything_back(run, sample, tmp_path):
    assert apply(run, tmp_path, sample[:3])[0] == (0, 99, 1)
    with pytest.raises(SieveError, match="another run"):
        apply(run, tmp_path, [row | {"item": row["item"].replace("20x3-", "")} for row in sample[:3]])


def test_the_scans_policy_holds(tmp_path):
    made = [{"id": record["id"], "text": record["text"]} for record in records()[20:]]
    run = scan(tmp_path, made, policy={"review": {"sample": 4, "max_error_rate": 0.0}})
    rows = [row | {"decision": "right"} for row in export(run, tmp_path / "queue.csv")]
    result, rates = apply(run, tmp_path, rows[1:])
    assert (result, result.exit_code, rates[None]["sampled"]) == ((0, 80, 0), 4, 4)
    assert apply(run, tmp_path, rows, overwrite=True)[0].exit_code == 0
    with pytest.raises(SieveError, match="lacks the policy's sample"):
        apply(run, tmp_path, export(run, tmp_path / "small.csv", sample=1))


def test_a_file_with_its_header_alone(tmp_path):
    run = scan(tmp_path, records()[20:])
    export(run, tmp_path / "empty.csv")
    assert synthsieve.filter_run(run, tmp_path / "out", decisions=tmp_path / "empty.csv") == (80, 0, 0)
    export(run, path := tmp_path / "queue.csv", sample=5)
    path.write_text(path.read_text().splitlines()[0])
    with pytest.raises(SieveError, match="no rows"):
        synthsieve.filter_run(run, tmp_path / "again", decisions=path)
