"""A kernel as a tree of text, and the types of its values."""

from dataclasses import dataclass

SIGNED = ("i32", "i64")
UNSIGNED = ("u32", "u64")
INTEGERS = SIGNED + UNSIGNED
FLOATS = ("f32", "f64")
COMPLEX = ("c32", "c64")
SCALARS = ("bool", *INTEGERS, *FLOATS)
PART = dict(zip(COMPLEX, FLOATS, strict=True))

# What reading a buffer of each dtype gives.
WIDENED = {
    **{name: name for name in SCALARS + COMPLEX},
    **dict.fromkeys(("i8", "i16"), "i32"),
    **dict.fromkeys(("u8", "u16"), "u32"),
    **dict.fromkeys(("f16", "bf16", "f8e4m3", "f8e5m2"), "f32"),
}

GROUPS = 2
# Each thread has this many elements of every buffer.
SLOTS = 4


def bits_of(type):
    return int(type[1:])


@dataclass(frozen=True)
class Node:
    """Text in which each @ stands for the next child.

    The text holds all that keeps the node free of undefined behaviour, so any child may be replaced.
    """

    text: str
    children: tuple["Node", ...] = ()
    # An expression's type. A statement has none, and nor has a place that is written.
    type: str | None = None

    def __str__(self):
        first, *rest = self.text.split("@")
        return first + "".join(f"{child}{after}" for child, after in zip(self.children, rest, strict=True))


class Block(Node):
    """Statements, or declarations at file scope."""

    def __init__(self, statements):
        super().__init__("@\n" * len(statements), tuple(statements))


@dataclass(frozen=True)
class Buffer:
    name: str
    dtype: str
    access: str


@dataclass(frozen=True)
class Case:
    """A kernel that takes the buffers, and then one i32. The seed also makes their values."""

    seed: int
    threads: int
    buffers: tuple[Buffer, ...]
    tree: Node

    @property
    def source(self):
        lines, depth = [], 0
        for line in filter(None, str(self.tree).splitlines()):
            lines.append("  " * (depth - line.startswith("}")) + line)
            depth += line.endswith("{") - line.startswith("}")
        return "\n".join(lines) + "\n"
