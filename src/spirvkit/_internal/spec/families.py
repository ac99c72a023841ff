"""The families of opcodes and built-ins. Only this package relies on the order of their numbers."""

from typing import Final

from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import BuiltIn

ATOMICS: Final = frozenset(range(op.AtomicLoad, op.AtomicXor + 1))
FLOAT_ATOMICS: Final = frozenset([op.AtomicFAddEXT, op.AtomicFMinEXT, op.AtomicFMaxEXT])
SUBGROUP_OPCODES: Final = frozenset(
    [
        *range(op.GroupNonUniformElect, op.GroupNonUniformQuadSwap + 1),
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
        *range(op.GlslPackSnorm4x8, op.GlslPackHalf2x16 + 1),
        *range(op.GlslUnpackSnorm2x16, op.GlslUnpackUnorm4x8 + 1),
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
