"""The words that WGSL keeps for itself."""

from typing import Final

from spirvkit._internal.config import webgpu

_KEYWORDS: Final = """
NULL Self abstract active alias alignas alignof as asm asm_fragment async attribute auto await become
binding_array break case cast catch class co_await co_return co_yield coherent column_major common compile
compile_fragment concept const const_assert const_cast consteval constexpr constinit continue continuing
crate debugger decltype default delete demote demote_to_helper diagnostic discard do dynamic_cast else
enable enum explicit export extends extern external fallthrough false filter final finally fn for friend
from fxgroup get goto groupshared highp if impl implements import inline instanceof interface layout let
loop lowp macro macro_rules match mediump meta mod module move mut mutable namespace new nil noexcept
noinline nointerpolation non_coherent noncoherent noperspective null nullptr of operator override package
packoffset partition pass patch pixelfragment precise precision premerge priv protected pub public readonly
ref regardless register reinterpret_cast require requires resource restrict return self set shared sizeof
smooth snorm static static_assert static_cast std struct subroutine super switch target template this
thread_local throw trait true try type typedef typeid typename typeof union unless unorm unsafe unsized use
using var varying virtual volatile wgsl where while with writeonly yield
"""
_BUILT_IN: Final = """
RayDesc RayIntersection abs acceleration_structure acos acosh all any array arrayLength asin asinh atan
atan2 atanh atomic atomicAdd atomicAnd atomicCompareExchangeWeak atomicExchange atomicLoad atomicMax
atomicMin atomicOr atomicStore atomicSub atomicXor bitcast bool ceil clamp cos cosh countLeadingZeros
countOneBits countTrailingZeros cross degrees determinant distance dot dot4I8Packed dot4U8Packed dpdx
dpdxCoarse dpdxFine dpdy dpdyCoarse dpdyFine exp exp2 extractBits f16 f32 f64 faceForward firstLeadingBit
firstTrailingBit floor fma fract frexp function fwidth fwidthCoarse fwidthFine i16 i32 i64 immediate
insertBits inverseSqrt ldexp length log log2 max min mix modf normalize pack2x16float pack2x16snorm
pack2x16unorm pack4x8snorm pack4x8unorm pack4xI8 pack4xI8Clamp pack4xU8 pack4xU8Clamp pow private ptr
push_constant quadBroadcast quadSwapDiagonal quadSwapX quadSwapY quantizeToF16 radians ray_query read
read_write reflect refract reverseBits round sampler sampler_comparison saturate select sign sin sinh
smoothstep sqrt step storage storageBarrier subgroupAdd subgroupAll subgroupAnd subgroupAny subgroupBallot
subgroupBroadcast subgroupBroadcastFirst subgroupElect subgroupExclusiveAdd subgroupExclusiveMul
subgroupInclusiveAdd subgroupInclusiveMul subgroupMax subgroupMin subgroupMul subgroupOr subgroupShuffle
subgroupShuffleDown subgroupShuffleUp subgroupShuffleXor subgroupXor tan tanh textureBarrier
textureDimensions textureGather textureGatherCompare textureLoad textureNumLayers textureNumLevels
textureNumSamples textureSample textureSampleBaseClampToEdge textureSampleBias textureSampleCompare
textureSampleCompareLevel textureSampleGrad textureSampleLevel textureStore texture_1d texture_2d
texture_2d_array texture_3d texture_cube texture_cube_array texture_depth_2d texture_depth_2d_array
texture_depth_cube texture_depth_cube_array texture_depth_multisampled_2d texture_external
texture_multisampled_2d texture_storage_1d texture_storage_2d texture_storage_2d_array texture_storage_3d
transpose trunc u16 u32 u64 uniform unpack2x16float unpack2x16snorm unpack2x16unorm unpack4x8snorm
unpack4x8unorm unpack4xI8 unpack4xU8 workgroup workgroupBarrier workgroupUniformLoad write
"""
_SHAPES: Final = ["vec2", "vec3", "vec4"] + [f"mat{columns}x{rows}" for columns in "234" for rows in "234"]

# Nothing may have one of these names.
KEYWORDS: Final = frozenset(_KEYWORDS.split())
# A declaration with one of these names would hide what WGSL means by it. A member would not.
PREDECLARED: Final = frozenset(
    [
        *_BUILT_IN.split(),
        *[shape + scalar for shape in _SHAPES for scalar in ("", "f", "h", "i", "u")],
        *webgpu.ALL_STORAGE_FORMATS.values(),
    ]
)
