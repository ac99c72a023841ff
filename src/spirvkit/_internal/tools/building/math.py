"""The functions of GLSL.std.450, and those of the core that shading languages list beside them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Capability, Decoration, StorageClass
from spirvkit._internal.tools.building.arguments import chosen, expect
from spirvkit._internal.tools.building.places import Place
from spirvkit._internal.tools.building.types import (
    Type,
    boolean,
    f32,
    f64,
    i32,
    matrix,
    struct,
    u32,
    vector,
    with_scalar,
)
from spirvkit._internal.tools.building.values import Emitter, Operand, Value


class _Domain(NamedTuple):
    description: str
    has: Callable[[Type], bool]


_NUMBERS = _Domain("scalars and vectors", lambda t: t.is_numeric)
_NARROW = _Domain("scalars and vectors of 16 or 32 bits", lambda t: t.is_numeric and t.scalar.size <= 32)
_WORDS = _Domain("scalars and vectors of 32 bits", lambda t: t.is_numeric and t.scalar.size == 32)
_VECTORS = _Domain("vectors", lambda t: t.kind == "vector")
_MATRICES = _Domain("matrices", lambda t: t.kind == "matrix")
_SQUARES = _Domain("square matrices", lambda t: t.kind == "matrix" and t.size == t.parts[0].size)


def _exactly(only: Type) -> _Domain:
    return _Domain(str(only), lambda t: t == only)


class _Function(NamedTuple):
    """It has `alike` operands of one type in `domain`. That type gives the result's, and the `last` one's."""

    opcodes: dict[str, int]  # by the kind of scalar
    alike: int = 1
    domain: _Domain = _NUMBERS
    result: Callable[[Type], Type] = lambda t: t
    last: Callable[[Type], Type] | None = None


def _floats(alike: int, domain: _Domain, **opcodes: int) -> dict[str, _Function]:
    return {name: _Function({"f": opcode}, alike, domain) for name, opcode in opcodes.items()}


def _packing(name: str, packs: int, unpacks: int, lanes: int) -> dict[str, _Function]:
    return {
        f"pack_{name}": _Function({"f": packs}, 1, _exactly(vector(f32, lanes)), lambda _: u32),
        f"unpack_{name}": _Function({"u": unpacks}, 1, _exactly(u32), lambda _: vector(f32, lanes)),
    }


def _scalar(of: Type) -> Type:
    return of.parts[0].scalar if of.kind == "matrix" else of.scalar


def _tests(of: Type) -> Type:
    return with_scalar(of, boolean)


def _exponents(of: Type) -> Type:
    return with_scalar(of, i32)


_FUNCTIONS = {
    **_floats(1, _NUMBERS, round=op.GlslRound, round_even=op.GlslRoundEven, trunc=op.GlslTrunc),
    **_floats(1, _NUMBERS, floor=op.GlslFloor, ceil=op.GlslCeil, fract=op.GlslFract),
    **_floats(1, _NUMBERS, sqrt=op.GlslSqrt, inverse_sqrt=op.GlslInverseSqrt, normalize=op.GlslNormalize),
    **_floats(1, _NARROW, radians=op.GlslRadians, degrees=op.GlslDegrees),
    **_floats(1, _NARROW, sin=op.GlslSin, cos=op.GlslCos, tan=op.GlslTan),
    **_floats(1, _NARROW, asin=op.GlslAsin, acos=op.GlslAcos, atan=op.GlslAtan),
    **_floats(1, _NARROW, sinh=op.GlslSinh, cosh=op.GlslCosh, tanh=op.GlslTanh),
    **_floats(1, _NARROW, asinh=op.GlslAsinh, acosh=op.GlslAcosh, atanh=op.GlslAtanh),
    **_floats(1, _NARROW, exp=op.GlslExp, log=op.GlslLog, exp2=op.GlslExp2, log2=op.GlslLog2),
    **_floats(2, _NARROW, atan2=op.GlslAtan2, pow=op.GlslPow),
    **_floats(2, _NUMBERS, step=op.GlslStep, reflect=op.GlslReflect, nmin=op.GlslNMin, nmax=op.GlslNMax),
    **_floats(3, _NUMBERS, mix=op.GlslFMix, smoothstep=op.GlslSmoothStep, fma=op.GlslFma),
    **_floats(3, _NUMBERS, nclamp=op.GlslNClamp, face_forward=op.GlslFaceForward),
    **_floats(1, _WORDS, dpdx=op.DPdx, dpdy=op.DPdy, fwidth=op.Fwidth),
    **_floats(1, _SQUARES, inverse=op.GlslMatrixInverse),
    **_floats(2, _Domain("vectors of 3 lanes", lambda t: t.lanes == 3), cross=op.GlslCross),
    "abs": _Function({"f": op.GlslFAbs, "i": op.GlslSAbs}),
    "sign": _Function({"f": op.GlslFSign, "i": op.GlslSSign}),
    "min": _Function({"f": op.GlslFMin, "i": op.GlslSMin, "u": op.GlslUMin}, 2),
    "max": _Function({"f": op.GlslFMax, "i": op.GlslSMax, "u": op.GlslUMax}, 2),
    "clamp": _Function({"f": op.GlslFClamp, "i": op.GlslSClamp, "u": op.GlslUClamp}, 3),
    "length": _Function({"f": op.GlslLength}, result=_scalar),
    "distance": _Function({"f": op.GlslDistance}, 2, result=_scalar),
    "dot": _Function({"f": op.Dot}, 2, _VECTORS, _scalar),
    "refract": _Function({"f": op.GlslRefract}, 2, last=_scalar),
    "ldexp": _Function({"f": op.GlslLdexp}, last=_exponents),
    "frexp": _Function({"f": op.GlslFrexpStruct}, result=lambda t: struct(fract=t, exp=_exponents(t))),
    "modf": _Function({"f": op.GlslModfStruct}, result=lambda t: struct(fract=t, whole=t)),
    "determinant": _Function({"f": op.GlslDeterminant}, 1, _SQUARES, _scalar),
    "transpose": _Function(
        {"f": op.Transpose}, 1, _MATRICES, lambda t: matrix(_scalar(t), t.parts[0].size, t.size)
    ),
    "is_nan": _Function({"f": op.IsNan}, result=_tests),
    "is_inf": _Function({"f": op.IsInf}, result=_tests),
    "any": _Function({"bool": op.Any}, 1, _VECTORS, _scalar),
    "all": _Function({"bool": op.All}, 1, _VECTORS, _scalar),
    "find_lsb": _Function({"u": op.GlslFindILsb, "i": op.GlslFindILsb}, 1, _WORDS),
    "find_msb": _Function({"u": op.GlslFindUMsb, "i": op.GlslFindSMsb}, 1, _WORDS),
    "bit_count": _Function({"u": op.BitCount, "i": op.BitCount}, 1, _WORDS),
    "bit_reverse": _Function({"u": op.BitReverse, "i": op.BitReverse}, 1, _WORDS),
    **_packing("snorm4x8", op.GlslPackSnorm4x8, op.GlslUnpackSnorm4x8, 4),
    **_packing("unorm4x8", op.GlslPackUnorm4x8, op.GlslUnpackUnorm4x8, 4),
    **_packing("snorm2x16", op.GlslPackSnorm2x16, op.GlslUnpackSnorm2x16, 2),
    **_packing("unorm2x16", op.GlslPackUnorm2x16, op.GlslUnpackUnorm2x16, 2),
    **_packing("half2x16", op.GlslPackHalf2x16, op.GlslUnpackHalf2x16, 2),
    "pack_double2x32": _Function({"u": op.GlslPackDouble2x32}, 1, _exactly(vector(u32, 2)), lambda _: f64),
    "unpack_double2x32": _Function(
        {"f": op.GlslUnpackDouble2x32}, 1, _exactly(f64), lambda _: vector(u32, 2)
    ),
}
_KIND_NAMES = {"f": "floats", "i": "signed integers", "u": "unsigned integers", "bool": "booleans"}


def apply_function(emitter: Emitter, name: str, given: Sequence[Operand]) -> Value:
    function = chosen("function", name, _FUNCTIONS)
    count = function.alike + (function.last is not None)
    if len(given) != count:
        raise UsageError(f"{name} takes {count} values, not {len(given)}")
    alike = emitter.alike(*given[: function.alike])
    of = alike[0].type
    if not function.domain.has(of):
        raise UsageError(f"{name} takes {function.domain.description}, not {of}")
    opcode = function.opcodes.get(_scalar(of).kind)
    if opcode is None:
        raise UsageError(
            f"{name} takes {' or '.join(map(_KIND_NAMES.__getitem__, function.opcodes))}, not {of}"
        )
    if function.last is not None:
        alike.append(emitter.spread(given[-1], function.last(of)))
    return emitter.emit(opcode, function.result(of), [each.instruction for each in alike])


def interpolate(emitter: Emitter, place: Place, sample: Operand | None, offset: Operand | None) -> Value:
    of = expect(Place, place).type
    if (
        place.storage_class != StorageClass.Input
        or of.scalar != f32
        or not place.variable.has(Decoration.Location)
    ):
        raise UsageError(f"only an `input` of 32-bit floats can be interpolated, not {place!r}")
    if sample is not None and offset is not None:
        raise UsageError("an input is interpolated at a sample or at an offset, not both")
    operands, opcode = [place.pointer(emitter)], op.GlslInterpolateAtCentroid
    if sample is not None:
        operands, opcode = [*operands, emitter.operand(sample, u32)], op.GlslInterpolateAtSample
    elif offset is not None:
        operands, opcode = [*operands, emitter.operand(offset, vector(f32, 2))], op.GlslInterpolateAtOffset
    emitter.declarations.module.require(Capability.InterpolationFunction)
    return emitter.emit(opcode, of, operands)
