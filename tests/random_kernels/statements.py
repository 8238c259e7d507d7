"""Random statements. To try a new kind, write a method and give it a weight in `statement`."""

from itertools import count

from .expressions import Expressions
from .scope import Variable
from .tree import FLOATS, INTEGERS, SCALARS, SLOTS, UNSIGNED, WIDENED, Block, Node

# Each counts its passes in {i}, and makes about {n} of them. A `continue` may stand only in the last body.
LOOPS = (
    "for (i32 {i} = 0; {i} < {n}; ++{i}) {{\n@}}",
    "for (i32 {i} = {n}; {i} > 0; {i} -= 2) {{\n@}}",
    "#pragma unroll\nfor (i32 {i} = 0; {i} < 3; ++{i}) {{\n@}}",
    "i32 {i};\nwhile ({i} < {n}) {{\n++{i};\n@}}",
    "i32 {i};\ndo {{\n++{i};\n@}} while ({i} < {n});",
    "i32 {i};\nwhile (true) {{\n@if ({i} >= {n}) break;\n++{i};\n@}}",
)


class Statements(Expressions):
    def __init__(self, random):
        super().__init__(random)
        self.numbers = count()

    def name(self, prefix):
        return f"{prefix}{next(self.numbers)}_"

    def operand(self, type, scope):
        return self.value(type, scope, self.random.choice((1, 2, 2, 3, 4)))

    def block(self, scope, size):
        """About `size` statements, and then a note of each variable that they declared."""
        scope, statements = scope.inner(), []
        known = len(scope.variables)
        while size > 0:
            share = self.random.randint(1, min(size, 6))
            if statement := self.statement(scope, share):
                statements.append(statement)
                size -= share if any(isinstance(child, Block) for child in statement.children) else 1
        for variable in scope.variables[known:]:
            statements += self.notes(variable.name, variable.type)
        return Block(statements)

    def notes(self, text, type):
        if type in WIDENED:
            return [Node(f"note(digest, {text});")]
        return [note for selector, part in self.parts[type] for note in self.notes(text + selector, part)]

    def statement(self, scope, size):
        """None if the kind that was drawn cannot stand here."""
        weights = {self.declaration: 4, self.assignment: 5, self.jump: 1}
        if size > 1:
            weights |= {
                self.branch: 3,
                self.switch: 1,
                self.lambda_call: 1,
                self.loop: 3 if scope.loops < 2 else 0,
            }
        if scope.buffers:
            weights |= {self.store: 3, self.pack: 1, self.atomic: 1}
        if scope.is_converged:
            weights |= {self.barrier: 1.5, self.exchange: 1.5, self.group_operation: 1.5}
        (kind,) = self.random.choices(list(weights), list(weights.values()))
        return kind(scope, size)

    def declare(self, scope, type):
        variable = Variable(self.name("v"), type)
        scope.variables.append(variable)
        return f"{type} {variable.name}"

    def declaration(self, scope, size):
        type = self.any_type()
        if type in self.parts and self.random.random() < 0.5:
            value = self.fill(f"{{{self.items(type)}}}", scope, 2)
        else:
            value = self.operand(type, scope)
        return Node(f"{self.declare(scope, type)} = @;", (value,))

    def assignment(self, scope, size):
        type = self.any_type()
        symbols = ["="] * 2 + ["^=", "|="] * (type in INTEGERS) + ["+=", "-="] * (type in UNSIGNED + FLOATS)
        place = self.place_to_write(type, scope, self.random.randrange(3))
        return place and Node(f"@ {self.random.choice(symbols)} @;", (place, self.operand(type, scope)))

    def jump(self, scope, size):
        jumps = [*scope.jumps, *[f"return ${scope.result}"] * bool(scope.result)]
        if not jumps or (scope.jumps_together and not scope.is_converged):
            return None
        test = scope.uniform() if scope.jumps_together else scope
        return self.fill(f"if ($bool) {self.random.choice(jumps)};", test, 2)

    def barrier(self, scope, size):
        return Node("barrier();")

    def steer(self, scope):
        """The scope of a branch's or a loop's test, and that of its body."""
        if scope.is_converged and self.random.random() < 0.5:
            return scope.uniform(), scope
        return scope, scope.inner(is_converged=False)

    def branch(self, scope, size):
        test, body = self.steer(scope)
        sizes = self.random.choice(([size], [size // 2] * 2))
        text = "if (@) {\n@}" + " else {\n@}" * (len(sizes) - 1)
        return Node(text, (self.value("bool", test, 2), *(self.block(body, each) for each in sizes)))

    def switch(self, scope, size):
        test, body = self.steer(scope)
        # Every thread or none leaves a switch that may hold barriers.
        body = body.inner(jumps=("break",), jumps_together=body.is_converged)
        labels = self.random.sample(("case 0:", "case 1: case 3:", "case 2:", "default:"), 3)
        text = "".join(f"{label} {{\n@{self.random.choice(('', 'break;'))}\n}}\n" for label in labels)
        bodies = [self.block(body, size // 3 + 1) for _ in labels]
        return Node(f"switch (@ % 5) {{\n{text}}}", (self.value("u32", test, 2), *bodies))

    def lambda_call(self, scope, size):
        parameter = Variable(self.name("a"), self.any_type())
        body = scope.inner(parameter, jumps=("return",), jumps_together=scope.is_converged, result=None)
        text = f"[&]({parameter.type} {parameter.name}) {{\n@}}(@);"
        return Node(text, (self.block(body, size), self.operand(parameter.type, scope)))

    def loop(self, scope, size):
        test, body = self.steer(scope)
        counter, limit = Variable(self.name("i"), "i32", True, body.is_converged), self.name("n")
        text = self.random.choice(LOOPS).format(i=counter.name, n=limit)
        body = body.inner(counter, loops=scope.loops + 1, jumps_together=body.is_converged)
        jumps = [("break",), ("break", "continue")]
        bodies = [
            self.block(body.inner(jumps=each), size // text.count("@")) for each in jumps[-text.count("@") :]
        ]
        return Node(f"const i32 {limit} = @ % 5;\n{text}", (self.value("u32", test, 2), *bodies))

    def output(self, scope):
        return self.random.choice([buffer for buffer in scope.buffers if buffer.access != "in"])

    def store(self, scope, size):
        buffer = self.output(scope)
        type = WIDENED[buffer.dtype]
        # Any number converts to a float, and any integer to another.
        source = self.random.choice([type, *(SCALARS if type in FLOATS else INTEGERS * (type in INTEGERS))])
        return Node(f"{self.own_element(buffer)} = @;", (self.operand(source, scope),))

    def pack(self, scope, size):
        buffer, name, length = (
            self.random.choice(scope.buffers),
            self.name("p"),
            self.random.choice((1, 2, SLOTS)),
        )
        type, arguments = WIDENED[buffer.dtype], f"({buffer.name}, me * {SLOTS}, {name});\n"
        text = f"{type} {name}[{length}];\nload_pack{arguments}note(digest, {name}[$u32 % {length}]);\n"
        if buffer.access != "in":
            text += f"{name}[$u32 % {length}] = ${type};\nstore_pack{arguments}"
        return self.fill(text, scope, 2)

    def atomic(self, scope, size):
        buffer = self.output(scope)
        bitwise = ("or", "and", "xor") * (buffer.dtype in INTEGERS)
        operation = self.random.choice(("add", "min", "max", "cas", "exchange", *bitwise))
        if buffer.dtype in INTEGERS + FLOATS and (buffer.dtype in UNSIGNED or operation != "add"):
            # Zero would leave a float's sign open, and a NaN its bits.
            value = "($i32 | 1)" if buffer.dtype in FLOATS else f"${buffer.dtype}"
            values = ", ".join([value] * (1 + (operation == "cas")))
            return self.fill(
                f"note(digest, atomic_{operation}({self.own_element(buffer)}, {values}));", scope, 2
            )
        # All threads meet in one element for each operation, in an order that does not matter.
        slot = self.random.randrange(3)
        return self.fill(f"atomic_{('add', 'min', 'max')[slot]}(totals[{slot}], $u64);", scope, 2)

    def exchange(self, scope, size):
        """Threads pass values to each other, between barriers."""
        name, other = self.name("s"), f"(local_index() + {self.random.randint(1, 9)}) % GROUP_SIZE"
        way = self.random.choice(("shared", "buffer", "atomic"))
        if way == "shared":
            type = self.random.choice([each for each in self.value_types if not self.is_array(each)])
            declared, write = f"shared {type} {name}[GROUP_SIZE];\n", f"{name}[local_index()] = ${type};"
            read = f"{name}[{other}]"
        elif way == "buffer":
            buffer = self.output(scope)
            type, declared = WIDENED[buffer.dtype], ""
            write = f"if ($bool) {buffer.name}[me * {SLOTS}] = ${type};"
            read = f"{buffer.name}[(group_id(0) * GROUP_SIZE + {other}) * {SLOTS}]"
        else:
            type, operation = self.random.choice(INTEGERS + FLOATS), self.random.choice(("add", "min", "max"))
            declared, read = f"shared {type} {name};\nif (local_index() == 0) {name} = 1;\nbarrier();\n", name
            write = f"if ($bool) atomic_{operation}({name}, $i32 % 1000 | 1);"
        before = self.fill(declared + write, scope, 2)
        text = f"{before.text}\nbarrier();\n{self.declare(scope, type)} = {read};\nbarrier();"
        return Node(text, before.children)

    def group_operation(self, scope, size):
        type = self.random.choice(INTEGERS + FLOATS)
        width = self.random.choice(("", ", 4"))
        addend = f"${type}" if type in UNSIGNED else f"{type}($i32 % 1000)"
        form = self.random.choice(
            (
                f"group_sum({addend}{width})",
                f"group_scan({addend}{width})",
                f"group_max(${type}{width}) + 0",
                f"group_min(${type}{width}) + 0",
                f"group_argmax(${type}, me{width})",
                "ballot($bool) >> subgroup_lane() & 1",
                f"group_reduce(u32($integer), [&](u32 a, u32 b) {{ return a ^ b; }}{width})",
                f"subgroup_shuffle_xor(subgroup_shuffle_xor(${type}, 3), 3)",
            )
        )
        value = self.fill(form, scope, 2)
        return Node(f"{self.declare(scope, type)} = {value.text};", value.children)
