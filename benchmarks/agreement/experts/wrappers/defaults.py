"""What a wrapper has unless it defines its own.

A wrapper is a function in one of the libraries' files here. Its body is read as a module, and its
parameters are the task's fields. It defines `get_inputs`, `reference` in plain torch, and `expert`,
which calls the library. `get_init_inputs` names the widths that a model would be built with, such
as a head's, since the judge keeps those even. `max_elements=None` marks a kernel that was written
for whole blocks only.
"""

# ruff: noqa: F821

from torch import nn


class Model(nn.Module):
    def __init__(self, *widths):
        super().__init__()

    def forward(self, *inputs):
        return reference(*inputs)


class ModelNew(nn.Module):
    def __init__(self, *widths):
        super().__init__()

    def forward(self, *inputs):
        return expert(*inputs)


def get_init_inputs():
    return []
