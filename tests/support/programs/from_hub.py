"""The `rewardbox` command, held to loopback. `datasets` reads $HF_ENDPOINT only on import."""

import sys

import datasets

from rewardbox.cli import main


def refuse_other_hosts(event, args):
    if event == "socket.getaddrinfo" and args[0] != "127.0.0.1":
        raise RuntimeError(f"{args[0]} is not the stand-in")


sys.addaudithook(refuse_other_hosts)
datasets.config.USE_PARQUET_EXPORT = False  # that is a host of its own
for arguments in (["org/adding"], ["org/adding", "--split=test"], ["org/absent"]):
    print("exit", main(["list", *arguments]))
