"""What the readers of both grammars do with a syntax tree."""

from tree_sitter import Node

from memkb.shell.step import MAX_STEPS


def find_nodes(root: Node, types: tuple[str, ...], function: str) -> list[Node]:
    """The nodes of some types, in the order of the text.

    `function` is the type of a function's definition, whose body does not run where it stands.
    """
    found = []
    todo = [root]
    while todo:
        node = todo.pop()
        if node.type in types:
            found.append(node)
        if node.type != function:
            todo.extend(child for child in reversed(node.named_children) if child.child_count)
    return found[:MAX_STEPS]
