"""Label a tree so that neighbours differ by 1 and the given labels hold. Any such way is right."""


def check(given, expected, actual):
    verdict, *labels = actual.split()
    if verdict != expected.split()[0] or verdict == "No":
        return actual.split() == expected.split()
    size, *numbers = map(int, given.split())
    edges, fixed = numbers[: 2 * size - 2], numbers[2 * size - 1 :]
    label = dict(enumerate(map(int, labels), start=1))
    return (
        len(label) == size
        and all(abs(label[a] - label[b]) == 1 for a, b in zip(edges[::2], edges[1::2], strict=True))
        and all(label[vertex] == n for vertex, n in zip(fixed[::2], fixed[1::2], strict=True))
    )
