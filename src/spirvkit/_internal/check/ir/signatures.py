"""The types of arithmetic, logical, subgroup and GLSL.std.450 instructions, as a table.

A signature is a letter for the result, a colon, and a letter for each operand.

    i, f, b   integers, floats or booleans: a scalar or a vector
    I, F, B   the same, with as many lanes as the result
    x         any of those
    v, m      a float vector; a matrix
    n, r      an integer scalar; a float scalar
    =         the type of the result
    s         the scalar type of the result
    w         integers with the lanes and width of the result
    1         the type of the first operand
    2         integers with the lanes and width of the first operand
    p         a pointer
    {         a struct of two members
    -         no result
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.base.errors import InvalidModuleError
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import families, op

_OPCODES_BY_SIGNATURE: Final[dict[str, list[int]]] = {
    "i:F": [op.ConvertFToU, op.ConvertFToS],
    "f:I": [op.ConvertSToF, op.ConvertUToF],
    "i:I": [op.UConvert, op.SConvert, op.BitCount],
    "f:F": [op.FConvert],
    "i:w": [
        op.SNegate,
        op.Not,
        op.BitReverse,
        op.GlslSAbs,
        op.GlslSSign,
        *families.BIT_SEARCHES,
    ],
    "i:ww": [
        *(op.IAdd, op.ISub, op.IMul, op.UDiv, op.SDiv, op.UMod, op.SRem, op.SMod),
        *(op.BitwiseOr, op.BitwiseXor, op.BitwiseAnd, op.GlslUMin, op.GlslSMin, op.GlslUMax, op.GlslSMax),
    ],
    "i:www": [op.GlslUClamp, op.GlslSClamp],
    "i:wI": [op.ShiftRightLogical, op.ShiftRightArithmetic, op.ShiftLeftLogical],
    "i:==nn": [op.BitFieldInsert],
    "i:=nn": [op.BitFieldSExtract, op.BitFieldUExtract],
    "{:i1": [op.IAddCarry, op.ISubBorrow, op.UMulExtended, op.SMulExtended],
    "f:=": [
        *(op.FNegate, op.QuantizeToF16, op.GlslFAbs, op.GlslFSign, op.GlslNormalize),
        *(op.GlslRound, op.GlslRoundEven, op.GlslTrunc, op.GlslFloor, op.GlslCeil, op.GlslFract),
        *(op.GlslExp, op.GlslLog, op.GlslExp2, op.GlslLog2, op.GlslSqrt, op.GlslInverseSqrt),
        *(*families.TRIGONOMETRY, *families.DERIVATIVES),
    ],
    "f:==": [
        *(op.FAdd, op.FSub, op.FMul, op.FDiv, op.FRem, op.FMod, op.GlslAtan2, op.GlslPow, op.GlslStep),
        *(op.GlslFMin, op.GlslFMax, op.GlslNMin, op.GlslNMax, op.GlslCross, op.GlslReflect),
    ],
    "f:===": [op.GlslFClamp, op.GlslNClamp, op.GlslFMix, op.GlslSmoothStep, op.GlslFma, op.GlslFaceForward],
    "f:==r": [op.GlslRefract],
    "f:=I": [op.GlslLdexp],
    "f:=p": [op.GlslModf, op.GlslFrexp],
    "{:f": [op.GlslModfStruct, op.GlslFrexpStruct],
    "f:p": [op.GlslInterpolateAtCentroid],
    "f:pn": [op.GlslInterpolateAtSample],
    "f:pv": [op.GlslInterpolateAtOffset],
    "n:v": list(families.PACKS),
    "v:n": list(families.UNPACKS),
    "r:f": [op.GlslLength],
    "r:f1": [op.GlslDistance],
    "r:v1": [op.Dot],
    "r:m": [op.GlslDeterminant],
    "v:=s": [op.VectorTimesScalar],
    "v:vm": [op.VectorTimesMatrix],
    "v:mv": [op.MatrixTimesVector],
    "m:=": [op.GlslMatrixInverse],
    "m:m": [op.Transpose],
    "m:=r": [op.MatrixTimesScalar],
    "m:mm": [op.MatrixTimesMatrix],
    "m:vv": [op.OuterProduct],
    "b:b": [op.Any, op.All],
    "b:=": [op.LogicalNot],
    "b:==": [op.LogicalEqual, op.LogicalNotEqual, op.LogicalOr, op.LogicalAnd],
    "b:F": list(families.FLOAT_TESTS),
    "b:I2": list(families.INTEGER_COMPARISONS),
    "b:F1": [op.LessOrGreater, op.Ordered, op.Unordered, *families.FLOAT_COMPARISONS],
    "n:i1": [op.SDot, op.UDot],
    "n:ii": [op.SUDot],
    "n:ii=": [op.SDotAccSat, op.UDotAccSat, op.SUDotAccSat],
    "b:p1": [op.PtrEqual, op.PtrNotEqual],
    "n:p1": [op.PtrDiff],
    "n:p": [op.ConvertPtrToU],
    "p:n": [op.ConvertUToPtr],
    "-:nnn": [op.ControlBarrier, op.MemoryBarrier, op.SetMeshOutputsEXT],
    "b:nb": [op.GroupNonUniformElect, op.GroupNonUniformAll, op.GroupNonUniformAny],
    "b:nx": [op.GroupNonUniformAllEqual],
    "x:n=nn": [
        *(op.GroupNonUniformBroadcast, op.GroupNonUniformBroadcastFirst, op.GroupNonUniformRotateKHR),
        *(op.GroupNonUniformQuadBroadcast, op.GroupNonUniformQuadSwap),
        *families.GROUP_SHUFFLES,
    ],
    "x:n=i": list(families.GROUP_REDUCTIONS),
    "i:nb": [op.GroupNonUniformBallot],
    "b:nin": [op.GroupNonUniformInverseBallot, op.GroupNonUniformBallotBitExtract],
    "n:ni": list(families.BALLOT_COUNTS),
}
_SIGNATURES: Final = {opcode: text for text, opcodes in _OPCODES_BY_SIGNATURE.items() for opcode in opcodes}
_SCALAR_OPCODES: Final = {"i": op.TypeInt, "f": op.TypeFloat, "b": op.TypeBool}


def check_signature(instruction: Instruction) -> None:
    signature = _SIGNATURES.get(instruction.op)
    if signature is None:
        return
    result = instruction.type
    first = instruction.operands[0].type
    if not _matches(signature[0], result, result, first):
        raise InvalidModuleError(f"{instruction!r} cannot give {result!r}")
    for position, operand in enumerate(instruction.operands):
        if not _matches(signature[2 + position], operand.type, result, first):
            raise InvalidModuleError(f"the operand {operand!r} of {instruction!r} has the wrong type")


def _matches(letter: str, given: Instruction, result: Instruction, first: Instruction) -> bool:
    scalar = types.scalar_of(given)
    if letter in "x-":
        return letter == "-" or scalar.op in _SCALAR_OPCODES.values()
    if letter in "ifb":
        return scalar.op == _SCALAR_OPCODES[letter]
    if letter in "IFB":
        return scalar.op == _SCALAR_OPCODES[letter.lower()] and types.lanes(given) == types.lanes(result)
    if letter in "w2":
        model = result if letter == "w" else first
        return (
            scalar.op == op.TypeInt
            and types.lanes(given) == types.lanes(model)
            and scalar.width == types.scalar_of(model).width
        )
    if letter in "=s1":
        return given is (result if letter == "=" else types.scalar_of(result) if letter == "s" else first)
    if letter == "v":
        return given.op == op.TypeVector and scalar.op == op.TypeFloat
    if letter == "p":
        return types.is_pointer(given)
    if letter == "{":
        return given.op == op.TypeStruct and types.part_count(given) == 2
    return given.op == {"m": op.TypeMatrix, "n": op.TypeInt, "r": op.TypeFloat}[letter]
