"""`warpgauge check` under a real Slurm. Its GPUs are not real, so each is untested."""

import json
import shlex
import tempfile
from pathlib import Path

import pytest
import torch
from slurm_cluster import GPUS, HOST, Cluster, obstacle

EXAMPLE = Path(__file__).parents[3] / "examples/check.sbatch"
CHECK = "warpgauge check --out out --timeout 1"
ALL_GPUS = [f"gpu{index}" for index in range(GPUS)]


@pytest.fixture(scope="module")
def cluster(shared_warpgauge):
    if torch.cuda.is_available():
        pytest.skip("Slurm's made-up GPUs would be taken for the real ones")
    if reason := obstacle():
        pytest.skip(reason)
    # The path of a socket is limited to 107 bytes, so pytest's folders may be too long.
    with (
        tempfile.TemporaryDirectory() as folder,
        Cluster(Path(folder), shared_warpgauge.program.absolute().parent) as started,
    ):
        yield started


def folders_in(out):
    return sorted(path.parent.name for path in out.glob(f"{HOST}/*/results.jsonl"))


@pytest.mark.parametrize(
    ("launch", "taken"),
    [
        ("srun -n4 --gpus=4", [[0], [1], [2], [3]]),
        ("srun -n2 --gpus=4", [[0, 2], [1, 3]]),
        ("srun -n2 --gpus=4 --gpu-bind=closest", [[0, 2], [1, 3]]),
        # Each of these ranks sees only its own, and counts them from 0.
        ("srun -n4 --gpus-per-task=1", [[0], [0], [0], [0]]),
        ("srun -n2 --gpus-per-task=2", [[0, 1], [0, 1]]),
        ("srun -n2 --gpus=4 --gpu-bind=mask_gpu:0x3,0xc", [[0, 1], [0, 1]]),
        ("salloc -n2 --gpus-per-task=2 srun", [[0, 1], [0, 1]]),
    ],
)
def test_the_ranks_of_srun_take_each_gpu_once(cluster, warpgauge, launch, taken):
    done = cluster.run(warpgauge.folder, *launch.split(), *CHECK.split())
    assert done.returncode == 3, done.stderr
    assert "untested" in done.stdout.lower()
    assert folders_in(warpgauge.folder / "out") == [
        f"rank{rank}-gpu{gpu}" for rank, gpus in enumerate(taken) for gpu in gpus
    ]
    fleet = json.loads(warpgauge("fleet", "out", "--json").stdout)
    assert (fleet["verdict"], fleet["gpus"], fleet["missing_ranks"]) == ("untested", GPUS, [])


def test_a_rank_that_never_reports_is_missed(cluster, warpgauge):
    script = f'[ "$SLURM_PROCID" = 2 ] || {CHECK}'
    cluster.run(warpgauge.folder, "srun", "-n4", "--gpus=4", "sh", "-c", script)
    done = warpgauge("fleet", "out", "--json")
    [missing] = json.loads(done.stdout)["missing_ranks"]
    assert (done.returncode, missing["ranks"]) == (1, [2])


def test_a_batch_script_is_no_rank(cluster, warpgauge):
    done = cluster.run(warpgauge.folder, "sbatch", "--wait", "-n4", "--gpus=4", "--wrap", CHECK)
    assert done.returncode == 3, done.stderr
    assert folders_in(warpgauge.folder / "out") == ALL_GPUS


@pytest.mark.parametrize("launch", ["salloc -n4 --gpus=4", "srun -n4 --gpus=4 --pty sh"])
def test_an_interactive_shell_is_no_rank(cluster, warpgauge, launch):
    terminal = f"echo '{CHECK}; exit' | SHELL=/bin/sh script -qec {shlex.quote(launch)} /dev/null"
    done = cluster.run(warpgauge.folder, "sh", "-c", terminal)
    assert folders_in(warpgauge.folder / "out") == ALL_GPUS, done.stdout


def test_the_example_checks_a_node_and_reports_on_it(cluster, tmp_path):
    counts = [f"--ntasks-per-node={GPUS}", f"--gpus-per-node={GPUS}"]
    done = cluster.run(tmp_path, "sbatch", "--wait", "--parsable", *counts, EXAMPLE, "--timeout=1")
    job = done.stdout.strip()
    log = (tmp_path / f"slurm-{job}.out").read_text()
    assert done.returncode == 3, log
    assert "untested" in log.lower()
    assert folders_in(tmp_path / f"health-{job}") == [f"rank{i}-gpu{i}" for i in range(GPUS)]
    assert (tmp_path / f"health-{job}.hosts").read_text() == f"{HOST}\n"
    assert HOST in (tmp_path / f"health-{job}.html").read_text()
