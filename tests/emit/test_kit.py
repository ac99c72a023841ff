"""The kit for emitting code, by what its shaders compute on the driver."""

import struct

import pytest

from spirvkit._internal import emit
from spirvkit._internal.analysis.descriptors import bind
from spirvkit._internal.emit import BOOL, F32, I32, U32, Loop, glsl, select, vector, when
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.ir.core import Decoration
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import BuiltIn, Capability, ExecutionMode, ExecutionModel, StorageClass
from support.running import run_compute
from support.tools import validate


class Kernel:
    """An empty compute shader, with a buffer of words."""

    def __init__(self, invocations=1):
        self.module = module = Module()
        module.require(Capability.Shader)
        self.main = emit.define(module, "main", lambda code: None)
        self.main.execution_modes = (Decoration(ExecutionMode.LocalSize, (invocations, 1, 1)),)
        self.entry_point = EntryPoint(ExecutionModel.GLCompute, self.main, "main", [])
        module.entry_points.append(self.entry_point)
        block = emit.block_type(module, "Io", {"words": module.array_type(module.uint_type(), None, 4)})
        self.buffer = module.variable(StorageClass.StorageBuffer, block)
        bind(self.buffer, (0, 0))

    def words(self, code):
        return code.place(self.buffer)["words"]

    def run(self, words=()):
        spirv = write(self.module)
        validate(spirv)
        return run_compute(spirv, words)


def computed(body, *given):
    """The lanes of what `body` makes of these words, as signed numbers or floats."""
    kernel = Kernel()
    with emit.prologue(kernel.module, kernel.main) as code:
        words = kernel.words(code)
        result = body(*[words[at].load() for at in range(len(given))])
        for at, lane in enumerate(result):
            words[at].store(lane.to(U32) if lane.kind == "bool" else lane.bitcast(U32))
    data = struct.pack(f"{result.lanes}I", *kernel.run(given)[: result.lanes])
    return list(struct.unpack(f"{result.lanes}{'f' if result.kind == 'f' else 'i'}", data))


def narrowed(a, kind):
    a.code.module.require(Capability.Int16)
    return a.to(emit.Scalar(kind, 16))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (lambda a, b: vector(a + b, 10 - b, a * 2, 20 / b), [-5, 7, -16, 6]),
        (lambda a, b: vector(a >> 28, a.signed >> 1, 1 << b, ~a & 5 | 8), [15, -4, 8, 13]),
        (lambda a, b: vector(a < b, a.signed < b, a.to(I32) < 0, b != 3), [0, 1, 1, 0]),
        (lambda a, b: vector(glsl.min(a, b), glsl.min(a.signed, b), abs(a.signed)), [3, -8, 8]),
        (lambda a, b: b * vector(a, b, 1) + [1, 2, 3], [-23, 11, 6]),
        (lambda a, b: select(b == 3, vector(a, b), 0), [-8, 3]),
        (lambda a, b: select(vector(a, b) > 3, 0.5, 2), [0.5, 2]),
        (lambda a, b: glsl.floor(vector(a.signed.to(F32), b.to(F32)) / 2), [-4, 1]),
        (lambda a, b: vector(a, b, 5, 6).swizzle(3, 1, 0)[1:].resized(3), [3, -8, 0]),
        (lambda a, b: vector(vector(4, 5, a, 7)[b], vector(a, b)[-1]).with_part(1, 9), [7, 9]),
        (lambda a, b: vector(a, b, 9).map(lambda lane: lane + 1).fold(op.IAdd), [7]),
        (lambda a, b: vector(narrowed(a, "i").to(I32), narrowed(a, "u").to(I32)), [-8, 0xFFF8]),
        (
            lambda a, b: vector(glsl.any(vector(a, b) == 3), glsl.all(vector(a, b) == 3), a.to(BOOL)),
            [1, 0, 1],
        ),
    ],
)
def test_operators(body, expected):
    assert computed(body, -8, 3) == expected


def test_python_cannot_branch_on_a_value():
    with pytest.raises(TypeError, match="not known until"):
        computed(lambda a: a if a == 0 else a + 1, 0)


@pytest.mark.parametrize(("given", "expected"), [(0, [1, 0, 10, 7]), (1, [2, 0, 11, 9]), (5, [2, 6, 50, 9])])
def test_selections(given, expected):
    def body(a):
        local = a.code.local(U32, first=0)
        with when(a == 0) as branch:
            local.store(1)
            branch.otherwise()
            local.store(2)
        cases = {0: lambda: a + 10, 1: lambda: emit.choose(a == 1, lambda: a + 10, lambda: a)}
        return vector(
            local.load(),
            emit.only_if(a > 1, lambda: a + 1),
            emit.switch(a, cases, lambda: a * 10),
            emit.choose(a == 0, lambda: a.like(7), lambda: a.like(9)),
        )

    assert computed(body, given) == expected


def test_loops_carry_values_and_can_be_left():
    def body(a):
        with Loop(a.code, a, 0) as loop:
            rest, count = loop.carried
            loop.only_while(rest != 0)
            with when(rest == 5):
                loop.leave()
            loop.carry(rest >> 1, count + 1)
        total = a.code.local(U32, first=0)
        with emit.counted_loop(a.like(0), 4) as row, emit.counted_loop(row, 6, 2) as column:
            total.store(total.load() + column)
        return vector(rest, count, total.load(), emit.repeat(a, lambda old: (old + 7, old < 50)))

    assert computed(body, 40) == [5, 3, 29, 61]


def test_a_helper_is_defined_once_for_each_type():
    def halve(code, number):
        with when(number == 0):
            code.ret(number.like(9))
        return number / 2

    def body(a):
        helper, code = emit.Helper("halve", halve), a.code
        result = vector(helper(code, number=a), helper(code, number=a - 7))
        assert helper(code, number=a.to(F32)).kind == "f"
        assert [each.name for each in code.module.functions] == ["main", "halve", "halve"]
        return result

    assert computed(body, 7) == [3, 9]


def test_a_workgroup_counts_itself_between_a_prologue_and_an_epilogue():
    kernel = Kernel(4)
    module = kernel.module
    counts = module.variable(StorageClass.Workgroup, module.array_type(module.uint_type(), 6))
    for code in emit.epilogues(module, kernel.main):
        own = emit.built_in(code, kernel.entry_point, BuiltIn.LocalInvocationIndex)
        code.place(counts)[5].atomic(op.AtomicIAdd, own + 1)
        code.barrier()
        with when(own == 3):
            words = kernel.words(code)
            words[0].store(code.place(counts)[5].load())
            words[1].store(words.length())
    with emit.prologue(module, kernel.main) as code:
        own = emit.built_in(code, kernel.entry_point, BuiltIn.LocalInvocationIndex)
        code.place(counts)[own + 2].store(99)
        code.barrier()
        emit.zero_together(code.place(counts), own, code.value(4))
        code.barrier()
    assert len(kernel.entry_point.interface) == 1
    assert kernel.run()[:2] == [10, 16]
