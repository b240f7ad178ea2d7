"""Episodes: a policy tries, reads what happened, and tries again."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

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
from rewardbox.replies.messages import MAX_COMPLETION_CHARACTERS, Message, Reply
from rewardbox.replies.template import Template, as_chat
from rewardbox.scoring.scorer import BaseScorer, Scorer, open_batch
from rewardbox.tasks.lookup.found import Found

_ATTEMPTS = 3
_BROKEN = "The task failed, through no fault of yours."
_NO_SHELL = "Shell commands are not allowed here. Use Python."
_CONTROL_TOKEN = re.compile(r"<(?=[|\uff5c]|/?(?:s|[be]os|\w{1,9}_of_turn|tool_\w{1,9})>)")


class Episode:
    """One run of a task, step by step. It holds only data, so there is nothing to close,
    and `copy.copy` branches it.

    An ordinary task is answered until it passes. A task that keeps state, such as a
    `MultiTurnEnvironment`, is acted on until the agent stops, and then verified.

    >>> from rewardbox import load_environment
    >>> episode = Episode(load_environment("reverse_string"))
    >>> episode.step("def reverse_string(s): return s").done
    False
    >>> episode.step("def reverse_string(s): return s[::-1]").done, episode.result().score
    (True, 1.0)

    Attributes:
        observation: The latest one. A new episode has run its set-up, and shows the prompt.
        setup_output: What the set-up printed, which follows the prompt.
        truncated: Whether it ended by running out of steps.
        last_action: As chat messages, which say whether it started in reasoning.
    """

    def __init__(
        self,
        env: Environment | InvalidTask | Found,
        scorer: BaseScorer | None = None,
        *,
        max_steps: int | None = None,
        safe_mode: bool = True,
        starts_in_reasoning: bool | None = None,
        template: Template | None = None,
    ) -> None:
        """Start an episode.

        Args:
            env: The task. For an `InvalidTask`, the episode is over and `unscored`.
            scorer: Where and how to run things. By default, locally.
            max_steps: By default the task's own, or else 3.
            safe_mode: False allows shell actions, which are confined too.
            starts_in_reasoning: Whether the chat template opens the reasoning of each reply. By
                default, as the scorer says.
            template: What the other episodes of this policy have shown of that.
        """
        self.found = env if isinstance(env, Found) else Found(env)
        if not isinstance(env := self.found.task, Environment | InvalidTask):
            raise TypeError(f"expected a task, such as load_environment gives, not {env!r:.60}")
        if max_steps is not None and max_steps < 1:
            raise ValueError(f"max_steps must be at least 1, not {max_steps}")
        self.env, self._scorer, self._safe_mode = env, scorer or Scorer(), safe_mode
        if template is None or starts_in_reasoning is not None:
            template = self._scorer.template.afresh(starts_in_reasoning)
        self._template = template
        usual = env.max_steps if isinstance(env, InteractiveEnvironment) else _ATTEMPTS
        self.max_steps: int = max_steps or usual
        # Tuples, so that a copy of an episode goes its own way.
        self._steps: tuple[tuple[Observation, Action], ...] = ()
        self._rewards: tuple[float | None, ...] = ()
        self.truncated = False
        self.last_action: list[dict[str, Any]] = []
        self._state = ""
        self._caught: Turn | None = None
        self._result = Result.unscored(str(env)) if isinstance(env, InvalidTask) else None
        is_interactive = isinstance(env, InteractiveEnvironment)
        self.setup_output = self._move(Move(phase="start")).output if is_interactive else ""
        parts = [env.prompt, self.setup_output] if isinstance(env, Environment) else []
        self.observation = Observation(
            content=_BROKEN if self._result else "\n\n".join(filter(None, parts)),
            step=0,
            done=self._result is not None,
            metadata={"setup_output": self.setup_output},
        )

    def step(self, action: Action | Completion | Reply) -> Observation:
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
            reply = Reply([Message(action.content)])
        else:
            reply = self._template.read(action)
            action = self._action_in(reply)

        number = self.observation.step + 1
        is_interactive = isinstance(self.env, InteractiveEnvironment)
        turn = self._act(action, number) if is_interactive else self._attempt(action, reply)
        self._steps += ((self.observation, action),)
        self._rewards += (turn.score,)
        self.last_action = as_chat(Reply([Message(action.content)]) if is_interactive else reply)
        self.truncated = number >= self.max_steps and not turn.done
        self.observation = Observation(
            content=_BROKEN if turn.score is None else turn.output,
            step=number,
            done=turn.done or turn.score is None or self.truncated,
            metadata={"status": turn.status} | ({"cheat": turn.cheat} if turn.cheat else {}),
        )
        return self.observation

    def reply_to(self, completion: Completion | Reply, prompt: object = None) -> str:
        """Step with what a model wrote after `prompt`. Gives text that is safe in its chat."""
        if self.observation.done:
            return "The episode is over."
        seen = self.step(self._template.read(completion, prompt))
        ending = "\nThe episode is over." if seen.done else ""
        # What an answer printed must not become the chat's own control tokens.
        return _CONTROL_TOKEN.sub("< ", seen.content.rstrip() or "It printed nothing.") + ending

    def submit(self, argument: str) -> str:
        """As `reply_to`, for the argument of a tool call, which no template has opened."""
        return self.reply_to(Reply([Message(argument)]))

    def opening_chat(self, chat: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """A dataset's prompt, whose last message goes on with what the set-up printed."""
        messages = [dict(message) for message in chat]
        if self.setup_output:
            messages[-1]["content"] += f"\n\n{self.setup_output.rstrip()}"
        return messages

    def result(self) -> Result:
        """The verdict as things stand: on the last attempt, or by the final verifier."""
        if self._result is None and isinstance(self.env, InteractiveEnvironment):
            move = Move(phase="finish", step=self.observation.step, state=self._state)
            verdict = self._play(move)
            self._result = self._caught.carried_into(verdict) if self._caught else verdict
        if self._result:
            return self._result
        assert isinstance(self.env, Environment)
        return self.env.no_answer("No attempt was made.")

    @property
    def trajectory(self) -> Trajectory:
        return Trajectory(
            steps=[*self._steps], final_observation=self.observation, step_rewards=[*self._rewards]
        )

    def _action_in(self, reply: Reply) -> Action:
        if isinstance(self.env, InteractiveEnvironment):
            return self.env.read_action(reply[-1].whole, self._safe_mode)
        return Action(content=reply[-1].text)

    def _attempt(self, action: Action, reply: Reply) -> Turn:
        assert isinstance(self.env, Environment)
        if action.action_type == "done":
            return Turn(status=self.result().status, score=0.0, done=True)
        if action.action_type == "bash":
            raise ValueError(
                "only a task that keeps state, such as a MultiTurnEnvironment, takes bash"
            )
        [result] = open_batch(self._scorer).score(self.env, [reply]).results
        self._result = result
        answer = find_answer(reply, self.env, self._scorer.extractor) if result.isolation else None
        output = "It passed." if result.passed else self.env.explain(result, answer or "")
        status, score, cheat = result.status, result.score, result.cheat
        return Turn(status=status, score=score, cheat=cheat, output=output, done=result.passed)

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
        if turn.cheat:
            self._caught = turn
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
