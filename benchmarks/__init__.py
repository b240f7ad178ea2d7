"""Measurements, which no test depends on. Run each from the top of a clone.

| Folder | What it measures | Command |
|---|---|---|
| `speed/` | How fast scoring is, beside other graders | `make bench` |
| `agreement/` | Whether verdicts and scores agree with known ones | `make agree`, `make bench` |
| `reliability/` | Whether a long run under abuse keeps its scores | `make soak` |

`make bench` and `make soak` put `tests/` on `PYTHONPATH`, for the stand-ins in `tests/support`.
"""
