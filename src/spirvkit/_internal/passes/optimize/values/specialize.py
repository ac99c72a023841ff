"""Give specialization constants new defaults and, with `freeze_spec_constants`, make them plain.

Freezing also computes what is derived from them, array lengths and workgroup sizes included.

    %n = OpSpecConstant %int 4                      =>      %m = OpConstant %int 5
    %m = OpSpecConstantOp %int IAdd %n %int_1
"""

from __future__ import annotations

from spirvkit._internal.analysis.spec_defaults import spec_number
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.check.arrays import empty_arrays
from spirvkit._internal.config.options import SpecValue
from spirvkit._internal.context import Context
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module, number_words
from spirvkit._internal.passes.optimize.values.simplify import Simplifier
from spirvkit._internal.spec import effects, enums, families, op


def specialize(module: Module, context: Context) -> bool:
    settings = context.options.spec_constants
    found: set[int] = set()
    for constant in module.globals:
        spec_id = constant.decoration_value(enums.Decoration.SpecId)
        if spec_id is not None and spec_id in settings:
            _set_default(constant, spec_id, settings[spec_id])
            found.add(spec_id)
    for spec_id in sorted(settings.keys() - found):
        context.report.warn(
            Diagnostic("no-such-spec-constant", f"no specialization constant has the id {spec_id}")
        )
    return (context.options.freeze_spec_constants and _freeze(module, context)) or len(found) > 0


def _set_default(constant: Instruction, spec_id: int, value: SpecValue) -> None:
    scalar = constant.type
    number = spec_number(spec_id, value, scalar.op == op.TypeFloat)
    if scalar.op == op.TypeBool:
        constant.op = op.SpecConstantTrue if number else op.SpecConstantFalse
    elif constants.is_ieee(scalar):
        constant.literals = number_words(scalar, constants.float_bits(float(number), scalar.width))
    elif scalar.op == op.TypeInt and -(1 << scalar.width - 1) * scalar.signed <= number < 1 << scalar.width:
        constant.literals = number_words(scalar, int(number))
    else:
        raise UnsupportedError(
            Diagnostic(
                "spec-value-out-of-range",
                f"{value} does not fit the type of specialization constant {spec_id}",
            )
        )


def _freeze(module: Module, context: Context) -> bool:
    simplifier = Simplifier(module)
    frozen = [
        each for each in module.globals if effects.is_spec_constant(each.op) and _freeze_one(simplifier, each)
    ]
    if not frozen:
        return False
    module.resolve()
    for fault in empty_arrays(module, context.target):
        raise UnsupportedError(fault)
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
