"""DeepGym's runner."""

import time
from collections.abc import Callable

import rewardbox
from deepgym.core import with_a_verdict
from deepgym.models import Action, MultiTurnEnvironment, Observation, RunResult, Trajectory, native


class MultiTurnRunner:
    def __init__(self, *, safe_mode: bool = True) -> None:
        self._runner = rewardbox.MultiTurnRunner(safe_mode=safe_mode)

    def run(
        self, env: MultiTurnEnvironment, agent: Callable[[Observation], Action]
    ) -> tuple[Trajectory, RunResult]:
        started = time.perf_counter()
        trajectory, result = self._runner.run(
            native(env), lambda seen: agent(_without_prompt(seen))
        )
        steps = [(_without_prompt(seen), action) for seen, action in trajectory.steps]
        verdict = RunResult.from_rewardbox(result, 1000 * (time.perf_counter() - started))
        # With no final verifier, DeepGym gives 0 and does not raise.
        if not isinstance(env, MultiTurnEnvironment) or env.has_final_verifier:
            with_a_verdict(verdict)
        return trajectory.model_copy(update={"steps": steps}), verdict


def _without_prompt(seen: Observation) -> Observation:
    """DeepGym's first observation is what the set-up printed."""
    content = (seen.metadata or {}).get("setup_output", seen.content)
    return seen.model_copy(update={"content": content})
