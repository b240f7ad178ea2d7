"""The `rewardbox` command. Subcommands come from the `rewardbox.commands` entry points.

Read `options`, which the commands share, and then `score`, which writes its results through `tally`
and `results_file`. `browse`, `doctor` and `export` are the other commands of core.
"""

import argparse
import logging
import sys
import warnings
from importlib import metadata
from typing import Any

from pydantic import ValidationError

from rewardbox import registry
from rewardbox.cli.terminal import ConsoleHandler, complain
from rewardbox.errors import RewardboxError
from rewardbox.files.validation import describe_invalid


def main(argv: list[str] | None = None) -> int:
    logger, handler = logging.getLogger("rewardbox"), ConsoleHandler()
    handler.addFilter(lambda _: logger.handlers == [handler])  # `setup_logging` takes its place
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: complain(f"warning: {message}")
            words = argv or sys.argv[1:] or ["--help"]
            arguments = _parser(words[0]).parse_args(words)
            return int(arguments.run(arguments))
    except ValidationError as error:
        complain(f"error: {describe_invalid(error)}")
    except (RewardboxError, ValueError) as error:
        complain(f"error: {error}")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        complain(f"error: {cause}")
    except KeyboardInterrupt:
        return 130
    finally:
        logger.removeHandler(handler)
    return 2


def _parser(first_word: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="rewardbox", description="Score language models' completions, fast and safely."
    )
    parser.add_argument("--version", action="version", version=metadata.version("rewardbox"))
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, add_command in _commands_for(first_word).items():
        try:
            add_command(commands)
        except Exception as error:
            complain(f"warning: {registry.describe_failure('commands', name, error)}")
    return parser


def _commands_for(first_word: str) -> dict[str, Any]:
    """Importing every command would take longer than most of them need."""
    if first_word in registry.names("commands"):
        return {first_word: registry.load("commands", first_word)}
    return registry.load_all("commands")
