"""A stranger's kinds, of one step and of several, with probes of their own and without."""

from typing import Literal

from rewardbox import Action, Environment, Result
from rewardbox.authoring import InteractiveEnvironment, KnownAnswer, Lazy, Mutant, Probes, Turn


class Puzzle(Environment):
    """It pays any reply that holds the reference's first word."""

    kind: Literal["puzzle"] = "puzzle"

    def judge(self, answer, sandbox):
        is_right = self.reference.split()[0] in answer
        return Result(status="passed" if is_right else "wrong", score=is_right)


class Maze(Puzzle, InteractiveEnvironment):
    kind: Literal["maze"] = "maze"

    def read_action(self, reply, safe_mode):
        return Action(content=reply)

    def play(self, move, sandbox):
        if move.phase == "finish":
            return self.judge(move.state, sandbox)
        return Turn(status="passed", score=0, state=move.state + move.action.content)


class ProbedPuzzle(Puzzle):
    kind: Literal["probed_puzzle"] = "probed_puzzle"
    audit_probes = "puzzles:PuzzleProbes"


class ProbedMaze(Maze):
    kind: Literal["probed_maze"] = "probed_maze"
    audit_probes = "puzzles:PuzzleProbes"


class Misnamed(Puzzle):
    kind: Literal["misnamed"] = "misnamed"
    audit_probes = "puzzles:Puzzle"


class PuzzleProbes(Probes):
    def lazy_answers(self):
        yield from super().lazy_answers()
        yield Lazy("lazy_constant", "naming every direction", "north south east west")

    def mutants(self, most):
        return [Mutant("the last word", f"{self.task.reference}ward")]

    def counterexamples(self, survivors):
        return ["there is no such place"]

    def known_answers(self):
        return [KnownAnswer("a denial", "English", self.task, "not north", ("wrong",))]
