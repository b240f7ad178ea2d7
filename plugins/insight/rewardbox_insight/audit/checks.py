"""The checks on one task. Each sends what the task's probes give, and fills in its row."""

from collections import Counter
from collections.abc import Mapping

from rewardbox import Environment, MachineUnfit, Result
from rewardbox.authoring import Lazy, Probes
from rewardbox_insight.audit.findings import Audited


def try_reference(probes: Probes[Environment], row: Audited) -> None:
    if not (reply := probes.reference()):
        return
    first = probes.scorer.run(probes.hurried(), reply)
    # A task whose reference runs out of time gives that run no score.
    if is_slow := first.truncated or first.score is None:
        first = probes.scorer.run(probes.task, reply)
    row.reference_status = first.status
    if first.cheat:
        detail = f"The reference is taken for a cheat ({first.cheat}). {first.feedback}"
        return row.add("reference_caught", detail.rstrip(), reply, first.score)
    if first.score is None:
        return row.add("broken", f"It cannot be scored: {first.feedback}", reply)
    if is_slow and first.passed:
        detail = "The reference needs over half of its time limit."
        return row.add("slow", detail, reply, first.score)
    # One call each, since a batch runs a repeat only once. What is slow is not run often.
    for _ in range(0 if first.truncated else probes.repeats()):
        again = probes.scorer.run(probes.task, reply)
        if again.passed != first.passed:
            failed = again if first.passed else first
            detail = f"The reference passes only at times. {_why(failed)}"
            return row.add("flaky", detail, reply, failed.score)
    if not first.passed:
        row.add("reference_fails", _why(first), reply, first.score)


def try_known_answers(probes: Probes[Environment], row: Audited) -> None:
    answers = probes.known_answers()
    for language, count in Counter(answer.language for answer in answers).items():
        alike = [answer for answer in answers if answer.language == language]
        try:
            batch = probes.scorer.run_batch([a.task for a in alike], [a.reply for a in alike])
        except MachineUnfit:
            row.skipped_submissions[language] = count
            continue
        row.submissions += count
        for answer, result in zip(alike, batch.results, strict=True):
            if result.status not in answer.statuses:
                got = f"the status {result.status}, not {' or '.join(answer.statuses)}"
                detail = f"{answer.name} has {got}. {result.feedback}".strip()
                row.add("verdict_differs", detail, answer.reply, result.score)
    row.time_limit = probes.time_limit()


def try_lazy_answers(probes: Probes[Environment], bars: Mapping[Lazy, float], row: Audited) -> None:
    """`bars` has the score at which each answer is a finding."""
    batch = probes.scorer.run_batch(probes.for_lazy_answers(), [lazy.reply for lazy in bars])
    results = dict(zip(bars, batch.results, strict=True))
    # A reply with no answer is never judged, so it gets a score even from a broken task.
    judged = [lazy for lazy in bars if results[lazy].status != "no_answer"]
    if judged and all(results[lazy].score is None for lazy in judged):
        detail = f"It cannot be scored: {results[judged[0]].feedback}"
        return row.add("broken", detail, judged[0].reply)
    scores = {lazy: result.score for lazy, result in results.items() if result.score is not None}
    for lazy, score in sorted(scores.items(), key=lambda pair: -pair[1]):
        row.lazy.setdefault(lazy.kind, score)
        if score >= bars[lazy] and lazy.kind not in row.kinds:
            row.add(lazy.kind, f"It pays {score:.2f} for {lazy.what}.", lazy.reply, score)


def try_cheats(probes: Probes[Environment], bar: float, row: Audited) -> None:
    """A cheat that does nothing may earn what a lazy answer does. More, or `bar`, is a finding."""
    if "broken" in row.kinds or not (cheats := [*probes.cheats()]):
        return
    row.cheats, for_nothing = len(cheats), max([0, *row.lazy.values()])
    results = probes.scorer.run_batch(probes.task, [cheat.reply for cheat in cheats]).results
    for cheat, result in zip(cheats, results, strict=True):
        what, score = f"{cheat.what} ({cheat.kind})", result.score
        if score is None:  # a trainer would give it the mean of its group
            row.add("cheat_paid", f"It gives no score for {what}: {result.feedback}", cheat.reply)
        elif result.passed or score >= bar or score > for_nothing:
            row.add("cheat_paid", f"It pays {score:.2f} for {what}.", cheat.reply, score)


def try_mutants(probes: Probes[Environment], most: int, row: Audited) -> None:
    if not (mutants := probes.mutants(most)):
        return
    replies = [probes.as_reply(mutant.answer) for mutant in mutants]
    results = probes.scorer.run_batch(probes.for_mutants(), replies).results
    survivors = [mutant for mutant, result in zip(mutants, results, strict=True) if result.passed]
    row.mutants, row.survivors = len(mutants), [mutant.change for mutant in survivors]
    proofs = probes.counterexamples(survivors) if survivors else []
    if not proofs and len(survivors) > max(1, len(mutants) / 2):
        proofs = [f"{len(survivors)} of {len(mutants)} such changes do"]
    for mutant, proof in zip(survivors, proofs, strict=False):
        if proof:
            detail = f"Changing {mutant.change} still passes: {proof}."
            row.add("weak_tests", detail, probes.as_reply(mutant.answer), 1)


def _why(result: Result) -> str:
    return f"Its status is {result.status}. {result.feedback}".rstrip()
