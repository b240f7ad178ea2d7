"""The records of an episode, and the base of tasks that keep state between steps."""

import abc
from functools import cached_property
from typing import Any, Literal

from pydantic import Field

from rewardbox.environment import Environment, Needs
from rewardbox.errors import InvalidTask
from rewardbox.records import Record, Result
from rewardbox.replies.answers import answer_of
from rewardbox.sandbox import Sandbox


class Action(Record):
    """What an agent does: run Python (or answer, in an ordinary task), run bash, or stop."""

    content: str = ""
    action_type: Literal["code", "bash", "done"] = "code"


class Observation(Record):
    """What an agent sees next.

    Attributes:
        content: The prompt at step 0, and then the feedback or the action's output.
        step: How many actions have been taken.
        done: Whether the episode is over.
        metadata: At step 0, `setup_output`. After that, the step's `status`, and any `cheat`.
    """

    content: str
    step: int
    done: bool = False
    metadata: dict[str, Any] | None = None


class Trajectory(Record):
    """An episode so far. Each of `steps` is an observation and the action that it led to."""

    steps: list[tuple[Observation, Action]]
    final_observation: Observation
    step_rewards: list[float | None]

    @property
    def total_reward(self) -> float:
        """The sum of the step rewards. A final verifier's score is in the episode's result."""
        return sum(filter(None, self.step_rewards), 0.0)


class Move(Record):
    """One request to an interactive task, with all that earlier ones left behind."""

    phase: Literal["start", "act", "finish"]
    action: Action = Action()
    step: int = 0
    state: str = ""


class Turn(Result):
    """The result of a move. `output` is for the agent, and `feedback` is not."""

    output: str = ""
    state: str = Field(default="", repr=False)
    done: bool = False

    def carried_into(self, verdict: Result) -> Result:
        """The final verdict. What a cheat did stays in the state, so it counts there too."""
        if self.cheat is None or verdict.score is None:
            return verdict
        return verdict.caught(self.cheat, self.feedback, min(verdict.score, 0.0))


class InteractiveEnvironment(Environment):
    """A task that an agent acts on.

    Its state is data, which each move takes and gives back. So a move can run on any worker of any
    backend and be tried again, and an episode that is abandoned holds nothing.
    """

    max_steps: int = Field(default=10, ge=1, le=10_000)

    @property
    def own_steps(self) -> int:
        return self.max_steps

    def read_action(self, reply: str, safe_mode: bool) -> Action:
        """The action that a model's reply asks for. A reply with no answer ends the episode."""
        answer = answer_of(reply, self.extract)
        return Action(content=answer) if answer else Action(content=reply, action_type="done")

    def judge(self, answer: str, sandbox: Sandbox) -> Result:
        """Under a reward of one turn, the answer is the only action."""
        turn = self.play(Move(phase="start"), sandbox)
        if isinstance(turn, Turn):
            move = Move(phase="act", action=Action(content=answer), step=1, state=turn.state)
            turn = self.play(move, sandbox)
        if isinstance(turn, Turn):
            verdict = self.play(Move(phase="finish", step=1, state=turn.state), sandbox)
            return turn.carried_into(verdict)
        return turn

    @abc.abstractmethod
    def play(self, move: Move, sandbox: Sandbox) -> Result:
        """Make a move. Unless it is `unscored` or the finish, the result is a `Turn`."""

    @cached_property
    def as_moves(self) -> "Moves":
        """This task as a backend takes it."""
        return Moves(of=self.to_json())


class Moves(Environment):
    """An interactive task as a backend takes it: each answer is a `Move`.

    It is a kind of its own so that no completion can pass for a move.
    """

    kind: Literal["moves"] = "moves"
    of: str = Field(repr=False)

    def judge(self, answer: str, sandbox: Sandbox) -> Result:
        move = Move.model_validate_json(answer)
        result = self._task.play(move, sandbox)
        return self._task.weigh(result) if move.phase == "finish" else result

    def machine_needs(self) -> Needs:
        return self._task.machine_needs()

    @cached_property
    def _task(self) -> InteractiveEnvironment:
        task = Environment.from_json(self.of)
        if not isinstance(task, InteractiveEnvironment):
            raise InvalidTask(f"a {task.kind} task takes no moves")
        return task
