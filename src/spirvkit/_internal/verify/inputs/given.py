"""The user's own data, which takes the place of generated data, and a job's data in that same form."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.device.job import Dispatch, Draw, Job, Resource
from spirvkit._internal.reflection.records import DataType, EntryPointInfo, Reflection
from spirvkit._internal.report.points import PointPlan
from spirvkit._internal.verify.inputs.blocks import runtime_stride
from spirvkit._internal.verify.result import ADDRESSED, NAMED_PLACES, VERTICES, DataPlace, place_name

_MAX_GROUPS = 65535
_PADDING = 16  # A host's own struct is often rounded up to this.


@dataclass(frozen=True)
class Stated:
    """What the second module may rely on. Other texel formats and sample counts are varied."""

    formats: Mapping[tuple[int, int], str] = field(default_factory=dict)  # by set and binding
    sample_count: int | None = None
    points: PointPlan | None = None  # if it draws nothing else
    samplings: Sequence[Mapping[str, Any]] = ()  # as in the report
    shared_samplers: Collection[tuple[int, int]] = ()  # arrays in which all are alike
    is_webgpu: bool = False
    flips_y: bool = False


@dataclass(frozen=True)
class Given:
    """Contents are NumPy arrays, or anything else that holds bytes."""

    data: Mapping[DataPlace, Any] = field(default_factory=dict)
    push_constants: Any = None
    groups: tuple[int, int, int] | None = None

    def __post_init__(self) -> None:
        if self.groups is not None and not (
            len(self.groups) == 3 and all(0 < n <= _MAX_GROUPS for n in self.groups)
        ):
            raise UsageError(
                f"the workgroups must be three counts from 1 to {_MAX_GROUPS}, not {self.groups}"
            )

    def require_places(self, module: Reflection, entries: Sequence[EntryPointInfo]) -> None:
        """Data that goes nowhere is a slip, and would make a verdict seem to be about it."""
        places = sorted({(each.set, each.binding) for each in module.descriptors})
        for place in self.data:
            if place not in (*places, *NAMED_PLACES):
                known = ", ".join(map(place_name, places)) or "none"
                raise UsageError(f"the first module has no binding {place_name(place)}; it has {known}")
        if self.push_constants is not None and not module.push_constants:
            raise UsageError("the first module has no push constants")
        if self.groups is not None and all(each.workgroup_size is None for each in entries):
            raise UsageError("only a shader with workgroups takes a number of them")


def raw_bytes(contents: Any, what: str, dtypes: Collection[str] = ()) -> bytes:
    """An array's numbers are not converted, so a place with `dtypes` must be able to hold them."""
    if not isinstance(contents, np.ndarray):
        try:
            return memoryview(contents).tobytes()
        except TypeError:
            raise UsageError(f"{what} takes bytes or a NumPy array, not {type(contents).__name__}") from None
    held, found = [np.dtype(each) for each in dtypes], contents.dtype
    is_too_wide = found.itemsize == 8 and all(each.itemsize < 8 for each in held)
    is_other_float = all(each.kind == "f" and each != found.newbyteorder("=") for each in held)
    if found.hasobject or (
        held and found.kind in "fiu" and found != np.uint8 and (is_too_wide or is_other_float)
    ):
        names = " and ".join(sorted(each.name for each in held)) or "numbers"
        raise UsageError(f"{what} holds {names}, but its array holds {found.name}; convert that with astype")
    return contents.astype(found.newbyteorder("=")).tobytes()


def exactly(contents: bytes, size: int, what: str) -> bytes:
    if len(contents) != size:
        raise UsageError(f"{what} takes {size:,} bytes, not {len(contents):,}")
    return contents


def fitting_block(contents: bytes, views: Sequence[DataType], what: str) -> bytes:
    """`views` are the types as which a shader declares one block."""
    size = len(contents)
    least = max(each.size or 0 for each in views)
    arrays = [(each.size or 0, stride) for each in views if (stride := runtime_stride(each))]
    if not arrays and not least <= size <= least + -least % _PADDING:
        raise UsageError(f"{what} takes {least:,} bytes, not {size:,}")
    if arrays and not any(
        size >= max(least, start + step) and _is_whole(size, start, step) for start, step in arrays
    ):
        start, step = arrays[0]
        head = f"{start:,} bytes and then " if start else ""
        raise UsageError(
            f"{what} takes {head}one or more elements of {step:,} bytes each, not {size:,} bytes"
        )
    return contents + bytes(-size % 4)


def _is_whole(size: int, start: int, step: int) -> bool:
    """Whether it ends with an element, or with the word that holds the end of one."""
    return (size - start) % step < (1 if size % 4 else 4)


def contents_of(resource: Resource) -> bytes:
    if resource.image and resource.image.multisampled_color:
        return np.array(resource.image.multisampled_color, "f4").tobytes()
    return b"".join(resource.image.levels) if resource.image else resource.buffer or b""


def arguments_for(job: Job, binding_count: int) -> dict[str, Any]:
    """The arguments of `verify` that give a job's data. Its first bindings are the shader's own."""
    data: dict[DataPlace, bytes] = {
        (each.set, each.binding): b"".join(map(contents_of, each.resources))
        for each in job.bindings[:binding_count]
    }
    data[ADDRESSED] = job.heap
    data[VERTICES] = job.work.vertex_data if isinstance(job.work, Draw) else b""
    return {
        "data": {place: contents for place, contents in data.items() if contents},
        "push_constants": job.push_constants or None,
        "groups": job.work.groups if isinstance(job.work, Dispatch) else None,
    }
