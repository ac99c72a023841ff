"""The values of specialization constants: those that the user gives, and the defaults of sizes."""

from __future__ import annotations

from spirvkit._internal.analysis.evaluation import evaluate
from spirvkit._internal.base.errors import UnsupportedError, UsageError
from spirvkit._internal.config.options import SpecValue
from spirvkit._internal.config.spec_info import spelled_bytes
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.spec import families, op


def spec_number(spec_id: int, value: SpecValue, is_float: bool) -> int | float:
    """A value that the user gave, as a number of the constant's kind. A boolean is 0 or 1."""
    raw = spelled_bytes(spec_id, value)
    if raw is not None:
        bits = int.from_bytes(raw, "little")
        return constants.to_float(bits, 8 * len(raw)) if is_float and len(raw) in (2, 4, 8) else bits
    text = {"true": "1", "false": "0"}.get(str(value).lower(), str(value))
    try:
        return float(text) if is_float else int(text, 0)
    except ValueError:
        wanted = "a float" if is_float else "an integer or a boolean"
        raise UsageError(f"specialization constant {spec_id} takes {wanted}, not {value!r}") from None


def default_number(constant: Instruction) -> bool | int | float:
    """The default of a constant that has an id."""
    scalar, bits = constant.type, constant.bits
    if scalar.op == op.TypeBool:
        return bits != 0
    if constants.is_ieee(scalar):
        return constants.to_float(bits, scalar.width)
    return constants.to_signed(bits, scalar.width) if scalar.op == op.TypeInt and scalar.signed else bits


def default_value(constant: Instruction) -> int:
    """The bits of a scalar, as an unsigned number."""
    values: dict[Instruction, int] = {}
    pending = [constant]
    while pending:
        current = pending[-1]
        inputs = _inputs(current)
        missing = [each for each in inputs if each not in values]
        if missing:
            pending += missing
        else:
            values[current] = _evaluate(current, inputs, [values[each] for each in inputs])
            pending.pop()
    return values[constant]


def _inputs(constant: Instruction) -> list[Instruction]:
    if constant.op != op.SpecConstantOp:
        return []
    opcode, *path = constant.literals
    if opcode != op.CompositeExtract:
        return constant.operands
    part = constant.operand
    for index in path:
        if part.op not in (op.ConstantComposite, op.SpecConstantComposite):
            raise _unknown(constant)
        part = part.operands[index]
    return [part]


def _evaluate(constant: Instruction, inputs: list[Instruction], values: list[int]) -> int:
    if not types.is_scalar(constant.type):
        raise _unknown(constant)
    if constants.is_scalar(constant) or constant.op in families.SCALAR_SPEC_CONSTANTS:
        return constant.bits
    opcode = constant.wrapped_op if constant.op == op.SpecConstantOp else op.Nop
    if opcode == op.CompositeExtract or opcode == op.Bitcast:
        return values[0]
    if (opcode == op.SRem or opcode == op.SMod) and all(values):
        return _remainder(opcode, constant.type.width, values)
    bits = evaluate(opcode, constant.type, [each.type for each in inputs], values) if inputs else None
    if bits is None:
        raise _unknown(constant)
    return bits


def _remainder(opcode: int, width: int, values: list[int]) -> int:
    """With SPIR-V's signs, which folding cannot count on since Vulkan does not promise them."""
    left, right = [constants.to_signed(each, width) for each in values]
    remainder = left % right if opcode == op.SMod else left % (abs(right) if left > 0 else -abs(right))
    return remainder & ((1 << width) - 1)


def _unknown(constant: Instruction) -> UnsupportedError:
    return UnsupportedError(
        diagnose(
            "size-not-computable",
            constant,
            "cannot compute the default of this size",
            "give its inputs other values with --set-spec-const",
        )
    )
