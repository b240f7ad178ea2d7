"""What the judge asks of its task's process, which holds the locks."""

import enum


class Question(enum.IntEnum):
    TAKE_GPU = enum.auto()  # the reply is its place among the job's GPUs
    LEAVE_GPU = enum.auto()
    TAKE_STORED = enum.auto()  # the task's trials and baseline, to read them or to make them
    LEAVE_STORED = enum.auto()
    TAKE_MEMORY = enum.auto()  # for a large task, until the run ends. Each GPU has one such place
