"""Keep front ends from evaluating what would make them refuse the module.

WGSL evaluates an expression of constants and overrides early, and an overflow, a NaN or an argument out of
range is then an error, even in code that never runs. SPIR-V only leaves such a result undefined. So the
constant takes a detour through a variable, which the driver's optimizer removes again.

    %r = OpUDiv %uint %a %zero     =>     OpStore %local %zero
                                          %r = OpUDiv %uint %a (OpLoad %uint %local)

In WGSL text the detour is a function, as in `a / at_runtime(0u)`, since Firefox sees through a `let`. There
the operations that cannot fail are left alone, and their results are evaluated early too.
"""

from __future__ import annotations

from spirvkit._internal.context import Context
from spirvkit._internal.emit import Code, Helper, Value, replace
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.arithmetic.early_evaluation import Risks


def hide_constant_operands(module: Module, context: Context) -> bool:
    is_text = context.target.is_text
    positions = Risks(module, is_text).positions
    locals_: dict[tuple[Function, Instruction], Instruction] = {}
    at_runtime = Helper("at_runtime", lambda code, value: value)

    def detour(code: Code, value: Instruction) -> Value:
        if is_text:
            return at_runtime(code, value=code.value(value))
        key = (code.builder.function, value.type)
        if key not in locals_:
            locals_[key] = code.builder.local(value.type)
        code.place(locals_[key]).store(value)
        return code.place(locals_[key]).load()

    def hide(code: Code, instruction: Instruction) -> Instruction:
        for position in positions[instruction]:
            instruction.operands[position] = detour(code, instruction.operands[position]).instruction
        return instruction

    return replace(module, positions, hide)
