"""Warnings for what a WebGPU device with the default limits would refuse. The module does not change.

layout(local_size_x = 32, local_size_y = 32) in;     =>     warning: 'main' has 1024 invocations ...
"""

from __future__ import annotations

import math
from typing import Final

from spirvkit._internal.analysis.calls import globals_used
from spirvkit._internal.analysis.layout import LINE, Layouter, round_up
from spirvkit._internal.analysis.workgroup_size import default_size
from spirvkit._internal.context import Context
from spirvkit._internal.contract import define
from spirvkit._internal.diagnostics import Diagnostic
from spirvkit._internal.edit.stage_copies import by_location
from spirvkit._internal.ir import types
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.report.bindings import Binding
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec.enums import BuiltIn, Decoration, ExecutionModel, StorageClass
from spirvkit._internal.webgpu.facts import FIXED_SIZES, SINGLE_LOCATIONS

_GROUPS: Final = 4
_UNIFORM_BYTES: Final = 65536
_INVOCATIONS: Final = 256
_WORKGROUP_DEPTH: Final = 64
_WORKGROUP_BYTES: Final = 16384
_LOCATIONS: Final = 16
_COLORS: Final = 8
PER_STAGE: Final = {
    "sampled textures": 16,
    "samplers": 16,
    "storage textures": 4,
    "storage buffers": 8,
    "uniform buffers": 12,
}
_COUNTED_BUILT_INS: Final = (
    *(BuiltIn.FrontFacing, BuiltIn.SampleId, BuiltIn.SampleMask, BuiltIn.PrimitiveId),
    *(BuiltIn.SubgroupLocalInvocationId, BuiltIn.SubgroupSize),
)
_COUNTED_AS: Final = {
    "texture": "sampled textures",
    "sampler": "samplers",
    "storage_texture": "storage textures",
}


@define(
    "webgpu-limits",
    "Warn of workgroups and locations above the default limits",
    requires=[FIXED_SIZES, SINGLE_LOCATIONS],
)
def warn_of_stage_limits(module: Module, context: Context) -> bool:
    layouter = Layouter()
    for entry_point in module.entry_points:
        for what, count, limit in _demands_of(module, entry_point, layouter):
            if count > limit:
                _warn(context.report, f"{entry_point.name!r} needs {count} {what}", limit)
    return False


def _demands_of(module: Module, entry_point: EntryPoint, layouter: Layouter) -> list[tuple[str, int, int]]:
    if entry_point.model != ExecutionModel.GLCompute:
        return _location_demands(entry_point)
    used = globals_used(entry_point.function)
    shared = [
        layouter.padded_size(each.type.pointee)
        for each in used
        if each.storage_class == StorageClass.Workgroup
    ]
    demands = [
        ("bytes of workgroup memory", sum([round_up(each, LINE) for each in shared]), _WORKGROUP_BYTES)
    ]
    size = default_size(module, entry_point.function)
    if size:
        demands.append(("invocations in a workgroup", math.prod(size), _INVOCATIONS))
        demands.append(("invocations along z", size[-1], _WORKGROUP_DEPTH))
    return demands


def _location_demands(entry_point: EntryPoint) -> list[tuple[str, int, int]]:
    inputs, outputs = (
        by_location(entry_point, StorageClass.Input),
        by_location(entry_point, StorageClass.Output),
    )
    used = globals_used(entry_point.function)
    built_ins = {(each.decoration_value(Decoration.BuiltIn), each.storage_class): each for each in used}
    input_count, output_count = max(inputs, default=-1) + 1, max(outputs, default=-1) + 1
    if entry_point.model == ExecutionModel.Fragment:
        counted = len(inputs) + sum([(each, StorageClass.Input) in built_ins for each in _COUNTED_BUILT_INS])
        demands = [("input locations", input_count, _LOCATIONS), ("output locations", output_count, _COLORS)]
        return demands + [("inputs with its built-in ones", counted, _LOCATIONS)] * (counted > len(inputs))
    distances = built_ins.get((BuiltIn.ClipDistance, StorageClass.Output))
    if distances is not None:
        output_count += round_up(types.part_count(distances.type.pointee), 4) // 4
    what = "output locations" + ("" if distances is None else " with its clip distances")
    return [("input locations", input_count, _LOCATIONS), (what, output_count, _LOCATIONS)]


def warn_of_binding_limits(bindings: list[Binding], report: Report) -> None:
    counts: dict[tuple[str, str], int] = {}
    for binding in bindings:
        layout = binding["layout"]
        is_uniform = layout.get("type") == "uniform"
        what = _COUNTED_AS.get(binding["kind"], "uniform buffers" if is_uniform else "storage buffers")
        for stage in binding["visibility"]:
            counts[stage, what] = counts.get((stage, what), 0) + 1
        if is_uniform and layout["min_binding_size"] > _UNIFORM_BYTES:
            _warn(report, f"a uniform buffer has {layout['min_binding_size']} bytes", _UNIFORM_BYTES)
    for (stage, what), count in counts.items():
        if count > PER_STAGE[what]:
            _warn(report, f"the {stage} stage has {count} {what}", PER_STAGE[what])
    groups = max([binding["group"] + 1 for binding in bindings], default=0)
    if groups > _GROUPS:
        _warn(report, f"the layout has {groups} bind groups", _GROUPS)


def _warn(report: Report, fact: str, limit: int) -> None:
    report.warn(Diagnostic("above-limit", f"{fact}, and WebGPU's default limit is {limit}"))
