"""Debian's Slurm with two nodes of one core each, all on loopback."""

import os
import socket
import subprocess
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from harness import tool
from registry_lab import serving
from test_isolation import eventually

CONFIGURATION = """
ClusterName=lab
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket,cred_expire=30
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MailProg=/bin/true
ReturnToService=2
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]} CPUs=1 RealMemory=6000
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]} CPUs=1 RealMemory=6000
PartitionName=other Nodes=n1 Default=YES
PartitionName=build Nodes=n1,n2
"""


class Slurm:
    def __init__(self, folder):
        self.folder = folder
        self.env = {"SLURM_CONF": str(folder / "slurm.conf")}

    def __call__(self, *args):
        return tool(*args, env=os.environ | self.env)

    def jobs(self, states="all"):
        """Each has its id, stage, state, node, dependency and memory."""
        lines = self("squeue", "-h", "-t", states, "-S", "i", "-o", "%i|%j|%T|%N|%E|%m").splitlines()
        jobs = [
            dict(zip(("id", "name", "state", "node", "after", "memory"), line.split("|"), strict=True))
            for line in lines
        ]
        return [job | {"stage": job["name"][len("slipway-") : -13]} for job in jobs]

    def running(self, stage):
        (job,) = [job for job in self.jobs("running") if job["stage"] == stage]
        return job["id"]


@pytest.fixture
def slurm():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        folder.chmod(0o755)
        with ExitStack() as held:
            ports = [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(3)]
        (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder, ports=ports))
        (folder / "state").mkdir()
        lab = Slurm(folder)

        def start(*command):
            # The daemons listen on the address of the host's name.
            script = 'hostname localhost && PATH=$PATH:/usr/sbin && exec "$@"'
            log = stack.enter_context((folder / "log").open("a"))
            command = ["unshare", "--uts", "sh", "-c", script, "sh", *command]
            process = stack.enter_context(subprocess.Popen(command, env=os.environ | lab.env, stdout=log, stderr=log))
            stack.callback(process.terminate)

        (folder / "munge.key").write_bytes(os.urandom(64))
        (folder / "munge.key").chmod(0o600)
        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
        start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        assert eventually((folder / "munge.socket").exists)
        start("slurmctld", "-D")
        for node in ("n1", "n2"):
            start("slurmd", "-D", "-N", node)
        assert eventually(lambda: lab("sinfo", "-h", "-p", "build", "-o", "%D %t") == "2 idle\n"), (
            folder / "log"
        ).read_text()
        yield lab
        lab("scancel", "--partition=build")
        assert eventually(lambda: not lab.jobs("running,completing"))


class Gate:
    """Steps fetch URL/NAME, and wait there until it is opened."""

    def __init__(self):
        self.url = None
        self.arrived = []
        self.opened = threading.Event()

    def __call__(self, request):
        self.arrived.append(request.path[1:])
        self.opened.wait()
        request.reply(200)


@contextmanager
def gated():
    gate = Gate()
    with serving(gate) as host:
        gate.url = f"http://{host}"
        try:
            yield gate
        finally:
            gate.opened.set()
