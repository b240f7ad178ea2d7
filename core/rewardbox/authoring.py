"""What task kinds and row formats may use, beyond the names that `rewardbox` exports."""

from rewardbox.environment import OMITTED_AT_DEFAULT, Needs, Seconds, Weights
from rewardbox.episodes.moves import InteractiveEnvironment, Move, Turn
from rewardbox.errors import ForeignRow, require, suggest
from rewardbox.files.long_json import loads as parse_json
from rewardbox.files.python_source import parse_python
from rewardbox.files.splits import hold_out
from rewardbox.files.tables import open_text
from rewardbox.once import Once, PerProcess
from rewardbox.probes import Cheating, KnownAnswer, Lazy, LazyKind, Mutant, Probes, fenced
from rewardbox.records import Isolation
from rewardbox.registry import load_all as registered
from rewardbox.replies.answers import Fragment, answer_of
from rewardbox.replies.fences import PYTHON_LITERAL, Fence, find_fences
from rewardbox.replies.messages import message_text
from rewardbox.scoring.grading.blame import Attempt, Trouble, settle
from rewardbox.scoring.grading.cases import Scoring, grade_cases, worst_case
from rewardbox.scoring.grading.reference import Referee
from rewardbox.scoring.helpers import in_helper
from rewardbox.tasks.rows.columns import ID_COLUMNS, clean_row
from rewardbox.tasks.rows.formats import find_format
from rewardbox.tasks.sources.folders import FolderFormat

__all__ = [
    "ID_COLUMNS",
    "OMITTED_AT_DEFAULT",
    "PYTHON_LITERAL",
    "Attempt",
    "Cheating",
    "Fence",
    "FolderFormat",
    "ForeignRow",
    "Fragment",
    "InteractiveEnvironment",
    "Isolation",
    "KnownAnswer",
    "Lazy",
    "LazyKind",
    "Move",
    "Mutant",
    "Needs",
    "Once",
    "PerProcess",
    "Probes",
    "Referee",
    "Scoring",
    "Seconds",
    "Trouble",
    "Turn",
    "Weights",
    "answer_of",
    "clean_row",
    "fenced",
    "find_fences",
    "find_format",
    "grade_cases",
    "hold_out",
    "in_helper",
    "message_text",
    "open_text",
    "parse_json",
    "parse_python",
    "registered",
    "require",
    "settle",
    "suggest",
    "worst_case",
]
