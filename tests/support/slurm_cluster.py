"""Debian's Slurm on the machines of `namespaces.two_machines`. Each declares one GPU."""

import os
import shutil

import pytest

from support import wait_until

SETTINGS = """
ClusterName=test
SlurmctldHost=node1
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=node[1-2] CPUs=2 RealMemory=1000 Gres=gpu:1
PartitionName=all Nodes=ALL Default=YES
"""


def start_slurm(nodes, folder):
    """Gives the variables that its commands need. It ends with the machines."""
    if os.geteuid() or not all(map(shutil.which, ["munged", "slurmctld", "slurmd", "sbatch"])):
        pytest.skip("this needs root, and: apt-get install munge slurmctld slurmd slurm-client")
    for name in ("state", *(f"spool-{node.name}" for node in nodes)):
        (folder / name).mkdir(parents=True)
    (folder / "slurm.conf").write_text(SETTINGS.format(folder=folder))
    (folder / "gres.conf").write_text("Name=gpu File=/dev/null\n")
    # No setting here uses cgroups. Left to choose a version, slurmd would look for them anyway.
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    (folder / "munge.key").write_bytes(os.urandom(64))
    variables = {"SLURM_CONF": str(folder / "slurm.conf")}
    env = os.environ | variables

    files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
    munged = ["munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files]
    nodes[0].start(*munged, log=folder / "munged.log")
    wait_until((folder / "munge.socket").exists)
    nodes[0].start("slurmctld", "-D", log=folder / "slurmctld.log", env=env)
    for node in nodes:
        node.start("slurmd", "-D", log=folder / f"slurmd-{node.name}.log", env=env)
    states = ["sinfo", "--noheader", "--Node", "--format=%t"]
    wait_until(lambda: nodes[0].run(*states, env=env).stdout.split() == ["idle"] * 2, seconds=60)
    return variables
