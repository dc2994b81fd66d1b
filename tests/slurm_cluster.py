"""A real Slurm of three nodes on loopback, for as long as a `with` block or a test lasts.

A test file imports the fixture `slurm`. Slurm's own commands then work with no option and no variable.
"""

import contextlib
import dataclasses
import fcntl
import ipaddress
import os
import pathlib
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence

import pytest

NODES = ("node-0", "node-1", "node-2")
# Slurm's commands look here when they have no SLURM_CONF, and ask DNS for a controller if it is not there.
_SETTINGS = pathlib.Path("/etc/slurm")
_LOCK = pathlib.Path("/run/lock/jaxsched-slurm")
_MARK = "# Written by jaxsched's tests, which remove it again.\n"
_FILES = {
    "slurm.conf": """\
ClusterName=test
SlurmctldHost={host}({address})
SlurmctldPort=27817
SlurmUser=root
SlurmdUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
CredType=cred/munge
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmdParameters=config_overrides
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
JobAcctGatherType=jobacct_gather/none
JobCompType=jobcomp/filetxt
JobCompLoc={folder}/completed.txt
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerType=sched/backfill
SchedulerParameters=bf_interval=2,sched_interval=2,batch_sched_delay=0
ReturnToService=2
MinJobAge=3600
KillWait=2
DefMemPerCPU=1000
GresTypes=gpu
Licenses=matlab:1
NodeName=node-0 NodeHostname=localhost NodeAddr={address} CPUs=8 RealMemory=49152 Port=27820
NodeName=node-1 NodeHostname=localhost NodeAddr={address} CPUs=8 RealMemory=49152 Port=27821
NodeName=node-2 NodeHostname=localhost NodeAddr={address} CPUs=8 RealMemory=49152 Port=27822 Gres=gpu:1
PartitionName=short Nodes=node-[0-2] MaxTime=1 State=UP
PartitionName=long Nodes=node-[0-2] MaxTime=2-0 Default=YES State=UP
{settings}
""",
    # Slurm counts a GPU only if it has a device file.
    "gres.conf": "NodeName=node-2 Name=gpu File=/dev/null\n",
}


class UnavailableError(Exception):
    """No Slurm can be brought up on this machine without harm."""


@dataclasses.dataclass(frozen=True)
class Cluster:
    """Three nodes of 8 cores and 48 GiB, with one GPU on the last, and one licence `matlab`.

    Attributes:
        folder: Holds the daemons' logs, and `completed.txt` with a line for each job that has ended.
    """

    folder: pathlib.Path

    def call(self, *command: str) -> str:
        """What one of Slurm's commands prints."""
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def queue(self, fields: str = "%j", states: str = "PENDING,RUNNING,COMPLETING") -> list[str]:
        """A line for each job, in `squeue`'s format. With `states="all"`, those that have ended too."""
        return self.call("squeue", "--noheader", f"--states={states}", f"--format={fields}").splitlines()

    def wait_until(self, condition: Callable[[], object], seconds: float = 60) -> None:
        """Raises a `TimeoutError` with the ends of the logs if it does not come true."""
        end = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > end:
                logs = (f"{log.name}:\n{log.read_text()[-1500:]}" for log in self.folder.glob("*.log"))
                raise TimeoutError("\n".join(logs))
            time.sleep(0.1)

    def clear(self) -> None:
        """Cancels all jobs, and waits until they are gone."""
        self.call("scancel", "--quiet", "--user=root")
        self.wait_until(lambda: not self.queue())


@contextlib.contextmanager
def cluster(settings: str = "", more_nodes: Sequence[str] = ()) -> Iterator[Cluster]:
    """Waits for its turn, since a machine has one place for Slurm's configuration.

    Args:
        settings: More lines for `slurm.conf`.
        more_nodes: The names of further nodes of the same size, for partitions that `settings` defines.

    Raises:
        UnavailableError: Slurm is not installed, the user is not root, or the machine has its own Slurm.
    """
    address = _loopback_address()
    with contextlib.ExitStack() as stack:
        fcntl.flock(stack.enter_context(_LOCK.open("w")), fcntl.LOCK_EX)
        _refuse_other_slurm()
        folder = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        folder.chmod(0o755)
        host = socket.gethostname().partition(".")[0]
        node = "NodeName={} NodeHostname=localhost NodeAddr={} CPUs=8 RealMemory=49152 Port={}\n"
        more = "".join(node.format(name, address, port) for port, name in enumerate(more_nodes, 27823))
        for name, text in _FILES.items():
            stack.callback((_SETTINGS / name).unlink, missing_ok=True)
            filled = text.format(host=host, address=address, folder=folder, settings=more + settings)
            (_SETTINGS / name).write_text(_MARK + filled)
        running = Cluster(folder)
        _start_daemons(stack, running, [*NODES, *more_nodes])
        stack.callback(running.clear)
        yield running


@pytest.fixture
def slurm() -> Iterator[Cluster]:
    """An idle cluster for one test."""
    try:
        with cluster() as running:
            yield running
    except UnavailableError as reason:
        pytest.skip(str(reason))


def _loopback_address() -> str:
    """The daemons listen at the address of the machine's name."""
    if not all(map(shutil.which, ("slurmctld", "slurmd", "sbatch", "munged"))) or not _SETTINGS.is_dir():
        raise UnavailableError("Debian's Slurm is not installed: run .ci/programs")
    if os.geteuid():
        raise UnavailableError("only root can start Slurm")
    address = socket.gethostbyname(socket.gethostname())
    if not ipaddress.ip_address(address).is_loopback:
        raise UnavailableError(f"Slurm would listen at {address}, which is not on loopback")
    return address


def _refuse_other_slurm() -> None:
    """A file with our mark is what a killed run has left."""
    found = [name for name in ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS") if name in os.environ]
    for path in (*(_SETTINGS / name for name in _FILES), pathlib.Path("/run/slurm/conf/slurm.conf")):
        if path.is_symlink() or (path.exists() and not path.read_bytes().startswith(_MARK.encode())):
            found.append(str(path))
    if found:
        raise UnavailableError(f"this machine has a Slurm of its own: {found[0]}")


def _start_daemons(stack: contextlib.ExitStack, running: Cluster, nodes: list[str]) -> None:
    folder = running.folder

    def start(name: str, *command: str) -> None:
        log = stack.enter_context((folder / f"{name}.log").open("w"))
        # A daemon ends with this process even if that is killed, and Ctrl-C leaves it to be taken down here.
        daemon = subprocess.Popen(
            ["setpriv", "--pdeathsig=KILL", *command], stdout=log, stderr=log, start_new_session=True
        )
        stack.callback(daemon.wait)
        stack.callback(daemon.kill)

    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))
    files = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}
    paths = [f"--{option}={folder}/munge.{ending}" for option, ending in files.items()]
    start("munge", "munged", "--foreground", *paths)
    running.wait_until((folder / "munge.socket").exists)
    start("controller", "slurmctld", "-D")
    running.wait_until(lambda: "Running as primary" in (folder / "controller.log").read_text())
    for node in nodes:
        start(node, "slurmd", "-D", "-N", node)
    running.wait_until(lambda: running.call("sinfo", "--noheader", "--format=%T").split() == ["idle"])
