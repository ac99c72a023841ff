"""What each opcode is, and what it may do. An opcode that is not listed has every effect."""

from typing import Final

from spirvkit._internal.spec import op, tables

_TYPE: Final = 1 << 0
_CONSTANT: Final = 1 << 1
_SPEC_CONSTANT: Final = 1 << 2
_TERMINATOR: Final = 1 << 3
_DEBUG: Final = 1 << 4
_COMMUTATIVE: Final = 1 << 5
_LANEWISE: Final = 1 << 6

_PURE: Final = 1 << 0
_READS: Final = 1 << 1
_CONVERGENT: Final = 1 << 2
_GUARDED: Final = 1 << 3

INTEGER_DIVISIONS: Final = (op.UDiv, op.SDiv, op.UMod, op.SRem, op.SMod)
_FLOAT_ATOMICS: Final = (op.AtomicFAddEXT, op.AtomicFMinEXT, op.AtomicFMaxEXT)
ATOMICS: Final = (*range(op.AtomicLoad, op.AtomicXor + 1), *_FLOAT_ATOMICS)


def is_type(opcode: int) -> bool:
    return _KINDS[opcode] & _TYPE != 0


def is_constant(opcode: int) -> bool:
    """A value fixed now. Specialization constants and `OpUndef` are not."""
    return _KINDS[opcode] & _CONSTANT != 0


def is_spec_constant(opcode: int) -> bool:
    return _KINDS[opcode] & _SPEC_CONSTANT != 0


def is_terminator(opcode: int) -> bool:
    return _KINDS[opcode] & _TERMINATOR != 0


def is_debug(opcode: int) -> bool:
    """Part of NonSemantic.Shader.DebugInfo: it describes the code, and never counts as a use."""
    return _KINDS[opcode] & _DEBUG != 0


def is_pure(opcode: int) -> bool:
    """The result depends on the operands alone, and nothing else happens."""
    return _EFFECTS[opcode] & _PURE != 0


def is_speculatable(opcode: int) -> bool:
    """Pure, cheap, and harmless whatever the operands: it may run where the source did not run it."""
    return _EFFECTS[opcode] & (_PURE | _GUARDED) == _PURE


def is_convergent(opcode: int) -> bool:
    """The result depends on which other invocations run it too, so it stays in its block."""
    return _EFFECTS[opcode] & _CONVERGENT != 0


def only_computes(opcode: int) -> bool:
    """It writes nothing, so it may go when unused, unless it is a volatile access."""
    return _EFFECTS[opcode] & (_PURE | _READS | _CONVERGENT) != 0


def is_commutative(opcode: int) -> bool:
    return _KINDS[opcode] & _COMMUTATIVE != 0


def is_lanewise(opcode: int) -> bool:
    """Lane i of a vector result depends only on lane i of each vector operand."""
    return _KINDS[opcode] & _LANEWISE != 0


def is_access_chain(opcode: int) -> bool:
    return opcode == op.AccessChain or opcode == op.InBoundsAccessChain


def is_atomic(opcode: int) -> bool:
    return op.AtomicLoad <= opcode <= op.AtomicXor or opcode in _FLOAT_ATOMICS


def is_variable(opcode: int) -> bool:
    return opcode == op.Variable or opcode == op.UntypedVariableKHR


def is_return(opcode: int) -> bool:
    return opcode == op.Return or opcode == op.ReturnValue


class _Table:
    """Eight flags for each opcode. Compiled code reads bytes in place, and would have to unpack a list's."""

    def __init__(self) -> None:
        self.flags = bytearray(op.LIMIT)

    def set(self, flags: int, *opcodes: int) -> None:
        for opcode in opcodes:
            self.flags[opcode] |= flags

    def set_range(self, flags: int, first: int, last: int) -> None:
        for opcode in range(first, last + 1):
            self.flags[opcode] |= flags


def _kinds() -> bytes:
    table = _Table()
    for opcode, row in tables.INSTRUCTIONS.items():
        name = row[0]
        if name.startswith("OpType"):
            table.set(_TYPE, opcode)
        elif name.startswith(("OpSpecConstant", "OpConstant")):
            # Constants from extensions, such as the size of a descriptor, are not known to us either.
            table.set(_CONSTANT if op.ConstantTrue <= opcode <= op.ConstantNull else _SPEC_CONSTANT, opcode)
    table.set_range(_DEBUG, op.DEBUG_BASE, op.DEBUG_BASE + op.SET_SIZE - 1)
    table.set_range(_TERMINATOR, op.Branch, op.Unreachable)
    table.set(_TERMINATOR, op.TerminateInvocation, op.IgnoreIntersectionKHR, op.TerminateRayKHR)
    table.set(_TERMINATOR, op.EmitMeshTasksEXT, op.AbortKHR, op.Abort)

    table.set(
        _COMMUTATIVE, op.IAdd, op.IMul, op.FAdd, op.FMul, op.Dot, op.BitwiseAnd, op.BitwiseOr, op.BitwiseXor
    )
    table.set(
        _COMMUTATIVE,
        op.LogicalAnd,
        op.LogicalOr,
        op.LogicalEqual,
        op.LogicalNotEqual,
        op.IEqual,
        op.INotEqual,
    )
    table.set_range(_COMMUTATIVE, op.FOrdEqual, op.FUnordNotEqual)

    table.set_range(_LANEWISE, op.ConvertFToU, op.QuantizeToF16)
    table.set_range(_LANEWISE, op.SNegate, op.VectorTimesScalar)
    table.set_range(_LANEWISE, op.IsNan, op.BitCount)
    table.set_range(_LANEWISE, op.GlslRound, op.GlslInverseSqrt)
    table.set_range(_LANEWISE, op.GlslFMin, op.GlslFMix)
    table.set_range(_LANEWISE, op.GlslStep, op.GlslFma)
    table.set_range(_LANEWISE, op.GlslFindILsb, op.GlslFindUMsb)
    table.set_range(_LANEWISE, op.GlslNMin, op.GlslNClamp)
    table.set(_LANEWISE, op.GlslLdexp)
    return bytes(table.flags)


def _effects() -> bytes:
    table = _Table()
    table.set_range(_PURE, op.VectorExtractDynamic, op.Transpose)
    table.set_range(_PURE, op.ConvertFToU, op.BitCount)
    table.set_range(_PURE, op.SDot, op.SUDotAccSat)
    table.set_range(_PURE, op.GlslRound, op.GlslNClamp)
    table.set(_PURE, op.CopyLogical, op.CompositeConstructReplicateEXT, op.FmaKHR)
    table.set(_GUARDED, *INTEGER_DIVISIONS, op.VectorExtractDynamic, op.VectorInsertDynamic)
    table.set_range(_GUARDED, op.ConvertPtrToU, op.GenericCastToPtrExplicit)
    table.set_range(_GUARDED, op.SDot, op.SUDotAccSat)
    table.set(_GUARDED, op.ConvertFToU, op.ConvertFToS)  # undefined behaviour if the value does not fit
    table.set(_GUARDED, op.BitFieldInsert, op.BitFieldSExtract, op.BitFieldUExtract)
    table.set_range(_PURE | _GUARDED, op.AccessChain, op.InBoundsPtrAccessChain)
    table.set_range(_PURE | _GUARDED, op.PtrEqual, op.PtrDiff)
    table.set(
        _PURE | _GUARDED, op.UntypedAccessChainKHR, op.UntypedInBoundsAccessChainKHR, op.UntypedArrayLengthKHR
    )
    table.set(_PURE | _GUARDED, op.UntypedPtrAccessChainKHR, op.UntypedInBoundsPtrAccessChainKHR)
    table.set(_PURE | _GUARDED, op.SampledImage, op.Image, op.ImageTexelPointer, op.ImageSparseTexelsResident)
    table.set(
        _PURE | _GUARDED, op.ImageQuerySizeLod, op.ImageQuerySize, op.ImageQueryLevels, op.ImageQuerySamples
    )
    table.set(_PURE | _GUARDED, op.CooperativeMatrixLengthKHR, op.ConvertUToAccelerationStructureKHR)

    # These write through a pointer.
    table.flags[op.GlslModf] = table.flags[op.GlslFrexp] = 0
    for opcode in range(op.GlslInterpolateAtCentroid, op.GlslInterpolateAtOffset + 1):
        table.flags[opcode] = _CONVERGENT

    table.set(_READS, op.Load, op.ImageRead, op.ImageFetch, op.ImageSparseRead, op.ImageSparseFetch)
    table.set(_READS, op.ImageSampleExplicitLod, op.ImageSampleDrefExplicitLod, op.ImageSampleProjExplicitLod)
    table.set(_READS, op.ImageSampleProjDrefExplicitLod, op.ImageSparseSampleExplicitLod)
    table.set(_READS, op.ImageSparseSampleDrefExplicitLod, op.IsHelperInvocationEXT)
    table.set(_CONVERGENT, op.ImageGather, op.ImageDrefGather, op.ImageSparseGather, op.ImageSparseDrefGather)
    table.set(
        _CONVERGENT, op.ImageSampleImplicitLod, op.ImageSampleDrefImplicitLod, op.ImageSampleProjImplicitLod
    )
    table.set(_CONVERGENT, op.ImageSampleProjDrefImplicitLod, op.ImageSparseSampleImplicitLod)
    table.set(_CONVERGENT, op.ImageSparseSampleDrefImplicitLod, op.ImageQueryLod)
    table.set_range(_CONVERGENT, op.DPdx, op.FwidthCoarse)
    table.set_range(_CONVERGENT, op.GroupNonUniformElect, op.GroupNonUniformQuadSwap)
    return bytes(table.flags)


_KINDS: Final = _kinds()
_EFFECTS: Final = _effects()
