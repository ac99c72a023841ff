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
from spirvkit._internal.edit.flow import repeat
from spirvkit._internal.edit.rewriting import rewrite_opcodes
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.layout.buffers import Buffer, trace_buffers
from spirvkit._internal.passes.legalize.layout.to_words import to_words
from spirvkit._internal.passes.webgpu.memory.memory_model import relaxed
from spirvkit._internal.spec import op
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
    for each in atomics:
        held = each.pointer.type.pointee
        if held.op != op.TypeFloat or held.width != 32:
            raise refusal("atomic-type", each, "atomics on numbers of this type", "use 32-bit numbers")
    variables = [Buffer(each) for each in dict.fromkeys([root_of(each.pointer) for each in atomics])]
    rewrite_opcodes(module, FLOAT_ATOMICS, by_exchange)
    trace_buffers(module, variables)
    to_words(module, context, [[each] for each in variables], "it has atomics on floats")
    return True


def by_exchange(builder: Builder, atomic: Instruction) -> Instruction:
    """The loop compares bits, which a NaN cannot upset. Memory of floats must then be flattened."""
    module = builder.module
    pointer, *_, value = atomic.operands
    word = atomic.type if atomic.type.op == op.TypeInt else module.uint_type()

    def attempt(seen: Instruction) -> tuple[Instruction, Instruction]:
        wanted = builder.binary(_OPERATIONS[atomic.op], builder.bitcast(seen, atomic.type), value)
        operands = [*relaxed(module, pointer, 2), builder.bitcast(wanted, word), seen]
        found = builder.emit(op.AtomicCompareExchange, word, operands)
        return found, builder.compare(op.INotEqual, found, seen)

    first = builder.emit(op.AtomicLoad, word, relaxed(module, pointer))
    return builder.bitcast(repeat(builder, first, attempt), atomic.type)
