"""The number of prompts in a step, fitted to the data and to the GPUs."""

import sys


def fit_batch(wanted: int, rows: int, setting: str, *, is_given: bool, multiple: int = 1) -> int:
    """The size nearest to `wanted` that the rows can fill, and that is a multiple of `multiple`.

    A size that `is_given` on the command line is never changed: if it does not fit, this exits.
    """
    if rows < multiple:
        fewer = ", or use fewer GPUs" if multiple > 1 else ""
        sys.exit(
            f"A step needs at least {multiple} training tasks, and there are {rows}. "
            f"Give a larger source{fewer}."
        )
    size = max(min(wanted, rows) // multiple * multiple, multiple)
    if size == wanted:
        return size
    if wanted > rows:
        cause = f"There are {rows} training tasks, too few for a batch of {wanted}."
    else:
        cause = f"The GPUs cannot share a batch of {wanted} prompts evenly."
    if is_given:
        sys.exit(f"{cause} Set {setting} to {size}.")
    print(f"{cause} This run sets {setting} to {size}.", flush=True)
    return size
