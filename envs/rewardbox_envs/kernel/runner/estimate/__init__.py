"""How long a plan's launches would take on a GPU, worked out without one.

`census` counts how often each program runs each block of its kernel. `blocks` says what one run of
a block asks of a processor, `sharing` what the programs fetch more than once, and `launches` adds
it all up.
"""
