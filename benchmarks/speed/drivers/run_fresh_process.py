"""Check one kernel the usual way: a new process imports torch and Triton, and interprets it."""

import os
import runpy
import sys

os.environ["TRITON_INTERPRET"] = "1"
task, answer = map(runpy.run_path, sys.argv[1:])
inputs = task["get_inputs"]()
assert answer["ModelNew"]()(*inputs).allclose(task["Model"]()(*inputs))
