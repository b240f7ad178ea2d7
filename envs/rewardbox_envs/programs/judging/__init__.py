"""What the judge of programs uses. All of it runs in the sandbox.

`runners` start a program. `word_rules` and `contest_checkers` judge its output. `reruns` tries
short cases in one process, where `shared_state` finds that safe.
"""
