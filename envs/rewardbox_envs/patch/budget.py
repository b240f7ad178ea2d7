"""A limit that counts work and not seconds, so that scores are repeatable."""

_WORK = 300_000_000  # in units of about a nanosecond


class Budget:
    """The work that one reward may take. Once it is spent, no more matches are found."""

    def __init__(self) -> None:
        self._left = _WORK
        self.ran_out = False

    def spend(self, work: int) -> None:
        """For work that is done regardless."""
        self._left -= work

    def allows(self, work: int) -> bool:
        if work > self._left:
            self.ran_out = True
            return False
        self._left -= work
        return True
