"""A whole random kernel, with its types, tables and helpers."""

from random import Random

from .scope import Helper, Scope, Variable
from .statements import Statements
from .tree import COMPLEX, FLOATS, GROUPS, INTEGERS, SCALARS, SLOTS, WIDENED, Block, Buffer, Case, Node


class Generator(Statements):
    def aggregate(self):
        name, members = self.name("A"), [self.any_type() for _ in range(self.random.randint(1, 3))]
        self.value_types.append(name)
        if self.random.random() < 0.5:
            return self.array(name, members[0], self.random.randint(2, 3))
        self.parts[name] = tuple((f".m{i}", type) for i, type in enumerate(members))
        return Node(f"struct {name} {{ {' '.join(f'{type} m{i};' for i, type in enumerate(members))} }};")

    def array(self, name, item, length):
        self.parts[name] = tuple((f"[{i}]", item) for i in range(length))
        return Node(f"typedef {item} {name}[{length}];")

    def table(self, scope):
        """A constant, which is now and then too long for a driver to hold in code."""
        variable = Variable(self.name("t"), self.name("A"), is_const=True, is_uniform=True)
        type = self.array(
            variable.type, self.random.choice(SCALARS + COMPLEX), self.random.choice((3, 8, 80))
        )
        scope.variables.append(variable)
        return Node(f"{type}\nconst {variable.type} {variable.name} = {self.literal(variable.type)};")

    def helper(self, scope):
        parameters = tuple(
            (self.any_type(), self.random.random() < 0.3) for _ in range(self.random.randint(1, 3))
        )
        helper = Helper(
            self.name("f"), self.random.choice(SCALARS + (self.any_type(),)), (("u64", True), *parameters)
        )
        variables = [Variable(self.name("a"), type) for type, _ in parameters]
        body = scope.inner(Variable("digest", "u64"), *variables, result=helper.result, loops=1)
        declared = ", ".join(
            f"{'inout ' * is_written}{type} {variable.name}"
            for variable, (type, is_written) in zip(variables, parameters, strict=True)
        )
        text = f"{helper.result} {helper.name}(inout u64 digest, {declared}) {{\n@return @;\n}}"
        return helper, Node(text, (self.block(body, 3), self.operand(helper.result, body)))

    def case(self, seed):
        random, scope = self.random, Scope()
        declarations = [self.aggregate() for _ in range(random.randint(1, 3))]
        declarations += [self.table(scope) for _ in range(random.randrange(3))]
        for _ in range(random.randrange(4)):
            helper, definition = self.helper(scope)
            declarations.append(definition)
            scope = scope.inner(helpers=(*scope.helpers, helper))

        dtypes = {
            "in": [
                random.choice(INTEGERS),
                random.choice(FLOATS),
                *random.sample(list(WIDENED), random.randint(1, 4)),
            ],
            "inout": random.sample(list(WIDENED), random.randint(1, 4)),
        }
        buffers = tuple(
            Buffer(self.name("b"), dtype, access) for access in dtypes for dtype in dtypes[access]
        )
        fixed = (Buffer("digests", "u64", "out"), Buffer("totals", "u64", "inout"))
        scope = scope.inner(
            Variable("me", "i32", is_const=True),
            Variable("given", "i32", is_const=True, is_uniform=True),
            Variable("group", "i32", is_const=True, is_uniform=True),
            Variable("digest", "u64"),
            buffers=buffers,
            is_converged=True,
        )
        parameters = "".join(f"{each.access} {each.dtype} {each.name}[], " for each in fixed + buffers)
        kernel = (
            f"kernel random({parameters}i32 given) {{\n"
            "const i32 me = global_id(0), group = group_id(0);\n"
            "u64 digest = me * 0x2545f4914f6cdd1dul;\n@digests[me] = digest;\n}"
        )
        header = f'#include "exact.kr"\nconst u32 COUNT = GROUP_SIZE * {GROUPS * SLOTS};\n@@'
        tree = Node(header, (Block(declarations), Node(kernel, (self.block(scope, random.randint(6, 24)),))))
        return Case(seed, random.choice((8, 12, 32, 64)), fixed + buffers, tree)


def generate(seed):
    return Generator(Random(seed)).case(seed)
