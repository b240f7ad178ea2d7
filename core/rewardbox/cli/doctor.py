"""`rewardbox doctor`: what this machine confines and scores, found out by trying."""

import argparse
import contextlib
import os
import platform
import tempfile
from collections.abc import Iterator, Mapping
from typing import Any

from rewardbox import registry
from rewardbox.cli.options import add_set_option, set_fields
from rewardbox.cli.terminal import print_lines
from rewardbox.environment import Environment
from rewardbox.errors import IsolationUnavailable, MachineUnfit, RewardboxError
from rewardbox.sandbox import Job, Sandbox, SelfTest
from rewardbox.sandbox.advice import UNCONFINED, how_to_confine, how_to_get
from rewardbox.scoring.cores import usable_cores
from rewardbox.scoring.scorer import ISOLATIONS
from rewardbox.tasks.rows.overrides import overrides_for

_METHODS = ("landlock", "mount")
_WIDTH = 44


def add_command(commands: Any) -> None:
    parser = commands.add_parser("doctor", help="show what this machine confines and can score")
    parser.set_defaults(run=run)
    parser.add_argument("--isolation", choices=ISOLATIONS, default="auto", help="to score under")
    add_set_option(parser, "for the known-good tasks, such as devices=0 to try a GPU")


def run(arguments: argparse.Namespace) -> int:
    overrides = set_fields(arguments)
    user = "root" if os.geteuid() == 0 else "an ordinary user"
    _say(f"{platform.system()} {platform.release()} on {platform.machine()}, as {user}")
    _say(f"Python {platform.python_version()}, {usable_cores()} usable cores\n")
    for method in _METHODS:
        _show_method(method)
    try:
        is_sound = _show_confinement(arguments.isolation)
    except IsolationUnavailable:
        if arguments.isolation == "auto":
            _say(f"\nEither method is enough. Until then rewardbox runs no code. {UNCONFINED}")
        else:
            _say(f"\nNo code can be run in that way. {how_to_confine(arguments.isolation)}")
        return 1
    except Exception as error:
        _say(f"\nNo code can be run: {_cause(error)}")
        return 1
    _say("\nA known-good answer of each kind:")
    with contextlib.closing(Sandbox(arguments.isolation)) as sandbox:
        verdicts = [*_show_kinds(sandbox, overrides)]
    return 0 if is_sound and all(verdicts) else 1


def _show_method(method: str) -> None:
    name = f"{method + ' + seccomp':<20}"
    try:
        _probe(method)
        _say(f"{name}available")
    except IsolationUnavailable as error:
        _say(f"{name}missing ({error.args[1]})\n  {how_to_get(method)}")
    except Exception as error:
        _say(f"{name}FAILED ({_cause(error)})")


def _show_confinement(isolation: str) -> bool:
    """Whether all that should be blocked is."""
    method, blocked = _probe(isolation)
    _say(f"\nAnswers will run under {method}, with limits on time, memory, disk and threads.")
    for attempt, is_blocked in blocked.items():
        _say(f"  {attempt:<{_WIDTH}}{'blocked' if is_blocked else 'NOT BLOCKED'}")
    return isolation == "none" or all(blocked.values())


def _show_kinds(sandbox: Sandbox, overrides: Mapping[str, Any]) -> Iterator[bool]:
    """For each self-test, whether it leaves the machine in good standing."""
    for name, kind in registry.load_all("kinds", type).items():
        try:
            asked = overrides_for(kind, overrides)
            tests = kind.self_tests(**asked)
        except Exception as error:
            _say(f"  {name:<{_WIDTH}}FAILED\n    {_cause(error)}")
            yield False
        else:
            is_wanted = bool(asked.keys() - Environment.model_fields.keys())
            yield from (_show_test(test, sandbox, is_wanted=is_wanted) for test in tests)


def _show_test(test: SelfTest, sandbox: Sandbox, *, is_wanted: bool) -> bool:
    name = f"  {test.name + ' ':<{_WIDTH}}"
    try:
        sandbox.require(test)
    except MachineUnfit as error:
        _say(f"{name}unavailable\n    {error}")
        return not is_wanted  # few users need every kind
    except Exception as error:
        _say(f"{name}FAILED\n    {_cause(error)}")
        return False
    _say(f"{name}passed")
    return True


def _probe(isolation: str) -> tuple[str, dict[str, bool]]:
    """The method that was applied, and whether each attempt was blocked."""
    with tempfile.NamedTemporaryFile() as canary, contextlib.closing(Sandbox(isolation)) as sandbox:
        job = Job(
            judge="rewardbox.sandbox.inside.judging.probe:ProbeJudge",
            task=os.fsencode(canary.name),
            answer="",
            timeout=10,
            run_timeout=10,
            memory_mb=256,
        )
        outcome = sandbox.run(job)
    if not outcome.records:
        raise RewardboxError(f"the probe gave no report ({outcome.ending})")
    return outcome.isolation, outcome.records[0]


def _cause(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"{error}. See that TMPDIR can be written to, and that `ulimit -a` shows room."
    return str(error) if isinstance(error, RewardboxError) else repr(error)


def _say(text: str) -> None:
    print_lines(*text.split("\n"))
