"""What a project's own files say about the interpreter and the packages that its tests need."""

import contextlib
import hashlib
import re
import tomllib
from pathlib import Path

OLDEST_MINOR = 8  # of Python 3, that uv and our runner work with

_CLASSIFIER = re.compile(r"Programming Language :: Python :: 3\.(\d+)")
_FOR_TESTS = ("test", "tests", "testing")
_FILES = (
    "requirements/{}.txt",
    "requirements-{}.txt",
    "requirements_{}.txt",
    "{}-requirements.txt",
)


def newest_python(project: Path) -> str | None:
    """The newest version that it claims to support, such as `3.9`."""
    text = "".join(file.read_text(errors="replace") for file in declarations(project))
    minors = [int(minor) for minor in _CLASSIFIER.findall(text)]
    return f"3.{max(*minors, OLDEST_MINOR)}" if minors else None


def declarations(project: Path) -> list[Path]:
    """The files in which it may declare its dependencies."""
    files = [project / name for name in ("setup.py", "setup.cfg", "pyproject.toml")]
    return [file for file in files if file.is_file()]


def is_installable(project: Path) -> bool:
    table = _table(project)
    return (project / "setup.py").is_file() or "project" in table or "build-system" in table


def requirements(project: Path) -> list[str]:
    """Arguments for `uv pip install` in its folder. An extra that it lacks is no error."""
    if is_installable(project):
        arguments = [f".[{','.join(_FOR_TESTS)}]"]
    else:
        arguments = ["-r", "requirements.txt"] if (project / "requirements.txt").is_file() else []
    for name in _FOR_TESTS:
        for path in (pattern.format(name) for pattern in _FILES):
            if (project / path).is_file():
                arguments += ["-r", path]
        if name in _table(project).get("dependency-groups", {}):
            arguments += ["--group", name]
    return arguments


def fingerprint(project: Path) -> str:
    """It differs between two commits if what they declare does."""
    return hashlib.sha256(b"".join(map(Path.read_bytes, declarations(project)))).hexdigest()[:16]


def _table(project: Path) -> dict[str, dict[str, object]]:
    with contextlib.suppress(OSError, ValueError):
        return tomllib.loads((project / "pyproject.toml").read_text())
    return {}
