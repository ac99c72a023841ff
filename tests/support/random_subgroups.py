"""Seeded random kernels with subgroup operations under conditions, and a model that runs them.

Each piece of a program is its GLSL together with what it does. The model takes one subgroup at a time through
a statement with the lanes that reach it, which is Vulkan's maximal reconvergence. What a shuffle reads from
an absent lane is undefined, so the programs replace that with zero.
"""

import functools
import operator
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import spirvkit
from support import dawn, running, tools

LAVAPIPE_SIZE = 8
_ONES = 2**32 - 1
_KINDS = "basic vote arithmetic ballot shuffle shuffle_relative clustered quad rotate"
_EXTENSIONS = [
    *[f"GL_KHR_shader_subgroup_{each}" for each in _KINDS.split()],
    *[f"GL_EXT_shader_subgroup_extended_types_{each}" for each in ("int8", "int16", "int64", "float16")],
    "GL_EXT_shader_explicit_arithmetic_types",
]
_HEAD = """
layout(binding = 0) buffer Io { uint data[]; };
shared uint board[COUNT];
#define ID gl_LocalInvocationIndex
#define LANE gl_SubgroupInvocationID
#define SIZE gl_SubgroupSize
uint digest(uvec4 bits) { return bits.x + 3 * bits.y + 5 * bits.z + 7 * bits.w; }
uint digest(uint64_t bits) { return uint(bits) + 3 * uint(bits >> 32); }
uint if_present(uint lane, uint word) {
    uvec4 present = subgroupBallot(true);
    return lane < SIZE && subgroupBallotBitExtract(present, lane) ? word : 0;
}
"""


@dataclass(eq=False)
class _Lane:
    id: int
    number: int  # in its subgroup
    x: int
    y: int
    left_by: str = ""


class _Piece(NamedTuple):
    text: str
    run: Callable  # on the lanes that reach it; an expression gives a word for each


def _each(text, word_of):
    return _Piece(text, lambda lanes: [word_of(lane) & _ONES for lane in lanes])


def _digest(bits):
    return sum([(2 * word + 1) * (bits >> 32 * word) for word in range(4)]) & _ONES


def _ballot(lanes, conditions):
    return sum([1 << lane.number for lane, holds in zip(lanes, conditions, strict=True) if holds])


class _Number(NamedTuple):
    """A type. A word becomes a number of it, and a result a word again, in GLSL and in Python."""

    scalar: str
    vector: str
    made: str
    make: Callable
    shown: str
    show: Callable
    identities: dict


def _integer(name, width):
    low = -(2 ** (width - 1)) * (name == "int")

    def wrapped(number):
        return (number - low) % 2**width + low

    identities = {"Add": 0, "Mul": 1, "Min": low + 2**width - 1, "Max": low, "And": -1, "Or": 0, "Xor": 0}
    names = f"{name}{width}_t", f"{name[0]}{width}vec"
    if width == 64:
        made, make = "uint64_t({}) * 0x123456789ABCDEFul", lambda word: wrapped(word * 0x123456789ABCDEF)
        return _Number(*names, made, make, "digest(uint64_t({}))", lambda n: _digest(n % 2**64), identities)
    return _Number(*names, "{}", wrapped, "uint({})", wrapped, identities)


def _float(width, is_product):
    """Small whole numbers, so that the order of a sum or a product cannot show."""
    if is_product:
        made, make, identities = "int({} & 2) - 1", lambda word: (word & 2) - 1, {"Mul": 1}
    else:
        made, make = "int({} & 15) - 7", lambda word: (word & 15) - 7
        identities = {"Add": 0, "Min": 2000, "Max": -2000}
    shown = "uint(int(clamp(float({}), -2000.0, 2000.0)))"
    return _Number(f"float{width}_t", f"f{width}vec", made, make, shown, int, identities)


_NUMBERS = [
    *[_integer(name, width) for name in ("uint", "int") for width in (8, 16, 32, 32, 32, 64)],
    *[_float(width, is_product) for width in (16, 32) for is_product in (False, False, True)],
    _Number(
        "bool", "bvec", "{} & 4", lambda word: word >> 2 & 1, "uint({})", int, {"And": 1, "Or": 0, "Xor": 0}
    ),
]
_COMBINE = {"Add": operator.add, "Mul": operator.mul, "Min": min, "Max": max}
_COMBINE |= {"And": operator.and_, "Or": operator.or_, "Xor": operator.xor}


class _Expressions:
    def __init__(self, chance, size, count):
        self.chance, self.size, self.count = chance, size, count

    def plain(self):
        size, count, shift = self.size, self.count, self.chance.randint(1, 20)
        return self.chance.choice(
            [
                _each("x", lambda lane: lane.x),
                _each("y", lambda lane: lane.y),
                _each(f"(x >> {shift})", lambda lane: lane.x >> shift),
                _each(f"(y >> {shift})", lambda lane: lane.y >> shift),
                _each("(x | 1)", lambda lane: lane.x | 1),
                _each("LANE", lambda lane: lane.number),
                _each("gl_SubgroupID", lambda lane: lane.id // size),
                _each("(gl_NumSubgroups + SIZE)", lambda _: -(-count // size) + size),
            ]
        )

    def uniform(self):
        number = self.chance.randrange(12)
        return _each(f"(gl_NumWorkGroups.x + {number})", lambda _: 1 + number)

    def condition(self, word):
        divisor, is_equal = self.chance.randint(2, 4), self.chance.random() < 0.3
        return _Piece(
            f"{word.text} % {divisor} {'==' if is_equal else '!='} 0",
            lambda lanes: [(each % divisor == 0) == is_equal for each in word.run(lanes)],
        )

    def collective(self):
        kinds = [self.combination] * 4 + [self.shuffle] * 3 + [self.vote, self.ballot, self.ballot, self.mask]
        return self.chance.choice(kinds)()

    def typed(self, number, call, results_of):
        """`call` on a scalar or a vector. `results_of` takes the lanes, and one number of each."""
        words = [self.plain() for _ in range(self.chance.choice([1, 1, 1, 2, 3]))]
        operand = ", ".join([f"{number.scalar}({number.made.format(each.text)})" for each in words])
        picked = self.chance.randrange(len(words))
        text = call.format(f"{number.vector}{len(words)}({operand})" if words[1:] else operand)

        def run(lanes):
            results = results_of(lanes, [number.make(each) for each in words[picked].run(lanes)])
            return [number.show(each) & _ONES for each in results]

        return _Piece(number.shown.format(text + f"[{picked}]" * (len(words) > 1)), run)

    def power_of_two(self):
        return 1 << self.chance.randrange(self.size.bit_length())

    def combination(self):
        number, cluster = self.chance.choice(_NUMBERS), self.power_of_two()
        name = self.chance.choice(list(number.identities))
        kind, counts = self.chance.choice(
            [
                ("", lambda own, other: True),
                ("Inclusive", operator.ge),
                ("Exclusive", operator.gt),
                ("Clustered", lambda own, other: own // cluster == other // cluster),
            ]
        )

        def results_of(lanes, values):
            for own in lanes:
                taken = [
                    each for lane, each in zip(lanes, values, strict=True) if counts(own.number, lane.number)
                ]
                yield functools.reduce(_COMBINE[name], taken, number.identities[name])

        rest = f", {cluster}" * (kind == "Clustered")
        return self.typed(number, f"subgroup{kind}{name}({{}}{rest})", results_of)

    def shuffle(self):
        number, size, cluster = self.chance.choice(_NUMBERS), self.size, self.power_of_two()
        k, corner = self.chance.randrange(size), self.chance.randrange(4)
        if self.chance.random() < 0.15:
            return self.typed(
                number, "subgroupBroadcastFirst({})", lambda _, values: values[:1] * len(values)
            )
        choices = [
            (f"Broadcast({{}}, {k})", f"{k}", lambda lane: k),
            ("Shuffle({}, y % SIZE)", "y % SIZE", lambda lane: lane.y % size),
            (f"ShuffleXor({{}}, {k})", f"LANE ^ {k}", lambda lane: lane.number ^ k),
            (f"ShuffleUp({{}}, {k})", f"LANE - {k}", lambda lane: lane.number - k),
            (f"ShuffleDown({{}}, {k})", f"LANE + {k}", lambda lane: lane.number + k),
            (f"Rotate({{}}, {k})", f"(LANE + {k}) % SIZE", lambda lane: (lane.number + k) % size),
            (
                f"ClusteredRotate({{}}, {k}, {cluster})",
                f"LANE - LANE % {cluster} + (LANE + {k}) % {cluster}",
                lambda lane: lane.number & -cluster | (lane.number + k) % cluster,
            ),
        ]
        if size >= 4:
            side, flips = self.chance.choice([("Horizontal", 1), ("Vertical", 2), ("Diagonal", 3)])
            choices += [
                (
                    f"QuadBroadcast({{}}, {corner})",
                    f"LANE & ~3 | {corner}",
                    lambda lane: lane.number & ~3 | corner,
                ),
                (f"QuadSwap{side}({{}})", f"LANE ^ {flips}", lambda lane: lane.number ^ flips),
            ]
        call, source, source_of = self.chance.choice(choices)

        def results_of(lanes, values):
            held = {lane.number: each for lane, each in zip(lanes, values, strict=True)}
            return [held.get(source_of(lane), 0) for lane in lanes]

        read = self.typed(number, f"subgroup{call}", results_of)
        return _Piece(f"if_present({source}, {read.text})", read.run)

    def vote(self):
        condition = self.condition(self.plain())
        name = self.chance.choice(["Any", "All", "AllEqual", "Elect"])
        if name == "Elect":
            return _Piece("uint(subgroupElect())", lambda lanes: [int(each is lanes[0]) for each in lanes])
        if name == "AllEqual":
            number, word = self.chance.choice(_NUMBERS), self.plain()
            return _Piece(
                f"uint(subgroupAllEqual({number.scalar}({number.made.format(word.text)})))",
                lambda lanes: [int(len(set(map(number.make, word.run(lanes)))) == 1)] * len(lanes),
            )
        decide = any if name == "Any" else all
        return _Piece(
            f"uint(subgroup{name}({condition.text}))",
            lambda lanes: [int(decide(condition.run(lanes)))] * len(lanes),
        )

    def ballot(self):
        condition, last = self.condition(self.plain()), self.size - 1
        text, word_of = self.chance.choice(
            [
                ("digest({})", lambda bits, _: _digest(bits)),
                ("subgroupBallotBitCount({})", lambda bits, _: bits.bit_count()),
                ("subgroupBallotInclusiveBitCount({})", lambda bits, own: (bits % (2 << own)).bit_count()),
                ("subgroupBallotExclusiveBitCount({})", lambda bits, own: (bits % (1 << own)).bit_count()),
                (
                    "subgroupBallotFindMSB({} | uvec4(1, 0, 0, 0))",
                    lambda bits, _: (bits | 1).bit_length() - 1,
                ),
                ("subgroupBallotFindLSB({} | gl_SubgroupGeMask)", lambda bits, own: _lowest(bits | 1 << own)),
                ("uint(subgroupInverseBallot({}))", lambda bits, own: bits >> own & 1),
                (
                    "uint(subgroupBallotBitExtract({}, SIZE - 1 - LANE))",
                    lambda bits, own: bits >> last - own & 1,
                ),
            ]
        )

        def run(lanes):
            bits = _ballot(lanes, condition.run(lanes))
            return [word_of(bits, lane.number) for lane in lanes]

        return _Piece(text.format(f"subgroupBallot({condition.text})"), run)

    def mask(self):
        name = self.chance.choice(["Eq", "Ge", "Gt", "Le", "Lt"])
        holds = getattr(operator, name.lower())
        return _each(
            f"digest(gl_Subgroup{name}Mask)",
            lambda lane: _digest(sum([1 << each for each in range(self.size) if holds(each, lane.number)])),
        )


def _lowest(bits):
    return (bits & -bits).bit_length() - 1


def _staying(lanes):
    return [each for each in lanes if not each.left_by]


def _land(lanes, jump):
    for each in lanes:
        each.left_by = "" if each.left_by == jump else each.left_by


def _where(condition, lanes):
    return [lane for lane, holds in zip(lanes, condition.run(lanes), strict=True) if holds]


class _Program(_Expressions):
    """`functions` end with the program's own. Each takes `x` and `y` by reference."""

    def __init__(self, seed, size, count, leave):
        super().__init__(random.Random(seed), size, count)
        self.functions, self.loops = [], 0
        for number, budget in enumerate([2] * self.chance.randint(0, 1) + [self.chance.randint(3, 8)]):
            self.budget, self.leave = budget, "return;" if budget == 2 else leave
            self.functions.append((f"p{seed}_{number}", self.block(0, ["return"], 2)))

    def block(self, depth, jumps, least=1):
        statements = [self.statement(depth, jumps) for _ in range(self.chance.randint(least, 3))]

        def run(lanes):
            for each in statements:
                each.run(_staying(lanes))

        return _Piece("{ " + "\n".join([each.text for each in statements]) + " }", run)

    def statement(self, depth, jumps):
        self.budget -= 1
        roll = self.chance.random()
        if roll < 0.45 and self.budget > 0 and depth < 3:
            nested = self.chance.choice([self.selection, self.selection, self.switch, self.loop, self.loop])
            return nested(depth + 1, jumps)
        if roll < 0.6 and self.chance.random() < 0.3 + 0.3 * depth:
            return self.jump(self.chance.choice(jumps))
        if roll < 0.66 and self.functions:
            return self.call(*self.functions[0])
        # lavapipe abandons a subgroup that meets more of its barriers than the others do.
        return self.trade() if roll > 0.96 and self.size != LAVAPIPE_SIZE else self.assignment()

    def deciding(self):
        return self.chance.choice([self.plain, self.plain, self.plain, self.uniform, self.collective])()

    def assignment(self):
        name, word = self.chance.choice("xy"), self.collective()

        def run(lanes):
            for lane, result in zip(lanes, word.run(lanes), strict=True):
                setattr(lane, name, getattr(lane, name) * 5 + result & _ONES)

        return _Piece(f"{name} = {name} * 5 + {word.text};", run)

    def trade(self):
        """Through workgroup memory, with the next lane that is present, or else with itself."""

        def run(lanes):
            for lane, other in zip(lanes, lanes[1:] + lanes[-1:], strict=True):
                lane.y = lane.y + other.x & _ONES

        return _Piece(
            """{ uvec4 later = subgroupBallot(true) & gl_SubgroupGtMask; board[ID] = x; subgroupBarrier();
            y += board[later == uvec4(0) ? ID : ID - LANE + subgroupBallotFindLSB(later)];
            subgroupBarrier(); }""",
            run,
        )

    def call(self, name, body):
        def run(lanes):
            body.run(lanes)
            _land(lanes, "return")

        return _Piece(f"{name}(x, y);", run)

    def jump(self, keyword):
        condition = self.condition(self.deciding())

        def run(lanes):
            for each in _where(condition, lanes):
                each.left_by = keyword

        return _Piece(f"if ({condition.text}) {self.leave if keyword == 'return' else keyword + ';'}", run)

    def selection(self, depth, jumps):
        condition = self.condition(self.deciding())
        arms = [self.block(depth, jumps) for _ in range(self.chance.randint(1, 2))]

        def run(lanes):
            chosen = _where(condition, lanes)
            for arm, taking in zip(
                arms, [chosen, [each for each in lanes if each not in chosen]], strict=False
            ):
                arm.run(taking)

        return _Piece(f"if ({condition.text}) " + " else ".join([each.text for each in arms]), run)

    def switch(self, depth, jumps):
        """No case falls through or has two values, where Vulkan leaves open who meets."""
        selector = self.deciding()
        cases = {each: self.block(depth, [*jumps, "break"]) for each in self.chance.sample(range(3), 2)}

        def run(lanes):
            words = selector.run(lanes)
            for case, body in cases.items():
                body.run([lane for lane, word in zip(lanes, words, strict=True) if word % 3 == case])
            _land(lanes, "break")

        text = " ".join([f"case {case}: {body.text} break;" for case, body in cases.items()])
        return _Piece(f"switch ({selector.text} % 3) {{ {text} }}", run)

    def loop(self, depth, jumps):
        self.loops += 1
        i, limit = (
            f"i{self.loops}",
            self.chance.choice([self.deciding(), self.deciding(), _each("2", lambda _: 2)]),
        )
        body = self.block(depth, [*jumps, "break", "continue", "continue"])

        def run(lanes):
            inside, rounds = lanes, 0
            while inside := [
                lane for lane, end in zip(inside, limit.run(inside), strict=True) if rounds < end % 4
            ]:
                body.run(inside)
                _land(inside, "continue")
                inside, rounds = _staying(inside), rounds + 1
            _land(lanes, "break")

        return _Piece(f"for (uint {i} = 0; {i} < {limit.text} % 4; {i}++) {body.text}", run)


class Batch:
    """Several programs in one kernel. The last stands in `main`, so that its returns end the invocation."""

    def __init__(self, seeds, size, sides, is_overridden=False):
        self.size, self.count = size, sides[0] * sides[1]
        count, last = self.count, len(seeds) - 1
        keep = [f"data[{count * number} + ID] = x * 31 + y;" for number in range(len(seeds))]
        leaves = ["return;"] * last + [f"{{ {keep[last]} return; }}"]
        self.programs = [
            _Program(seed, size, count, leave) for seed, leave in zip(seeds, leaves, strict=True)
        ]
        chance = random.Random(seeds[0])
        self.words = [chance.getrandbits(32) for _ in range(count * len(seeds))]
        functions = [each for program in self.programs for each in program.functions][:-1]
        runs = [f"{each.functions[-1][0]}(x, y);" for each in self.programs[:last]]
        runs.append(self.programs[last].functions[-1][1].text)
        override = ", local_size_x_id = 0" * is_overridden
        lines = [
            "#version 460",
            *[f"#extension {each} : require" for each in _EXTENSIONS],
            f"layout(local_size_x = {sides[0]}, local_size_y = {sides[1]}{override}) in;",
            _HEAD.replace("COUNT", str(count)),
            *[f"void {name}(inout uint x, inout uint y) {body.text}" for name, body in functions],
            "void main() { uint x, y;",
            *[f"x = data[{count * n} + ID]; y = ~x / 7; {run} {keep[n]}" for n, run in enumerate(runs)],
            "}",
        ]
        self.source = "\n".join(lines)
        self.spirv = tools.compile_glsl.__wrapped__(self.source, "comp", "vulkan1.2")

    def modelled(self):
        words, results = iter(self.words), []
        for program in self.programs:
            own = [next(words) for _ in range(self.count)]
            lanes = [_Lane(each, each % self.size, x, (x ^ _ONES) // 7) for each, x in enumerate(own)]
            for first in range(0, self.count, self.size):
                program.functions[-1][1].run(lanes[first : first + self.size])
            results += [each.x * 31 + each.y & _ONES for each in lanes]
        return results

    def emulated(self, level):
        options = spirvkit.Options(level=level, emit="wgsl", subgroup_size=self.size)
        return dawn.run_compute(spirvkit.optimize(self.spirv, options).data.decode(), self.words, length=0)

    def assert_equal(self, seeds, found, expected):
        wrong = {seeds[at // self.count] for at, word in enumerate(expected) if found[at] != word}
        assert not wrong, f"programs {sorted(wrong)} differ, in subgroups of {self.size} out of {self.count}"


def _level(chance):
    return chance.choice(["O0", "O", "O", "Os"])


def assert_agrees_with_vulkan(seeds):
    chance = random.Random(seeds[0])
    batch = Batch(seeds, LAVAPIPE_SIZE, (chance.choice([8, 16, 20, 40]), 1), chance.random() < 0.3)
    expected = running.run_compute(batch.spirv, batch.words, length=0)
    found = batch.emulated(_level(chance))
    if found != expected and found == batch.modelled():
        # Now and then lavapipe's answer depends on the form of the code, and we are held to its other one.
        expected = running.run_compute(spirvkit.optimize(batch.spirv).data, batch.words, length=0)
    batch.assert_equal(seeds, found, expected)


def assert_agrees_with_model(seeds, size=None):
    chance = random.Random(seeds[0])
    size = size or chance.choice([1, 2, 4, 16, 32, 32, 64, 128])
    sides = chance.choice([(size, 1), (size, 2), (max(size // 2, 1), 3), (size + 3, 1)])
    batch = Batch(seeds, size, sides, chance.random() < 0.3)
    batch.assert_equal(seeds, batch.emulated(_level(chance)), batch.modelled())
