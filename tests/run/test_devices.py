import sysconfig
import threading

import pytest
import torch
from triton.runtime.interpreter import GridExecutor

import synthsieve
from synthsieve import SieveError, UsageError
from synthsieve.commands import demo
from synthsieve.support import devices
from synthsieve.support.devices import Devices, allowed_threads, cgroup_quotas
from synthsieve.support.feeder import feeder_for

ON_CARD = torch.cuda.is_available()


@pytest.fixture
def any_gpu(monkeypatch):
    """With no card, torch's CPU device stands in for two."""
    if ON_CARD:
        yield
        return
    gpus, interpreting, launch = ["cpu:0", "cpu:1"], threading.Lock(), GridExecutor.__call__

    def one_at_a_time(*arguments, **options):
        with interpreting:  # Triton's interpreter keeps its state in globals
            return launch(*arguments, **options)

    monkeypatch.setattr(GridExecutor, "__call__", one_at_a_time)
    monkeypatch.setattr(devices, "visible_gpus", lambda: gpus)
    yield
    for gpu in gpus:
        feeder_for(gpu).call(list)  # what was queued has been done


def test_the_request_chooses_among_the_visible_gpus(monkeypatch):
    monkeypatch.setattr(devices, "visible_gpus", lambda: ["cuda:0", "cuda:1"])
    monkeypatch.setattr(devices, "_has_driver", lambda: True)
    monkeypatch.setattr(devices, "_fault_of", lambda gpu: None)
    assert Devices("auto").gpus() == Devices("cuda").gpus(worthwhile=False) == ["cuda:0", "cuda:1"]
    assert Devices("auto").gpus(worthwhile=False) == Devices("cpu").gpus() == []
    assert Devices("cuda:1").gpus() == ["cuda:1"]
    with pytest.raises(SieveError, match="torch sees cuda:0, cuda:1"):
        Devices("cuda:2").gpus()
    with pytest.raises(UsageError, match="unknown device"):
        Devices("gpu")


@pytest.fixture
def driver(monkeypatch):
    monkeypatch.setattr(devices, "_has_driver", lambda: True)
    devices._warn_once.cache_clear()


def assert_falls_back(cause, caplog):
    assert Devices("auto").gpus() == Devices("auto").gpus() == []
    [line] = caplog.messages
    assert line.startswith("Running on the CPU: ") and cause in line and "\n" not in line
    with pytest.raises(SieveError, match=f"--device cuda: .*{cause}.*--device cpu"):
        Devices.asked("cuda", threads=1)


def test_a_card_that_torch_lists_but_cannot_use_means_the_cpu(driver, monkeypatch, caplog):
    monkeypatch.setattr(devices, "visible_gpus", lambda: ["cuda:99"])
    assert_falls_back("cuda:99 cannot be used", caplog)
    monkeypatch.setattr("synthsieve.metrics.bleu._GPU_BYTES_PER_THREAD", 0)
    assert synthsieve.self_bleu(["a b c d", "a b c d"], device="auto").tolist() == [1, 1]


def test_auto_passes_over_one_card_that_fails(driver, monkeypatch, caplog):
    working = "cuda:0" if ON_CARD else "cpu:0"
    monkeypatch.setattr(devices, "visible_gpus", lambda: ["cuda:99", working])
    assert Devices("auto").gpus() == [working]
    assert ["cuda:99 cannot be used" in line for line in caplog.messages] == [True]


@pytest.mark.parametrize("lacking", ["C compiler", "Python.h"])
def test_triton_without_its_tools_means_the_cpu(lacking, driver, any_gpu, monkeypatch, caplog, tmp_path):
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    monkeypatch.delenv("CPATH", raising=False)
    monkeypatch.setenv("CC", str(tmp_path / "cc") if lacking == "C compiler" else "true")
    monkeypatch.setattr(sysconfig, "get_path", lambda *_: str(tmp_path))
    assert_falls_back(lacking, caplog)


@pytest.mark.skipif(ON_CARD, reason="needs a machine with no GPU")
def test_a_driver_that_torch_cannot_see_means_the_cpu(driver, caplog):
    assert_falls_back("torch sees no GPU", caplog)


@pytest.mark.skipif(ON_CARD, reason="needs a machine with no GPU")
def test_cuda_without_a_gpu_is_an_error():
    with pytest.raises(SieveError, match="torch sees no GPU"):
        synthsieve.scan(["text"], checks="diversity", device="cuda")


@pytest.mark.parametrize("thorough", [False, True])
def test_paraphrase_findings_agree_on_a_gpu(any_gpu, thorough, monkeypatch):
    monkeypatch.setattr("synthsieve.checks.paraphrase.thorough.WINDOWS_AT_ONCE", 8)  # several pieces, on two cards
    records, sources = [record["text"] for record in demo.sample_records()[:8]], list(demo.REFERENCE.values())
    cpu, gpu = (
        synthsieve.scan(records, reference=sources, checks="paraphrase", thorough=thorough, device=device)
        for device in ("cpu", "cuda")
    )
    assert cpu.findings["kind"].to_list() == ["copy", "paraphrase"]
    assert gpu.findings.drop("score").equals(cpu.findings.drop("score"))
    assert gpu.findings["score"].to_list() == pytest.approx(cpu.findings["score"].to_list(), abs=0.03)
    assert cpu.summary["seconds"]["gpus"] == {} and min(gpu.summary["seconds"]["gpus"].values()) > 0
    devices = gpu.summary["devices"]
    assert devices["paraphrase.model"] != "cpu" and (devices["paraphrase.search"] != "cpu") == thorough


@pytest.mark.parametrize(
    ("groups", "files", "quotas"),
    [
        ("0::/job/step", {"job/cpu.max": "150000 100000", "job/step/cpu.max": "max 100000"}, [2]),
        ("0::/", {"cpu.max": "400000 100000"}, [4]),
        (
            "3:memory:/a\n2:cpu,cpuacct:/a",
            {"cpu,cpuacct/cpu.cfs_quota_us": "200000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            [2],
        ),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, []),
    ],
)
def test_cgroup_quotas(groups, files, quotas, tmp_path):
    for name, content in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{k}": v for k, v in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content + "\n")
    assert list(cgroup_quotas(tmp_path)) == quotas


def test_two_of_sixteen_cores(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 16)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {3, 9})
    monkeypatch.setattr("synthsieve.support.devices.cgroup_quotas", lambda _: [])
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "8")
    assert allowed_threads() == 2
