"""Tasks that an agent does step by step, in a folder of its own.

Read `task`, and then the two halves of `judge`, which are told the `settings`: `action` runs a step
on a `snapshot` of the folder, and `check` runs a verifier, which reaches the `agent_code` in
another process. `probes` is for the audit.
"""
