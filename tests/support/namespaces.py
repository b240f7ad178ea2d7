"""Machines for a test: namespaces that reach nothing outside, and whose processes end with them."""

import contextlib
import os
import shutil
import subprocess

import pytest

from support import run

_AS_ROOT = [] if os.geteuid() == 0 else ["--map-root-user"]
_APART = ["unshare", *_AS_ROOT, "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
# Debian keeps `ip` out of an ordinary user's PATH.
_IP = shutil.which("ip", path=f"{os.environ['PATH']}:/usr/sbin:/sbin")


class Machine:
    def __init__(self, name, address, enter):
        self.name, self.address, self._enter = name, address, enter

    def command(self, *command, cwd="/"):
        """The command line that runs `command` here."""
        return [*self._enter, "env", f"--chdir={cwd}", *map(str, command)]

    def run(self, *command, cwd="/", **options):
        return run(*self.command(*command, cwd=cwd), **options)

    def follow(self, *command, log, cwd="/", **options):
        """Run a long program, whose output can be read in `log` meanwhile. Gives that output."""
        status = self.start(*command, log=log, cwd=cwd, **options).wait()
        output = log.read_text(errors="replace")
        assert status == 0, output[-8000:]
        return output

    def check(self, *command, **options):
        done = self.run(*command, **options)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    def start(self, *command, log, cwd="/", **options):
        """Leave a program running until the namespaces end."""
        with log.open("w") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            return subprocess.Popen(self.command(*command, cwd=cwd), **streams, **options)


def _entering(pid, *namespaces):
    user = ["--user", "--preserve-credentials"] if _AS_ROOT else []
    return ["nsenter", f"--target={pid}", *user, *namespaces]


@contextlib.contextmanager
def lone_machine():
    """One whose only network is loopback."""
    if not (_IP and shutil.which("unshare") and shutil.which("nsenter")):
        pytest.skip("this needs `ip`, from iproute2, and `unshare` and `nsenter`, from util-linux")
    if (tried := run(*_APART, "true")).returncode:
        pytest.skip(f"Ray runs only in namespaces of its own here: {tried.stderr.strip()}")
    # The shell is the first process there, so it reaps orphans, and all end when its input does.
    first = [*_APART, "bash", "-c", "echo; read"]
    with subprocess.Popen(first, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        processes = f"--pid=/proc/{holder.pid}/ns/pid_for_children"
        enter = _entering(holder.pid, "--net", "--uts", "--mount", processes)
        machine = Machine("localhost", "127.0.0.1", enter)
        machine.check(_IP, "link", "set", "lo", "up")
        machine.check("hostname", machine.name)
        yield machine


@contextlib.contextmanager
def two_machines(folder):
    """Joined by a cable, `eth0`. Each has its own name, loopback and mounts."""
    addresses = {"node1": "10.0.0.1", "node2": "10.0.0.2"}
    hosts = folder / "hosts"
    names = addresses | {"localhost": "127.0.0.1"}
    hosts.write_text("".join(f"{address} {name}\n" for name, address in names.items()))
    with lone_machine() as room:
        room.check("mount", "--bind", hosts, "/etc/hosts")
        room.check("mount", "-t", "tmpfs", "tmpfs", "/run")  # where `ip netns` keeps its names
        for name in addresses:
            room.check(_IP, "netns", "add", name)
        far_end = ["peer", "name", "eth0", "netns", "node2"]
        room.check(_IP, "link", "add", "eth0", "netns", "node1", "type", "veth", *far_end)
        yield [_machine_in(room, name, address) for name, address in addresses.items()]


def _machine_in(room, name, address):
    stay = "sleep infinity <&- >&- 2>&- & echo $!"
    pid = room.check(_IP, "netns", "exec", name, "unshare", "--uts", "bash", "-c", stay).strip()
    enter = room.command("nsenter", f"--target={pid}", "--net", "--uts", "--mount")
    machine = Machine(name, address, enter)
    machine.check("hostname", name)
    machine.check(_IP, "address", "add", f"{address}/24", "dev", "eth0")
    for device in ("lo", "eth0"):
        machine.check(_IP, "link", "set", device, "up")
    return machine
