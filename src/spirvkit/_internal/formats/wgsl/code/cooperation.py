"""What invocations do together: atomics, barriers, and operations of subgroups and quads."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.check.webgpu.refusal import refusal
from spirvkit._internal.formats.wgsl.code.values import Values
from spirvkit._internal.formats.wgsl.syntax import expressions
from spirvkit._internal.formats.wgsl.syntax.expressions import Expression, Variable
from spirvkit._internal.formats.wgsl.syntax.literals import literal
from spirvkit._internal.formats.wgsl.tree.statements import BREAK, Assign, If, Jump, Loop, Statement
from spirvkit._internal.formats.wgsl.types import scalar_name
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import families, op
from spirvkit._internal.spec.enums import GroupOperation, MemorySemantics

_ATOMICS: Final[dict[int, str]] = {
    **dict.fromkeys([op.AtomicIAdd, op.AtomicIIncrement], "atomicAdd"),
    **dict.fromkeys([op.AtomicISub, op.AtomicIDecrement], "atomicSub"),
    **dict.fromkeys([op.AtomicSMin, op.AtomicUMin], "atomicMin"),
    **dict.fromkeys([op.AtomicSMax, op.AtomicUMax], "atomicMax"),
    op.AtomicLoad: "atomicLoad",
    op.AtomicStore: "atomicStore",
    op.AtomicExchange: "atomicExchange",
    op.AtomicAnd: "atomicAnd",
    op.AtomicOr: "atomicOr",
    op.AtomicXor: "atomicXor",
}
_BARRIERS: Final = {
    MemorySemantics.WorkgroupMemory: "workgroupBarrier",
    MemorySemantics.UniformMemory: "storageBarrier",
    MemorySemantics.ImageMemory: "textureBarrier",
}
_REDUCTIONS: Final[dict[int, str]] = {
    **dict.fromkeys([op.GroupNonUniformIAdd, op.GroupNonUniformFAdd], "Add"),
    **dict.fromkeys([op.GroupNonUniformIMul, op.GroupNonUniformFMul], "Mul"),
    **dict.fromkeys(families.GROUP_MINIMA, "Min"),
    **dict.fromkeys(families.GROUP_MAXIMA, "Max"),
    op.GroupNonUniformBitwiseAnd: "And",
    op.GroupNonUniformBitwiseOr: "Or",
    op.GroupNonUniformBitwiseXor: "Xor",
}
_SCANS: Final = {GroupOperation.InclusiveScan: "Inclusive", GroupOperation.ExclusiveScan: "Exclusive"}
_EXCHANGES: Final = {
    op.GroupNonUniformAll: "subgroupAll",
    op.GroupNonUniformAny: "subgroupAny",
    op.GroupNonUniformBallot: "subgroupBallot",
    op.GroupNonUniformBroadcast: "subgroupBroadcast",
    op.GroupNonUniformBroadcastFirst: "subgroupBroadcastFirst",
    op.GroupNonUniformShuffle: "subgroupShuffle",
    op.GroupNonUniformShuffleXor: "subgroupShuffleXor",
    op.GroupNonUniformShuffleUp: "subgroupShuffleUp",
    op.GroupNonUniformShuffleDown: "subgroupShuffleDown",
    op.GroupNonUniformQuadBroadcast: "quadBroadcast",
    op.GroupNonUniformQuadSwap: "quadSwap",
}
_DIRECTIONS: Final = ("X", "Y", "Diagonal")
_ORDERED_AS: Final[dict[int, str]] = {
    **dict.fromkeys([op.AtomicSMin, op.AtomicSMax, op.GroupNonUniformSMin, op.GroupNonUniformSMax], "i32"),
    **dict.fromkeys([op.AtomicUMin, op.AtomicUMax, op.GroupNonUniformUMin, op.GroupNonUniformUMax], "u32"),
}
_FIRST_VALUE: Final = 3  # of an atomic operation, after the pointer, the scope and the semantics


def cooperation(instruction: Instruction, values: Values) -> Expression | None:
    """None for an instruction of another kind."""
    opcode = instruction.op
    if opcode in _ATOMICS:
        return _atomic(instruction, values)
    if opcode == op.ControlBarrier:
        memory = instruction.operands[-1].bits & ~MemorySemantics.AcquireRelease
        return expressions.action(_BARRIERS[memory], [])
    if opcode not in _REDUCTIONS and opcode not in _EXCHANGES:
        return None
    values.scope.extensions.add("subgroups")
    return _reduction(instruction, values) if opcode in _REDUCTIONS else _exchange(instruction, values)


def _atomic(atomic: Instruction, values: Values) -> Expression:
    scalar = scalar_name(atomic.pointer.type.pointee)
    if _ORDERED_AS.get(atomic.op, scalar) != scalar:
        raise refusal(
            "atomic-signedness",
            atomic,
            "atomic minimum or maximum of the other signedness",
            "change the variable's type",
        )
    arguments = [expressions.address(values.of(atomic.pointer)), *values.each(atomic.operands[_FIRST_VALUE:])]
    if atomic.op == op.AtomicIIncrement or atomic.op == op.AtomicIDecrement:
        arguments.append(literal(scalar, [1]))
    return expressions.action(_ATOMICS[atomic.op], arguments)


def compare_exchange(atomic: Instruction, old: Variable, attempt: Variable, values: Values) -> Statement:
    """WGSL's may fail though the value is the expected one, so it is tried until it has a reason."""
    new, expected = [expressions.concrete(each) for each in values.each(atomic.operands[-2:])]
    pointer = expressions.address(values.of(atomic.pointer))
    found = expressions.member(expressions.named(attempt), "old_value")
    has_exchanged = expressions.member(expressions.named(attempt), "exchanged")
    is_settled = expressions.binary(has_exchanged, "||", expressions.binary(found, "!=", expected))
    loop = Loop([])
    loop.body.append(
        Assign.to(attempt, expressions.action("atomicCompareExchangeWeak", [pointer, expected, new]))
    )
    loop.body.append(If(is_settled, [Assign.to(old, found), Jump(BREAK)], []))
    return loop


def _reduction(reduction: Instruction, values: Values) -> Expression:
    scalar = _ORDERED_AS.get(reduction.op, scalar_name(reduction.type))
    function = "subgroup" + _SCANS.get(reduction.literals[0], "") + _REDUCTIONS[reduction.op]
    value = expressions.concrete(values.taken_as(reduction.operands[1], scalar))
    return values.result(expressions.action(function, [value]), scalar, reduction.type)


def _exchange(exchange: Instruction, values: Values) -> Expression:
    _, value, *lanes = exchange.operands
    function, arguments = _EXCHANGES[exchange.op], [expressions.concrete(values.of(value))]
    if exchange.op == op.GroupNonUniformQuadSwap:
        return expressions.action(function + _DIRECTIONS[lanes[0].bits], arguments)
    if exchange.op == op.GroupNonUniformBroadcast and not constants.is_scalar(lanes[0]):
        function = "subgroupShuffle"
    return expressions.action(function, arguments + [values.taken_as(each, "u32") for each in lanes])
