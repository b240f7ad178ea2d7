"""Where rewardbox's own log messages go."""

import contextlib
import logging
import os
from collections.abc import Iterator

_FORMAT = "%(asctime)s %(name)s %(levelname)s: %(message)s"
_DATE_FORMAT = "%Y-%m-%d %H:%M:%S"

_logger = logging.getLogger("rewardbox")
_handlers: list[logging.Handler] = []


def setup_logging(
    level: str | int | None = None,
    log_format: str | None = None,
    date_format: str | None = None,
    log_file: str | os.PathLike[str] | None = None,
    log_file_level: str | int | None = None,
) -> None:
    """Log to standard error, and perhaps to a file. A later call replaces an earlier one.

    Args:
        level: By default `$REWARDBOX_LOG_LEVEL`, or else `INFO`.
        log_format: As for `logging.Formatter`.
        date_format: Likewise.
        log_file: A file to append to as well.
        log_file_level: For that file. By default, `level`.
    """
    shown = _number(level or os.environ.get("REWARDBOX_LOG_LEVEL") or "INFO")
    levels: dict[logging.Handler, int] = {logging.StreamHandler(): shown}
    if log_file:
        kept = _number(log_file_level or shown)
        os.makedirs(os.path.dirname(os.path.abspath(log_file)), exist_ok=True)
        levels[logging.FileHandler(log_file, encoding="utf-8", errors="backslashreplace")] = kept
    while _handlers:
        _logger.removeHandler(_handlers[-1])
        _handlers.pop().close()
    for handler, number in levels.items():
        handler.setLevel(number)
        handler.setFormatter(logging.Formatter(log_format or _FORMAT, date_format or _DATE_FORMAT))
        _logger.addHandler(handler)
        _handlers.append(handler)
    _logger.setLevel(min(levels.values()))
    _logger.propagate = False  # or a handler of the root logger would repeat each line


@contextlib.contextmanager
def log_level(level: str | int) -> Iterator[None]:
    """Log at another level within a `with` block. A log file keeps to its own."""
    number, screens = _number(level), _handlers[:1]
    stand_in = logging.StreamHandler()
    if not _logger.hasHandlers():  # Python's last resort shows only warnings
        _logger.addHandler(stand_in)
    targets: list[logging.Logger | logging.Handler] = [_logger, *screens]
    before = [(target, target.level) for target in targets]
    for screen in screens:
        screen.setLevel(number)
    _logger.setLevel(min([number, *(handler.level for handler in _handlers)]))
    try:
        yield
    finally:
        _logger.removeHandler(stand_in)
        for target, earlier in before:
            target.setLevel(earlier)


def _number(level: str | int) -> int:
    names = logging.getLevelNamesMapping()
    if isinstance(level, int) or level.strip().isdecimal():
        return int(level)
    if level.strip().upper() not in names:
        raise ValueError(f"unknown log level {level!r}: choose DEBUG, INFO, WARNING or ERROR")
    return names[level.strip().upper()]


if os.environ.get("REWARDBOX_LOG_LEVEL"):
    try:
        setup_logging()
    except ValueError as error:
        _logger.warning("REWARDBOX_LOG_LEVEL is ignored: %s", error)
