"""Specialization constants of missing types. A narrow one gets 32 bits under the same id, and what is derived
from it is computed in code. One of 64 bits, or one that must be known before the code runs, is frozen.

    layout(constant_id = 1) const uint8_t N = 3;     =>     layout(constant_id = 1) const uint WIDE_N = 3;
                                                            uint8_t N = uint8_t(WIDE_N);  // in each function
"""

from __future__ import annotations

from spirvkit._internal.context import Context
from spirvkit._internal.edit.materialize import compute_spec_operation, materialize
from spirvkit._internal.ir import constants, images
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.freezing import Freezer
from spirvkit._internal.passes.legalize.numbers.debug_records import forget_constants
from spirvkit._internal.passes.legalize.numbers.missing import WIDE_BITS, WORD_BITS, holders
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import Decoration


def convert_spec_constants(module: Module, missing: list[Instruction], context: Context) -> None:
    affected = _affected(module, missing)
    if not affected:
        return
    forget_constants(module, set(affected))
    if not context.target.has_overrides and not context.options.preserve_spec_constants:
        affected = _without_unused(module, affected)
    freezer = Freezer(module)
    for each in affected:
        if each.op == op.SpecConstant and each.type.width == WIDE_BITS:
            freezer.freeze(each, "of 64 bits")
    for each in _needed_early(module, set(affected)):
        freezer.freeze(each, "that gives a size by way of emulated numbers")
    freezer.report(context)
    module.resolve()
    for each in _affected(module, missing):
        if each.op == op.SpecConstant:
            _widen(module, each, context)
    computed = _affected(module, missing)
    materialize(module, computed, compute_spec_operation)
    module.remove_globals(computed)


def _affected(module: Module, missing: list[Instruction]) -> list[Instruction]:
    """The specialization constants that hold missing numbers, or are derived from any."""
    holding = holders(module, missing)
    users: dict[Instruction, list[Instruction]] = {}
    found: list[Instruction] = []
    for each in module.globals:
        if effects.is_spec_constant(each.op):
            for operand in each.operands:
                users.setdefault(operand, []).append(each)
            if any(value.type in holding for value in [each, *each.operands]):
                found.append(each)
    for each in found:
        found += users.pop(each, [])
    return list(dict.fromkeys(found))


def _without_unused(module: Module, affected: list[Instruction]) -> list[Instruction]:
    """Remove those that nothing needs. Vulkan lets the host set an id that is not there."""
    candidates = {each for each in affected if not each.has(Decoration.BuiltIn)}
    users = [each for each in module.globals + module.epilogue if each not in candidates]
    needed: list[Instruction] = []
    for function in module.functions:
        users += function.instructions()
        needed += [operand for mode in function.execution_modes for operand in mode.operands]
        needed += [value for block in function.blocks for value in block.phi_inputs.values()]
    for user in users:
        needed += user.operands + [operand for each in user.decorations for operand in each.operands]
    for each in needed:
        if each in candidates:
            candidates.remove(each)
            needed += each.operands
    module.remove_globals([each for each in affected if each in candidates])
    return [each for each in affected if each not in candidates]


def _needed_early(module: Module, affected: set[Instruction]) -> list[Instruction]:
    """Those that stand where SPIR-V takes only constants."""
    needed = [each for each in module.globals if each.has(Decoration.BuiltIn)]
    for each in module.globals + module.epilogue:
        needed += [operand for decoration in each.decorations for operand in decoration.operands]
        if effects.is_type(each.op) or each.set_name:
            needed += each.operands
    for function in module.functions:
        needed += [operand for mode in function.execution_modes for operand in mode.operands]
        for each in function.instructions():
            if each.op in images.ACCESSES:
                needed += [value for values in images.ImageAccess(each).options.values() for value in values]
            elif op.GroupNonUniformElect <= each.op <= op.GroupNonUniformQuadSwap:
                needed += each.operands[2:]
    return [each for each in needed if each in affected]


def _widen(module: Module, constant: Instruction, context: Context) -> None:
    narrow = constant.type
    if narrow.op == op.TypeFloat:
        bits = constants.float_bits(constants.to_float(constant.bits, narrow.width), WORD_BITS)
        wide = module.intern(op.SpecConstant, module.float_type(), [], (bits,))
    else:
        wide = module.intern(
            op.SpecConstant, module.int_type(WORD_BITS, narrow.signed), [], constant.literals
        )
    wide.name, wide.decorations = constant.name, constant.decorations
    constant.name, constant.decorations = None, ()
    constant.become(op.SpecConstantOp, [wide], (op.FConvert if narrow.op == op.TypeFloat else op.SConvert,))
    spec_id = wide.decoration_value(Decoration.SpecId)
    if spec_id is not None and not context.target.has_overrides:
        message = f"specialization constant {spec_id} now has 32 bits"
        context.report.warn(diagnose("spec-constant-widened", None, message, "give its value in 4 bytes"))
