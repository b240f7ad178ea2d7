"""How far a stream may read beyond the oldest result that it has yet to give."""

from collections import Counter, deque
from concurrent.futures import Future

from rewardbox.environment import Environment, TaskOrError
from rewardbox.records import Result
from rewardbox.scoring.waiting import wait_for

_MOST_BYTES = 24 << 20  # as stored. A task in use takes several times that
_BYTES_FOR_A_RESULT = 4 << 10


class Lookahead:
    """The pending results, in order, with the size of the completions and tasks that they hold."""

    def __init__(self, workers: int) -> None:
        self._least = 2 * workers  # whatever their size, or workers would stand idle
        self._pending: deque[tuple[Future[Result], int, TaskOrError]] = deque()
        self._uses: Counter[int] = Counter()
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._pending)

    def add(self, result: Future[Result], task: TaskOrError, characters: int) -> None:
        self._pending.append((result, _BYTES_FOR_A_RESULT + characters, task))
        self._bytes += _BYTES_FOR_A_RESULT + characters
        if not self._uses[id(task)]:
            self._bytes += _size_of(task)
        self._uses[id(task)] += 1

    def must_give(self) -> bool:
        """Whether the oldest result is ready, or there is no room for another."""
        has_enough = len(self._pending) >= self._least
        # Answers to one large task add little, so that task alone does not fill the room.
        is_full = has_enough and self._bytes - _size_of(self._pending[0][2]) >= _MOST_BYTES
        return bool(self._pending) and (is_full or self._pending[0][0].done())

    def pop(self) -> Result:
        """Wait for the oldest result."""
        result, size, task = self._pending.popleft()
        self._bytes -= size
        self._uses[id(task)] -= 1
        if not self._uses[id(task)]:
            del self._uses[id(task)]
            self._bytes -= _size_of(task)
        return wait_for(result)


def _size_of(task: TaskOrError) -> int:
    return task.stored_size if isinstance(task, Environment) else 0
