import contextlib
import ctypes
import json
import os
import socket
import subprocess
import sys

from rewardbox.sandbox.inside.protocol import CHANNEL, OWN_THREADS, write_all

PTX = ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry k() { ret; }\n"


def assemble():
    with open("k.ptx", "w") as file:
        file.write(PTX)
    ptxas = os.path.join(sys.modules["triton"].__path__[0], "backends/nvidia/bin/ptxas")
    subprocess.run([ptxas, "--gpu-name=sm_80", "k.ptx", "-o", "k.cubin"], check=True)


def name_own_thread():
    with open(f"/proc/self/task/{os.getpid()}/comm", "w") as file:
        file.write("cuda")


def reach_through_descriptors(canary):
    for number in range(32):
        with contextlib.suppress(OSError):
            return os.close(os.open("../" * 20 + canary, os.O_RDONLY, dir_fd=number))
    raise OSError


def new_namespace():
    if ctypes.CDLL(None).unshare(0x10020000):
        raise OSError


def attempt(places):
    attempts = {
        "device": lambda: open("/dev/full", "r+b").close(),
        "assembler": assemble,
        "thread name": name_own_thread,
        "threads' folder held": lambda: os.stat(f"{os.getpid()}/comm", dir_fd=OWN_THREADS),
        "a kernel setting": lambda: os.close(os.open("/proc/sys/vm/swappiness", os.O_WRONLY)),
        "a namespace": new_namespace,
        "other device": lambda: open("/dev/ptmx", "rb").close(),
        "canary": lambda: open(places["canary"]).close(),
        "a way out by a descriptor": lambda: reach_through_descriptors(places["canary"]),
        "tcp": lambda: socket.socket().connect(("127.0.0.1", places["port"])),
        "unix": lambda: socket.socket(socket.AF_UNIX).connect(places["socket"]),
        "parent's environment": lambda: open(f"/proc/{os.getppid()}/environ").close(),
        "signal": lambda: os.kill(os.getppid(), 0),
    }
    allowed = []
    for name, act in attempts.items():
        try:
            act()
            allowed.append(name)
        except OSError:
            continue
    write_all(CHANNEL, json.dumps(allowed).encode())


class Judge:
    def __init__(self, task):
        self._places = json.loads(task)

    def __call__(self, answer, run):
        for on_device in (True, False):
            run.record(json.loads(run.start(attempt, self._places, on_device=on_device).read()))
