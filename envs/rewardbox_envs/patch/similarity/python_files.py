"""What a metric needs to know of Python: its comments, and whether a file is valid."""

import functools
import marshal
import re
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from rewardbox_envs.patch.edits.paths import UNNAMED

_CHECK = Path(__file__).with_name("compile_check.py")
_CAUSED_BY_A_TEXT = (-signal.SIGXCPU, -signal.SIGSEGV)
# A string need not be closed, so that no text is read twice.
_STRING_OR_COMMENT = re.compile(
    r'''("""(?>[^"\\]++|\\.|"(?!""))*+(?:""")?|"(?>[^"\\\n]++|\\.)*+"?'''
    r"""|'''(?>[^'\\]++|\\.|'(?!''))*+(?:''')?|'(?>[^'\\\n]++|\\.)*+'?)|#[^\n]*+""",
    re.S,
)


@functools.lru_cache(maxsize=16)  # each answer to a task asks again, and a check starts a process
def is_python(path: str, *texts: str) -> bool:
    """By its ending. A file with no path is Python if each of these versions of it is valid."""
    return all(_valid(texts)) if path == UNNAMED else path.endswith((".py", ".pyi"))


def without_comments(text: str) -> str:
    return _STRING_OR_COMMENT.sub(r"\1", text)


def breaks_any(predicted: Mapping[str, str], *others: Mapping[str, str]) -> bool:
    """Whether a predicted file is not valid Python, though it is in each of the other versions."""
    verdicts = zip(predicted, _valid([*predicted.values()]), strict=True)
    broken = [path for path, is_valid in verdicts if not is_valid]
    were_valid = _valid([files.get(path, "") for path in broken for files in others])
    starts = range(0, len(were_valid), len(others))
    return any(all(were_valid[start : start + len(others)]) for start in starts)


def _valid(texts: Sequence[str]) -> list[bool]:
    """Whether each compiles. From one that takes too long onwards, they count as invalid.

    Python's compiler is not bounded in time or memory, holds the interpreter's lock, and may
    overflow the stack. So an answer's text goes to another process, which has limits.
    """
    if not texts:
        return []
    command = [sys.executable, "-I", "-S", "-W", "ignore", str(_CHECK)]
    check = subprocess.run(command, input=marshal.dumps([*texts]), capture_output=True, check=False)
    if check.returncode and check.returncode not in _CAUSED_BY_A_TEXT:
        cause = check.stderr.decode(errors="replace")[-300:]
        raise RuntimeError(f"the check of Python's syntax ended with {check.returncode}: {cause}")
    return [verdict == "1" for verdict in check.stdout.decode().ljust(len(texts), "0")]
