"""A kit for emitting code that reads like the shader that it makes.

    with prologue(module, entry_point.function) as code:
        own = built_in(code, entry_point, BuiltIn.LocalInvocationIndex)
        total = code.local(F32, "total", 0)
        words = code.place(buffer)["words"]
        with counted_loop(own, words.length(), 64) as at:
            size = abs(words[at].load().bitcast(F32))
            with when(size > 0.5):
                total.store(total.load() + glsl.min(size * 2, 8))
        code.barrier()

Everything is emitted at once, where its `Code` stands, in the order in which Python evaluates it. A Python
number is a constant of the other operand's type, and a scalar serves each lane of a vector. An `Instruction`
may be an operand too, and `Value.instruction` leads back to the IR.
"""

from spirvkit._internal.emit import glsl
from spirvkit._internal.emit.built_ins import built_in, built_in_for, built_in_of, compute_inputs
from spirvkit._internal.emit.code import Code
from spirvkit._internal.emit.flow import Loop, choose, counted_loop, only_if, repeat, switch, when
from spirvkit._internal.emit.functions import Helper, define, epilogues, prologue, replace, replace_opcodes
from spirvkit._internal.emit.memory import block_type, zero_together
from spirvkit._internal.emit.places import Place
from spirvkit._internal.emit.scalars import BOOL, F16, F32, I32, U32, Scalar
from spirvkit._internal.emit.values import Operand, Value, select, vector

__all__ = [  # noqa: RUF022
    "BOOL", "F16", "F32", "I32", "U32", "Scalar",
    "Code", "Operand", "Place", "Value", "glsl", "select", "vector",
    "Loop", "choose", "counted_loop", "only_if", "repeat", "switch", "when",
    "Helper", "define", "epilogues", "prologue", "replace", "replace_opcodes",
    "block_type", "built_in", "built_in_for", "built_in_of", "compute_inputs", "zero_together",
]  # fmt: skip
