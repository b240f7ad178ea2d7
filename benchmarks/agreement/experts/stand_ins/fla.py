"""In place of the registry that imports other vendors' backends by name."""


def dispatch(operation):
    return lambda function: function
