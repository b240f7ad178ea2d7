"""How a new process becomes a warm parent, and how it ends."""

import fcntl
import importlib
import json
import os
import random
import site
import sys
from typing import Any

from rewardbox.errors import MachineUnfit
from rewardbox.sandbox.inside import heap, protocol
from rewardbox.sandbox.inside.confine import stand_ins
from rewardbox.sandbox.inside.confine.confinement import Confinement, Unavailable
from rewardbox.sandbox.inside.supervise import scratch
from rewardbox.sandbox.inside.supervise.parent import Parent
from rewardbox.sandbox.profile import Profile


def main(settings: dict[str, Any]) -> None:
    """Warm up, confine, say which isolation holds, and serve until the owner goes away."""
    control, journal = _make_room(settings["control"], settings["journal"])
    folder = settings["folder"]
    confinement = None
    try:
        workspace = os.path.join(folder, "scratch")
        os.mkdir(workspace)
        os.chdir(workspace)
        profile = Profile(*settings["profile"])
        _offer_libraries(settings["library_paths"], folder, to_shells=profile.programs)
        _warm_up(settings["judges"], settings["libraries"])
        confinement = Confinement(settings["isolation"], workspace, profile)
        _greet(control, isolation=confinement.name)
        os.dup2(1, 2)
        parent = Parent(control, journal, workspace, settings["owner"], confinement)
        heap.settle()
        parent.serve()
    except Unavailable as error:
        _greet(control, unavailable=str(error))
    except MachineUnfit as error:
        _greet(control, unfit=str(error))
    finally:
        if confinement:
            confinement.close()
        scratch.empty(folder)
        os.rmdir(folder)
    os._exit(0)


def _make_room(*inherited: int) -> list[int]:
    """Renumber descriptors: above those that children use, and below where they stop closing."""
    first = protocol.OWN_THREADS + 1
    moved = [fcntl.fcntl(descriptor, fcntl.F_DUPFD, first) for descriptor in inherited]
    for descriptor in inherited:
        os.close(descriptor)
    for number in range(protocol.CHANNEL, first):
        os.dup2(0, number)
    return moved


def _greet(control: int, **news: str) -> None:
    protocol.write_all(control, json.dumps(news).encode() + b"\n")


def _offer_libraries(paths: list[str], folder: str, *, to_shells: bool) -> None:
    """A folder of links offers these libraries without the rest of site-packages."""
    targets = {os.path.basename(path): path for path in paths}
    if to_shells:
        targets["sitecustomize.py"] = stand_ins.__file__
    if targets:
        links = os.path.join(folder, "libraries")
        os.mkdir(links)
        for name, path in targets.items():
            os.symlink(path, os.path.join(links, name))
        sys.path.append(links)


def _warm_up(judges: str, libraries: list[str]) -> None:
    for name in [judges, *libraries]:
        importlib.import_module(name)
    getattr(sys.modules[judges], "rehearse", lambda: None)()
    if "tempfile" in sys.modules:  # it remembers the first folder that it could write to
        sys.modules["tempfile"].tempdir = None  # type: ignore[attr-defined]
    if "numpy" in sys.modules:
        importlib.import_module("numpy.random").seed(0)
    random.seed(0)
    site.setquit()
    site.sethelper()
    compile("pass", "<warm-up>", "exec")  # the first call builds the AST types, which takes 1.5 ms
    sys.set_int_max_str_digits(0)
    sys.dont_write_bytecode = True
    sys.argv[:] = ["solution.py"]
    os.environ.clear()
