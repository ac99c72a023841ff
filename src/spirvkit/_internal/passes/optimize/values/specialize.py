"""Give specialization constants new defaults and, with `freeze_spec_constants`, make all or some plain.

Freezing also computes what is derived from them, array lengths and workgroup sizes included.

    %n = OpSpecConstant %int 4                      =>      %m = OpConstant %int 5
    %m = OpSpecConstantOp %int IAdd %n %int_1
"""

from __future__ import annotations

from spirvkit._internal.analysis.spec_defaults import spec_number
from spirvkit._internal.analysis.workgroup_size import all_side_constants
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.check.arrays import empty_arrays
from spirvkit._internal.config.options import SpecValue
from spirvkit._internal.config.spec_info import spelled_bytes
from spirvkit._internal.context import Context
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module, number_words
from spirvkit._internal.passes.optimize.values.simplify import Simplifier
from spirvkit._internal.spec import effects, enums, families, op


def specialize(module: Module, context: Context) -> bool:
    settings, freezes = context.options.spec_constants, context.options.freeze_spec_constants
    by_id: list[tuple[int, Instruction]] = []
    for constant in module.globals:
        spec_id = constant.decoration_value(enums.Decoration.SpecId)
        if spec_id is not None:
            by_id.append((spec_id, constant))
            if spec_id in settings:
                _set_default(constant, spec_id, settings[spec_id])
    present = {spec_id for spec_id, _ in by_id}
    chosen = present if isinstance(freezes, bool) else set(freezes)
    for spec_id in sorted((settings.keys() | chosen) - present):
        context.report.warn(
            Diagnostic("no-such-spec-constant", f"no specialization constant has the id {spec_id}")
        )
    kept = {constant for spec_id, constant in by_id if spec_id not in chosen}
    return (bool(freezes) and _freeze(module, context, kept)) or not present.isdisjoint(settings)


def _set_default(constant: Instruction, spec_id: int, value: SpecValue) -> None:
    scalar = constant.type
    number = spec_number(spec_id, value, scalar.op == op.TypeFloat)
    raw = spelled_bytes(spec_id, value)
    if raw is not None and 8 * len(raw) != (32 if scalar.op == op.TypeBool else scalar.width):  # a VkBool32
        raise _misfit(spec_id, value)
    if scalar.op == op.TypeBool:
        constant.op = op.SpecConstantTrue if number else op.SpecConstantFalse
    elif raw is not None:
        constant.literals = number_words(scalar, int.from_bytes(raw, "little"))
    elif constants.is_ieee(scalar):
        constant.literals = number_words(scalar, constants.float_bits(float(number), scalar.width))
    elif scalar.op == op.TypeInt and -(1 << scalar.width - 1) * scalar.signed <= number < 1 << scalar.width:
        constant.literals = number_words(scalar, int(number))
    else:
        raise _misfit(spec_id, value)


def _misfit(spec_id: int, value: SpecValue) -> UnsupportedError:
    message = f"{value} does not fit the type of specialization constant {spec_id}"
    return UnsupportedError(Diagnostic("spec-value-out-of-range", message))


def _freeze(module: Module, context: Context, kept: set[Instruction]) -> bool:
    simplifier = Simplifier(module)
    candidates = [each for each in module.globals if effects.is_spec_constant(each.op) and each not in kept]
    frozen = [each for each in candidates if _freeze_one(simplifier, each)]
    if not frozen:
        return False
    module.resolve()
    for fault in empty_arrays(module, context.target):
        raise UnsupportedError(fault)
    if any(constants.is_scalar(each) and each.bits == 0 for each in all_side_constants(module)):
        message = "the specialization constants leave a workgroup with no invocations"
        raise UnsupportedError(
            Diagnostic("spec-value-out-of-range", message, "give its size with --set-spec-const")
        )
    return True


def _freeze_one(simplifier: Simplifier, constant: Instruction) -> bool:
    module = simplifier.module
    constant.resolve_operands()
    value: Instruction | None = None
    if constant.op in families.SCALAR_SPEC_CONSTANTS:
        value = module.constant(constant.type, constant.bits)
    elif not all(effects.is_constant(each.op) or each.op == op.Undef for each in constant.operands):
        return False
    elif constant.op == op.SpecConstantComposite:
        value = module.composite(constant.type, constant.operands.copy())
    elif constant.op == op.SpecConstantOp and not types.is_pointer(constant.type):
        opcode, *literals = constant.literals
        value = simplifier.constant_value(
            Instruction(opcode, constant.type, constant.operands.copy(), tuple(literals))
        )
    if value is None:
        return False
    built_in = constant.decoration(enums.Decoration.BuiltIn)
    if built_in is not None:
        value = module.intern(value.op, value.type, value.operands.copy(), value.literals, (built_in,))
    constant.replace_with(value)
    return True
