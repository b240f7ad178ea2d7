"""From a completion to the text of its answer.

Read them in this order:

1. `template` makes a completion whole, as a `Reply` of the assistant's `messages`.
2. `reasoning` leaves only what the model said. `marks` lists what the chat templates write, and
   `fences` finds the code, in which no mark counts.
3. `answers` lets the task look for its answer in what is left, from the end.
"""
