"""Random calls of the builder, with arguments of any type. A call may raise UsageError, and is then skipped.

Each value that is made comes with what a model in numpy computes for it, or None where there is no model.
"""

import operator
import random

import numpy as np

import spirvkit
from spirvkit import UsageError, build
from spirvkit._internal.tools.building import built_ins, collectives, math
from spirvkit.build import (
    ModuleBuilder,
    Place,
    Value,
    array,
    boolean,
    f32,
    i32,
    matrix,
    pointer,
    struct,
    u32,
    vector,
)
from support.running import run_compute
from support.tools import validate

SCALARS = {
    getattr(build, f"{k}{n}"): np.dtype(f"{k}{n // 8}")
    for k in "uif"
    for n in (8, 16, 32, 64)
    if k + str(n) != "f8"
}
SCALARS[boolean] = np.dtype(bool)
BINARY = [
    operator.add,
    operator.sub,
    operator.mul,
    operator.and_,
    operator.or_,
    operator.xor,
    operator.matmul,
]
BINARY += [operator.lt, operator.ge, operator.eq, operator.ne]
MODELS = {"min": np.minimum, "max": np.maximum, "abs": np.abs, "floor": np.floor, "transpose": np.transpose}
JUNK = [
    None,
    -1,
    0,
    1,
    2,
    7,
    0.5,
    True,
    "x",
    "zyx",
    "xw",
    (1, 0),
    slice(1, 3),
    slice(0, 0),
    [1, 2],
    int,
    1 << 40,
]
RAW = [
    "OuterProduct",
    "ControlBarrier",
    "MemoryBarrier",
    "AtomicIAdd",
    "GlslFMax",
    "DPdx",
    "CompositeExtract",
]
WORDS = 400


class Program:
    def __init__(self, seed, stage):
        self.chance = random.Random(seed)
        self.module = module = ModuleBuilder()
        self.f = getattr(module, stage)("main")
        self.is_modelled = stage == "compute" and seed % 2 == 0
        self.io = module.storage_buffer(array(u32), binding=0)
        self.inputs = [self.chance.randrange(9) for _ in range(4)]
        self.values = [(self.f.load(self.io[n]), np.uint32(each)) for n, each in enumerate(self.inputs)]
        self.places, self.handles = [], []
        steps = [self.convert, self.construct, self.binary, self.binary, self.index, self.function]
        steps += [self.through_memory, self.choose]
        if not self.is_modelled:
            steps += [self.declare, self.declare, self.access, self.anything, self.anything, self.anything]
        with np.errstate(all="ignore"):
            for _ in range(150):
                try:
                    self.keep(*self.chance.choice(steps)())
                except UsageError:
                    continue

    def keep(self, value, model=None):
        if isinstance(value, Value) and value.type != build.void:
            # Small whole floats are exact in every width, whatever the order of the operations.
            is_exact = model is not None and (model.dtype.kind != "f" or np.all(abs(model) < 30))
            self.values.append((value, model if is_exact else None))
        elif isinstance(value, Place):
            self.places.append(value)

    def pick(self, like=None):
        alike = [each for each in self.values if like is not None and each[0].type == like.type]
        return self.chance.choice(alike if alike and self.chance.random() < 0.8 else self.values[-25:])

    def type(self, depth=0):
        scalar, size = self.chance.choice([*SCALARS, f32, f32, f32, u32, i32]), self.chance.randint(2, 4)
        match self.chance.randrange(4 if depth > 1 else 7):
            case 0 | 1:
                return scalar
            case 2 | 3:
                return vector(scalar, size)
            case 4:
                return matrix(self.chance.choice([f32, scalar]), size, self.chance.randint(2, 4))
            case 5:
                return array(self.type(depth + 1), size, spec_id=self.chance.choice([None, None, size]))
        return struct(x=self.type(depth + 1), other=self.type(depth + 1))

    def convert(self):
        (value, model), scalar = self.pick(), self.chance.choice([*SCALARS, f32, f32])
        converted = self.f.convert(
            value, vector(scalar, value.type.lanes) if value.type.lanes > 1 else scalar
        )
        is_undefined = model is None or (
            model.dtype.kind == "f" and SCALARS[scalar].kind == "u" and np.any(model < 0)
        )
        return converted, None if is_undefined else model.astype(SCALARS[scalar])

    def construct(self):
        first, _ = self.pick()
        parts = [self.pick(first) for _ in range(self.chance.randint(2, 4))]
        if first.type.lanes > 1 and self.chance.random() < 0.6:
            whole, join = matrix(first.type.scalar, len(parts), first.type.lanes), np.stack
        else:
            whole, join = vector(first.type.scalar, sum(each.type.lanes for each, _ in parts)), np.hstack
        built = self.f.construct(whole, *[each for each, _ in parts])
        return built, None if any(each is None for _, each in parts) else join([each for _, each in parts])

    def binary(self):
        (a, x), action = self.pick(), self.chance.choice(BINARY)
        b, y = self.pick(None if action is operator.matmul else a)
        result = action(a, b)
        if x is None or y is None:
            return result, None
        return result, y @ x if action is operator.matmul else action(x, y)  # the model's rows are columns

    def index(self):
        (value, model), key = (
            self.pick(),
            self.chance.choice([0, 1, 3, "yx", "zzx", "w", (1, 1), slice(1, 3), slice(None, None, -1)]),
        )
        part = value[key]
        if model is None:
            return part, None
        found = model[
            ["xyzw".index(each) for each in key]
            if isinstance(key, str)
            else list(key)
            if isinstance(key, tuple)
            else key
        ]
        return part, found[0] if found.shape == (1,) else found

    def function(self):
        name = self.chance.choice([*MODELS] if self.is_modelled else [*math._FUNCTIONS])
        first = self.pick()
        given = [first, *[self.pick(first[0]) for _ in range(self.chance.choice([0, 0, 1, 1, 2]))]]
        result = self.f.math(name, *[each for each, _ in given])
        models = [each for _, each in given]
        return result, MODELS[name](*models) if name in MODELS and all(
            m is not None for m in models
        ) else None

    def through_memory(self):
        """A helper exchanges two places, of which one is a member of a struct in any kind of memory."""
        (a, x), module, f = self.pick(), self.module, self.f
        b, y = self.pick(a)
        holder = struct(before=build.u8, x=a.type)
        place = self.chance.choice(
            [
                lambda: f.local(holder),
                lambda: module.shared(holder),
                lambda: module.private("held", holder),
                lambda: module.storage_buffer(holder, binding=self.chance.randint(1, 3)),
            ]
        )()["x"]
        swap = module.function("swap", [pointer(a.type)] * 2, None)
        first, second = swap.parameters
        kept = swap.load(first)
        swap.store(first, swap.load(second))
        swap.store(second, kept)
        other = f.local(a.type, b)
        f.store(place, a)
        f.call(swap, place, other)
        self.keep(f.load(other), x)
        return f.load(place), y

    def choose(self):
        (a, x), (c, z) = self.pick(), self.pick()
        b, y = self.pick(a)
        test, result = c != 0, self.f.local(a.type, b)
        with self.f.when(test):
            self.f.store(result, a)
        return self.f.load(result), None if z is None else x if z != 0 else y

    def declare(self):
        module, chance, at = self.module, self.chance, {"binding": len(self.handles) + len(self.places) + 4}
        view = chance.choice(
            ["1d", "2d", "2d", "2d", "2d-array", "3d", "cube", "cube-array", "2d-multisampled"]
        )
        made = chance.choice(
            [
                lambda: module.built_in(
                    chance.choice([*built_ins.BUILT_INS]), output=chance.choice([None, None, True, False])
                ),
                lambda: module.input(self.type(), location=chance.randrange(60)),
                lambda: module.output(self.type(), location=chance.randrange(60)),
                lambda: module.shared(self.type()),
                lambda: module.uniform_buffer(self.type(), **at),
                lambda: module.storage_buffer(self.type(), **at),
                lambda: module.texture(
                    view, chance.choice([f32, f32, i32]), depth=chance.random() < 0.3, **at
                ),
                lambda: module.storage_image(chance.choice(["rgba8", "r32ui", "rg16f"]), view, **at),
            ]
        )()
        if not isinstance(made, Place):
            self.handles.append(made)
        return (made,)

    def access(self):
        f, chance = self.f, self.chance
        if self.handles and chance.random() < 0.5:
            image, sampler = chance.choice(self.handles), self.module.sampler(binding=99)
            options = chance.choice(
                [{}, {}, {"level": 1}, {"offset": 1}, {"compare": 0.5}, {"bias": 1}, {"gradients": (1, 1)}]
            )
            return chance.choice(
                [
                    lambda: f.sample(image, sampler, 0.5, **options),
                    lambda: f.gather(
                        image, sampler, 0.5, compare=options.get("compare"), offset=options.get("offset")
                    ),
                    lambda: f.fetch(image, 1, level=options.get("level")),
                    lambda: f.write(image, 1, 1),
                    lambda: f.atomic("add", f.texel(image, 0), 1),
                    lambda: f.size(image),
                    lambda: f.levels(image),
                ]
            )(), None
        place = chance.choice(self.places or [self.io])
        if chance.random() < 0.3:
            return (place[chance.choice([*JUNK, self.pick()[0]])],)
        value = f.load(place)
        self.keep(value)
        return (f.store(place, self.pick(value)[0]),)

    def anything(self):
        f, chance = self.f, self.chance
        pools = [JUNK, [self.pick()[0]], [self.pick()[0]], self.places or JUNK, self.handles or JUNK]
        a, b, c = (chance.choice(chance.choice(pools)) for _ in range(3))
        some, of = [a, b, c][: chance.randint(0, 3)], chance.choice([self.type(), None, f32, u32])
        subgroup = chance.choice([*collectives._REDUCTIONS, *collectives._EXCHANGES])
        return chance.choice(
            [
                lambda: f.atomic(
                    chance.choice([*collectives._ATOMICS]), chance.choice([a, self.io[5]]), *some[1:]
                ),
                lambda: f.subgroup(subgroup, *some[:2], scan=chance.choice([None, None, "inclusive"])),
                lambda: f.barrier(
                    chance.choice(["shared", "storage", "images", a]), wait=chance.random() < 0.5
                ),
                lambda: f.instruction(chance.choice(RAW), of, *some),
                lambda: f.printf(chance.choice(["%u", "%f", "%v2i", a]), b),
                lambda: f.bitcast(a, of),
                lambda: f.select(a, b, c),
                lambda: f.construct(of, *some),
                lambda: f.constant(of, a),
                lambda: f.local(of, a),
                lambda: f.store(a, b),
                lambda: f.length(a),
                lambda: f.call(a, b),
                lambda: f.interpolate(a),
                lambda: f.fetch(a, b),
                lambda: f.sample(a, b, c),
                lambda: self.pick()[0][a],
            ]
        )(), None

    def record(self):
        """Stores each number that has a model, and gives the words that must be there."""
        expected, pending = list(self.inputs), [each for each in self.values if each[1] is not None]
        for value, model in pending:
            if model.shape:
                pending += zip(value, model, strict=True)
            elif len(expected) < WORDS:
                whole = self.f.convert(value, i32) if model.dtype.kind == "f" else value
                self.f.store(self.io[len(expected)], self.f.convert(whole, u32))
                expected.append(int(model) % 2**32)
        return expected


def check(seed):
    """How many numbers were compared with the model; None if the builder refused the whole program."""
    program = Program(seed, ("compute", "compute", "compute", "vertex", "compute", "fragment")[seed % 6])
    expected = program.record()
    try:
        built = program.module.to_bytes()
    except UsageError:
        return None
    for level in ("O0", "O"):
        spirv = spirvkit.optimize(built, spirvkit.Options(level=level)).data
        validate(spirv)
        if program.is_modelled:
            found = run_compute(spirv, program.inputs, length=WORDS)[: len(expected)]
            assert found == expected, f"seed {seed} at -{level}"
    return len(expected) * program.is_modelled


def assert_agrees(seeds):
    assert sum(check(seed) or 0 for seed in seeds) > 0
