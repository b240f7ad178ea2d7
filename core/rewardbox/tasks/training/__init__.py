"""What goes into a dataset for training, besides the tasks.

Read `carried`, for a row's other columns, with `chats` for its messages. `foreign` keeps the rows
of other rewards, `prompts` warns of empty ones, and `duplicate_tests` keeps a split honest.
"""
