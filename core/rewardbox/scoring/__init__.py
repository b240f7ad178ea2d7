"""From an answer to a `Result`.

Read in this order:

1. `scorer`: what users call.
2. `batch`: the completions of one call are extracted, deduplicated, queued and retried.
3. `pool`: the local backend, whose workers call `Environment.judge`. `cores` sizes it, and
   `turns` lets an answer run alone after a shortage.
4. `grading`: what a kind's `judge` can use to turn its runs into a result.
"""
