"""A real Slurm of one node, whose GPUs are links to the null device.

It runs in namespaces of its own: its only network is a loopback that nothing else can reach, and
the kernel ends all its processes with the first.
"""

import os
import shutil
import subprocess
import time
from pathlib import Path

HOST = "node1"
GPUS = 4
PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
PROGRAMS = ("slurmctld", "slurmd", "srun", "munged", "ip", "unshare", "nsenter")
UNSHARE = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
LaunchParameters=use_interactive_step
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=8 Gres=gpu:{gpus}
PartitionName=all Nodes=ALL Default=YES
"""

# The resolver gives no IPv4 address to a host that has only 127.0.0.1.
START = f"""
set -e
echo {HOST} > /proc/sys/kernel/hostname
ip link set lo up
ip address add 127.0.0.2/8 dev lo
munged --force --socket=$PWD/munge.socket --key-file=munge.key --pid-file=$PWD/munge.pid \\
    --seed-file=$PWD/munge.seed --log-file=$PWD/munge.log
slurmctld -D &
slurmd -D &
echo started >&3
wait
"""


def obstacle() -> str:
    """Why there can be no cluster here, if there cannot."""
    if missing := [name for name in PROGRAMS if not shutil.which(name, path=PATH)]:
        return f"needs {missing[0]}; `tools/setup slurm` installs it"
    if os.geteuid() != 0:
        return "Slurm needs root"
    trial = subprocess.run([*UNSHARE, "true"], env={"PATH": PATH}, capture_output=True, check=False)
    return "Slurm needs namespaces, which this container forbids" if trial.returncode else ""


class Cluster:
    def __init__(self, folder: Path, programs: Path) -> None:
        """Jobs find `programs` on their PATH."""
        self._folder = folder
        self._env = {"PATH": f"{programs}:{PATH}", "SLURM_CONF": str(folder / "slurm.conf")}
        for name in ("state", "spool"):
            (folder / name).mkdir()
        for index in range(GPUS):
            (folder / f"gpu{index}").symlink_to(os.devnull)
        (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-{GPUS - 1}]\n")
        (folder / "slurm.conf").write_text(
            CONFIGURATION.format(host=HOST, gpus=GPUS, folder=folder)
        )
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))

    def __enter__(self) -> "Cluster":
        self._first = subprocess.Popen(
            [*UNSHARE, "sh", "-c", f"exec 3>&1 >log 2>&1\n{START}"],
            cwd=self._folder,
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )
        try:
            self._wait_until_idle()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._first.kill()
        self._first.communicate()

    def _wait_until_idle(self) -> None:
        deadline = time.monotonic() + 60
        started = self._first.stdout and self._first.stdout.readline()
        while started and time.monotonic() < deadline:
            if self.run(self._folder, "sinfo", "-h", "-o", "%t").stdout.strip() == "idle":
                return
            time.sleep(0.2)
        raise RuntimeError(f"Slurm did not start:\n{(self._folder / 'log').read_text()}")

    def run(self, folder: Path, *words: object) -> subprocess.CompletedProcess[str]:
        """On the node, which is its own login node."""
        spaces = f"/proc/{self._first.pid}/ns"
        command = [
            *("nsenter", f"--net={spaces}/net", f"--uts={spaces}/uts", f"--mount={spaces}/mnt"),
            *(f"--pid={spaces}/pid_for_children", f"--wd={folder}", *map(str, words)),
        ]
        return subprocess.run(
            command,
            env=self._env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
