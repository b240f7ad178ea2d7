"""The built-in tasks, each of which has an entry point in `pyproject.toml`.

Read `definition`, by which `dynamic`, `lists`, `strings` and `structures` make function tasks.
`workspaces` and `kernels` make their tasks from files.
"""
