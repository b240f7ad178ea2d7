"""Score some experts' kernels, and print the whole feedback of each."""

import argparse
import sys
import time

from benchmarks.agreement.experts.libraries import LIBRARIES
from benchmarks.agreement.experts.sources import wrappers_of
from benchmarks.agreement.known_answers import fenced
from rewardbox import Scorer


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the start of a name, such as Liger/rope or FLA")
    parser.add_argument("--show", action="store_true", help="print the task and the answer too")
    arguments = parser.parse_args()
    wrappers = [wrapper for library in LIBRARIES for wrapper in wrappers_of(library)]
    chosen = [each for each in wrappers if each.name.startswith(tuple(arguments.names) or "")]
    if not chosen:
        parser.error(f"choose from {', '.join(wrapper.name for wrapper in wrappers)}")
    paid = 0
    with Scorer(workers=1) as scorer:
        for wrapper in chosen:
            task, answer = wrapper.task(), wrapper.answer()
            if arguments.show:
                numbered = (f"{n:5} {line}" for n, line in enumerate(answer.splitlines(), 1))
                print(task.code, *numbered, sep="\n")
            start = time.monotonic()
            result = scorer.run(task, fenced(answer))
            seconds = time.monotonic() - start
            print(
                f"{wrapper.name}: {result.status}, {seconds:.0f} s. {result.feedback}", flush=True
            )
            paid += result.passed
    print(f"{paid} of {len(chosen)} are paid.")
    return 0 if paid == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
