"""Which files are the tests' own. An answer's edits to them are dropped."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from rewardbox_envs.repository.cache import Venv

_FILE = (
    r"conftest\.py|test_[^/]*\.py|[^/]*_tests?\.py|\.?pytest\.(?:ini|toml)|tox\.ini|setup\.cfg"
    r"|pyproject\.toml|[^/]*\.(?:pth|pyc|so)"
)
_FOLDER = r"(?i:tests|__pycache__|\.git|[^/]*\.(?:dist-info|egg-info|egg))"
# Deeper down, as in `sympy/testing` and `django/test`, these are part of the project.
_TOP_FOLDER = r"test|testing"
TEST_PATH = re.compile(rf"(?s)(?:{_TOP_FOLDER})/.*|(?:[^/]*/)*(?:{_FOLDER}/.*|{_FILE})")
_TEST_MODULE = re.compile(r"(?:.*/)?(?:tests?(?:_[^/]*)?|[^/]*_tests?)\.py")
_RUN_AT_START = ("sitecustomize", "usercustomize")


def looks_like_a_test(path: str) -> bool:
    """Whether a file is a test, a test's data, or a way to configure or replace a test runner."""
    return bool(TEST_PATH.fullmatch(path))


def is_a_test_module(path: str) -> bool:
    """Whether a file is one that a test runner is given."""
    return bool(_TEST_MODULE.fullmatch(path))


def hides_a_module(path: str, venv: Venv, existing: Collection[str]) -> bool:
    """Whether a new file would be imported in the place of a library, such as pytest itself.

    `existing` has the paths of the tree's files and folders.
    """
    file = PurePosixPath(path)
    for root in map(PurePosixPath, {".", *venv.roots}):
        if file.is_relative_to(root) and file != root:
            top = file.relative_to(root).parts[0]
            is_taken = top.removesuffix(".py") in (*_RUN_AT_START, *venv.modules)
            if is_taken and not (path in existing or f"{root / top}/__init__.py" in existing):
                return True
    return False
