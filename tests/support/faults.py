"""Running `programs/short_of.py` where its trouble can be arranged, and harms nothing else."""

import contextlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

from rewardbox_envs.languages.catalogue import known_languages
from rewardbox_envs.languages.toolchain import toolchain_of
from support import PROGRAMS, run

TROUBLES = ["disk", "descriptors", "processes", "signals"]


def short_of(what, languages):
    command = [sys.executable, PROGRAMS / "short_of.py", what, *languages]
    with contextlib.ExitStack() as stack:
        variables = dict(os.environ)
        if what == "disk":
            variables["TMPDIR"] = stack.enter_context(tempfile.TemporaryDirectory())
            command = ["unshare", "-Urm", *command]
        elif what == "processes":
            variables |= _for_another_user(languages)
            command = [sys.executable, PROGRAMS / "restricted.py", "ordinary-user", *command]
        return run(*command, env=variables)


def _for_another_user(languages):
    """Root's caches serve that user, and so do the tools in root's home."""
    known = known_languages()
    found = [toolchain_of(known[name]).variables(0, {}) for name in languages if name in known]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    (cache / "rewardbox").mkdir(parents=True, exist_ok=True)
    homes = [each["TOOLCHAIN"] for each in found if each["TOOLCHAIN"].startswith(str(Path.home()))]
    return {
        "XDG_CACHE_HOME": str(cache),
        "ALSO_OPEN": ":".join([str(cache / "rewardbox"), *homes]),
        "PATH": ":".join([*(f"{home}/bin" for home in homes), os.environ["PATH"]]),
    }


def installed_languages():
    return [
        name for name, known in known_languages().items() if all(map(shutil.which, known.tools))
    ]
