"""An episode behind `reset` and `step`."""

import copy
import string
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal

import gymnasium

from rewardbox import Action, Environment, Episode, InvalidTask, RewardFunction, Scorer, load_tasks
from rewardbox.plugin import NeutralRewards, fill_unscored, hacking_flags

Step = tuple[str, float, bool, bool, dict[str, Any]]


class AnyText(gymnasium.Space[str]):
    """Gymnasium's `Text` holds only a fixed set of characters, which shared memory then garbles."""

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        return "".join(self.np_random.choice(list(string.printable), 24))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AnyText)

    def __repr__(self) -> str:
        return "AnyText()"


class RewardboxEnv(gymnasium.Env[str, str]):
    """Observations are the prompt and then the feedback. An action is a model's reply."""

    def __init__(
        self,
        env: Any,
        scorer: Scorer | None = None,
        *,
        max_steps: int | None = None,
        safe_mode: bool = True,
        reward: Literal["score", "gain"] = "score",
        render_mode: None = None,
        **options: Any,
    ) -> None:
        """Set up the environment.

        Args:
            env: Whatever `load_tasks` takes. Of a set, each `reset` draws one task.
            scorer: Where and how to score. By default, locally.
            max_steps: As for `Episode`.
            safe_mode: As for `Episode`.
            reward: `score` pays each step its own score, and a final verifier's at the end. `gain`
                pays the change in the episode's result, so that the rewards add up to that.
            render_mode: There is none.
            options: As for `RewardFunction`, such as `timeout=` and `unscored_reward=`.
        """
        if reward not in ("score", "gain"):
            raise ValueError(f"reward must be 'score' or 'gain', not {reward!r}")
        if max_steps is not None and max_steps < 1:
            raise ValueError(f"max_steps must be at least 1, not {max_steps}")
        tasks = load_tasks(env).valid()
        self._ids, self._reward = list(tasks), RewardFunction(tasks, scorer, **options)
        self._settings = {"max_steps": max_steps, "safe_mode": safe_mode}
        self._neutral = NeutralRewards(self._reward.unscored_reward, pause=0)
        self._pays_gain = reward == "gain"
        self._episode: Episode | None = None
        self._task_id, self._paid = "", 0.0
        self.observation_space, self.action_space = AnyText(), AnyText()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Start an episode. `options={"task_id": ...}` chooses its task.

        Raises:
            InvalidTask: There is no such task, or its set-up fails.
        """
        super().reset(seed=seed)
        drawn = self._ids[self.np_random.integers(len(self._ids))]
        self._task_id, self._paid = str((options or {}).get("task_id", drawn)), 0.0
        task = self._reward.lookup.find_id(self._task_id)
        self._episode = self._reward.start_episode(task, **self._settings)
        if self._episode.observation.done:
            raise InvalidTask(self._episode.result().feedback)
        return self._episode.observation.content, {"task_id": self._task_id}

    def step(self, action: str | Action) -> Step:
        """An episode that runs out of steps, or cannot be scored, is `truncated`.

        Raises:
            EpisodeOver: The episode has ended.
        """
        episode = self._started()
        seen = episode.step(action)
        keeps_state = isinstance(episode.env, Environment) and episode.env.own_steps
        info: dict[str, Any] = {"task_id": self._task_id, "status": (seen.metadata or {})["status"]}
        reward = episode.trajectory.step_rewards[-1] or 0.0
        if seen.done or self._pays_gain or not keeps_state:
            if (result := episode.result()).score is None and not seen.done:
                episode.step(Action(action_type="done"))
            if episode.observation.done:
                self._reward.record_episode(episode)
            score = self._as_number(result.score)
            info |= {"status": result.status, "result": result.model_copy(deep=True)}
            info |= hacking_flags(result)
            is_fixed = result.score is None and self._reward.unscored_reward is not None
            if self._pays_gain and is_fixed:
                reward = score
            elif self._pays_gain:
                reward, self._paid = score - self._paid, score
            elif keeps_state or result.score is None:
                reward += score
        truncated = info["status"] == "unscored" or episode.truncated
        return seen.content, float(reward), seen.done and not truncated, truncated, info

    def step_batch(self, actions: Sequence[str | Action], max_parallel: int = 64) -> list[Step]:
        """What `step` would give for each of these, from where the episode is. It stays there."""
        if isinstance(actions, str):
            raise TypeError("expected a list of actions, not one string: wrap it in a list")
        episode = self._started()

        def try_out(action: str | Action) -> Step:
            branch = copy.copy(self)
            branch._episode = copy.copy(episode)
            return branch.step(action)

        with ThreadPoolExecutor(max_parallel) as threads:
            steps = list(threads.map(try_out, actions))
        scores = [None if info["status"] == "unscored" else paid for _, paid, *_, info in steps]
        means = fill_unscored(scores, [0] * len(steps))
        if self._reward.unscored_reward is not None or None in means:
            return steps
        return [(step[0], mean or 0.0, *step[2:]) for step, mean in zip(steps, means, strict=True)]

    def _as_number(self, score: float | None) -> float:
        """An unscored result counts as the recent mean of the results of finished episodes."""
        episode = self._started()
        if score is not None and not episode.observation.done:
            return score
        pending = self._neutral.expect([episode.found], [None])
        pending.report([score])
        if self._pays_gain:  # with nothing to go by, what was gained so far stands
            return pending.means([self._paid])[0] or 0.0
        return pending.rewards()[0]

    def _started(self) -> Episode:
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        return self._episode
