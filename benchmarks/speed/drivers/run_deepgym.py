from pathlib import Path

from deepgym import DeepGym, Environment
from timing import WORK, report

gym = DeepGym(mode="local")
verifier = Path(__file__).with_name("deepgym_verifier.py").read_text()
env = Environment(task="coin_change", verifier_code=verifier, test_cases=WORK["cases"])


def score(answers: list[str]) -> list[bool]:
    results = gym.run_batch(env, answers, max_parallel=WORK["workers"]).results
    if any(result.isolation != "bwrap" for result in results):
        raise SystemExit("deepgym ran without its sandbox: install bubblewrap")
    return [result.passed for result in results]


report(score)
