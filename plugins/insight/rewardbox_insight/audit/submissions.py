"""Holding the programs of a contest's jury to the verdicts that it gave them."""

from collections import Counter

from rewardbox import MachineUnfit, Result, Scorer
from rewardbox_envs.code import StdioTask, Submission
from rewardbox_insight.audit.findings import Audited, Finding
from rewardbox_insight.audit.lazy import fenced


def try_submissions(env: StdioTask, scorer: Scorer, row: Audited) -> None:
    if not env.submissions:
        return
    # A contest's verdict is that of the first case that fails.
    env = env.replace(scoring="all", efficiency=False)
    for language, count in Counter(program.language for program in env.submissions).items():
        programs = [program for program in env.submissions if program.language == language]
        replies = [fenced(program.code, language) for program in programs]
        try:
            results = scorer.run_batch(list(map(env.for_submission, programs)), replies).results
        except MachineUnfit:
            row.skipped_submissions[language] = count
            continue
        row.submissions += count
        for program, reply, result in zip(programs, replies, results, strict=True):
            if result.status not in program.statuses:
                detail = _difference(program, result)
                row.findings.append(
                    Finding(kind="verdict_differs", detail=detail, answer=reply, score=result.score)
                )
    row.time_limit = env.jury_limit.seconds


def _difference(program: Submission, result: Result) -> str:
    wanted = " or ".join(program.statuses)
    return f"{program.name} has the status {result.status}, not {wanted}. {result.feedback}".strip()
