"""One ledger of scores for all of verl's reward actors.

verl sends each sample to any one of them, so none would see enough of a group by itself.
"""

import logging
import sys
from collections.abc import Sequence
from typing import Any

from rewardbox.authoring import Once
from rewardbox.plugin import ScoreLedger, require

logger = logging.getLogger("rewardbox.verl")

_SECONDS_TO_ANSWER = 60

# Ray ends an actor when the handle that made it is dropped, so only one thread may make it.
_actors = Once[Any]()


class SharedLedger(ScoreLedger):
    """On a Ray cluster, an actor of the job keeps the scores. Elsewhere this object does.

    Only an unscored sample waits for that actor. The others send their score and go on.
    """

    def __init__(self, reward_name: str, pause: float) -> None:
        super().__init__(pause)
        self._settings = reward_name, pause

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedLedger, self._settings

    def begin(self, keys: Sequence[Any]) -> None:
        if actor := self._actor():
            actor.begin.remote(keys)
        else:
            super().begin(keys)

    def finish(self, keys: Sequence[Any], scores: Sequence[float | None]) -> None:
        if actor := self._actor():
            actor.finish.remote(keys, scores)
        else:
            super().finish(keys, scores)

    def is_busy(self, keys: Sequence[Any]) -> bool:
        if actor := self._actor():
            return bool(self._answer(actor.is_busy.remote(keys), otherwise=False))
        return super().is_busy(keys)

    def mean(self, key: Any, default: float | None) -> float | None:
        if actor := self._actor():
            mean: float | None = self._answer(actor.mean.remote(key, default), otherwise=default)
            return mean
        return super().mean(key, default)

    def _answer(self, question: Any, otherwise: Any) -> Any:
        ray = require("ray", extra="verl")
        try:
            return ray.get(question, timeout=_SECONDS_TO_ANSWER)
        except ray.exceptions.RayError as error:
            logger.warning("An unscored sample could not be given its group's mean: %s", error)
            if isinstance(error, ray.exceptions.RayActorError):  # it ended with its maker
                _actors.forget(self._settings[0])
            return otherwise

    def _actor(self) -> Any:
        # Another thread may be halfway through importing Ray.
        is_on_ray = getattr(sys.modules.get("ray"), "is_initialized", None)
        if is_on_ray and is_on_ray():
            return _actors.get(self._settings[0], lambda: _find_or_start(*self._settings))
        return None


def _find_or_start(reward_name: str, pause: float) -> Any:
    ray = require("ray", extra="verl")
    node = ray.get_runtime_context().get_node_id()
    # This node is known to have rewardbox installed.
    here = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(node, soft=True)
    options = {"num_cpus": 0, "max_restarts": -1, "scheduling_strategy": here}
    ledger: Any = ray.remote(ScoreLedger)
    actor = ledger.options(name=f"{reward_name}-scores", get_if_exists=True, **options).remote(
        pause
    )
    # Until it is up, one process's question could overtake the scores that another has sent.
    ray.wait([actor.is_busy.remote([])], timeout=_SECONDS_TO_ANSWER)
    return actor
