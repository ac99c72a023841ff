"""A copy of a shader whose arithmetic is as loose as Vulkan lets it be.

With the first kind of junk, an operation outside its domain gives junk, as does one that overflows. The
second kind is noise, which moves each rounded operand and result by up to 2 ulp.
"""

from spirvkit._internal.analysis import float_controls
from spirvkit._internal.analysis.pointers import root_of
from spirvkit._internal.edit.rewriting import rewrite
from spirvkit._internal.emit.code import Code
from spirvkit._internal.emit.scalars import F32, U32
from spirvkit._internal.emit.values import select
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.images import WITH_SAMPLER
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import Decoration, ExecutionModel, StorageClass
from spirvkit._internal.verify.instrument.dataflow import Dataflow
from spirvkit._internal.verify.instrument.domains import emit_is_defined, has_domain
from spirvkit._internal.verify.instrument.junk import Junk

_TWO_ULPS = {16: 2.0**-9, 32: 2.0**-22, 64: 2.0**-51}  # relative
_NEAR_ZERO = 1e-20  # Any less may be flushed once a compiler has folded it into the scale of the noise.
_CORRECTLY_ROUNDED = (op.FAdd, op.FSub, op.FMul, op.VectorTimesScalar)
_INEXACT = {
    *_CORRECTLY_ROUNDED,
    *range(op.GlslRadians, op.GlslDeterminant + 1),
    *(op.FDiv, op.FRem, op.FMod, op.Dot, op.VectorTimesMatrix, op.MatrixTimesVector),
    *(op.GlslFMix, op.GlslSmoothStep, op.GlslFma, op.GlslLength, op.GlslDistance),
    *(op.GlslCross, op.GlslNormalize, op.GlslReflect, op.GlslRefract),
}
_LOOSE = {*_INEXACT, *WITH_SAMPLER, op.FConvert}


def loosen_arithmetic(module: Module, junk: Junk, noise: Junk) -> bool:
    code = [each for function in module.functions for block in function.blocks for each in block.body]
    casts = {
        each for each in code if each.op == op.Bitcast and _is_float(each.operand) and not _is_float(each)
    }
    if not any(map(_rounds, Dataflow(module.functions).behind(casts))):
        casts = set()  # Bits that are only moved must stay.
    is_lax, is_fragment = (
        float_controls.is_lax(module),
        module.entry_points[0].model == ExecutionModel.Fragment,
    )

    def loosen(builder: Builder, old: Instruction) -> Instruction:
        is_relaxed = old.has(
            Decoration.RelaxedPrecision
        )  # A driver may keep it in a half, if only to load it.
        is_rounded = _rounds(old) or old.op in WITH_SAMPLER
        value = old.clone()
        if is_rounded:
            value.operands = [_nudged(builder, noise, each, is_relaxed) for each in old.operands]
        elif old in casts:
            value.operands = [_blurred(builder, noise, old.operand)]
        builder.keep(value)
        if has_domain(old):
            value = junk.unless(builder, emit_is_defined(builder, old), value)
        if (
            is_lax
            and (old.op in _INEXACT or old.op == op.FConvert)
            and _is_float(old)
            and junk.suits(old.type)
        ):
            value = junk.unless(builder, _is_in_range(builder, old, value), value)
        is_moved = (is_rounded and old.op not in _CORRECTLY_ROUNDED) or is_relaxed or old in interpolated
        return _nudged(builder, noise, value, is_relaxed) if is_moved else value

    interpolated = {each for each in code if is_fragment and _loads_varying(each)}
    floats = {
        each
        for each in code
        if _is_float(each) and (each.has(Decoration.RelaxedPrecision) or each.op in _LOOSE)
    }
    return rewrite(module, {*casts, *interpolated, *floats, *filter(has_domain, code)}, loosen)


def _is_float(value: Instruction) -> bool:
    return constants.is_ieee(types.scalar_of(value.type))


def _rounds(operation: Instruction) -> bool:
    """In a way that is the driver's choice."""
    is_precise = operation.op in _CORRECTLY_ROUNDED and operation.has(Decoration.NoContraction)
    return operation.op in _INEXACT and not is_precise


def _loads_varying(load: Instruction) -> bool:
    if load.op != op.Load or load.pointer.type.storage_class != StorageClass.Input:
        return False
    variable = root_of(load.pointer)
    return _is_float(load) and not variable.has(Decoration.Flat) and not variable.has(Decoration.BuiltIn)


def _nudged(builder: Builder, noise: Junk, value: Instruction, is_relaxed: bool) -> Instruction:
    """The step depends on the value, so it differs between invocations and between the turns of a loop."""
    if not _is_float(value) or not noise.suits(value.type) or effects.is_constant(value.op):
        return value
    code = Code(builder)
    exact = code.value(value)
    step = code.value(noise.value(builder, value.type, exact.to(F32).bitcast(U32).instruction))
    factor = step * _TWO_ULPS[16 if is_relaxed else exact.width] + 1
    result = exact * factor
    for each in (factor, result):
        each.instruction.decorate(Decoration.NoContraction)
    return result.instruction


def _blurred(builder: Builder, noise: Junk, value: Instruction) -> Instruction:
    """Before a cast to bits, which would tell apart two NaNs, or two zeros and a flushed denormal."""
    if not noise.suits(value.type):
        return value
    tiny = Code(builder).value(noise.value(builder, value.type)) * _NEAR_ZERO
    is_nan = Code(builder).value(value).test(op.IsNan)
    return select(is_nan, tiny, tiny + _nudged(builder, noise, value, False)).instruction


def _is_in_range(builder: Builder, operation: Instruction, result: Instruction) -> Instruction:
    """For each lane: it is no NaN, and infinite only if an operand is."""
    value, *operands = Code(builder).values([result, *filter(_is_float, operation.operands)])
    is_in_range = ~value.test(op.IsInf)
    for operand in operands:
        if operand.lanes == value.lanes:
            is_in_range |= operand.test(op.IsInf)
    return (is_in_range & ~value.test(op.IsNan)).instruction
