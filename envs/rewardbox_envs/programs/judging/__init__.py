"""What the judge of programs uses. All of it runs in the sandbox.

`word_rules` and `contest_checkers` judge a program's output. `reruns` tries short cases in one
process, where `shared_state` finds that safe.
"""
