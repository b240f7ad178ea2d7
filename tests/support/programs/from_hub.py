"""Runs each `rewardbox` command of standard input, held to loopback, and prints what it gave.

It is a process of its own, since `datasets` reads $HF_ENDPOINT only on import.
"""

import contextlib
import io
import json
import sys

import datasets

from rewardbox.cli import main


def refuse_other_hosts(event, args):
    if event == "socket.getaddrinfo" and args[0] != "127.0.0.1":
        raise RuntimeError(f"{args[0]} is not the stand-in")


sys.addaudithook(refuse_other_hosts)
datasets.config.USE_PARQUET_EXPORT = False  # that is a host of its own
for command in sys.stdin:
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main(command.split())
    print(json.dumps([status, out.getvalue(), err.getvalue()]))
