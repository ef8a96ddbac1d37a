import shlex
import shutil
import socket
import subprocess
import sys

import pytest
from click.testing import CliRunner

import synthsieve
from outcomes import outcome
from prose import varied
from synthsieve.cli import cli
from synthsieve.cluster.command import scan_arguments
from synthsieve.run.request import ScanRequest

CONFIGURATION = """
ClusterName=local
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
ReturnToService=2
MaxArraySize=8
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
GresTypes=gpu
JobSubmitPlugins=lua
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000 Gres=gpu:1
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
PartitionName=gpu Nodes=ALL MaxTime=INFINITE State=UP
"""
GPU_JOBS_ONLY = """
function slurm_job_submit(job, partitions, user)
    if job.partition == "gpu" and job.tres_per_node == nil then
        slurm.log_user("this partition is for jobs with a GPU")
        return slurm.ERROR
    end
    return slurm.SUCCESS
end
function slurm_job_modify(job, record, partitions, user) return slurm.SUCCESS end
"""


@pytest.fixture(scope="module")
def slurm(island, need):
    need(all(map(shutil.which, ("sbatch", "slurmctld", "slurmd", "munged"))), "Slurm and MUNGE")
    folder = island.folder
    (folder / "slurm.conf").write_text(CONFIGURATION.format(host=socket.gethostname().partition(".")[0], folder=folder))
    (folder / "gres.conf").write_text("Name=gpu File=/dev/null\n")
    (folder / "job_submit.lua").write_text(GPU_JOBS_ONLY)
    island.variables["SLURM_CONF"] = str(folder / "slurm.conf")
    for name in ("state", "spool"):
        (folder / name).mkdir()
    assert island.run("mungekey", "-c", "-k", "munge.key").returncode == 0
    files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "log", "seed")]
    island.start("munged", "--foreground", "--force", f"--socket={folder}/munge.sock", *files)
    island.wait_until((folder / "munge.sock").exists, 60)
    island.start("slurmctld", "-D")
    island.start("slurmd", "-D")
    island.wait_until(lambda: "idle" in island.run("sinfo", "-h", "-o", "%T").stdout.split(), 60)
    return island


def wait_for_jobs(slurm):
    slurm.wait_until(lambda: not slurm.run("squeue", "-h").stdout)


@pytest.fixture(scope="module")
def small_shards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    for number, text in enumerate(varied(2000)):
        (folder / f"{number:04}.txt").write_text(text)
    return folder


def test_an_array_and_its_merge_job_agree_with_one_task(slurm, inputs):
    corpus, index, policy, expected = inputs
    options = ["--index", index, "--policy", policy, "--tasks=2", "--partition=main", "--time=20"]
    submitted = slurm.synthsieve("submit", "slurm", corpus, "-o", "all checks", *options)
    assert submitted.returncode == 0, submitted.stderr
    wait_for_jobs(slurm)
    merge_job = slurm.run("scontrol", "show", "job", submitted.stdout.split("merge job ")[1].partition(";")[0]).stdout
    assert all(fact in merge_job for fact in ("ExitCode=3:0", "TimeLimit=00:20:00", "Partition=main"))
    assert outcome(synthsieve.merge_run(slurm.folder / "all checks")) == expected


def test_more_tasks_than_an_array_holds_and_only_some_submitted_again(slurm, small_shards):
    run = slurm.folder / "again"
    for task in (0, 1, 2, 4, 5, 6, 8):
        synthsieve.scan(small_shards, run, checks="diversity", task=(task, 10))
    arguments = [str(small_shards), "-o", str(run), "--checks=diversity"]
    planned = slurm.synthsieve("submit", "slurm", *arguments, "--dry-run").stdout
    assert [word for word in planned.split() if word.startswith("--array")] == ["--array=3,7", "--array=1"]

    by_hand = "exec " + shlex.join([sys.executable, "-m", "synthsieve", "scan", *arguments, "--task=auto"])
    assert slurm.run("sbatch", "--array=3,7", "--wrap", by_hand).returncode == 0
    wait_for_jobs(slurm)
    with pytest.raises(synthsieve.SieveError, match="missing task: 9"):
        synthsieve.merge_run(run)
    assert slurm.synthsieve("submit", "slurm", *arguments).returncode == 0
    wait_for_jobs(slurm)
    assert (run / "summary.json").exists()
    assert outcome(synthsieve.merge_run(run)) == outcome(synthsieve.scan(small_shards, checks="diversity"))


def test_a_refusal_is_an_error_and_leaves_no_job(slurm, small_shards):
    refused = slurm.synthsieve("submit", "slurm", small_shards, "-o", "no", "--checks=diversity", "--partition=absent")
    assert (refused.returncode, slurm.run("squeue", "-h").stdout) == (1, "")
    assert "sbatch refused the job" in refused.stderr and "partition" in refused.stderr


@pytest.mark.parametrize(("options", "partition"), [([], "gpu"), (["--merge-partition=main"], "main")])
def test_the_merge_job_runs_where_a_gpu_partition_refuses_jobs_with_no_gpu(slurm, tmp_path, options, partition):
    assert "with a GPU" in slurm.run("sbatch", "--partition=gpu", "--wrap=true").stderr
    (tmp_path / "a.txt").write_text("some text")
    options = ["--checks=diversity", "--partition=gpu", "--gpus=1", "--merge-sbatch=--time=7", *options]
    submitted = slurm.synthsieve("submit", "slurm", tmp_path / "a.txt", "-o", tmp_path / "run", *options)
    assert submitted.returncode == 0, submitted.stderr
    wait_for_jobs(slurm)
    merge_job = slurm.run("scontrol", "show", "job", submitted.stdout.split("merge job ")[1].partition(";")[0]).stdout
    assert all(fact in merge_job for fact in ("ExitCode=0:0", "TimeLimit=00:07:00", f"Partition={partition}"))
    assert ("TresPerNode" in merge_job) == (partition == "gpu")
    assert (tmp_path / "run/summary.json").exists()


def test_the_tokenizer_reaches_the_tasks():
    arguments = scan_arguments(ScanRequest("corpus", tokenizer="org/name"), "run", "auto", "0/2")
    assert cli.commands["scan"].make_context("scan", arguments[1:]).params["tokenizer"] == "org/name"


def test_a_dry_run_needs_no_slurm_and_writes_nothing(small_shards, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    run, field = tmp_path / "run", "$(touch owned); 'x'\n#SBATCH --hold"
    options = {"checks": ["diversity"], "fields": [field], "gpus": "h100:1", "time": "2:00:00"}
    *arrays, merge = synthsieve.submit_slurm(small_shards, run, tasks=2000, dry_run=True, **options)
    assert [job.command[-2:] for job in arrays] == [[f"--array=0-{last}", "--gres=gpu:h100:1"] for last in (1000, 998)]
    assert merge.command[-4:] == [
        "--time=2:00:00",
        "--job-name=synthsieve-merge",
        "--dependency=afterany:ARRAY_JOB:ARRAY_JOB",
        "--gres=gpu:h100:1",
    ]
    script = arrays[1].script.replace("exec ", "printf '%s\\0' ", 1)
    words = subprocess.check_output(
        ["/bin/sh", "-c", script], env={"SLURM_ARRAY_TASK_ID": "5"}, cwd=tmp_path, text=True
    )
    assert {"--task=1006/2000", f"--field={field}", "--checks=diversity"} <= set(words.split("\0"))
    assert not list(tmp_path.iterdir())


def test_a_dry_run_given_to_a_shell_runs_none_of_the_users_text(tmp_path):
    (tmp_path / "a.txt").write_text("some text")
    options = [
        "-o",
        str(tmp_path / "run"),
        "--checks=diversity",
        "--field=a\nEND_OF_SCRIPT\ntouch owned\n",
        "--dry-run",
    ]
    printed = CliRunner().invoke(cli, ["submit", "slurm", str(tmp_path / "a.txt"), *options]).stdout
    shown = subprocess.check_output(["/bin/sh", "-c", f"sbatch() {{ cat; }}\n{printed}"], cwd=tmp_path, text=True)
    assert "touch owned" in shown and not (tmp_path / "owned").exists()


def test_logs_are_kept_out_of_the_input(tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text("some text")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(synthsieve.UsageError, match="logs into the input"):
        synthsieve.submit_slurm(".", "run", checks="diversity", dry_run=True)
    assert synthsieve.submit_slurm(".", "run", checks="diversity", dry_run=True, sbatch=["--output=../%A_%a.out"])
