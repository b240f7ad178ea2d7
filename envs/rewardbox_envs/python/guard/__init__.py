"""Keeping an answer from its judge, where its code or its text runs in the judge's process.

Read in this order:

1. `owners`, which says whose code is acting, and `alarm`, which ends a run that cheats.
2. `watch`, which judges call. It sets up `masks`, `events`, `snapshots` and `evaluation`, and tries
   the values that `comparisons` has a task's code show it, in `strangers` and `loose_equality`.
3. `printed` and `signed_lines`, which keep an answer's words out of a verdict.
4. `outcomes`, which reads the guard's records in the trainer's process.
"""
