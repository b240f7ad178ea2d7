"""The options of `rewardbox serve` and `rewardbox eval`. Their libraries load when they run."""

import argparse
import json
from pathlib import Path
from typing import Any

from rewardbox.commands import (
    add_reasoning_option,
    add_scorer_options,
    add_task_options,
    positive_integer,
)
from rewardbox.plugin import require

_COUNT: dict[str, Any] = {"metavar": "N", "type": positive_integer}


def add_serve_command(commands: Any) -> None:
    parser = commands.add_parser(
        "serve",
        help="score over HTTP and ZeroMQ",
        epilog="Set REWARDBOX_API_KEY to require a key, as any address but loopback does.",
    )
    parser.set_defaults(
        run=lambda given: require("rewardbox_server.serve", extra="server").run(given)
    )
    add = parser.add_argument
    add("tasks", metavar="[NAME=]TASKS", nargs="*", help="what requests may name")
    add(
        "--listen",
        metavar="URL",
        action="append",
        help="http://, tcp:// or ipc://; may be repeated (default: http://127.0.0.1:8000)",
    )
    listed: dict[str, Any] = {"action": "append", "default": []}
    add("--endpoint", metavar="URL[=KEY_VAR]", help="where rollouts may go", **listed)
    add(
        "--library", metavar="NAME", help="what a client's task may import, besides numpy", **listed
    )
    add("--max-queue", default=4096, help="answers (default: 4096)", **_COUNT)
    add("--drain-seconds", metavar="S", type=float, default=30, help="on SIGTERM (default: 30)")
    add("--log-file", metavar="FILE", help="log here as well")
    add_task_options(parser)
    add_scorer_options(parser)
    add_reasoning_option(parser)


def add_eval_command(commands: Any) -> None:
    parser = commands.add_parser("eval", help="evaluate a model at an OpenAI-compatible endpoint")
    parser.set_defaults(
        run=lambda given: require("rewardbox_server.evaluate", extra="server").run(given)
    )
    add = parser.add_argument
    add("tasks", metavar="[NAME=]TASKS", nargs="+", help="built-in tasks, task folders or datasets")
    add("--model", required=True)
    add("--base-url", metavar="URL", required=True, help="such as http://127.0.0.1:8000/v1")
    add("--api-key-var", metavar="NAME", help="the variable that holds the endpoint's key")
    add("--use-env-server", action="store_true", help="run each TASKS on a server of its own")
    add("--rollouts", default=1, help="for each task (default: 1)", **_COUNT)
    add("--limit", help="the most tasks of each TASKS", **_COUNT)
    add("--max-steps", help="(default: 1, or a multi-turn task's own)", **_COUNT)
    add("--max-tokens", default=1024, help="(default: 1024)", **_COUNT)
    add("--temperature", metavar="T", type=float)
    add("--sampling-args", metavar="JSON", type=_object, default={}, help="more for each request")
    add("--concurrency", default=32, help="rollouts at once (default: 32)", **_COUNT)
    add("--out", metavar="RESULTS", type=Path, default="eval.jsonl", help="(default: %(default)s)")
    add("--overwrite", action="store_true", help="replace RESULTS")
    add_task_options(parser)
    add_scorer_options(parser)
    add_reasoning_option(parser)


def _object(text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        raise argparse.ArgumentTypeError(f"expected a JSON object, not {text!r}") from None
