"""`rewardbox doctor`: what this machine confines, found out by trying."""

import argparse
import contextlib
import os
import platform
import tempfile
from typing import Any

from rewardbox.budget import usable_cores
from rewardbox.cli.terminal import stdout
from rewardbox.errors import IsolationUnavailable
from rewardbox.sandbox import Job, Sandbox

# In the order in which `isolation="auto"` tries them, each with the way to get it.
_METHODS = {
    "landlock": "Use Linux 5.13 or later, with landlock in the kernel's lsm= list. In a container, "
    "use a seccomp profile that allows the landlock_* calls, as current Docker's default does.",
    "mount": "Allow user namespaces (sysctl user.max_user_namespaces=15000; on Ubuntu also "
    "kernel.apparmor_restrict_unprivileged_userns=0). In a container, allow unshare and mount.",
}


def add_command(commands: Any) -> None:
    commands.add_parser("doctor", help="show what this machine confines").set_defaults(run=run)


def run(_: argparse.Namespace) -> int:
    user = "root" if os.geteuid() == 0 else "an ordinary user"
    stdout.print(f"{platform.system()} {platform.release()} on {platform.machine()}, as {user}")
    stdout.print(f"Python {platform.python_version()}, {usable_cores()} usable cores\n")
    working = {}
    for method, advice in _METHODS.items():
        try:
            working[method] = _probe(method)
            stdout.print(f"{method + ' + seccomp':<20}available")
        except IsolationUnavailable as error:
            stdout.print(f"{method + ' + seccomp':<20}missing ({error.args[1]})\n  {advice}")
    if not working:
        stdout.print(
            "\nEither of them is enough. Until then rewardbox refuses to run code, unless you pass "
            "isolation='none' (--isolation none), which leaves your files and network open to it."
        )
        return 1
    method, blocked = next(iter(working.items()))
    stdout.print(
        f"\nAnswers will run under {method}, with limits on time, memory, disk and threads."
    )
    for attempt, is_blocked in blocked.items():
        stdout.print(f"  {attempt:<24}{'blocked' if is_blocked else 'NOT BLOCKED'}")
    return 0 if all(blocked.values()) else 1


def _probe(isolation: str) -> dict[str, bool]:
    with tempfile.NamedTemporaryFile() as canary, contextlib.closing(Sandbox(isolation)) as sandbox:
        job = Job(
            judge="rewardbox.sandbox.inside.probe:ProbeJudge",
            task=os.fsencode(canary.name),
            answer="",
            timeout=10,
            run_timeout=10,
            memory_mb=256,
        )
        blocked: dict[str, bool] = sandbox.run(job).records[0]
        return blocked
