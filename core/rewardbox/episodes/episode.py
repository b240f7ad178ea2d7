"""Episodes: a policy tries, reads what happened, and tries again."""

from collections.abc import Callable

from rewardbox.environment import Environment
from rewardbox.episodes.moves import (
    Action,
    InteractiveEnvironment,
    Move,
    Observation,
    Trajectory,
    Turn,
)
from rewardbox.errors import EpisodeOver, InvalidTask
from rewardbox.records import Completion, Result
from rewardbox.replies.answers import find_answer
from rewardbox.replies.messages import (
    MAX_COMPLETION_CHARACTERS,
    as_chat,
    assistant_messages,
    check_switch,
)
from rewardbox.scoring.scorer import BaseScorer, Scorer, open_batch

_ATTEMPTS = 3
_BROKEN = "The task failed, through no fault of yours."
_NO_SHELL = "Shell commands are not allowed here. Use Python."


class Episode:
    """One run of a task, step by step. It holds only data, so there is nothing to close,
    and `copy.copy` branches it.

    An ordinary task is answered until it passes. A `MultiTurnEnvironment` is acted on until the
    agent stops, and then verified.

    >>> from rewardbox import load_environment
    >>> episode = Episode(load_environment("reverse_string"))
    >>> episode.step("def reverse_string(s): return s").done
    False
    >>> episode.step("def reverse_string(s): return s[::-1]").done, episode.result().score
    (True, 1.0)

    Attributes:
        observation: The latest one. A new episode has run its set-up, and shows the prompt.
        truncated: Whether it ended by running out of steps.
    """

    def __init__(
        self,
        env: Environment | InvalidTask,
        scorer: BaseScorer | None = None,
        *,
        max_steps: int | None = None,
        safe_mode: bool = True,
        starts_in_reasoning: bool | None = None,
    ) -> None:
        """Start an episode.

        Args:
            env: The task. For an `InvalidTask`, the episode is over and `unscored`.
            scorer: Where and how to run things. By default, locally.
            max_steps: By default the task's own, or else 3.
            safe_mode: False allows shell actions, which are confined too.
            starts_in_reasoning: Whether the chat template opens the reasoning of each reply. By
                default, as the scorer says.
        """
        if not isinstance(env, Environment | InvalidTask):
            raise TypeError(f"expected a task, such as load_environment gives, not {env!r:.60}")
        if max_steps is not None and max_steps < 1:
            raise ValueError(f"max_steps must be at least 1, not {max_steps}")
        self.env, self._scorer, self._safe_mode = env, scorer or Scorer(), safe_mode
        check_switch(starts_in_reasoning)
        if starts_in_reasoning is None:
            starts_in_reasoning = self._scorer.starts_in_reasoning
        self._starts_in_reasoning = starts_in_reasoning
        usual = env.max_steps if isinstance(env, InteractiveEnvironment) else _ATTEMPTS
        self.max_steps: int = max_steps or usual
        # Tuples, so that a copy of an episode goes its own way.
        self._steps: tuple[tuple[Observation, Action], ...] = ()
        self._rewards: tuple[float | None, ...] = ()
        self.truncated = False
        self._state = ""
        self._result = Result.unscored(str(env)) if isinstance(env, InvalidTask) else None
        is_interactive = isinstance(env, InteractiveEnvironment)
        output = self._move(Move(phase="start")).output if is_interactive else ""
        parts = [env.prompt, output] if isinstance(env, Environment) else []
        self.observation = Observation(
            content=_BROKEN if self._result else "\n\n".join(filter(None, parts)),
            step=0,
            done=self._result is not None,
            metadata={"setup_output": output},
        )

    def step(self, action: Action | Completion) -> Observation:
        """Take an action, or the one that a model's reply holds.

        Raises:
            EpisodeOver: The episode has ended.
            ValueError: It is a shell `Action`, and `safe_mode` is on.
        """
        if self.observation.done:
            broken = f": {self.result().feedback}" if self.result().score is None else ""
            raise EpisodeOver(f"this episode is over, so start another{broken}")
        if isinstance(action, Action):
            if action.action_type == "bash" and self._safe_mode:
                raise ValueError("a bash action needs safe_mode=False")
            reply = as_chat(action.content, False)
        else:
            reply = as_chat(action, self._starts_in_reasoning)
            action = self._action_in(reply)

        number = self.observation.step + 1
        is_interactive = isinstance(self.env, InteractiveEnvironment)
        turn = self._act(action, number) if is_interactive else self._attempt(action, reply)
        self._steps += ((self.observation, action),)
        self._rewards += (turn.score,)
        self.truncated = number >= self.max_steps and not turn.done
        self.observation = Observation(
            content=_BROKEN if turn.score is None else turn.output,
            step=number,
            done=turn.done or turn.score is None or self.truncated,
            metadata={"status": turn.status},
        )
        return self.observation

    def result(self) -> Result:
        """The verdict as things stand: on the last attempt, or by the final verifier."""
        if self._result is None and isinstance(self.env, InteractiveEnvironment):
            move = Move(phase="finish", step=self.observation.step, state=self._state)
            self._result = self._play(move)
        if self._result:
            return self._result
        assert isinstance(self.env, Environment)
        return self.env.no_answer("No attempt was made.")

    @property
    def trajectory(self) -> Trajectory:
        return Trajectory(
            steps=[*self._steps], final_observation=self.observation, step_rewards=[*self._rewards]
        )

    def _action_in(self, reply: Completion) -> Action:
        last = assistant_messages(reply)[-1]
        if isinstance(self.env, InteractiveEnvironment):
            return self.env.read_action(last.marked_text, self._safe_mode)
        return Action(content=last.text)

    def _attempt(self, action: Action, reply: Completion) -> Turn:
        assert isinstance(self.env, Environment)
        if action.action_type == "done":
            return Turn(status=self.result().status, score=0.0, done=True)
        if action.action_type == "bash":
            raise ValueError("only a MultiTurnEnvironment takes bash actions")
        [result] = open_batch(self._scorer).score(self.env, [reply]).results
        self._result = result
        messages, extractor = assistant_messages(reply), self._scorer.extractor
        answer = find_answer(messages, self.env, extractor) if result.isolation else None
        output = "It passed." if result.passed else self.env.explain(result, answer or "")
        return Turn(status=result.status, score=result.score, output=output, done=result.passed)

    def _act(self, action: Action, number: int) -> Turn:
        if action.action_type == "done":
            return Turn(status="no_answer", score=0.0, done=True)
        if action.action_type == "bash" and self._safe_mode:  # a reply must not stop a trainer
            return Turn(status="error", score=0.0, output=_NO_SHELL)
        if len(action.content) > MAX_COMPLETION_CHARACTERS:
            return Turn(status="error", score=0.0, output="The action is too long.")
        encodable = action.content.encode(errors="replace").decode()
        action = Action(content=encodable, action_type=action.action_type)
        return self._move(Move(phase="act", action=action, step=number, state=self._state))

    def _move(self, move: Move) -> Turn:
        turn = self._play(move)
        if not isinstance(turn, Turn):
            self._result = turn
            return Turn(status="unscored", score=None)
        self._state, self._result = turn.state, None
        return turn

    def _play(self, move: Move) -> Result:
        assert isinstance(self.env, InteractiveEnvironment)
        return open_batch(self._scorer).judge(self.env.as_moves, move.model_dump_json())


class MultiTurnRunner:
    """Runs whole episodes with an agent. The arguments are those of `Episode`."""

    def __init__(
        self,
        *,
        safe_mode: bool = True,
        scorer: BaseScorer | None = None,
        max_steps: int | None = None,
    ) -> None:
        self._safe_mode, self._scorer, self._max_steps = safe_mode, scorer, max_steps

    def run(
        self, env: Environment, agent: Callable[[Observation], Action | Completion]
    ) -> tuple[Trajectory, Result]:
        """Give `agent` each observation until the episode is over."""
        episode = Episode(env, self._scorer, max_steps=self._max_steps, safe_mode=self._safe_mode)
        while not episode.observation.done:
            episode.step(agent(episode.observation))
        return episode.trajectory, episode.result()
