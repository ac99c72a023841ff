"""What reflection returns: a module's interface to the host as immutable plain data."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class DataType:
    """Sizes and strides are in bytes, and None where the type has no explicit layout."""

    kind: str  # bool, int, uint, float, vector, matrix, array, struct, pointer or other
    name: str  # such as u32, vec3<f32>, mat4x3<f32>, array<f32, 8>, or the name of a struct
    size: int | None = None  # up to the end of the last byte in use; a runtime array counts as empty
    bits: int | None = None  # of a number or pointer
    element: DataType | None = None  # a vector's scalar, a matrix's column, an array's element
    count: int | None = None  # of elements; None for a runtime array
    stride: int | None = None  # between the elements of an array or pointer, or a matrix's columns (or rows)
    row_major: bool = False
    members: tuple[Member, ...] = ()
    pointee: int | None = None  # of a buffer address: a position in `Reflection.pointees`


@dataclass(frozen=True)
class Member:
    name: str
    offset: int | None
    type: DataType


@dataclass(frozen=True)
class ImageInfo:
    view: str  # 1d, 1d-array, 2d, 2d-array, cube, cube-array, 3d, buffer or subpass
    sampled_type: str  # float, int or uint
    format: str  # as SPIR-V spells it, such as Rgba8 or Unknown
    multisampled: bool


@dataclass(frozen=True)
class Descriptor:
    """`kind` is uniform-buffer, storage-buffer, sampler, sampled-image, combined-image-sampler,
    storage-image, uniform-texel-buffer, storage-texel-buffer, input-attachment, acceleration-structure
    or other.
    """

    set: int
    binding: int
    name: str
    kind: str
    count: int | None  # of descriptors, nested arrays multiplied out; None for an unsized array
    access: str  # read, write or read-write, as declared
    type: DataType | None = None  # of a buffer
    image: ImageInfo | None = None
    attachment_index: int | None = None


@dataclass(frozen=True)
class PushConstants:
    name: str
    type: DataType


@dataclass(frozen=True)
class SpecConstant:
    id: int
    name: str
    type: DataType
    default: bool | int | float


@dataclass(frozen=True)
class StageVariable:
    """A stage input or output. Each member of a block is one of these."""

    name: str
    type: DataType
    location: int | None
    component: int
    builtin: str | None
    blend_index: int = 0  # 1 for the second source of a dual-source blend


@dataclass(frozen=True)
class EntryPointInfo:
    """Its descriptors and push constants are those that its code refers to."""

    name: str
    stage: str  # vertex, fragment, compute, tessellation-control, ray-generation...
    workgroup_size: tuple[int, int, int] | None  # with specialization constants at their defaults
    inputs: tuple[StageVariable, ...]
    outputs: tuple[StageVariable, ...]
    descriptors: tuple[Descriptor, ...]
    push_constants: PushConstants | None


@dataclass(frozen=True)
class Reflection:
    """Its descriptors and push constants are all that the module declares, used or not."""

    entry_points: tuple[EntryPointInfo, ...]
    descriptors: tuple[Descriptor, ...]
    push_constants: tuple[PushConstants, ...]
    spec_constants: tuple[SpecConstant, ...]
    pointees: tuple[DataType, ...] = ()  # what buffer addresses lead to, apart since they may form cycles
