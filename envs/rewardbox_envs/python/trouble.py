"""Finding a failure of the task's own code among the records that `judging/verdicts` describes."""

from rewardbox.authoring import Trouble
from rewardbox.sandbox import Outcome
from rewardbox_envs.python.judging.verdicts import CONTACT


def trouble_in(outcome: Outcome, what: str) -> Trouble | None:
    """The first failure of the task's own code, which is called `what` if it never got going."""
    has_contact = False
    for record in outcome.records:
        if record == CONTACT:
            has_contact = True
        elif isinstance(record, dict) and "trouble" in record:
            return Trouble(record["trouble"], has_contact, record["is_declared"])
    if has_contact or (outcome.ending == "finished" and "verdict" in outcome.notes):
        return None
    return Trouble(f"{what} never reached the answer ({outcome.ending})", after_contact=False)
