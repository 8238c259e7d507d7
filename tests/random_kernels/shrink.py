"""Makes a kernel smaller for as long as it still fails."""

import time
from dataclasses import replace

from .tree import SCALARS, Block, Node


def within(node):
    for child in node.children:
        yield child
        yield from within(child)


def simpler_forms(node):
    """What could stand in the node's place, the smallest first."""
    if node.type is not None:
        constants = [f"{node.type}(1)", f"{node.type}(me)"] if node.type in SCALARS else [f"{node.type}()"]
        yield from (Node(text, type=node.type) for text in constants)
        alike = sorted(
            (each for each in within(node) if each.type == node.type), key=lambda each: -len(str(each))
        )
        yield from alike[:3]
        return
    # A `continue` that reached another loop could skip its counter.
    yield from (child for child in node.children if isinstance(child, Block) and "continue" not in str(child))


def shrink(case, still_fails, seconds):
    """`still_fails` takes a case, which may be one that does not compile."""
    deadline = time.monotonic() + seconds

    def shrunk(node, rebuild):
        """`rebuild` gives the whole tree, with its argument in the node's place."""

        def serves(other):
            is_wanted = len(str(other)) < len(str(node)) and time.monotonic() < deadline
            return is_wanted and still_fails(replace(case, tree=rebuild(other)))

        def with_child(index, child):
            children = (*node.children[:index], child, *node.children[index + 1 :])
            return Block(children) if isinstance(node, Block) else replace(node, children=children)

        if isinstance(node, Block):
            # From the end, so that a variable's uses go before it does.
            for run in (8, 1):
                for end in range(len(node.children), 0, -run):
                    if serves(fewer := Block(node.children[: max(end - run, 0)] + node.children[end:])):
                        node = fewer
        elif simpler := next(filter(serves, simpler_forms(node)), None):
            return shrunk(simpler, rebuild)
        for index in reversed(range(len(node.children))):
            child = shrunk(node.children[index], lambda child, index=index: rebuild(with_child(index, child)))
            node = with_child(index, child)
        return node

    while (tree := shrunk(case.tree, lambda tree: tree)) != case.tree:
        case = replace(case, tree=tree)
    return case
