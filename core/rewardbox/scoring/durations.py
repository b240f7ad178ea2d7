"""How long an answer to a task is likely to take, so that the longest work can start first."""

from rewardbox.environment import Environment

_MOST_REMEMBERED = 200_000
_WEIGHT_OF_THE_LATEST = 0.25
_BYTES_A_SECOND = 10_000_000  # a rough rate at which tests are read and run

_seconds: dict[str, float] = {}  # by a task's digest, and by a kind's name


def note(env: Environment, seconds: float) -> None:
    """An answer has taken so long."""
    if len(_seconds) > _MOST_REMEMBERED:
        _seconds.clear()
    for key in (env.digest, env.kind):
        before = _seconds.get(key, seconds)
        _seconds[key] = before + _WEIGHT_OF_THE_LATEST * (seconds - before)


def measured(env: Environment) -> float:
    """What this task's latest answers took, or 0 if it has had none."""
    return _seconds.get(env.digest, 0.0)


def expected(env: Environment) -> float:
    """For a new task, it is what others of its kind took, and more for large tests."""
    return measured(env) or _seconds.get(env.kind, 0.0) + env.stored_size / _BYTES_A_SECOND
