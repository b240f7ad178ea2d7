"""A script that describes the interpreter which runs it, as JSON. That may be Python 3.8."""

from __future__ import annotations

import glob
import json
import os
import pkgutil
import sys
import sysconfig


def main() -> None:
    library = os.path.dirname(os.__file__)
    # The interpreter's own packages may well hold a later version of the project.
    names = [name for name in os.listdir(library) if not name.endswith("-packages")]
    readable = [os.path.join(library, name) for name in names]
    readable += glob.glob(os.path.join(glob.escape(sys.base_prefix), "lib", "*.so*"))
    link = sys.executable
    while os.path.islink(link):
        link = os.path.normpath(os.path.join(os.path.dirname(link), os.readlink(link)))
        readable.append(link)
    modules = [module.name for module in pkgutil.iter_modules()]
    facts = {
        "minor": sys.version_info[1],
        "packages": sysconfig.get_path("purelib"),
        "readable": sorted({*readable, *map(os.path.realpath, readable)}),
        "listable": [library],
        "modules": sorted({*modules, *sys.builtin_module_names}),
    }
    print(json.dumps(facts))


if __name__ == "__main__":
    main()
