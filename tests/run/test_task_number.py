import pytest

from synthsieve import UsageError
from synthsieve.run.task_number import task_number


def slurm(index, first, last, count):
    return {
        f"SLURM_ARRAY_TASK_{name}": at
        for name, at in zip(("ID", "MIN", "MAX", "COUNT"), (index, first, last, count), strict=True)
    }


@pytest.fixture
def number(monkeypatch):
    def under(variables, task="auto", planned=None):
        monkeypatch.setattr("os.environ", {name: str(value) for name, value in variables.items()})
        return tuple(task_number(task, planned))

    return under


@pytest.mark.parametrize(
    ("variables", "task", "planned", "expected"),
    [
        ({}, "3/8", 5, (3, 8)),
        (slurm(3, 0, 7, 8), "auto", None, (3, 8)),
        (slurm(8, 1, 8, 8), "auto", None, (0, 8)),
        (slurm(7, 3, 7, 2), "auto", 8, (7, 8)),
        (slurm(1, 0, 1, 2), "auto", 8, (1, 8)),
        (slurm(7, 3, 7, 2), "auto/8", None, (7, 8)),
        (slurm(8, 0, 8, 9), "auto", 8, (8, 9)),
        ({"SLURM_PROCID": 1, "SLURM_NTASKS": 4}, "auto", None, (1, 4)),
        ({"JOB_COMPLETION_INDEX": 0}, "auto/4", None, (0, 4)),
        ({"JOB_COMPLETION_INDEX": 2}, "auto", 4, (2, 4)),
        ({"AWS_BATCH_JOB_ARRAY_INDEX": 3}, "auto/4", None, (3, 4)),
        ({"PBS_ARRAY_INDEX": 4}, "auto/4", None, (0, 4)),
        ({"PBS_ARRAYID": 2}, "auto/4", None, (2, 4)),
        ({"LSB_JOBINDEX": 1, "LSB_JOBINDEX_END": 4}, "auto", None, (0, 4)),
        ({"LSB_JOBINDEX": 3, "LSB_JOBINDEX_END": 3}, "auto", 4, (2, 4)),
    ],
)
def test_each_scheduler(number, variables, task, planned, expected):
    assert number(variables, task, planned) == expected


@pytest.mark.parametrize(
    ("variables", "task", "message"),
    [
        ({}, "8/8", "I counts from 0"),
        ({}, "0/0", "I counts from 0"),
        ({}, "-1/2", "write I/N"),
        ({}, "auto", "no array job"),
        ({"LSB_JOBINDEX": 0}, "auto/2", "no array job"),
        ({"JOB_COMPLETION_INDEX": 1}, "auto", "auto/N"),
        ({"JOB_COMPLETION_INDEX": 4}, "auto/4", "no task 4 of 4"),
        (slurm(7, 3, 7, 2), "auto", "auto/N"),
    ],
)
def test_nothing_is_guessed(number, variables, task, message):
    with pytest.raises(UsageError, match=message):
        number(variables, task)
