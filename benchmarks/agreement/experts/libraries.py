"""Where each library's modules come from."""

import functools
import subprocess
from pathlib import Path
from typing import NamedTuple

import yaml

from benchmarks.agreement.known_answers import clone_of

OUR_PACKAGE = "benchmarks.agreement.experts"
_ROOT = Path(__file__).parents[3]


class Library(NamedTuple):
    """A package at one commit of a repository, which needs no work tree.

    Attributes:
        folder: The one that holds the package.
        replaced: The modules whose names come from the package's file in `stand_ins`.
    """

    name: str
    repository: str
    commit: str
    package: str
    folder: str = ""
    replaced: tuple[str, ...] = ()

    def owns(self, module: str) -> bool:
        return module.partition(".")[0] == self.package or module.startswith(OUR_PACKAGE)

    def in_place_of(self, module: str) -> str:
        return f"{OUR_PACKAGE}.stand_ins.{self.package}" if module in self.replaced else module

    def file_of(self, module: str) -> str | None:
        stem = module.replace(".", "/")
        if module.startswith(OUR_PACKAGE):
            return f"{stem}.py" if (_ROOT / f"{stem}.py").is_file() else None
        files = (f"{self.folder}{stem}{end}" for end in (".py", "/__init__.py", ".yaml"))
        return next((file for file in files if file in _files(self)), None)

    def source_of(self, module: str) -> str:
        """A YAML file reads as a module that defines `CONTENT`."""
        file = self.file_of(module)
        if file is None:
            raise LookupError(f"{self.repository} has no module {module} at {self.commit}")
        if module.startswith(OUR_PACKAGE):
            return (_ROOT / file).read_text()
        return _source(self, file)


@functools.cache
def _files(library: Library) -> frozenset[str]:
    return frozenset(_git(library, "ls-tree", "-r", "--name-only", library.commit).splitlines())


@functools.cache
def _source(library: Library, file: str) -> str:
    text = _git(library, "cat-file", "blob", f"{library.commit}:{file}")
    return f"CONTENT = {yaml.safe_load(text)!r}" if file.endswith(".yaml") else text


def _git(library: Library, *arguments: str) -> str:
    command = ["git", "-C", str(clone_of(library.repository)), *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    if done.returncode:
        cause = done.stderr.strip()
        raise LookupError(f"the clone of {library.repository} needs {library.commit}: {cause}")
    return done.stdout


LIBRARIES = [
    Library(
        "Liger",
        "linkedin/Liger-Kernel",
        "ead96b618e5c67bddc6a6e9bcb99bfe6b5ab661c",
        package="liger_kernel",
        folder="src/",
    ),
    Library(
        "FLA",
        "fla-org/flash-linear-attention",
        "bc3b101dcb713ddc5bd8924b66754eb68b5ccf89",
        package="fla",
        replaced=("fla.ops.backends", "fla.modules.backends"),
    ),
    Library(
        "tritonbench",
        "meta-pytorch/tritonbench",
        "db2155c807755c19f5d98c64917ec897f24061f3",
        package="tritonbench",
    ),
    Library(
        "FlagGems",
        "flagos-ai/FlagGems",
        "ed2508bcb5a03000e9774734201d840ba362cd11",
        package="flag_gems",
        folder="src/",
        replaced=(
            "flag_gems.runtime",
            "flag_gems.utils.libentry",
            "flag_gems.utils.triton_lang_helper",
            "flag_gems.utils.triton_version_utils",
        ),
    ),
]
