"""The kinds whose answer is Python: `function`, `asserts`, `oracle` and `verifier`.

Read in this order:

1. `task`, `cases` and `data_cases`: their bases, which find an answer, run it and grade it.
2. `settings`: what every judge is told. `preload` is what the sandbox loads for them.
3. `judging`, `checker`: what the judges share.
   `proxy` carries calls from a task's code to the answer.
4. `shared_process`: when a task's code gives that boundary up. `guard` then defends the judge.
5. `probing`: what their probes for the audit share.

The sandbox's parents run the `__init__` files here and below, so those import nothing.
"""
