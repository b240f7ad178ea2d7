"""Reading the files in `problems/`. Each holds a task, and then its reference."""

from importlib import resources
from typing import Any

_PROBLEMS = resources.files(__package__) / "problems"
_TRITON_IMPORTS = "import triton\nimport triton.language as tl\n"


def exists(name: str) -> bool:
    return (_PROBLEMS / f"{name}.py").is_file()


def fields(name: str) -> dict[str, Any]:
    """The fields of the `KernelTask` that the file describes."""
    docstring, _, code = (_PROBLEMS / f"{name}.py").read_text().partition("\n")
    task, mark, answer = code.partition("@triton")
    return {
        "name": f"triton_{name}",
        "task": docstring.strip('"'),
        "code": task.replace(_TRITON_IMPORTS, "").strip() + "\n",
        "reference": f"import torch\n{_TRITON_IMPORTS}from torch import nn\n\n\n{mark}{answer}",
    }
