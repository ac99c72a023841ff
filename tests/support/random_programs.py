"""Seeded random programs in GLSL, with structured control flow and no undefined behaviour.

Divisors, shifts and indices are masked into range, every variable is initialized, loops are short, and
floats only hold values that every order of evaluation gives exactly. Deleting a line that ends in `;`,
or a block from its `{` line to its `}` line, leaves all that true, which makes failures easy to reduce.
"""

import random
from dataclasses import dataclass

INPUTS = 8  # words that an invocation reads
SLOTS = 8  # words that each program of an invocation reads and writes
INVOCATIONS = 8
_MAX_STEPS = 400  # statements that one call may execute; lavapipe cuts long loops short


@dataclass(frozen=True)
class Type:
    name: str
    bits: int = 0  # of an integer, or of the lanes of a vector
    signed: bool = False
    parts: tuple = ()
    kind: str = "scalar"  # or vector, array, struct


def _integer(bits, signed):
    prefix = "" if signed else "u"
    return Type(f"{prefix}int" if bits == 32 else f"{prefix}int{bits}_t", bits, signed)


def _vector(scalar, lanes):
    name = f"{'i' if scalar.signed else 'u'}{scalar.bits}vec{lanes}"
    return Type(name, scalar.bits, scalar.signed, (scalar,) * lanes, "vector")


BOOL = Type("bool")
UINT = _integer(32, False)
INT = _integer(32, True)
_OTHER_WIDTHS = [_integer(bits, signed) for bits in (8, 16, 64) for signed in (False, True)]
_ROW = _vector(UINT, 4)
_TABLE = Type("u32vec4[3]", parts=(_ROW,) * 3, kind="array")
UNIFORM_BYTES = random.Random(0).randbytes(48)  # for binding 1


@dataclass
class Variable:
    name: str
    type: Type
    is_writable: bool = True


@dataclass
class Function:
    name: str
    result: Type | None
    parameters: list  # (qualifier, type)
    steps: int = 0


def shader(seeds):
    """One program for each seed, each with its own words. The last is the body of `main` itself."""
    programs = [_Program(seed, position) for position, seed in enumerate(seeds)]
    calls = " ".join(f"{program.prefix}main();" for program in programs[:-1])
    lines = [
        "#version 450",
        "#extension GL_EXT_shader_explicit_arithmetic_types : require",
        "#extension GL_EXT_control_flow_attributes : require",
        f"layout(local_size_x = {INVOCATIONS}) in; layout(binding = 0) buffer Io {{ uint data[]; }};",
        f"layout(binding = 1) uniform Fixed {{ {_TABLE.name} table; }};",
        f"#define AT(word) data[gl_LocalInvocationIndex * {words_each(seeds)} + (word)]",
    ]
    for program in programs[:-1]:
        lines += program.write(f"void {program.prefix}main() {{")
    return "\n".join(lines + programs[-1].write(f"void main() {{ {calls}")) + "\n"


def words_each(seeds):
    return INPUTS + SLOTS * len(seeds)


def input_words(seeds):
    """Each program gets the same words whichever others share its shader."""
    words = []
    for invocation in range(INVOCATIONS):
        chance = random.Random(invocation)
        edges = [0, 1, 2, 3, 31, 32, 127, 128, 255, 2**15, 2**16 - 1, 2**31 - 1, 2**31, 2**32 - 1]
        own = [chance.choice([chance.choice(edges), chance.getrandbits(32)]) for _ in range(INPUTS + SLOTS)]
        words += own[:INPUTS] + own[INPUTS:] * len(seeds)
    return words


class _Expressions:
    def __init__(self, seed, position):
        self.random = random.Random(seed)
        self.prefix = f"p{seed}_"
        self.first_slot = INPUTS + SLOTS * position
        self.integers = [UINT, INT, *self.random.sample(_OTHER_WIDTHS, self.random.randint(0, 2))]
        self.vectors = [_vector(self.pick(self.integers), self.random.randint(2, 4)) for _ in range(2)]
        self.types = [BOOL, *self.integers, *self.vectors]
        self.scope = []
        self.functions = []
        self.constancy = self.pick([0.1, 0.3, 0.6])  # how much there is to fold
        self.repeats = 1  # how often the loops around the current statement may run it
        self.steps = 0
        self.recent = []  # (type, text) of expressions to use again

    def pick(self, choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def slot(self):
        index = self.random.randrange(SLOTS) if self.chance(0.7) else self.index(SLOTS)
        return f"AT({self.first_slot} + {index})"

    def index(self, count):
        return f"uint({self.leaf(self.pick(self.integers))}) % {count}u"

    def constant(self, wanted):
        if wanted is BOOL:
            return self.pick(["true", "false"])
        if wanted.parts:
            count = 1 if wanted.kind == "vector" and self.chance(0.5) else None
            return f"{wanted.name}({', '.join(self.constant(part) for part in wanted.parts[:count])})"
        top = 2 ** (wanted.bits - 1)
        edges = [0, 0, 1, 1, 2, 3, 4, 8, wanted.bits - 1, top - 1, top, top + 1, 2 * top - 1, 2 * top - 2]
        value = self.pick(edges) if self.chance(0.85) else self.random.getrandbits(wanted.bits)
        return f"{wanted.name}({value:#x}{'ul' if wanted.bits == 64 else 'u'})"

    def part(self, text, whole):
        """One step into a composite."""
        index = self.random.randrange(len(whole.parts))
        if whole.kind == "struct":
            return f"{text}.m{index}", whole.parts[index]
        return f"{text}[{self.index(len(whole.parts)) if self.chance(0.25) else index}]", whole.parts[index]

    def place(self, wanted, writable=False):
        """A variable of this type, or part of one. None if a few tries find none."""
        candidates = [each for each in self.scope if each.is_writable or not writable]
        for _ in range(6 if candidates else 0):
            variable = self.pick(candidates)
            text, found = variable.name, variable.type
            while found != wanted and wanted in _held_by(found):
                text, found = self.part(text, found)
            if found == wanted:
                return text
        return None

    def leaf(self, wanted):
        if self.chance(self.constancy):
            return self.constant(wanted)
        found = self.place(wanted) if self.chance(0.85) else None
        if found or wanted.kind in ("array", "struct"):
            return found or self.constant(wanted)
        word = f"AT({self.random.randrange(INPUTS)})" if self.chance(0.7) else self.slot()
        return f"bool({word} & {self.pick([1, 2, 4])}u)" if wanted is BOOL else f"{wanted.name}({word})"

    def value(self, wanted, depth=2):
        if depth <= 0 or self.chance(0.15):
            return self.leaf(wanted)
        again = [text for found, text in self.recent if found == wanted]
        if again and self.chance(0.15):
            return self.pick(again)
        steps = self.steps
        text = self._compound(wanted, depth - 1)
        if self.steps == steps:
            self.recent.append((wanted, text))
        return text

    def _compound(self, wanted, depth):
        call = self.call(wanted) if self.chance(0.15) else None
        if call:
            return call
        if self.chance(0.1) and wanted.kind != "array":  # glslang may select those where SPIR-V cannot
            return f"({self.value(BOOL, depth)} ? {self.value(wanted, depth)} : {self.value(wanted, depth)})"
        if wanted is BOOL:
            return self._condition(depth)
        if wanted.kind == "vector" and self.chance(0.4):
            return self._rearranged(wanted, depth)
        if not wanted.bits:
            return f"{wanted.name}({', '.join(self.value(part, depth) for part in wanted.parts)})"
        if wanted.kind == "scalar" and self.chance(0.25):
            return f"{wanted.name}({self._of_another_type(depth)})"
        return self._arithmetic(wanted, depth)

    def _arithmetic(self, wanted, depth):
        name = wanted.name
        a, b = self.value(wanted, depth), self.value(wanted, depth)
        b = a if self.chance(0.08) and "(" not in a else b
        mask, shift = f"{name}(0x7f)", f"({b} & {name}({wanted.bits - 1}))"
        divisor = self.pick([f"(({b} & {mask}) | {name}(1))", f"{name}({self.pick([1, 2, 3, 4, 16])})"])
        forms = [f"({a} {sign} {b})" for sign in "++--**&|^"]
        forms += [f"({a} << {shift})", f"({a} >> {shift})", f"({a} / {divisor})", f"(~{a})", f"(-{a})"]
        forms += [f"min({a}, {b})", f"max({a}, {b})", f"clamp({a}, {name}(2), {mask})"]
        forms += [f"(({a} & {mask}) % {divisor})" if wanted.signed else f"({a} % {divisor})"]
        if wanted.signed:
            forms += [f"abs({a})", f"sign({a})"]
        if wanted.bits == 32:
            start = self.random.randrange(32)
            field = f"{start}, {self.random.randint(0, 32 - start)}"
            forms += [f"bitfieldExtract({a}, {field})", f"bitfieldInsert({a}, {b}, {field})"]
            forms += [f"{name}({self.pick(['bitCount', 'findMSB', 'findLSB', 'bitfieldReverse'])}({a}))"]
        return self.pick(forms)

    def _rearranged(self, wanted, depth):
        lanes, scalar = len(wanted.parts), wanted.parts[0]
        source = self.pick(self.vectors)
        vector = self.value(source, depth)
        swizzle = "".join(self.pick("xyzw"[: len(source.parts)]) for _ in range(lanes))
        roll = self.random.randrange(5)
        if roll == 0:
            return f"{wanted.name}({vector}.{swizzle})"
        if roll == 1:
            return f"{wanted.name}({self.value(scalar, depth)}, {vector}.{swizzle[1:]})"
        if roll == 2:
            a, b = self.value(wanted, depth), self.leaf(wanted)
            return f"mix({a}, {b}, lessThan({self.leaf(wanted)}, {self.leaf(wanted)}))"
        whole, sign = self.place(wanted), self.pick("+-*^&")
        if roll == 3 and whole:
            parts = [f"{whole}.{lane} {sign} {self.leaf(scalar)}" for lane in "xyzw"[:lanes]]
        else:
            parts = [self.value(scalar, depth) for _ in range(lanes)]
        return f"{wanted.name}({', '.join(parts)})"

    def _of_another_type(self, depth):
        roll = self.random.random()
        if roll < 0.15:
            return f"int({self._float(3)})"
        if roll < 0.25:
            return f"atomic{self.pick(['Add', 'Xor', 'Exchange'])}({self.slot()}, {self.value(UINT, depth)})"
        source = self.pick(self.types)
        text = self.value(source, depth)
        while source.parts:
            text, source = self.part(text, source)
        return text

    def _float(self, depth):
        if depth <= 0:
            small = f"float(int({self.leaf(UINT)} & 7u) - 3)"
            return self.pick([small, small, "0.0", "1.0", "-1.0", "2.0", "0.5"])
        a, b, c = self._float(depth - 1), self._float(0), self._float(0)
        forms = [f"({a} {sign} {b})" for sign in "+-*"] + [f"({b} {sign} {a})" for sign in "+-*"]
        forms += [f"(-({a}))", f"({a} / 2.0)", f"min({a}, {b})", f"fma({a}, {b}, {c})", f"step({b}, {a})"]
        forms += [f"{self.pick(['abs', 'floor', 'ceil', 'trunc', 'roundEven', 'sign', 'fract'])}({a})"]
        forms += [f"dot(vec2({a}, {b}), vec2({c}, 1))", f"(mat2({a}, {b}, 0, 1) * vec2({c}, 2)).y"]
        return self.pick([*forms, f"({b} {self.pick(['<', '>=', '==', '!='])} {c} ? {a} : 1.0)"])

    def _condition(self, depth):
        roll = self.random.random()
        if roll < 0.25:
            return (
                f"({self.value(BOOL, depth)} {self.pick(['&&', '||', '^^', '=='])} {self.value(BOOL, depth)})"
            )
        if roll < 0.35:
            return f"(!{self.value(BOOL, depth)})"
        compared = self.pick(self.types if roll < 0.5 else self.integers)
        signs = ["==", "!="] + ["<", "<=", ">", ">="] * (compared in self.integers)
        return f"({self.value(compared, depth)} {self.pick(signs)} {self.value(compared, depth)})"

    def call(self, wanted=None):
        affordable = [each for each in self.functions if self.steps + each.steps * self.repeats < _MAX_STEPS]
        fitting = [each for each in affordable if wanted in (None, each.result)]
        if not fitting:
            return None
        callee = self.pick(fitting)
        self.steps += callee.steps * self.repeats
        arguments = [
            self.value(wanted, 1) if "out" not in qualifier else self.place(wanted, writable=True)
            for qualifier, wanted in callee.parameters
        ]
        return f"{callee.name}({', '.join(arguments)})" if all(arguments) else None


def _held_by(whole):
    return [*whole.parts, *[inner for part in dict.fromkeys(whole.parts) for inner in _held_by(part)]]


class _Program(_Expressions):
    def __init__(self, seed, position):
        super().__init__(seed, position)
        self.lines = []
        self.names = 0
        self.result = None
        self.budget = 0

    def write(self, header):
        if self.chance(0.2):
            self.types += [_ROW, _TABLE]
            self.scope.append(Variable("table", _TABLE, is_writable=False))
        for _ in range(self.random.randint(1, 3)):
            self._add_aggregate()
        for _ in range(self.random.randint(0, 3)):
            variable = Variable(self.prefix + self._name(), self.pick(self.types), self.chance(0.8))
            qualifier = "" if variable.is_writable else "const "
            self.lines.append(
                f"{qualifier}{variable.type.name} {variable.name} = {self.constant(variable.type)};"
            )
            self.scope.append(variable)
        for _ in range(self.random.randint(0, 3)):
            self._add_function()
        self._body(header, None, [], self.random.randint(5, 12))
        return self.lines

    def _name(self):
        self.names += 1
        return f"v{self.names}"

    def _add_aggregate(self):
        small = [each for each in self.types if len(_held_by(each)) < 8]
        if self.chance(0.5):
            element, count = (
                self.pick([each for each in small if each.kind != "array"]),
                self.random.randint(1, 4),
            )
            self.types.append(Type(f"{element.name}[{count}]", parts=(element,) * count, kind="array"))
            return
        parts = tuple(self.pick(small) for _ in range(self.random.randint(1, 3)))
        self.types.append(Type(self.prefix + self._name(), parts=parts, kind="struct"))
        members = " ".join(f"{part.name} m{index};" for index, part in enumerate(parts))
        self.lines.append(f"struct {self.types[-1].name} {{ {members} }};")

    def _add_function(self):
        qualifiers = [
            self.pick(["in", "const", "inout", "inout", "out"]) for _ in range(self.random.randint(0, 3))
        ]
        parameters = [Variable(self._name(), self.pick(self.types), each != "const") for each in qualifiers]
        pairs = list(zip(qualifiers, parameters, strict=True))
        function = Function(
            self.prefix + self._name(), self.pick([None, UINT, BOOL, self.pick(self.types)]), []
        )
        function.parameters = [(qualifier, each.type) for qualifier, each in pairs]
        signature = ", ".join(f"{qualifier} {each.type.name} {each.name}" for qualifier, each in pairs)
        outputs = "".join(f" {each.name} = {self.constant(each.type)};" for q, each in pairs if q == "out")
        header = f"{function.result.name if function.result else 'void'} {function.name}({signature}) {{"
        self._body(f"{header}{outputs} //", function.result, parameters, self.random.randint(2, 7))
        function.steps = self.steps + 1
        self.functions.append(function)

    def _body(self, header, result, parameters, budget):
        self.result, self.budget, self.steps, self.recent = result, budget, 0, []
        outer = self.scope
        self.scope = outer + parameters
        self.lines.append(header if header.endswith(("{", "//")) else f"{header} //")
        for _ in range(self.random.randint(1, 3)):
            self._declare()
        while self.budget > 0:
            self._statement(0, "")
        for variable in self.scope:
            if variable.is_writable and self.chance(0.5):
                self._observe(variable.name, variable.type)
        self.lines.append(f"return {self.value(result)}; }}" if result else "}")
        self.scope = outer

    def _declare(self):
        variable = Variable(self._name(), self.pick(self.types))
        self.lines.append(f"{variable.type.name} {variable.name} = {self.value(variable.type)};")
        self.scope.append(variable)

    def _observe(self, text, observed):
        while observed.parts:
            text, observed = self.part(text, observed)
        word = f"uint({text} ^ {text} >> 32)" if observed.bits == 64 and "(" not in text else f"uint({text})"
        slot = f"AT({self.first_slot + self.random.randrange(SLOTS)})"
        self.lines.append(f"{slot} = {slot} * 31u + {word};")

    def _statement(self, depth, exits):
        """`exits` has "b" where `break` is allowed, and "c" where `continue` is."""
        self.budget -= 1
        self.steps += self.repeats
        roll = self.random.random()
        if roll < 0.45 and depth < 4 and self.budget > 0:
            may_loop = self.repeats <= 9
            self.pick([self._if, self._if, self._switch, *[self._loop] * 2 * may_loop])(depth + 1, exits)
        elif roll < 0.52:
            self._declare()
        elif roll < 0.6:
            self._observe(self.value(wanted := self.pick(self.types), 1), wanted)
        elif roll < 0.65:
            self.lines.append(f"{self.slot()} = {self.value(UINT)};")
        elif roll < 0.78 and (call := self.call()):
            self.lines.append(f"{call};")
        else:
            self._assign()

    def _assign(self):
        variable = self.pick([each for each in self.scope if each.is_writable])
        text, wanted = variable.name, variable.type
        while wanted.parts and self.chance(0.6):
            text, wanted = self.part(text, wanted)
        if wanted.kind == "vector" and self.chance(0.4):
            lanes = "".join(self.random.sample("xyzw"[: len(wanted.parts)], 2))
            self.lines.append(f"{text}.{lanes} = {self.value(wanted)}.{self.pick(['xy', 'yx', 'yy'])};")
        else:
            sign = self.pick(["", "", "+", "^", "*"]) if wanted.bits else ""
            self.lines.append(f"{text} {sign}= {self.value(wanted)};")

    def _block(self, depth, exits, exit_chance, variables=()):
        scope, recent = self.scope, self.recent
        self.scope, self.recent = [*scope, *variables], recent.copy()
        for _ in range(self.random.randint(1, 3) if self.budget > 0 else self.random.randint(0, 1)):
            self._statement(depth, exits)
        if self.chance(exit_chance):
            leave = f"return {self.value(self.result, 1)};" if self.result else "return;"
            self.lines.append(
                self.pick([leave, *["break;"] * ("b" in exits), *["continue;"] * ("c" in exits)])
            )
        self.scope, self.recent = scope, recent

    def _if(self, depth, exits):
        self.lines.append(f"{self.pick(['', '', '[[flatten]] ', '[[branch]] '])}if ({self.value(BOOL)}) {{")
        self._block(depth, exits, 0.35)
        if self.chance(0.4):
            self.lines.append("} else {")
            self._block(depth, exits, 0.25)
        self.lines.append("}")

    def _switch(self, depth, exits):
        labels = [f"case {value}:" for value in self.random.sample(range(-1, 4), self.random.randint(0, 4))]
        if self.chance(0.7) or not labels:
            labels.insert(self.random.randint(0, len(labels)), "default:")
        self.lines.append(f"switch (int({self.value(UINT, 1)} % 5u) - 1) {{")
        for label in labels:
            self.lines.append(f"{label} {{")
            self._block(depth, exits + "b", 0.25)
            self.lines.append("} break;" if self.chance(0.6) else "}")
        self.lines.append("}")

    def _loop(self, depth, exits):
        counter = Variable(self._name(), self.pick(self.integers), is_writable=False)
        i, kind = counter.name, counter.type.name
        trips = self.random.randint(0, 3) if self.chance(0.6) else f"({self.leaf(UINT)} & 3u)"
        trips = f"{kind}({trips})"
        hint = self.pick(["", "", "[[unroll]] ", "[[unroll]] ", "[[dont_unroll]] "])
        start = f"{kind} {i} = {kind}(0)"
        wrapping = f"{kind}({2**counter.type.bits // (1 + counter.type.signed) - 2:#x}ul)"
        outer, self.repeats = self.repeats, self.repeats * 3
        also = self.call() if self.chance(0.2) else None
        opening, closing = self.pick(
            [
                (f"{hint}for ({start}; {i} < {trips}; {i}++{f', {also}' if also else ''}) {{", "}"),
                (f"{hint}for ({start}; {i} < {trips} && {self.value(BOOL, 1)}; {i}++) {{", "}"),
                (f"{hint}for ({kind} {i} = {trips}; {i} > {kind}(0); --{i}) {{", "}"),
                (
                    f"{hint}for ({kind} {i} = {wrapping}; {i} != {kind}({wrapping} + {kind}(3)); {i}++) {{",
                    "}",
                ),
                (f"{{ {start}; {hint}do {{", f"}} while (++{i} < {trips}); }}"),
                (f"{{ {start}; {hint}while (true) {{ if ({i}++ >= {trips}) break; //", "} }"),
            ]
        )
        self.lines.append(opening)
        self._block(depth, "bc", 0.1, [counter])
        self.lines.append(closing)
        self.repeats = outer
