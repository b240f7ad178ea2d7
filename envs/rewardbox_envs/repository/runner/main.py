"""The script that runs a project's tests. Its argument is a file with `settings.Settings`."""

from __future__ import annotations

import json
import os
import runpy
import sys
import unittest
from types import SimpleNamespace

if __name__ == "__main__":  # its folder is then a package, under a name that no project has
    __package__, __path__ = "__main__", [sys.path.pop(0)]

from .reporting import PytestPlugin, Reporter, report_unittests


def main() -> None:
    with open(sys.argv[1]) as file:
        settings = SimpleNamespace(**json.load(file))
    os.unlink(sys.argv[1])  # it holds the key
    reporter = Reporter(settings)
    # Until now none of the project's files could be imported, so no answer has run.
    roots = [os.path.abspath(root) for root in settings.roots]
    sys.path[1:1] = roots
    os.environ["PYTHONPATH"] += "".join(f":{root}" for root in roots)
    program, *arguments = sys.argv[:] = settings.command
    sys.path.insert(0, os.path.dirname(os.path.abspath(program)))
    if program == "pytest":
        import pytest

        reporter.inspect()
        pytest.main(arguments, plugins=[PytestPlugin(reporter)])
    else:
        report_unittests(reporter)
        try:
            if program == "unittest":
                unittest.main(module=None)
            else:
                runpy.run_path(os.path.abspath(program), run_name="__main__")
        except SystemExit:
            pass
    reporter.inspect()
    reporter.finish()


if __name__ == "__main__":
    main()
