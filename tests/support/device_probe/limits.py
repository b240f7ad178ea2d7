"""A judge that does what its answer names, for tests of what a device's run is charged for."""

import os
import time

from rewardbox.sandbox.inside.protocol import CHANNEL


def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass


def wait_for_a_program(seconds):
    if not (program := os.fork()):
        burn(seconds)
        os._exit(0)
    os.waitpid(program, 0)


def hold(size):
    return b"1" * size


def read_the_store(store):
    try:
        os.write(CHANNEL, b"read " + open(f"{store}/kept", "rb").read())  # noqa: SIM115
    except OSError:
        os.write(CHANNEL, b"refused")


class Judge:
    def __init__(self, task):
        self._store = task.decode()

    def __call__(self, answer, run):
        for step, _, amount in (part.partition(" ") for part in answer.split(", ")):
            if step == "ask":
                run.record(run.ask(int(amount)))
            elif step == "allow":
                run.allow(int(amount))
            elif step == "limit":
                run.limit_memory(int(amount) << 20)
            elif step == "hold":
                run.start(hold, int(amount) << 20, on_device=True).wait()
                run.record("held")
            elif step == "burn":
                burn(float(amount))
                run.record("burnt")
            elif step == "program":
                run.start(wait_for_a_program, float(amount), on_device=True).wait()
                run.record("waited")
            elif step == "store":
                with open(f"{self._store}/kept", "w") as file:
                    file.write("secret")
                for on_device in (True, False):
                    child = run.start(read_the_store, self._store, on_device=on_device)
                    run.record(child.read().decode())
