"""Running other graders, each from PyPI in an environment of its own."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

_HERE = Path(__file__).resolve().parent
_HOME = _HERE.parents[1] / ".venv-peers"
_INSTALLS = {
    "deepgym": [["deepgym==0.6.2"]],
    "human_eval": [["human-eval==1.0.3"]],
    "math_verify": [["math-verify==0.9.0"]],
    # `prime_code` needs only NumPy. Without the rest of verl it forks faster than in a trainer.
    "prime_code": [["numpy"], ["--no-deps", "verl==0.9.1"]],
}


def run_peer(name: str, work: dict[str, Any]) -> tuple[float, list[bool]]:
    """Give `work` to a peer's driver. Returns its seconds, after warm-up, and its verdicts."""
    with tempfile.TemporaryDirectory() as folder:
        given, returned = Path(folder, "work.json"), Path(folder, "report.json")
        given.write_text(json.dumps(work))
        python = [_python(name)] if name in _INSTALLS else [sys.executable, "-S"]
        command = [*python, _HERE / "drivers" / f"run_{name}.py", given, returned]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{name} failed:\n{done.stderr[-2000:]}")
        seconds, verdicts = json.loads(returned.read_text())
    return seconds, verdicts


def _python(name: str) -> Path:
    python, stamp = _HOME / name / "bin/python", _HOME / name / "installed.json"
    if not stamp.exists() or json.loads(stamp.read_text()) != _INSTALLS[name]:
        subprocess.run([sys.executable, "-m", "venv", "--clear", _HOME / name], check=True)
        for packages in _INSTALLS[name]:
            subprocess.run([python, "-m", "pip", "install", "-qq", *packages], check=True)
        stamp.write_text(json.dumps(_INSTALLS[name]))
    return python
