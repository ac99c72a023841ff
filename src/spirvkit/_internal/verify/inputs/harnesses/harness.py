"""What every harness provides, and the plainest one."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from spirvkit._internal.device.formats import UNWRITTEN
from spirvkit._internal.device.job import Binding, Dispatch, Draw, Job, Outcome, Shader
from spirvkit._internal.verify.inputs.blocks import Array
from spirvkit._internal.verify.inputs.data import INPUTS, Data
from spirvkit._internal.verify.inputs.observations import Observation
from spirvkit._internal.verify.instrument.runnable import Entry
from spirvkit._internal.verify.instrument.slots import Slot

_DTYPES = {"float": "f4", "int": "i4", "uint": "u4"}


class Harness:
    """Built from the original module; `shaders` then prepares either module of the pair."""

    runtime_length = 256
    own_bindings = 0  # in set 0, from the free binding on

    def shaders(self, entry: Entry) -> tuple[Shader, ...]:
        return (entry.shader(),)

    def work(self, data: Data) -> Dispatch | Draw:
        raise NotImplementedError

    def bindings(self, work: Dispatch | Draw) -> tuple[Binding, ...]:
        return ()

    def observe(self, job: Job, outcome: Outcome) -> Iterator[Observation]:
        return iter(())


class ComputeHarness(Harness):
    def __init__(self, original: Entry) -> None:
        width, height, depth = original.info.workgroup_size or (1, 1, 1)
        is_planar = height > 1 or any(each.kind == "storage-image" for each in original.info.descriptors)
        wanted = max(8 // width, 2), max(4 // height, 2) if is_planar else 1, 2 if depth > 1 else 1
        # Workgroups that cannot tell each other apart would only race.
        x, y, z = [count if axis in original.usage.axes else 1 for axis, count in enumerate(wanted)]
        self._work = Dispatch((x, y, z), width * height * depth)
        self.runtime_length = max(self.runtime_length, x * y * z * self._work.invocations)

    def work(self, data: Data) -> Dispatch:
        return self._work


def generated(data: Data, slot: Slot, count: int) -> Array:
    """The words of `count` values, by value and lane."""
    assert slot.stream is not None
    values = data.numbers((INPUTS, slot.stream, slot.component), _DTYPES[slot.kind], count * slot.count)
    return values.view("u4").reshape(count, slot.count)


def observe_slot(slot: Slot, rows: Array, name_row: Callable[[int], str], is_open: bool) -> Observation:
    """One slot's part of a column of rows. If `is_open`, what is not written is undefined."""
    part = rows[..., slot.lanes()].ravel()
    return Observation(
        slot.where(),
        part.view(_DTYPES[slot.kind]),
        np.full_like(part, UNWRITTEN).view(_DTYPES[slot.kind]),
        partial(_name_lane, name_row, slot),
        starts_blank=True,
        undefined_unless_written=is_open,
    )


def _name_lane(name_row: Callable[[int], str], slot: Slot, index: int) -> str:
    row, lane = divmod(index, slot.count)
    return name_row(row) + (f", component {'xyzw'[lane]}" if slot.count > 1 else "")
