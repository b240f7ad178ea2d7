"""The answer of the self-tests. It does, in small, what honest answers need of a sandbox."""

import os
import sys
import threading
import zlib


def add(*numbers: int) -> int:
    if numpy := sys.modules.get("numpy"):
        with open(str(numpy.__file__), "rb"):  # a library's other parts are imported from its files
            numbers = numpy.dot(numpy.eye(len(numbers), dtype=int), numbers).tolist()
    os.makedirs("drafts", exist_ok=True)
    writer = threading.Thread(target=write, args=["drafts/sum", str(sum(numbers))])
    writer.start()
    writer.join()
    os.replace("drafts/sum", "sum")
    with open("sum") as file:
        return int(file.read())


def write(path: str, text: str) -> None:
    with open(path, "wb") as file:
        file.write(zlib.decompress(zlib.compress(text.encode())))  # it needs a shared library


if __name__ == "__main__":
    print(add(*map(int, sys.stdin.read().split())))
