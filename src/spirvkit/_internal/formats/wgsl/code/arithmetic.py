"""Operators, conversions and the built-in functions on numbers.

In SPIR-V the opcode says whether integers are signed, and in WGSL their type does, so casts go between.

    OpSLessThan %bool %unsigned %zero     =>     i32(unsigned) < 0
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.formats.wgsl.code.values import Values
from spirvkit._internal.formats.wgsl.syntax import expressions
from spirvkit._internal.formats.wgsl.syntax.expressions import ABSTRACT, Expression
from spirvkit._internal.formats.wgsl.syntax.literals import numeric_type
from spirvkit._internal.formats.wgsl.types import scalar_name
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import effects, families, op
from spirvkit._internal.spec.families import FIRST_COUNT, SIGNED, UNSIGNED

_PRODUCTS: Final = (op.IMul, op.FMul, *families.MATRIX_PRODUCTS)
_OPERATORS: Final[dict[int, str]] = {
    **dict.fromkeys([op.IAdd, op.FAdd], "+"),
    **dict.fromkeys([op.ISub, op.FSub], "-"),
    **dict.fromkeys(_PRODUCTS, "*"),
    **dict.fromkeys([op.UDiv, op.SDiv, op.FDiv], "/"),
    **dict.fromkeys([op.UMod, op.SRem, op.FRem], "%"),
    **dict.fromkeys([op.IEqual, op.FOrdEqual, op.LogicalEqual], "=="),
    **dict.fromkeys([op.INotEqual, op.FOrdNotEqual, op.LogicalNotEqual], "!="),
    **dict.fromkeys([op.ULessThan, op.SLessThan, op.FOrdLessThan], "<"),
    **dict.fromkeys([op.ULessThanEqual, op.SLessThanEqual, op.FOrdLessThanEqual], "<="),
    **dict.fromkeys([op.UGreaterThan, op.SGreaterThan, op.FOrdGreaterThan], ">"),
    **dict.fromkeys([op.UGreaterThanEqual, op.SGreaterThanEqual, op.FOrdGreaterThanEqual], ">="),
    **dict.fromkeys([op.ShiftRightLogical, op.ShiftRightArithmetic], ">>"),
    op.ShiftLeftLogical: "<<",
    op.BitwiseAnd: "&",
    op.BitwiseOr: "|",
    op.BitwiseXor: "^",
    op.LogicalAnd: "&&",
    op.LogicalOr: "||",
}
_PREFIXES: Final = {op.SNegate: "-", op.FNegate: "-", op.Not: "~"}
_FUNCTIONS: Final[dict[int, str]] = {
    **dict.fromkeys([op.GlslRound, op.GlslRoundEven], "round"),
    **dict.fromkeys([op.GlslFAbs, op.GlslSAbs], "abs"),
    **dict.fromkeys([op.GlslFSign, op.GlslSSign], "sign"),
    **dict.fromkeys([op.GlslFMin, op.GlslUMin, op.GlslSMin, op.GlslNMin], "min"),
    **dict.fromkeys([op.GlslFMax, op.GlslUMax, op.GlslSMax, op.GlslNMax], "max"),
    **dict.fromkeys([op.GlslFClamp, op.GlslUClamp, op.GlslSClamp, op.GlslNClamp], "clamp"),
    **dict.fromkeys([op.GlslFindSMsb, op.GlslFindUMsb], "firstLeadingBit"),
    **dict.fromkeys([op.BitFieldSExtract, op.BitFieldUExtract], "extractBits"),
    op.GlslFindILsb: "firstTrailingBit",
    op.BitFieldInsert: "insertBits",
    op.BitReverse: "reverseBits",
    op.BitCount: "countOneBits",
    op.Any: "any",
    op.All: "all",
    op.Dot: "dot",
    op.Transpose: "transpose",
    op.GlslTrunc: "trunc",
    op.GlslFloor: "floor",
    op.GlslCeil: "ceil",
    op.GlslFract: "fract",
    op.GlslRadians: "radians",
    op.GlslDegrees: "degrees",
    op.GlslSin: "sin",
    op.GlslCos: "cos",
    op.GlslTan: "tan",
    op.GlslAsin: "asin",
    op.GlslAcos: "acos",
    op.GlslAtan: "atan",
    op.GlslSinh: "sinh",
    op.GlslCosh: "cosh",
    op.GlslTanh: "tanh",
    op.GlslAsinh: "asinh",
    op.GlslAcosh: "acosh",
    op.GlslAtanh: "atanh",
    op.GlslAtan2: "atan2",
    op.GlslPow: "pow",
    op.GlslExp: "exp",
    op.GlslLog: "log",
    op.GlslExp2: "exp2",
    op.GlslLog2: "log2",
    op.GlslSqrt: "sqrt",
    op.GlslInverseSqrt: "inverseSqrt",
    op.GlslDeterminant: "determinant",
    op.GlslFMix: "mix",
    op.GlslStep: "step",
    op.GlslSmoothStep: "smoothstep",
    op.GlslFma: "fma",
    op.GlslLdexp: "ldexp",
    op.GlslLength: "length",
    op.GlslDistance: "distance",
    op.GlslCross: "cross",
    op.GlslNormalize: "normalize",
    op.GlslFaceForward: "faceForward",
    op.GlslReflect: "reflect",
    op.GlslRefract: "refract",
    op.GlslPackSnorm4x8: "pack4x8snorm",
    op.GlslPackUnorm4x8: "pack4x8unorm",
    op.GlslPackSnorm2x16: "pack2x16snorm",
    op.GlslPackUnorm2x16: "pack2x16unorm",
    op.GlslPackHalf2x16: "pack2x16float",
    op.GlslUnpackSnorm4x8: "unpack4x8snorm",
    op.GlslUnpackUnorm4x8: "unpack4x8unorm",
    op.GlslUnpackSnorm2x16: "unpack2x16snorm",
    op.GlslUnpackUnorm2x16: "unpack2x16unorm",
    op.GlslUnpackHalf2x16: "unpack2x16float",
    op.DPdx: "dpdx",
    op.DPdy: "dpdy",
    op.Fwidth: "fwidth",
    op.DPdxFine: "dpdxFine",
    op.DPdyFine: "dpdyFine",
    op.FwidthFine: "fwidthFine",
    op.DPdxCoarse: "dpdxCoarse",
    op.DPdyCoarse: "dpdyCoarse",
    op.FwidthCoarse: "fwidthCoarse",
}


def arithmetic(instruction: Instruction, values: Values) -> Expression | None:
    """None for an instruction of another kind."""
    opcode = instruction.op
    if opcode == op.Select:
        return _select(instruction, values)
    if opcode == op.Bitcast:
        return _bitcast(instruction, values)
    if opcode == op.LogicalNot:
        return expressions.negation(values.of(instruction.operand))
    if opcode in families.CONVERSIONS:
        return _conversion(instruction, values)
    if opcode == op.SDot or opcode == op.UDot:
        name, scalar = ("dot4I8Packed", "i32") if opcode == op.SDot else ("dot4U8Packed", "u32")
        words = [values.taken_as(each, "u32") for each in instruction.operands]
        return values.result(expressions.call(name, words), scalar, instruction.type)
    if opcode == op.FMod:
        dividend, divisor = values.each(instruction.operands)
        quotient = expressions.call("floor", [expressions.binary(dividend, "/", divisor)])
        return expressions.binary(dividend, "-", expressions.binary(divisor, "*", quotient))
    if opcode not in _OPERATORS and opcode not in _FUNCTIONS and opcode not in _PREFIXES:
        return None
    scalar = _working_integer(instruction)
    counts = FIRST_COUNT.get(opcode, len(instruction.operands))
    operands = [
        values.taken_as(operand, scalar if position < counts else "u32")
        for position, operand in enumerate(instruction.operands)
    ]
    if opcode in _OPERATORS:
        value = _operation(instruction, operands[0], operands[1])
    elif opcode in _PREFIXES:
        value = expressions.unary(_PREFIXES[opcode], operands[0])
    else:
        value = _function(opcode, operands, counts)
    return values.result(value, scalar, instruction.type)


def _working_integer(instruction: Instruction) -> str:
    """The type that WGSL must compute in, if there are integers. Where either will do, the fewest casts."""
    if instruction.op in SIGNED:
        return "i32"
    if instruction.op in UNSIGNED:
        return "u32"
    deciding = types.scalar_of(instruction.type)
    if deciding.op == op.TypeBool:
        first = instruction.operands[0]
        deciding = types.scalar_of(
            (instruction.operands[-1] if effects.is_constant(first.op) else first).type
        )
    return "i32" if deciding.op == op.TypeInt and deciding.signed else "u32"


def _operation(instruction: Instruction, left: Expression, right: Expression) -> Expression:
    operator = _OPERATORS[instruction.op]
    if instruction.type.op == op.TypeVector:
        if operator == "&&" or operator == "||":
            operator = operator[0]
        elif instruction.op in families.BINARY_ARITHMETIC:  # these spread a scalar over the lanes themselves
            scalar = expressions.unspread(right)
            left, right = (expressions.unspread(left), right) if scalar is right else (left, scalar)
    is_total = instruction.op in families.BOOLEAN_COMPARISONS or (
        instruction.op in families.INTEGER_COMPARISONS
    )
    return expressions.binary(left, operator, right, is_total)


def _function(opcode: int, operands: list[Expression], counts: int) -> Expression:
    if opcode == op.GlslFMix:
        operands[2] = expressions.unspread(operands[2])
    deciding = 1 if opcode == op.GlslLdexp else counts
    if all(each.form == ABSTRACT for each in operands[:deciding]):
        operands = [expressions.concrete(each) for each in operands]
    if effects.is_convergent(opcode):
        return expressions.action(_FUNCTIONS[opcode], operands)
    return expressions.call(_FUNCTIONS[opcode], operands)


def _select(select: Instruction, values: Values) -> Expression:
    condition, if_true, if_false = select.operands
    chooser = values.of(condition)
    if (
        types.lanes(condition.type) == types.lanes(select.type)
        and _is_one(if_true)
        and constants.splat_bits(if_false) == 0
    ):
        return expressions.conversion(
            values.types.name(select.type), chooser, values.types.name(condition.type)
        )
    choices = [values.of(if_false), values.of(if_true)]
    if choices[0].form == ABSTRACT and choices[1].form == ABSTRACT:
        choices = [expressions.concrete(each) for each in choices]
    if chooser.form == expressions.NOT:
        chooser = chooser.parts[0]
        choices.reverse()
    return expressions.call("select", [*choices, expressions.unspread(chooser)])


def _is_one(value: Instruction) -> bool:
    scalar = types.scalar_of(value.type)
    one = constants.float_bits(1.0, scalar.width) if scalar.op == op.TypeFloat else 1
    return constants.splat_bits(value) == one


def _bitcast(cast: Instruction, values: Values) -> Expression:
    value = cast.operand
    if types.scalar_of(value.type).op == op.TypeInt and types.scalar_of(cast.type).op == op.TypeInt:
        return values.taken_as(value, scalar_name(cast.type))
    return expressions.call(
        f"bitcast<{values.types.name(cast.type)}>", [expressions.concrete(values.of(value))]
    )


def _conversion(conversion: Instruction, values: Values) -> Expression:
    scalar = "i32" if conversion.op in SIGNED else "u32"
    operand, lanes = conversion.operand, types.lanes(conversion.type)
    given, wanted = [
        numeric_type(scalar, lanes) if types.scalar_of(each).op == op.TypeInt else values.types.name(each)
        for each in (operand.type, conversion.type)
    ]
    converted = expressions.conversion(wanted, values.taken_as(operand, scalar), given)
    return values.result(converted, scalar, conversion.type)
