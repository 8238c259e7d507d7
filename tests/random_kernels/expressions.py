"""Random expressions. To try a new operator or built-in, add a form to `forms_of`."""

import re
from functools import cache

from .tree import COMPLEX, FLOATS, INTEGERS, PART, SCALARS, SIGNED, SLOTS, UNSIGNED, WIDENED, Node, bits_of

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
EDGES = (0, 1, 2, 3, 7, 31, 32, 255, 256, 32767, 65536, 2**24 + 1, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**63)
FLOAT_EDGES = (
    "0.0",
    "-0.0",
    "1.0",
    "-1.0",
    "0.5",
    "2.5",
    "-3.75",
    "0.1",
    "65520.0",
    "5e9",
    "1e19",
    "INFINITY",
    "NAN",
)
# Each is a float that fits the integer.
FLOAT_RANGES = {"i32": (-2e9, 2e9), "u32": (0.0, 4e9), "i64": (-9e18, 9e18), "u64": (0.0, 1.8e19)}


def integer_forms(type):
    mask, unsigned = bits_of(type) - 1, f"u{bits_of(type)}"
    low, high = FLOAT_RANGES[type]
    forms = [f"($T {symbol} $T)" for symbol in "&|^"]
    forms += [
        "(~$T)",
        "min($T, $T)",
        "max($T, $T)",
        f"($T >> ($integer & {mask}))",
        f"($T >> {mask // 2 + 1})",
    ]
    forms += [f"{type}($integer)"] * 3 + [f"{type}($bool)", f"{type}(fmin(fmax($float, {low}), {high}))"]
    forms += [
        f"{type}(bits($float))",
        f"bit_cast({type}, f{mask + 1}($integer))",
        f"{type}(count_leading_zeros($unsigned))",
        f"{type}(popcount($unsigned))",
        f"{type}(dot4_i8($u32, $u32, $i32))",
        f"{type}(dot4_u8($u32, $u32, $u32))",
        f"{type}(i8($integer))",
        f"{type}(u16($integer))",
        f"(~vec<{type}, 2>($T, $T) ^ $T).y",
    ]
    forms += [f"($T {symbol} {divisor})" for symbol in "/%" for divisor in (7, 16, "(($T & 0xffff) + 1)")]
    if type in UNSIGNED:
        forms += [f"($T {symbol} $T)" for symbol in "+-*"] * 2
        forms += [f"($T << ($integer & {mask}))"] * 2
        forms += [f"{name}($T, $integer & {mask})" for name in ("rotated", "low_bits", "high_bits")]
        forms += [f"{name}($T, $T)" for name in ("excess", "shortfall", "carry")]
        return forms + ["(-$T)", "mul_hi($T, $T)", "($T / ($T | 1))", "($T % ($T | 1))", "($T + $i32)"]
    # A signed result must not overflow.
    forms += [f"{type}(${unsigned} {symbol} {unsigned}($T))" for symbol in "+-*"]
    forms += [f"(($T >> 1) {symbol} ($T >> 1))" for symbol in "+-"]
    forms += [f"(($T >> 1) {symbol} ($T | 1))" for symbol in "/%"]
    return forms + [
        "(($T % 32768) * ($T % 32768))",
        "(-($T >> 1))",
        "abs($T >> 1)",
        "(($T & 255) << ($integer & 15))",
    ]


def float_forms(type):
    forms = ["($T + $T)", "($T - $T)", "(-$T)", "($T + $i32)", f"{type}($scalar)", f"{type}($integer)"]
    forms += ["(tame($T) * tame($T))", "(tame($T) * tame($T) + $T)", "($T - tame($T) * tame($T))"]
    forms += ["fma(tame($T), tame($T), $T)", "(tame($T) * 0.0)", "(tame($T) / 4)", "(0.0 / tame($T))"]
    forms += [f"{name}($T)" for name in ("fabs", "floor", "ceil", "trunc", "round", "rint")]
    forms += [f"{type}({narrow}($T))" for narrow in ("f16", "bf16")]
    # Adding zero settles the sign that these leave open.
    forms += [f"({name}($T, $T) + 0.0)" for name in ("min", "max", "fmin", "fmax")]
    forms += [f"redivided({type}($i32 % 1000), tame($T))", f"copysign($T, {type}($i32))"]
    # One bit of the exponent is set, so that the float is no denormal.
    normal = f"$u{bits_of(type)} | {1 << bits_of(type) - 3:#x}"
    return forms + ["ldexp(tame($T), $i32 % 20)", f"tame(bit_cast({type}, {normal}))"]


@cache
def forms_of(type):
    """Text in which $T is an operand of the same type, and $i32 or $float one of that type or kind."""
    if type in INTEGERS:
        return integer_forms(type)
    if type in FLOATS:
        return float_forms(type)
    if type in COMPLEX:
        part = PART[type]
        forms = ["($T + $T)", "($T - $T)", "(-$T)", "conj($T)", f"{type}($complex)", f"{type}(${part})"]
        return forms + ["(tame($T) * tame($T))", f"(tame($T) * tame(${part}))"]
    if type == "bool":
        forms = [f"(${kind} {symbol} ${kind})" for symbol in COMPARISONS for kind in ("integer", "scalar")]
        forms += [f"(i64($i32) {symbol} 0)" for symbol in COMPARISONS[2:]]
        forms += ["($T && $T)", "($T || $T)", "(!$scalar)", "($complex == $complex)"] * 2
        return forms + ["isnan($float)", "isinf($float)", "bool($scalar)"]
    return []


KINDS = {
    "scalar": SCALARS,
    "integer": INTEGERS,
    "unsigned": UNSIGNED,
    "float": FLOATS,
    "complex": COMPLEX,
}


class Expressions:
    def __init__(self, random):
        self.random = random
        # Each aggregate's parts, as the text that selects one and its type.
        self.parts = {name: ((".re", part), (".im", part)) for name, part in PART.items()}
        self.value_types = [*SCALARS, *SCALARS, *COMPLEX]

    def any_type(self):
        return self.random.choice(self.value_types)

    def is_array(self, type):
        return type in self.parts and self.parts[type][0][0] == "[0]"

    def fill(self, form, scope, depth, type=None):
        """The form with a random operand for each $name. It is a statement unless it has a type."""
        names = [type if name == "T" else name for name in re.findall(r"\$(\w+)", form)]
        types = [self.random.choice(KINDS.get(name, [name])) for name in names]
        return Node(
            re.sub(r"\$\w+", "@", form), tuple(self.value(each, scope, depth) for each in types), type
        )

    def value(self, type, scope, depth):
        if depth <= 0:
            return self.leaf(type, scope, 0)
        chance = self.random.random()
        if chance < 0.12:
            return self.leaf(type, scope, depth - 1)
        if chance < 0.24:
            return self.fill("($bool ? $T : $T)", scope, depth - 1, type)
        if chance < 0.34 and (call := self.call(type, scope, depth - 1)):
            return call
        if 0.34 <= chance < 0.37:
            name = f"p{depth}_"
            return self.fill(
                f"[&]({type} {name}) -> {type} {{ if ($bool) return {name}; return $T; }}($T)",
                scope,
                depth - 1,
                type,
            )
        if type in self.parts and (chance < 0.6 or not forms_of(type)):
            return self.fill(f"{type}{{{self.items(type)}}}", scope, depth - 1, type)
        return self.fill(self.random.choice(forms_of(type)), scope, depth - 1, type)

    def items(self, type):
        return ", ".join(f"${part}" for _, part in self.parts[type])

    def leaf(self, type, scope, depth):
        forms = self.reads(type, scope, depth)
        if type in SCALARS and len(forms) < 3:
            # Too many constants would leave a driver little to compile.
            sources = INTEGERS + FLOATS * (type in FLOATS)
            forms += [f"{type}({form})" for each in sources for form in self.reads(each, scope, depth)[-1:]]
        if not forms or self.random.random() < 0.12:
            return self.literal(type)
        return self.fill(self.random.choice(forms), scope, depth - 1, type)

    def reads(self, type, scope, depth):
        forms = self.places(type, scope.variables, depth)
        for buffer in scope.buffers:
            if WIDENED[buffer.dtype] == type and buffer.access == "in":
                forms.append(f"{buffer.name}[{'$u32 % COUNT' if depth > 0 else 'me * 3 + 1'}]")
            elif WIDENED[buffer.dtype] == type:
                forms.append(self.own_element(buffer))
        return forms

    def own_element(self, buffer):
        return f"{buffer.name}[me * {SLOTS} + {self.random.randrange(SLOTS)}]"

    def places(self, type, variables, depth):
        """The forms of the variables and their parts that have the type."""

        def within(text, whole):
            if whole == type:
                yield text
            parts = self.parts.get(whole, ())
            if self.is_array(whole):
                at_run_time = [
                    f"[u32({each.name}) % {len(parts)}]" for each in variables if each.type in INTEGERS
                ]
                constant = self.random.choice(parts)[0]
                index = (
                    f"[$u32 % {len(parts)}]" if depth > 0 else self.random.choice([constant, *at_run_time])
                )
                parts = [(index, parts[0][1])]
            for selector, part in parts:
                yield from within(text + selector, part)

        return [text for variable in variables for text in within(variable.name, variable.type)]

    def place_to_write(self, type, scope, depth):
        forms = self.places(type, [each for each in scope.variables if not each.is_const], depth)
        # An index has no effect, since `+=` and an `inout` argument refuse one.
        return self.fill(self.random.choice(forms), scope.inner(helpers=()), depth - 1) if forms else None

    def call(self, type, scope, depth):
        helpers = [helper for helper in scope.helpers if helper.result == type]
        if not helpers:
            return None
        helper = self.random.choice(helpers)
        arguments = tuple(
            self.place_to_write(each, scope, depth) if is_written else self.value(each, scope, depth)
            for each, is_written in helper.parameters
        )
        return (
            Node(f"{helper.name}({', '.join('@' * len(arguments))})", arguments, type)
            if all(arguments)
            else None
        )

    def literal(self, type):
        choice = self.random.choice
        if type in self.parts:
            parts = tuple(self.literal(part) for _, part in self.parts[type])
            return Node(f"{type}{{{', '.join('@' * len(parts))}}}", parts, type)
        if type == "bool":
            return Node(choice(("true", "false")), type=type)
        if type in FLOATS:
            return Node(f"{type}({choice(FLOAT_EDGES)})", type=type)
        number = choice((*EDGES, self.random.getrandbits(64))) * choice(
            (1, 1, -1) if type in SIGNED else (1,)
        )
        return Node(f"{type}({number % 2 ** bits_of(type):#x})", type=type)
