"""The script that becomes a warm parent. Its one argument is its settings, as JSON."""

import importlib
import json
import sys
import types


def main() -> None:
    settings = json.loads(sys.argv.pop())
    # Empty shells stand in for the packages on the way to the judges. Their real `__init__`
    # would bring pydantic, and reference solutions, into memory that every answer inherits.
    for name, folder in settings["packages"].items():
        shell = sys.modules[name] = types.ModuleType(name)
        shell.__path__ = [folder]
    importlib.import_module("rewardbox.sandbox.inside.startup").main(settings)


if __name__ == "__main__":
    main()
