"""DeepGym's errors."""

from rewardbox import RewardboxError as DeepGymError


class VerifierError(DeepGymError):
    """The task gave no verdict."""


class SandboxError(DeepGymError):
    """The sandbox, or the server, gave no verdict."""


class TimeoutError(DeepGymError):
    """Never raised: an answer that runs out of time has a score, and is `truncated`."""


__all__ = ["DeepGymError", "SandboxError", "TimeoutError", "VerifierError"]
