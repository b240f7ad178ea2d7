"""`rewardbox openrlhf serve` and `rewardbox openrlhf path`."""

import argparse
import os
from pathlib import Path
from typing import Any

from rewardbox import Scorer
from rewardbox.commands import (
    add_limit_options,
    add_reasoning_option,
    add_scorer_options,
    given_options,
    scorer_options,
)
from rewardbox.plugin import require
from rewardbox_openrlhf.router import create_openrlhf_router

# A variable and not an option, since any user can read a command line.
_CREDENTIALS = "REWARDBOX_BASIC_AUTH"


def add_command(commands: Any) -> None:
    parser = commands.add_parser("openrlhf", help="serve rewards to OpenRLHF")
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    path = actions.add_parser("path", help="print the path of the reward_func file")
    path.set_defaults(run=_path)
    path.add_argument("--agent", action="store_true", help="of the agent file, for episodes")
    serve = actions.add_parser(
        "serve",
        help="run the reward server",
        epilog=f"Set {_CREDENTIALS}=user:password to require Basic auth. "
        "OpenRLHF 0.9.0 and older need the route /reward/batch in the place of /reward/score.",
    )
    serve.set_defaults(run=_serve)
    add = serve.add_argument
    add("tasks", metavar="TASKS", nargs="?", help="what labels name (default: they hold the task)")
    add("--host", default="127.0.0.1", help="(default: %(default)s)")
    add("--port", type=int, default=8000, help="0 picks a free one (default: %(default)s)")
    add("--log-dir", metavar="DIR", help="where to keep a run log")
    add("--unscored-reward", metavar="R", type=float, help="(default: its group's mean)")
    add("--max-unscored-rate", metavar="SHARE", type=float, help="fail past this (default: 0.1)")
    add_limit_options(serve)
    add_scorer_options(serve)
    add_reasoning_option(serve)


def _path(arguments: argparse.Namespace) -> int:
    print(Path(__file__).with_name("agent_func.py" if arguments.agent else "reward_func.py"))
    return 0


def _serve(arguments: argparse.Namespace) -> int:
    server = require("rewardbox_openrlhf.server", extra="openrlhf")
    credentials = os.environ.get(_CREDENTIALS)
    if credentials is not None and not credentials.partition(":")[2]:
        raise ValueError(f"{_CREDENTIALS} must have the form user:password")
    if not 0 <= arguments.port < 1 << 16:
        raise ValueError(f"--port must be from 0 to 65535, not {arguments.port}")
    names = ("timeout", "memory_mb", "log_dir", "unscored_reward", "max_unscored_rate")
    with Scorer(**scorer_options(arguments)) as scorer:
        router = create_openrlhf_router(arguments.tasks, scorer, **given_options(arguments, *names))
        server.serve(router, arguments.host, arguments.port, credentials)
    return 0
