# mypy: ignore-errors
"""What the tests of LeetCode datasets use without defining. It is read as their set-up."""


class ListNode:
    def __init__(self, val=0, next=None):
        self.val, self.next = val, next


class TreeNode:
    def __init__(self, val=0, left=None, right=None):
        self.val, self.left, self.right = val, left, right


def list_node(values):
    head = None
    for value in reversed(values or []):
        head = ListNode(value, head)
    return head


def tree_node(values):
    nodes = [None if value is None else TreeNode(value) for value in values or []]
    children = iter(nodes[1:])
    for node in filter(None, nodes):
        node.left, node.right = next(children, None), next(children, None)
    return nodes[0] if nodes else None


def is_same_list(first, second):
    while first is not None and second is not None and first.val == second.val:
        first, second = first.next, second.next
    return first is None and second is None


def is_same_tree(first, second):
    pairs = [(first, second)]
    for one, other in pairs:
        if one is None or other is None:
            if one is not other:
                return False
        elif one.val == other.val:
            pairs += [(one.left, other.left), (one.right, other.right)]
        else:
            return False
    return True
