"""Debian's Slurm on loopback: one node with four cores, and a partition of short jobs."""

import getpass
import os
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=usual Nodes=node Default=YES
PartitionName=short Nodes=node MaxTime=5
"""


def free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result


@contextmanager
def daemon(*command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def running_slurm(folder):
    """Yields the path for SLURM_CONF."""
    conf, host = folder / "slurm.conf", socket.gethostname().partition(".")[0]
    keys = {"folder": folder, "host": host, "user": getpass.getuser(), "ports": free_ports(2)}
    conf.write_text(CONF.format(**keys))
    for name in ("state", "spool"):
        (folder / name).mkdir()
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))
    files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
    with open(folder / "log", "w") as log, ExitStack() as stack:
        options = {"env": os.environ | {"SLURM_CONF": str(conf)}, "stdout": log, "stderr": log}

        def start(*command):
            stack.enter_context(daemon(*command, **options))

        def node_state():
            command = ["sinfo", "--noheader", "--partition=usual", "--format=%T"]
            return subprocess.run(command, env=options["env"], capture_output=True).stdout

        # --force, since it wants every folder above its socket to be open to all users.
        start("munged", "--foreground", "--force", f"--socket={folder}/munge", *files)
        wait_until((folder / "munge").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", "node")
        wait_until(lambda: node_state() == b"idle\n")
        yield conf
