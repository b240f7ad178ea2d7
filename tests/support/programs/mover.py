"""An answer that renames across folders in each of the ways that Python has."""

import errno
import os
from pathlib import Path


def moves():
    os.makedirs("a/inner")
    os.makedirs("b/full")
    for path in ("a/inner/x", "a/y", "b/y", "b/full/z"):
        Path(path).write_text(path)
    os.symlink("nowhere", "a/link")
    os.replace("a/y", b"b/y")
    Path("a/link").rename("b/link")
    try:
        os.rename("a/inner", "b/full")
        return False
    except OSError as error:
        assert error.errno == errno.ENOTEMPTY
    os.renames("a/inner", "c/moved")
    texts = [Path(path).read_text() for path in ("b/y", "c/moved/x")]
    listed = [sorted(os.listdir(folder)) for folder in (".", "b")]
    assert (texts, os.readlink("b/link")) == (["a/y", "a/inner/x"], "nowhere")
    return listed == [["b", "c"], ["full", "link", "y"]]
