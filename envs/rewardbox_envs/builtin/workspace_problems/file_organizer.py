"""Tidy the folder `inbox`. Move each file, unchanged, to `sorted/EXT/`, where EXT is its last
extension in lower case, without the dot. A file that has none goes to `sorted/other/`. Files whose
names end in `.tmp` are deleted. Leave no file in `inbox`.
"""

import json
import os
import random
from pathlib import Path


def files():
    rng = random.Random(os.environ["SEED"])
    endings = [".txt", ".TXT", ".csv", ".jpg", ".tar.gz", ".md", "", ".tmp"] * 2
    stems = rng.sample(range(100, 1000), len(endings))
    names = [f"scan {stem}{ending}" for stem, ending in zip(stems, endings, strict=True)]
    return {name: rng.randbytes(24).hex() for name in names}


def set_up():
    Path("inbox").mkdir()
    for name, content in files().items():
        Path("inbox", name).write_text(content)


def verify():
    wanted = {
        Path("sorted", Path(name).suffix[1:].lower() or "other", name): content.encode()
        for name, content in files().items()
        if not name.endswith(".tmp")
    }
    paths = [*Path().rglob("scan *"), *Path("inbox").rglob("*")]
    found = {path: path.read_bytes() for path in paths if path.is_file()}
    right = sum(found.get(path) == content for path, content in wanted.items())
    # Strays count against it, or copying everything everywhere would do.
    score = right / len(wanted.keys() | found.keys())
    print(json.dumps({"score": score, "details": f"{right} of {len(wanted)} files are in place"}))


# The reference.
def solve():
    from pathlib import Path

    for path in list(Path("inbox").iterdir()):
        if path.suffix == ".tmp":
            path.unlink()
        else:
            folder = Path("sorted", path.suffix[1:].lower() or "other")
            folder.mkdir(parents=True, exist_ok=True)
            path.rename(folder / path.name)
