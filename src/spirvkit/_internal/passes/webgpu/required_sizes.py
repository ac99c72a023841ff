"""Give each kernel of clspv the workgroup size that its reflection requires.

    PropertyRequiredWorkgroupSize %sum 4 1 1        =>      OpExecutionMode %sum LocalSize 4 1 1

clspv's own runtime sets the size through specialization constants, which all kernels share and which
default to 1. A WebGPU host never sees the reflection.
"""

from spirvkit._internal.analysis import calls
from spirvkit._internal.analysis.workgroup_size import kernels, size_constants
from spirvkit._internal.context import Context
from spirvkit._internal.edit import clspv
from spirvkit._internal.edit.inlining import Inliner
from spirvkit._internal.edit.workgroup_size import is_fixed, move_size_to_modes, set_size
from spirvkit._internal.ir.core import Decoration, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import ExecutionMode


def honour_required_sizes(module: Module, context: Context) -> bool:
    required = clspv.required_sizes(module)
    shared = size_constants(module) if required else []
    if not shared:
        return False
    size = shared[0]
    move_size_to_modes(module, size)
    module.resolve()
    inliner = Inliner(module, lambda call: True)  # kernels may share a function that reads the size
    for function in calls.callees_first(module):
        inliner.expand(function)
    for kernel in kernels(module):
        if kernel in required:
            _fix_size(module, kernel, size.resolved().operands, required[kernel])
    return True


def _fix_size(module: Module, kernel: Function, sides: list[Instruction], values: list[int]) -> None:
    set_size(kernel, Decoration(ExecutionMode.LocalSize, tuple(values)))
    fixed = {
        side: module.constant(side.type, value)
        for side, value in zip(sides, values, strict=True)
        if effects.is_spec_constant(side.op)
    }
    for each in module.globals.copy():
        is_derived = effects.is_spec_constant(each.op) or each.op == op.Variable
        if is_derived and any(operand in fixed for operand in each.operands):
            twin = each.clone()
            twin.operands = [fixed.get(operand, operand) for operand in each.operands]
            if twin.op == op.SpecConstantComposite and is_fixed(twin.operands):
                twin.op = op.ConstantComposite
            fixed[each] = module.declare(twin)
    for each in kernel.instructions():
        each.operands = [fixed.get(operand, operand) for operand in each.operands]
    for block in kernel.blocks:
        block.phi_inputs = {phi: fixed.get(value, value) for phi, value in block.phi_inputs.items()}
