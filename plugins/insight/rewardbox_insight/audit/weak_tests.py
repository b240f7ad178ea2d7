"""Finding wrong answers, each a small change to the reference, that a task's tests let pass."""

import inspect
import math
import re
from typing import Any

from rewardbox import Environment, Scorer
from rewardbox_envs.code import (
    AssertTask,
    FunctionTask,
    MultiTurnEnvironment,
    OracleTask,
    StdioTask,
    VerifierTask,
)
from rewardbox_envs.kernel import KernelTask
from rewardbox_insight.audit import witness
from rewardbox_insight.audit.examples import examples_of, parse, spelt, value_of
from rewardbox_insight.audit.findings import Audited, Finding
from rewardbox_insight.audit.lazy import WithFunctions, fenced
from rewardbox_insight.audit.mutants import Mutant, mutants_of

_WITNESS = inspect.getsource(witness)
WithStarter = WithFunctions | StdioTask
_KERNEL_COST = 8  # a kernel gets fewer mutants, since each takes about a second
_LONGEST_INPUT, _MOST_INPUTS = 2000, 200


def try_mutants(env: Environment, scorer: Scorer, most: int, row: Audited) -> None:
    if not isinstance(env, WithStarter | MultiTurnEnvironment | KernelTask):
        return
    # Whether a mutant is wrong can be shown only in Python.
    if isinstance(env, StdioTask) and env.language != "python":
        return
    reference = (env.extract(env.reference or "") or "").replace("\r\n", "\n")
    starter = env.starter if isinstance(env, WithStarter) else ""
    stands_alone = parse(reference) and not reference[0].isspace()
    goes_on_from = "" if stands_alone else starter
    if isinstance(env, KernelTask):
        mutants = mutants_of(reference, "", math.ceil(most / _KERNEL_COST), only_kernels=True)
    else:
        mutants = mutants_of(reference, goes_on_from, most)
    # Only whether each passes matters, and many of them loop.
    hasty: dict[str, Any] = {"timeout": "auto", "scoring": "all", "efficiency": False}
    env = env.replace(
        **{name: value for name, value in hasty.items() if name in type(env).model_fields}
    )
    results = scorer.run_batch(env, [fenced(mutant.code) for mutant in mutants]).results
    survivors = [mutant for mutant, result in zip(mutants, results, strict=True) if result.passed]
    row.mutants, row.survivors = len(mutants), [mutant.change for mutant in survivors]
    if not survivors:
        return

    preamble = goes_on_from or (f"{starter}\n" if parse(starter) else "")
    proofs = _differences(env, scorer, preamble, reference, survivors)
    if not proofs and len(survivors) > max(1, len(mutants) / 2):
        proofs = [f"{len(survivors)} of {len(mutants)} such changes do"]
    for mutant, proof in zip(survivors, proofs, strict=False):
        if proof:
            detail = f"Changing {mutant.change} still passes: {proof}."
            row.findings.append(
                Finding(kind="weak_tests", detail=detail, answer=fenced(mutant.code), score=1)
            )


def _differences(
    env: Environment, scorer: Scorer, preamble: str, reference: str, survivors: list[Mutant]
) -> list[str]:
    """How each differs from the reference, if it does. It is empty if that cannot be tried."""
    if not isinstance(env, AssertTask | FunctionTask | OracleTask | StdioTask):
        return []
    if not isinstance(env, AssertTask) and env.checker:
        return []
    inputs = [text for e in examples_of(env) if _is_literal(text := spelt(e.args))]
    if not inputs:
        return []
    if isinstance(env, AssertTask):
        unordered = bool(re.search(r"sorted\(|set\(|Counter\(|CountEqual", "".join(env.tests)))
    else:
        unordered = bool(env.unordered)
    job: dict[str, Any] = {
        "name": "" if isinstance(env, StdioTask) else env.tested_name,
        "reference": preamble + reference,
        "mutants": [preamble + mutant.code for mutant in survivors],
        "inputs": inputs[:_MOST_INPUTS],
        "ordered": not unordered,
    }
    search = VerifierTask(verifier=_WITNESS, cases=(job,), libraries=env.libraries, timeout=10)
    # The verifier never calls this answer, but its text decides whether NumPy is loaded.
    return [case.error or "" for case in scorer.run(search, fenced(job["reference"])).cases]


def _is_literal(text: str) -> bool:
    return len(text) <= _LONGEST_INPUT and isinstance(value_of(text), tuple)
