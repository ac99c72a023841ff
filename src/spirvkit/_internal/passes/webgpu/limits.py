"""What a lowered module asks of a device's limits.

    layout(local_size_x = 32, local_size_y = 32) in;     =>     maxComputeInvocationsPerWorkgroup: 1024

Above a default limit there is a warning, since the host can ask for more. Above a stated one it is an error.
"""

from __future__ import annotations

import math
from typing import Final

from spirvkit._internal.analysis.calls import globals_used
from spirvkit._internal.analysis.layout import LINE, Layouter, round_up
from spirvkit._internal.analysis.workgroup_size import default_size
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.config.options import Options
from spirvkit._internal.config.webgpu import DEFAULT_LIMITS
from spirvkit._internal.context import Context
from spirvkit._internal.edit.stage_copies import by_location
from spirvkit._internal.ir import types
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.report.bindings import Binding
from spirvkit._internal.spec.enums import BuiltIn, Decoration, ExecutionModel, StorageClass

_VARYINGS: Final = "maxInterStageShaderVariables"
_CAN_FIT: Final = (
    *("maxBindGroups", "maxBindingsPerBindGroup", "maxStorageBuffersPerShaderStage"),
    *("maxComputeInvocationsPerWorkgroup", "maxComputeWorkgroupSizeX", "maxComputeWorkgroupSizeY"),
    "maxComputeWorkgroupSizeZ",
)
_COUNTED_BUILT_INS: Final = (
    *(BuiltIn.FrontFacing, BuiltIn.SampleId, BuiltIn.SampleMask, BuiltIn.PrimitiveId),
    *(BuiltIn.SubgroupLocalInvocationId, BuiltIn.SubgroupSize),
)
_COUNTED_AS: Final = {
    "texture": "sampled textures",
    "sampler": "samplers",
    "storage_texture": "storage textures",
}


class Demand:
    def __init__(self, limit: str, amount: int, fact: str) -> None:
        self.limit = limit
        self.amount = amount
        self.fact = fact


def required_limits(demands: list[Demand], context: Context) -> dict[str, int]:
    """Those above the default, which the host must ask for."""
    required: dict[str, int] = {}
    stated: dict[str, int] = context.options.limits
    for demand in demands:
        limit, amount, fact = demand.limit, demand.amount, demand.fact
        if amount > stated.get(limit, DEFAULT_LIMITS[limit]):
            advice = "pass --fit-limits" if limit in _CAN_FIT and not context.options.fit_limits else None
            if limit in stated:
                message = f"{fact}, and the device's {limit} is {stated[limit]}"
                raise UnsupportedError(Diagnostic("above-limit", message, advice))
            message = f"{fact}, and WebGPU's default limit is {DEFAULT_LIMITS[limit]}"
            context.report.warn(Diagnostic("above-limit", message, advice or f"ask the device for {limit}"))
        if amount > required.get(limit, DEFAULT_LIMITS[limit]):
            required[limit] = amount
    return required


def stage_demands(module: Module, entry_point: EntryPoint) -> list[Demand]:
    is_kernel = entry_point.model == ExecutionModel.GLCompute
    needs = _workgroup_needs(module, entry_point) if is_kernel else _location_needs(entry_point)
    return [
        Demand(limit, count, f"{entry_point.name!r} needs {count} {what}") for limit, count, what in needs
    ]


def _workgroup_needs(module: Module, entry_point: EntryPoint) -> list[tuple[str, int, str]]:
    layouter = Layouter()
    shared = [
        each for each in globals_used(entry_point.function) if each.storage_class == StorageClass.Workgroup
    ]
    room = sum([round_up(layouter.padded_size(each.type.pointee), LINE) for each in shared])
    size = default_size(module, entry_point.function)
    return [
        ("maxComputeWorkgroupStorageSize", room, "bytes of workgroup memory"),
        ("maxComputeInvocationsPerWorkgroup", math.prod(size), "invocations in a workgroup"),
        *[
            (f"maxComputeWorkgroupSize{axis.upper()}", side, f"invocations along {axis}")
            for axis, side in zip("xyz", size, strict=False)
        ],
    ]


def _location_needs(entry_point: EntryPoint) -> list[tuple[str, int, str]]:
    inputs, outputs = [by_location(entry_point, each) for each in (StorageClass.Input, StorageClass.Output)]
    used = globals_used(entry_point.function)
    built_ins = {(each.decoration_value(Decoration.BuiltIn), each.storage_class): each for each in used}
    input_count, output_count = max(inputs, default=-1) + 1, max(outputs, default=-1) + 1
    if entry_point.model == ExecutionModel.Fragment:
        counted = len(inputs) + sum([(each, StorageClass.Input) in built_ins for each in _COUNTED_BUILT_INS])
        needs = [
            (_VARYINGS, input_count, "input locations"),
            ("maxColorAttachments", output_count, "output locations"),
        ]
        if counted > len(inputs):
            needs.append((_VARYINGS, counted, "inputs with its built-in ones"))
        return needs
    distances = built_ins.get((BuiltIn.ClipDistance, StorageClass.Output))
    if distances is not None:
        output_count += round_up(types.part_count(distances.type.pointee), 4) // 4
    what = "output locations" + ("" if distances is None else " with its clip distances")
    return [("maxVertexAttributes", input_count, "input locations"), (_VARYINGS, output_count, what)]


def binding_demands(layouts: list[list[Binding]], options: Options) -> list[Demand]:
    """For each limit, that of the pipeline layout which asks the most."""
    demands = [each for bindings in layouts for each in _layout_demands(bindings, options)]
    return list({each.limit: each for each in sorted(demands, key=lambda each: each.amount)}.values())


def _layout_demands(bindings: list[Binding], options: Options) -> list[Demand]:
    groups = max([binding["group"] + 1 for binding in bindings], default=0)
    highest = max([binding["binding"] for binding in bindings], default=-1)
    demands = [
        Demand("maxBindGroups", groups, f"the layout has {groups} bind groups"),
        Demand("maxBindingsPerBindGroup", highest + 1, f"a binding has the number {highest}"),
        Demand("maxBindGroupsPlusVertexBuffers", groups, f"the layout has {groups} bind groups"),
    ]
    counts: dict[tuple[str, str], int] = {}
    for binding in bindings:
        layout = binding["layout"]
        is_uniform = layout.get("type") == "uniform"
        what = _COUNTED_AS.get(binding["kind"], "uniform buffers" if is_uniform else "storage buffers")
        for stage in binding["visibility"]:
            counts[stage, what] = counts.get((stage, what), 0) + 1
        if binding["kind"] == "buffer":
            size, kind = layout["min_binding_size"], "uniform" if is_uniform else "storage"
            for limit in (f"max{kind.title()}BufferBindingSize", "maxBufferSize"):
                demands.append(Demand(limit, size, f"a {kind} buffer has {size} bytes"))
    for (stage, what), count in counts.items():
        stem = "max" + what.title().replace(" ", "")
        fact, of_stage = f"the {stage} stage has {count} {what}", f"{stem}In{stage.title()}Stage"
        demands.append(Demand(f"{stem}PerShaderStage", count, fact))
        if of_stage in options.limits:  # unless it is stated, it follows the limit for all stages
            demands.append(Demand(of_stage, count, fact))
    return demands
