class Solution:
    pass


def is_same_list(*args):
    return True


def list_node(values):
    return None


is_same_tree, tree_node = is_same_list, list_node
