"""From a completion to the text of its answer.

Read `messages`, which takes the text out of a chat, and then `reasoning`, which leaves only the
part in which a task may look for its answer.
"""
