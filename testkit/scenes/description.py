"""What a scene is made of. Things refer to each other directly, and state has the host library's words."""

from dataclasses import dataclass, field
from functools import partial

_thing = partial(dataclass, frozen=True, eq=False)  # two buffers with equal bytes are still two buffers


@_thing
class Buffer:
    """One that is not uniform serves as storage, vertices, indices and draws."""

    data: bytes
    is_uniform: bool = False


@_thing
class Image:
    """`texels` are those of its first level. A picture has its `layers` one below another."""

    size: tuple[int, int]
    format: str = "rgba8unorm"
    texels: bytes | None = None
    levels: int = 1
    is_storage: bool = False
    layers: int | None = None


@_thing
class Sampler:
    """`filter` is for texels and levels alike. `border` is a colour, and takes the place of `address`."""

    filter: str = "linear"
    address: str = "clamp-to-edge"
    border: str | None = None
    compare: str | None = None
    bias: float = 0


@_thing
class Sampled:
    image: Image
    sampler: Sampler


@_thing
class DescriptorSet:
    """For each binding from 0: a buffer, an image, a sampler, a `Sampled`, a list of those, or None."""

    bindings: list


@_thing
class Pipeline:
    """`stages` has SPIR-V by glslang's suffixes. `attributes` has the floats in each, tightly packed.

    One that `blends` lays premultiplied colours over its target. `viewports` lie side by side.
    """

    name: str
    stages: dict[str, bytes]
    attributes: tuple[int, ...] = ()
    topology: str = "triangle-list"
    cull: str = "none"
    blends: bool = False
    patch_size: int | None = None
    viewports: int = 1


@_thing
class Call:
    """A draw or dispatch, with all that is bound for it. `arguments` are in Vulkan's order."""

    pipeline: Pipeline
    command: str
    arguments: tuple
    sets: list[DescriptorSet] = field(default_factory=list)
    push: bytes | None = None
    vertices: Buffer | None = None
    indices: Buffer | None = None  # of 32 bits


@_thing
class Render:
    """A pass that clears its colour to opaque black and its depth to 1. Nearer fragments win."""

    calls: list[Call]
    color: Image | None = None
    depth: Image | None = None


@_thing
class Compute:
    calls: list[Call]


@_thing
class Mipmaps:
    image: Image


@_thing
class Scene:
    """Each step sees all that those before it wrote. The last one renders the picture, or else a depth."""

    steps: list[Render | Compute | Mipmaps]

    @property
    def picture(self):
        return self.steps[-1].color or self.steps[-1].depth

    @property
    def pipelines(self):
        calls = [call for step in self.steps if not isinstance(step, Mipmaps) for call in step.calls]
        return list(dict.fromkeys(call.pipeline for call in calls))
