"""Dispatching a compute shader."""

import math

from spirvkit._internal.verify.inputs.data import Data
from spirvkit._internal.verify.run.job import Dispatch
from spirvkit._internal.verify.shaders.program import Entry
from spirvkit._internal.verify.stages.stage import Stage


class ComputeStage(Stage):
    def __init__(self, original: Entry) -> None:
        width, height, depth = original.info.workgroup_size or (1, 1, 1)
        is_planar = height > 1 or any(each.kind == "storage-image" for each in original.info.descriptors)
        wanted = max(8 // width, 2), max(4 // height, 2) if is_planar else 1, 2 if depth > 1 else 1
        # Workgroups that cannot tell each other apart would only race.
        x, y, z = [count if axis in original.usage.axes else 1 for axis, count in enumerate(wanted)]
        self._groups = (x, y, z)
        self._invocations = width * height * depth
        self.runtime_length = max(self.runtime_length, math.prod(self._groups) * self._invocations)

    def work(self, data: Data) -> Dispatch:
        return Dispatch(self._groups, self._invocations)
