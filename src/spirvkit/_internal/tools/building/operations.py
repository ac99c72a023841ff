"""The methods of a function for mathematics, images and working together. docs/builder.md has the names."""

from __future__ import annotations

from spirvkit._internal.tools.building import collectives, math
from spirvkit._internal.tools.building.arguments import takes_numpy
from spirvkit._internal.tools.building.images import Access, Image, Sampler
from spirvkit._internal.tools.building.places import Place
from spirvkit._internal.tools.building.values import Emitter, Operand, Value


@takes_numpy
class Operations:
    _emitter: Emitter

    def math(self, name: str, *operands: Operand) -> Value:
        """A function such as "sqrt", "clamp" or "transpose", in the form for its operands' type."""
        return math.apply_function(self._emitter, name, operands)

    def interpolate(
        self, place: Place, *, sample: Operand | None = None, offset: Operand | None = None
    ) -> Value:
        """A fragment shader's input at a sample, at an offset from the centre, or else at the centroid."""
        return math.interpolate(self._emitter, place, sample, offset)

    def sample(
        self,
        texture: Image,
        sampler: Sampler,
        coordinate: Operand,
        *,
        level: Operand | None = None,
        bias: Operand | None = None,
        gradients: tuple[Operand, Operand] | None = None,
        offset: Operand | None = None,
        compare: Operand | None = None,
    ) -> Value:
        """Four channels, or one f32 with `compare`. The layer is the coordinate's last lane."""
        return Access(self._emitter, texture).sample(
            sampler, coordinate, level, bias, gradients, offset, compare
        )

    def gather(
        self,
        texture: Image,
        sampler: Sampler,
        coordinate: Operand,
        *,
        component: int = 0,
        offset: Operand | None = None,
        compare: Operand | None = None,
    ) -> Value:
        """One channel of each of the four texels that a sample would blend."""
        return Access(self._emitter, texture).gather(sampler, coordinate, component, offset, compare)

    def fetch(
        self,
        image: Image,
        coordinate: Operand,
        *,
        level: Operand | None = None,
        sample: Operand | None = None,
    ) -> Value:
        """One texel of a texture or a storage image, by integers."""
        return Access(self._emitter, image).fetch(coordinate, level, sample)

    def write(self, image: Image, coordinate: Operand, texel: Operand) -> None:
        Access(self._emitter, image).write(coordinate, texel)

    def texel(self, image: Image, coordinate: Operand) -> Place:
        """The place of a texel, for `atomic`."""
        return Access(self._emitter, image).texel(coordinate)

    def size(self, image: Image, *, level: Operand | None = None) -> Value:
        """In texels, and then the number of layers."""
        return Access(self._emitter, image).size(level)

    def levels(self, texture: Image) -> Value:
        return Access(self._emitter, texture).levels()

    def barrier(self, *memories: str, wait: bool = True) -> None:
        """Order the accesses to "shared" memory (the default), "storage" buffers or "images"."""
        collectives.barrier(self._emitter, memories or ("shared",), wait)

    def atomic(self, name: str, place: Place, *operands: Operand) -> Value:
        """An operation such as "add". It gives the old value."""
        return collectives.atomic(self._emitter, name, place, operands)

    def subgroup(self, name: str, *operands: Operand, scan: str | None = None) -> Value:
        """An operation such as "ballot" or "add". A `scan` is "inclusive" or "exclusive"."""
        return collectives.subgroup(self._emitter, name, operands, scan)
