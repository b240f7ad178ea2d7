"""A reward whose grader fails on request, for the tests of unscored samples."""

from rewardbox import Scorer
from rewardbox.replies.answers import extract_answer
from rewardbox_verl import make_verl_compute_score

BREAKS = "This reply breaks the grader."


def extract_or_break(text, env):
    if BREAKS in text:
        raise OSError("the grader broke")
    return extract_answer(text, env)


def fragile_scorer():
    return Scorer(extractor=extract_or_break)


compute_score = make_verl_compute_score(scorer=fragile_scorer(), details=True)
