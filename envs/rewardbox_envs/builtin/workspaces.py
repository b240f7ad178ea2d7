"""The built-in multi-turn tasks. Each of `workspace_problems/` is a task and its reference."""

import ast
import functools
from importlib import resources

from rewardbox_envs.workspace.task import MultiTurnEnvironment

_PROBLEMS = resources.files(__package__) / "workspace_problems"
_REFERENCE_MARK = "# The reference.\n"


def _make(name: str, seed: int = 0) -> MultiTurnEnvironment:
    task, _, reference = (_PROBLEMS / f"{name}.py").read_text().partition(_REFERENCE_MARK)
    return MultiTurnEnvironment(
        name=name,
        task=ast.get_docstring(ast.parse(task)) or "",
        setup_code=f"{task}set_up()\n",
        step_verifier_code=f"{task}verify()\n",
        final_verifier_code=f"{task}verify()\n",
        reference=f"{reference}\n\nsolve()\n",
        timeout=5,
        seed=seed,
    )


data_pipeline = functools.partial(_make, "data_pipeline")
debug_and_fix = functools.partial(_make, "debug_and_fix")
file_organizer = functools.partial(_make, "file_organizer")
