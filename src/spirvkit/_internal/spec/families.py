"""The families of opcodes and built-ins. Their names spare other code the order of the numbers."""

from collections.abc import Iterator
from typing import Final

from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import BuiltIn


class Family:
    """Opcodes with consecutive numbers. In compiled code `in` is two comparisons, which beats a set."""

    def __init__(self, first: int, last: int) -> None:
        self._first = first
        self._last = last

    def __contains__(self, opcode: int) -> bool:
        return self._first <= opcode <= self._last

    def __iter__(self) -> Iterator[int]:
        return iter(range(self._first, self._last + 1))


# Types.
SCALAR_TYPES: Final = Family(op.TypeBool, op.TypeFloat)
SCALARS_AND_VECTORS: Final = Family(op.TypeBool, op.TypeVector)
NUMBER_TYPES: Final = Family(op.TypeInt, op.TypeFloat)
VECTORS_AND_MATRICES: Final = Family(op.TypeVector, op.TypeMatrix)
BASIC_TYPES: Final = Family(op.TypeBool, op.TypeMatrix)  # scalars, vectors and matrices
HANDLE_TYPES: Final = Family(op.TypeImage, op.TypeSampledImage)
AGGREGATE_TYPES: Final = Family(op.TypeArray, op.TypeStruct)
WITHOUT_REFERENCES: Final = Family(op.Nop, op.TypeMatrix)  # the basic types, void, and no type at all

# Constants.
SCALAR_CONSTANTS: Final = Family(op.ConstantTrue, op.Constant)
SCALAR_SPEC_CONSTANTS: Final = Family(op.SpecConstantTrue, op.SpecConstant)
SPEC_CONSTANTS: Final = Family(op.SpecConstantTrue, op.SpecConstantOp)

# Memory.
LOADS_AND_STORES: Final = Family(op.Load, op.CopyMemorySized)  # and copies
POINTER_COMPARISONS: Final = Family(op.PtrEqual, op.PtrDiff)
INTEGER_ATOMICS: Final = Family(op.AtomicLoad, op.AtomicXor)
MOVING_ATOMICS: Final = Family(op.AtomicLoad, op.AtomicCompareExchange)  # which need only the bits

# Composites.
COMPOSITE_OPERATIONS: Final = Family(op.VectorExtractDynamic, op.Transpose)
CONSTRUCTS_AND_PARTS: Final = Family(op.CompositeConstruct, op.CompositeInsert)

# Numbers.
CONVERSIONS: Final = Family(op.ConvertFToU, op.FConvert)
INTEGER_FLOAT_CONVERSIONS: Final = Family(op.ConvertFToU, op.ConvertUToF)
WIDTH_CONVERSIONS: Final = Family(op.UConvert, op.FConvert)
ARITHMETIC: Final = Family(op.SNegate, op.FMod)
BINARY_ARITHMETIC: Final = Family(op.IAdd, op.FRem)  # but for the floored remainder of floats
MATRIX_PRODUCTS: Final = Family(op.VectorTimesScalar, op.MatrixTimesMatrix)  # and a vector times a scalar
EXTENDED_ARITHMETIC: Final = Family(op.IAddCarry, op.SMulExtended)
SHIFTS: Final = Family(op.ShiftRightLogical, op.ShiftLeftLogical)
RIGHT_SHIFTS: Final = Family(op.ShiftRightLogical, op.ShiftRightArithmetic)
BITWISE: Final = Family(op.ShiftRightLogical, op.Not)  # with the shifts
BIT_FIELDS: Final = Family(op.BitFieldInsert, op.BitFieldUExtract)
FLOAT_TESTS: Final = Family(op.IsNan, op.SignBitSet)
BOOLEAN_COMPARISONS: Final = Family(op.LogicalEqual, op.LogicalNotEqual)
LOGIC: Final = Family(op.LogicalEqual, op.Select)
INTEGER_COMPARISONS: Final = Family(op.IEqual, op.SLessThanEqual)
INTEGER_ORDERINGS: Final = Family(op.UGreaterThan, op.SLessThanEqual)
FLOAT_COMPARISONS: Final = Family(op.FOrdEqual, op.FUnordGreaterThanEqual)

# Images.
IMAGE_OPERATIONS: Final = Family(op.SampledImage, op.ImageQuerySamples)
SAMPLES: Final = Family(op.ImageSampleImplicitLod, op.ImageSampleProjDrefExplicitLod)
PROJECTIVE_SAMPLES: Final = Family(op.ImageSampleProjImplicitLod, op.ImageSampleProjDrefExplicitLod)
TEXTURE_READS: Final = Family(op.ImageSampleImplicitLod, op.ImageDrefGather)  # samples, fetches and gathers
SPARSE_TEXTURE_READS: Final = Family(op.ImageSparseSampleImplicitLod, op.ImageSparseDrefGather)
IMAGE_QUERIES: Final = Family(op.ImageQueryFormat, op.ImageQuerySamples)

# Stages and control flow.
DERIVATIVES: Final = Family(op.DPdx, op.FwidthCoarse)
PRIMITIVE_OUTPUTS: Final = Family(op.EmitVertex, op.EndStreamPrimitive)
MERGES_AND_BRANCHES: Final = Family(op.LoopMerge, op.Switch)
CORE_TERMINATORS: Final = Family(op.Branch, op.Unreachable)

# Subgroups.
GROUP_OPERATIONS: Final = Family(op.GroupNonUniformElect, op.GroupNonUniformQuadSwap)
BALLOT_COUNTS: Final = Family(op.GroupNonUniformBallotBitCount, op.GroupNonUniformBallotFindMSB)
GROUP_SHUFFLES: Final = Family(op.GroupNonUniformShuffle, op.GroupNonUniformShuffleDown)
GROUP_REDUCTIONS: Final = Family(op.GroupNonUniformIAdd, op.GroupNonUniformLogicalXor)
GROUP_MINIMA: Final = Family(op.GroupNonUniformSMin, op.GroupNonUniformFMin)
GROUP_MAXIMA: Final = Family(op.GroupNonUniformSMax, op.GroupNonUniformFMax)

# GLSL.std.450.
GLSL_FUNCTIONS: Final = Family(op.GlslRound, op.GlslNClamp)
TRIGONOMETRY: Final = Family(op.GlslRadians, op.GlslAtanh)  # of one operand
PACKS: Final = Family(op.GlslPackSnorm4x8, op.GlslPackHalf2x16)
UNPACKS: Final = Family(op.GlslUnpackSnorm2x16, op.GlslUnpackUnorm4x8)
BIT_SEARCHES: Final = Family(op.GlslFindILsb, op.GlslFindUMsb)
INTERPOLATIONS: Final = Family(op.GlslInterpolateAtCentroid, op.GlslInterpolateAtOffset)

# Those that are scattered, or are searched for.
ATOMICS: Final = frozenset(INTEGER_ATOMICS)
FLOAT_ATOMICS: Final = frozenset([op.AtomicFAddEXT, op.AtomicFMinEXT, op.AtomicFMaxEXT])
BARRIERS: Final = frozenset([op.ControlBarrier, op.MemoryBarrier])
CONSTRUCTORS: Final = frozenset([op.CompositeConstruct, op.ConstantComposite, op.SpecConstantComposite])
SUBGROUP_OPCODES: Final = frozenset(
    [
        *GROUP_OPERATIONS,
        op.GroupNonUniformRotateKHR,
        *(op.SubgroupBallotKHR, op.SubgroupFirstInvocationKHR, op.SubgroupReadInvocationKHR),
        *(op.SubgroupAllKHR, op.SubgroupAnyKHR, op.SubgroupAllEqualKHR),
    ]
)
SIGNED: Final = frozenset(
    [
        *(op.SNegate, op.SDiv, op.SRem, op.ShiftRightArithmetic, op.BitFieldSExtract),
        *(op.SLessThan, op.SLessThanEqual, op.SGreaterThan, op.SGreaterThanEqual),
        *(op.ConvertSToF, op.ConvertFToS),
        *(op.GlslSAbs, op.GlslSSign, op.GlslSMin, op.GlslSMax, op.GlslSClamp, op.GlslFindSMsb, op.GlslLdexp),
    ]
)
UNSIGNED: Final = frozenset(
    [
        *(op.UDiv, op.UMod, op.ShiftRightLogical, op.BitFieldUExtract),
        *(op.ULessThan, op.ULessThanEqual, op.UGreaterThan, op.UGreaterThanEqual),
        *(op.ConvertUToF, op.ConvertFToU),
        *(op.GlslUMin, op.GlslUMax, op.GlslUClamp, op.GlslFindUMsb),
        *PACKS,
        *UNPACKS,
    ]
)
# Where the operands start that count bits, and so are unsigned.
FIRST_COUNT: Final = {
    op.ShiftLeftLogical: 1,
    op.ShiftRightLogical: 1,
    op.ShiftRightArithmetic: 1,
    op.BitFieldSExtract: 1,
    op.BitFieldUExtract: 1,
    op.BitFieldInsert: 2,
}
SUBGROUP_MASKS: Final = range(BuiltIn.SubgroupEqMask, BuiltIn.SubgroupLtMask + 1)
