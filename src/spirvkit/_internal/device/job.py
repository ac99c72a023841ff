"""One run of one shader as plain data, which travels to the worker process and back.

Nothing here knows SPIR-V, and the same description serves Vulkan and WebGPU.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from spirvkit._internal.device.formats import TARGET_SIZE
from spirvkit._internal.report import bindings

HEAP_ADDRESS = 0x5EED_ADD0_8000_0000
"""Where a job's data says that its heap is. The backend puts the real address in its place, and back."""

MAX_HEAP_SIZE = 1 << 23

Element = tuple[int, int, int]
"""A descriptor's set, binding and array element."""


@dataclass(frozen=True)
class Specialization:
    id: int
    code: str  # the format character of `struct`
    value: int | float


@dataclass(frozen=True)
class Shader:
    stage: str  # as in reflection
    code: bytes
    entry: str
    capabilities: tuple[str, ...] = ()
    constants: tuple[Specialization, ...] = ()


@dataclass(frozen=True)
class Image:
    view: str  # 1d, 1d-array, 2d, 2d-array, cube, cube-array, 3d or buffer
    format: str  # a key of formats.FORMATS
    size: tuple[int, int, int]  # width, height, and depth or layers
    levels: tuple[bytes, ...]  # tightly packed
    # A multisampled image cannot be copied to, so it is cleared to one colour and has no levels.
    multisampled_color: tuple[float, ...] | None = None

    def level_size(self, level: int) -> tuple[int, int, int]:
        width, height, depth = self.size
        if self.view == "3d":
            depth = max(depth >> level, 1)
        return max(width >> level, 1), max(height >> level, 1), depth


@dataclass(frozen=True)
class Sampler:
    filter: str = "linear"  # or nearest
    address: str = "repeat"  # or mirror-repeat, clamp-to-edge; on Vulkan also clamp-to-border
    compare: bool = False
    comparison: str = "less"
    min_filter: str | None = None  # these are like `filter` and `address` unless they are given
    mipmap_filter: str | None = None
    address_v: str | None = None
    lod_range: tuple[float, float] = (0, 32)  # WebGPU's default
    # Only Vulkan has these.
    border: str = "transparent"  # or black, white
    is_for_integers: bool = False
    lod_bias: float = 0

    @property
    def border_color(self) -> str:
        return "transparent-black" if self.border == "transparent" else f"opaque-{self.border}"

    @property
    def filters(self) -> tuple[str, str, str]:
        return self.filter, self.min_filter or self.filter, self.mipmap_filter or self.filter

    @property
    def address_modes(self) -> tuple[str, str, str]:
        return self.address, self.address_v or self.address, self.address


@dataclass(frozen=True)
class Geometry:
    corners: bytes  # three floats each: three corners for a triangle, or the least and greatest of a box
    are_boxes: bool
    is_opaque: bool


@dataclass(frozen=True)
class Instance:
    shape: int
    transform: bytes  # three rows of four floats
    custom_index: int
    mask: int
    record_offset: int


@dataclass(frozen=True)
class Scene:
    """The contents of an acceleration structure."""

    shapes: tuple[tuple[Geometry, ...], ...]
    instances: tuple[Instance, ...]


@dataclass(frozen=True)
class Resource:
    """What one descriptor refers to. A combined image sampler has two parts."""

    buffer: bytes | None = None
    image: Image | None = None
    sampler: Sampler | None = None
    scene: Scene | None = None
    unbound: int = 0  # bytes at the end of the buffer that its range leaves out, where the API can


@dataclass(frozen=True)
class Binding:
    set: int
    binding: int
    kind: str  # as in reflection
    resources: tuple[Resource, ...]
    access: str = "read"  # or write, read-write; what may be written is read back
    attachment_index: int = 0
    layout: dict[str, Any] | None = None  # for WebGPU: the member of a GPUBindGroupLayoutEntry
    stage_flags: int = 0  # by default, those of all the job's shaders
    repeats: int = 0  # further descriptors, which refer to the same resources again

    @property
    def count(self) -> int:
        return len(self.resources) + self.repeats


@dataclass(frozen=True)
class Dispatch:
    groups: tuple[int, int, int] = (1, 1, 1)
    invocations: int = 1  # in each group
    vertex_data: bytes = b""  # for a graphics stage that runs as compute, and binds this itself


@dataclass(frozen=True)
class Attribute:
    location: int
    format: str  # a key of formats.FORMATS, ATTRIBUTE_SIZE bytes wide


@dataclass(frozen=True)
class Raster:
    """The state of a pipeline after its vertex shader."""

    targets: tuple[Attribute, ...] = ()
    topology: str = "triangle"  # or line, point, patch, line-with-adjacency and so on; always a list
    samples: int = 1  # Of several, the colours are resolved, and the depth is not read back.
    tests_depth: bool = False  # If so, only what is nearer than the middle is drawn.
    # These are for a pipeline with other stages.
    patch_size: int = 0
    size: tuple[int, int] = (TARGET_SIZE, TARGET_SIZE)
    layers: int = 1
    viewports_across: int = 1  # and as many down
    is_upright: bool = False  # Otherwise Vulkan's viewports are upside down, as wgpu has them.

    def viewports(self) -> list[tuple[int, int, int, int]]:
        """The corner and the size of each."""
        across = range(self.viewports_across)
        width, height = (each // len(across) for each in self.size)
        return [(x * width, y * height, width, height) for y in across for x in across]

    @property
    def clear_depth(self) -> float:
        return 0.5 if self.tests_depth else 1.0


@dataclass(frozen=True)
class Plan:
    """For WebGPU, what the reports say of a pipeline whose stages became kernels."""

    stages: Mapping[str, Any]
    bindings: Sequence[bindings.Binding]
    host_values: Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Draw:
    """A job with only a vertex shader rasterizes nothing."""

    vertices: int
    instances: int
    attributes: tuple[Attribute, ...]
    vertex_data: bytes  # the attributes interleaved
    per_instance: bool = False
    first_vertex: int = 0
    first_instance: int = 0
    raster: Raster = Raster()
    groups: tuple[int, int, int] | None = None  # of a task or mesh shader, in place of vertices
    plan: Plan | None = None


@dataclass(frozen=True)
class Job:
    shaders: tuple[Shader, ...]
    bindings: tuple[Binding, ...]
    work: Dispatch | Draw
    push_constants: bytes = b""
    heap: bytes = b""  # what buffer addresses point into
    push_ranges: tuple[tuple[int, int, int], ...] = ()  # stage flags, offset and size; by default one for all

    def rasterizes(self) -> bool:
        return len(self.shaders) > 1

    def set_count(self) -> int:
        return max((each.set + 1 for each in self.bindings), default=0)

    def written_places(self) -> list[Element]:
        return [
            (each.set, each.binding, element)
            for each in self.bindings
            if each.access != "read"
            for element in range(len(each.resources))
        ]

    def pipeline_key(self) -> object:
        """Equal for jobs that differ only in their data, so that one compilation serves them all."""
        layout = tuple(
            (x.set, x.binding, x.kind, x.count, x.attachment_index, x.stage_flags, repr(x.layout))
            for x in self.bindings
        )
        work = self.work
        interface = (work.attributes, work.per_instance, work.raster) if isinstance(work, Draw) else None
        return self.shaders, layout, interface, len(self.push_constants), self.push_ranges


@dataclass
class Outcome:
    """Everything that a job could have written."""

    resources: dict[Element, bytes] = field(default_factory=dict)
    colors: dict[int, bytes] = field(default_factory=dict)
    depth: bytes = b""
    heap: bytes = b""
    messages: list[str] = field(default_factory=list)  # from the validation layer


Run = Callable[[Job], Outcome]
