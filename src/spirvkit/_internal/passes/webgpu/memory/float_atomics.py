"""Do atomic operations on floats by their bits, since WGSL's atomics are integers.

The variable becomes plain words. A sum, minimum or maximum is tried until no other invocation gets between.

    atomicAdd(total, x)     =>     seen = atomicLoad(word);
                                   while (atomicCompSwap(word, seen, bits(float(seen) + x)) != seen) ...
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.pointers import root_of
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.check.webgpu.refusal import refusal
from spirvkit._internal.context import Context
from spirvkit._internal.emit import U32, Code, Value, repeat, replace
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.layout.buffers import Buffer, trace_buffers
from spirvkit._internal.passes.legalize.layout.to_words import to_words
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.families import ATOMICS, FLOAT_ATOMICS

_OPERATIONS: Final = {
    op.AtomicFAddEXT: op.FAdd,
    op.AtomicFMinEXT: op.GlslNMin,
    op.AtomicFMaxEXT: op.GlslNMax,
    op.AtomicSMin: op.GlslSMin,
    op.AtomicSMax: op.GlslSMax,
    op.AtomicUMin: op.GlslUMin,
    op.AtomicUMax: op.GlslUMax,
}


def lower_float_atomics(module: Module, context: Context) -> bool:
    atomics = [
        each for each in find(module, ATOMICS | FLOAT_ATOMICS) if each.pointer.type.pointee.op != op.TypeInt
    ]
    if not atomics:
        return False
    variables = [Buffer(each) for each in dict.fromkeys([root_of(each.pointer) for each in atomics])]
    compute_on_bits(module, atomics)
    trace_buffers(module, variables)
    to_words(module, context, [[each] for each in variables], "it has atomics on floats")
    return True


def compute_on_bits(module: Module, accesses: list[Instruction]) -> None:
    """Leave only those atomics on floats that move bits. Their memory must then be flattened."""
    for each in accesses:
        held = each.pointer.type.pointee if effects.is_atomic(each.op) else None
        if held is not None and (held.op not in (op.TypeInt, op.TypeFloat) or held.width != 32):
            raise refusal("atomic-type", each, "atomics on numbers of this type", "use 32-bit numbers")
    replace(module, [each for each in accesses if each.op in FLOAT_ATOMICS], by_exchange)


def by_exchange(code: Code, atomic: Instruction) -> Value:
    """The loop compares bits, which a NaN cannot upset."""
    place, word = code.place(atomic.pointer), atomic.type if atomic.type.op == op.TypeInt else U32

    def attempt(seen: Value) -> tuple[Value, Value]:
        wanted = seen.bitcast(atomic.type).apply(_OPERATIONS[atomic.op], atomic.operands[-1])
        found = place.atomic(op.AtomicCompareExchange, wanted.bitcast(word), seen, held=word)
        return found, found != seen

    return repeat(place.atomic(op.AtomicLoad, held=word), attempt).bitcast(atomic.type)
