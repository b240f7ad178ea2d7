"""The `rewardbox` command. Subcommands come from the `rewardbox.commands` entry points."""

import argparse
import logging
import sys
from importlib import metadata

from rewardbox import registry
from rewardbox.cli.terminal import ConsoleHandler, complain
from rewardbox.errors import RewardboxError


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="rewardbox", description="Score language models' completions, fast and safely."
    )
    parser.add_argument("--version", action="version", version=metadata.version("rewardbox"))
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in registry.names("commands"):
        registry.load("commands", name)(commands)
    arguments = parser.parse_args(argv or sys.argv[1:] or ["--help"])
    logger, handler = logging.getLogger("rewardbox"), ConsoleHandler()
    handler.addFilter(lambda _: logger.handlers == [handler])  # `setup_logging` takes its place
    logger.addHandler(handler)
    try:
        return int(arguments.run(arguments))
    except (RewardboxError, ValueError) as error:
        complain(f"error: {error}")
    except OSError as error:
        complain(
            f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}"
        )
    except KeyboardInterrupt:
        return 130
    finally:
        logger.removeHandler(handler)
    return 2
