"""The child that runs an answer's Python. Read `child`, `plan`, `operations` and `launches`."""
