"""LeetCode's linked lists and trees, and the lists that stand for them in test data."""

from collections import deque
from collections.abc import Callable
from typing import Any

CLASSES = ("ListNode", "TreeNode")

_MAX_NODES = 1_000_000  # so that a cycle ends


class ListNode:
    def __init__(self, val: Any = 0, next: Any = None) -> None:
        self.val, self.next = val, next


class TreeNode:
    def __init__(self, val: Any = 0, left: Any = None, right: Any = None) -> None:
        self.val, self.left, self.right = val, left, right


def on_lists(function: Any, shapes: list[str], names: dict[str, Any]) -> Callable[..., Any]:
    """Wrap a function of nodes so that it takes and gives lists.

    A shape is a class's name, with `[]` for a list of them, or blank for plain data. There is one
    for each parameter, and then one for the result.
    """
    *parameters, result = shapes

    def wrapper(*args: Any) -> Any:
        built = [_build(shape, data, names) for shape, data in zip(parameters, args, strict=False)]
        return _flatten(result, function(*built, *args[len(built) :]))

    return wrapper


def _build(shape: str, data: Any, names: dict[str, Any]) -> Any:
    if not shape or data is None:
        return data
    if shape.endswith("[]"):
        return [_build(shape[:-2], item, names) for item in data]
    kind = names.get(shape) or globals()[shape]  # the answer may define its own
    nodes: list[Any] = [None if value is None else kind(value) for value in data]
    followers = iter(nodes[1:])
    links = ["next"] if shape == "ListNode" else ["left", "right"]
    for node in nodes:
        if node is not None:
            for link in links:
                setattr(node, link, next(followers, None))
    return nodes[0] if nodes else None


def _flatten(shape: str, value: Any) -> Any:
    """A tree is listed level by level, with `None` for a missing child."""
    if not shape:
        return value
    if shape.endswith("[]"):
        return [_flatten(shape[:-2], item) for item in value]
    items: list[Any] = []
    pending = deque([value])
    while pending:
        node = pending.popleft()
        items.append(None if node is None else node.val)
        if node is not None:
            pending += [node.next] if shape == "ListNode" else [node.left, node.right]
        if len(items) > _MAX_NODES:
            raise ValueError(f"the {shape} that it returned has no end")
    while items and items[-1] is None:
        items.pop()
    return items
