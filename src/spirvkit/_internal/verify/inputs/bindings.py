"""What goes on each descriptor binding of a shader, and how its contents are read afterwards."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.device.failures import CannotRunError
from spirvkit._internal.device.formats import DEPTH, FORMATS, LANES, TARGET_SIZE, WIDE
from spirvkit._internal.device.job import Binding, Image, Outcome, Resource, Sampler
from spirvkit._internal.reflection.records import Descriptor, ImageInfo
from spirvkit._internal.verify.inputs.blocks import Block, runtime_stride
from spirvkit._internal.verify.inputs.data import MORE_ROOM, Data, Key
from spirvkit._internal.verify.inputs.given import Stated, contents_of, exactly, fitting_block, raw_bytes
from spirvkit._internal.verify.inputs.observations import Observation
from spirvkit._internal.verify.inputs.samplers import as_built_for
from spirvkit._internal.verify.inputs.scenes import scene_at
from spirvkit._internal.verify.instrument.usage import Usage

COMBINABLE = {"sampler", "sampled-image", "combined-image-sampler"}  # One descriptor serves all of these.

_UNSIZED_COUNT = 8
_DISTINCT_COUNT = 64  # The rest of a longer array repeats these, unless a constant index goes further.
_MAX_COUNT = 1024
_MIP_LEVELS = 4
_CACHED_ROUNDS = 12
_ONE_CHANNEL = {WIDE[kind]: f"R32{suffix}" for kind, suffix in (("float", "f"), ("int", "i"), ("uint", "ui"))}
_ADDRESS_MODES = ("repeat", "mirror-repeat", "clamp-to-edge")
# No two dimensions are equal where that is allowed, so that swapped coordinates show.
_IMAGE_SIZES = {
    "1d": (16, 1, 1),
    "1d-array": (16, 1, 3),
    "2d": (32, 16, 1),
    "2d-array": (16, 8, 3),
    "cube": (8, 8, 6),
    "cube-array": (8, 8, 12),
    "3d": (16, 8, 4),
    "buffer": (256, 1, 1),
    "subpass": (TARGET_SIZE, TARGET_SIZE, 1),
}
_LARGE_IMAGE = (128, 80, 1)  # for kernels that work in tiles


def filters_in(number: int) -> bool:
    """Whether samplers are linear in the round that draws these numbers."""
    return number % 4 != 2


class BindingPlan:
    """One binding, which several variables may share: HLSL puts an image and its sampler on one."""

    def __init__(
        self, descriptors: Sequence[Descriptor], usage: Usage, runtime_length: int, stated: Stated
    ) -> None:
        first = descriptors[0]
        self.slot = (first.set, first.binding)
        texel_format = stated.formats.get(self.slot)
        self._samplings = [each for each in stated.samplings if tuple(each["sampler"][:2]) == self.slot]
        self._shares_sampler = self.slot in stated.shared_samplers
        self.where = f"set {first.set} binding {first.binding}" + (f" ({first.name})" if first.name else "")
        self.kind = self._kind({each.kind for each in descriptors})
        last = usage.last_element.get(self.slot, 0)
        sizes = [each.count or _UNSIZED_COUNT + last for each in descriptors]
        self.count = min(max(sizes), max(_DISTINCT_COUNT, last + 1))
        # Room for an offset to the index, unless devices allow few descriptors of this kind.
        has_room = first.count is None and self.kind not in ("uniform-buffer", "input-attachment")
        self.declared = max(*sizes, _DISTINCT_COUNT if has_room else 1)
        if self.count > _MAX_COUNT:
            raise CannotRunError(f"{self.where} is used beyond its first {_MAX_COUNT} descriptors")
        accesses = {each.access for each in descriptors}
        self.access = first.access if len(accesses) == 1 else "read-write"
        self.attachment_index = first.attachment_index or 0
        self._views = [each.type for each in descriptors if each.type]
        self.block = max((Block(each, runtime_length) for each in self._views), key=_size, default=None)
        self._blocks = {self.block.size: self.block} if self.block else {}
        self._generated: dict[object, Resource] = {}
        images = list(dict.fromkeys(each.image for each in descriptors if each.image))
        if len(images) > 1:
            raise CannotRunError(f"{self.where} is declared with images of different types")
        self.image = images[0] if images else None
        self.compares = self.slot in usage.compared
        self.format = texel_format or (self._format(self.image) if self.image else "")
        self._is_format_open = bool(self.image and self.image.format == "Unknown" and not texel_format)
        strides = [stride for each in self._views if (stride := runtime_stride(each))]
        ends_within_word = not stated.is_webgpu and any(
            each % 4 for each in strides
        )  # WebGPU binds none such
        self._may_trim = usage.asks_for_lengths and ends_within_word
        self._is_integer = self.slot in usage.unfilterable
        self.filter = "nearest" if self._is_integer else "linear"

    def _kind(self, kinds: set[str]) -> str:
        if len(kinds) > 1 and kinds <= COMBINABLE:
            return "combined-image-sampler"
        kind, *others = sorted(kinds)
        if others:
            raise CannotRunError(f"{self.where} is declared as several kinds: {', '.join(sorted(kinds))}")
        if kind == "other":
            raise CannotRunError(f"{self.where}: this kind of descriptor is not supported")
        return kind

    def _format(self, image: ImageInfo) -> str:
        if image.view not in _IMAGE_SIZES:
            raise CannotRunError(f"{self.where}: {image.view} images are not supported")
        if self.compares:
            return DEPTH
        return WIDE[image.sampled_type] if image.format == "Unknown" else image.format

    def bind(self, data: Data, given: tuple[Resource, ...] = ()) -> Binding:
        resources = given or tuple(self._cached(data, (*self.slot, element)) for element in range(self.count))
        return Binding(
            *self.slot,
            self.kind,
            tuple(self._as_hosts_do(each, data.round, element) for element, each in enumerate(resources)),
            self.access,
            self.attachment_index,
            repeats=self.declared - self.count,
        )

    def _as_hosts_do(self, resource: Resource, number: int, element: int) -> Resource:
        """All but the contents, which changes with the `number` of the round."""
        if self.kind.endswith("sampler"):
            # Neighbouring samplers differ too, so that a mix-up shows.
            turn = sum(self.slot) + element * (not self._shares_sampler) + number
            address = _ADDRESS_MODES[turn % len(_ADDRESS_MODES)]
            sampler = Sampler(self.filter if filters_in(number) else "nearest", address, self.compares)
            return replace(resource, sampler=as_built_for(sampler, self._samplings, self._is_integer, turn))
        image = resource.image
        if image and image.view == "buffer" and self._is_format_open and number % 3 == 1:
            narrow = replace(image, format=_ONE_CHANNEL[image.format], size=(image.size[0] * LANES, 1, 1))
            return replace(resource, image=narrow)
        return replace(resource, unbound=2) if self._may_trim and number % 3 == 1 else resource

    def take(self, contents: object, data: Data) -> tuple[Resource, ...]:
        """Resources with the user's contents. Those of an array of descriptors lie end to end."""
        if not self.block and not self.image:
            raise UsageError(f"{self.where} is a {self.kind}, which holds no data")
        dtypes = self.block.offsets if self.block else [FORMATS[self.format].dtype]
        whole = raw_bytes(contents, self.where, dtypes if len(self._views) < 2 else ())
        size, rest = divmod(len(whole), self.count)
        if rest:
            raise UsageError(f"{self.where} takes {self.count} parts of equal size, not {len(whole):,} bytes")
        parts = [whole[index * size : (index + 1) * size] for index in range(self.count)]
        what = f"each of the {self.count} parts of {self.where}" if self.count > 1 else self.where
        if self.block:
            return tuple(Resource(fitting_block(each, self._views, what)) for each in parts)
        usual, large = (self.bind(each).resources for each in (data, replace(data, room=MORE_ROOM)))
        generated = large if size == len(contents_of(large[0])) else usual
        return tuple(map(partial(_with_texels, what), generated, parts))

    def _block_within(self, size: int) -> Block:
        if size not in self._blocks:
            blocks = sorted((Block(each, 1, size) for each in self._views), key=_size, reverse=True)
            block = next((each for each in blocks if each.size <= size), blocks[-1])
            self._blocks[size] = self._blocks.setdefault(block.size, block)
        return self._blocks[size]

    def _cached(self, data: Data, key: Key) -> Resource:
        """A step of the search changes one stream, and the others are large."""
        identity = data.identity(key)
        if identity not in self._generated:
            if len(self._generated) >= _CACHED_ROUNDS * self.count:
                del self._generated[next(iter(self._generated))]
            self._generated[identity] = self._resource(data, key)
        return self._generated[identity]

    def _resource(self, data: Data, key: Key) -> Resource:
        if self.block:
            size = max(data.room // self.count, self.block.size)
            return Resource(buffer=data.block(key, self._block_within(size)))
        if self.kind == "acceleration-structure":
            return Resource(scene=scene_at(key))
        return Resource(image=self._image(self.image, data, key) if self.image else None)

    def _image(self, info: ImageInfo, data: Data, key: Key) -> Image:
        view, size = "2d" if info.view == "subpass" else info.view, _IMAGE_SIZES[info.view]
        if info.view == "2d" and data.room >= MORE_ROOM:
            size = _LARGE_IMAGE
        texel_format = FORMATS[self.format]
        if info.multisampled:
            color = data.numbers(key, "f4" if info.sampled_type == "float" else "u1", 4)
            return Image(view, self.format, size, (), tuple(color.tolist()))
        # WebGPU allows a 1D texture only one level.
        has_mipmaps = self.kind in ("sampled-image", "combined-image-sampler") and not view.startswith("1d")
        shape = Image(view, self.format, size, ())
        levels = tuple(
            data.texels((*key, level), texel_format, math.prod(shape.level_size(level)))
            for level in range(_MIP_LEVELS if has_mipmaps else 1)
        )
        return Image(view, self.format, size, levels)

    def observe(self, binding: Binding, outcome: Outcome) -> Iterator[Observation]:
        if self.access == "read":
            return
        for element, resource in enumerate(binding.resources):
            where = f"{self.where}[{element}]" if self.count > 1 else self.where
            result = outcome.resources[*self.slot, element]
            if self.block and resource.buffer:
                yield from observe_block(
                    where, self._block_within(len(resource.buffer)), resource.buffer, result
                )
            elif resource.image:
                yield _observe_image(where, resource.image, result)


def _size(block: Block) -> int:
    return block.size


def _with_texels(what: str, generated: Resource, texels: bytes) -> Resource:
    image = generated.image
    assert image is not None
    shape = f"{' x '.join(map(str, image.size))} texels of {image.format}, in {len(image.levels)} levels"
    exactly(texels, len(contents_of(generated)), f"{what}, an image of {shape},")
    if image.multisampled_color:
        return replace(
            generated, image=replace(image, multisampled_color=tuple(np.frombuffer(texels, "f4").tolist()))
        )
    ends = list(accumulate(map(len, image.levels), initial=0))
    return replace(
        generated, image=replace(image, levels=tuple(texels[start:end] for start, end in pairwise(ends)))
    )


def observe_block(where: str, block: Block, initial: bytes, result: bytes) -> Iterator[Observation]:
    for dtype in block.offsets:
        name = partial(_name_scalar, block, dtype)
        yield Observation(where, block.unpack(result, dtype), block.unpack(initial, dtype), name)


def _name_scalar(block: Block, dtype: str, index: int) -> str:
    offset = int(block.offsets[dtype][index])
    return f"{block.path(offset).removeprefix('.')} at byte {offset}"


def _observe_image(where: str, image: Image, result: bytes) -> Observation:
    if not image.levels:
        raise CannotRunError(f"{where}: a multisampled storage image cannot be read back")
    texel_format = FORMATS[image.format]
    width, height, third = image.size

    def name_element(index: int) -> str:
        z, y, x, channel = np.unravel_index(index, (third, height, width, texel_format.channels))
        return f"texel ({x}, {y}, {z}).{'rgba'[channel]}"

    values, initial = (np.frombuffer(data, texel_format.dtype) for data in (result, image.levels[0]))
    slack = int(texel_format.numeric.endswith("norm"))
    return Observation(where, values, initial, name_element, slack=slack)


def plan_bindings(
    descriptors: Sequence[Descriptor],
    usage: Usage,
    runtime_length: int,
    stated: Stated,
) -> list[BindingPlan]:
    shared: dict[tuple[int, int], list[Descriptor]] = {}
    for descriptor in descriptors:
        shared.setdefault((descriptor.set, descriptor.binding), []).append(descriptor)
    return [BindingPlan(shared[slot], usage, runtime_length, stated) for slot in sorted(shared)]
