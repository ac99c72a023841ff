"""Tell a JavaScript host what to ask a device for, and how to lay out a pipeline."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Final

from spirvkit._internal.analysis.layout import Layouter
from spirvkit._internal.analysis.spec_defaults import default_number
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.config.target import Target
from spirvkit._internal.config.webgpu import TIER1_STORAGE_FORMATS, storage_format_named
from spirvkit._internal.context import Context, Program, Stage
from spirvkit._internal.edit.stage_copies import by_location
from spirvkit._internal.ir import types
from spirvkit._internal.ir.images import ImageType
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.passes.legalize.layout.buffers import find_buffers
from spirvkit._internal.passes.legalize.layout.rules import Rules
from spirvkit._internal.passes.webgpu import limits
from spirvkit._internal.passes.webgpu.images.formats import feature_for
from spirvkit._internal.passes.webgpu.resources.bindings import bound_together, slots_used
from spirvkit._internal.report import bindings
from spirvkit._internal.report.bindings import Binding
from spirvkit._internal.report.host import HEAP_ROW_SIZE, HostPlan
from spirvkit._internal.report.points import PointPlan
from spirvkit._internal.report.samplings import Sampling
from spirvkit._internal.report.stages import DRAW_WORDS, FIRST_DRAW, JOB_WORDS, StagePlan
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.spec.enums import (
    BuiltIn,
    Capability,
    Decoration,
    ExecutionModel,
    MemorySemantics,
    StorageClass,
)

_READ_STORAGE_TEXTURES: Final = "readonly_and_readwrite_storage_textures"
_OF_BUILT_INS: Final = {
    BuiltIn.ClipDistance: "clip-distances",
    BuiltIn.PrimitiveId: "primitive-index",
    **dict.fromkeys([BuiltIn.SubgroupSize, BuiltIn.SubgroupLocalInvocationId], "subgroups"),
    **dict.fromkeys([BuiltIn.SubgroupId, BuiltIn.NumSubgroups], "subgroups"),
}


def describe_module(module: Module, context: Context) -> bool:
    return _describe([Stage(module, context)])


def describe_program(program: Program) -> bool:
    return _describe(program.stages)


def _describe(stages: list[Stage]) -> bool:
    """The stages of a pipeline share a device and a layout, so each report has those of all."""
    merged = bindings.merge_bindings([context.report.bindings for _, context in stages])
    layouts = [
        {"entries": [_in_camel_case(each) for each in group]} for group in bindings.layout_entries([merged])
    ]
    features = {each for module, _ in stages for each in _device_features(module)} | _format_features(merged)
    language = {each for module, context in stages for each in language_features(module, context.target)}
    immediate_size = max([_immediate_size(module) for module, _ in stages], default=0)
    shared = limits.binding_demands(bound_together(stages), stages[0][1].options)
    shared.append(
        limits.Demand("maxImmediateSize", immediate_size, f"there are {immediate_size} immediate bytes")
    )
    required: dict[str, int] = {}
    for module, context in stages:
        own = [demand for each in module.entry_points for demand in limits.stage_demands(module, each)]
        for name, amount in limits.required_limits(own + shared, context).items():
            required[name] = max(amount, required.get(name, 0))
    for module, context in stages:
        context.report.webgpu = {
            "requiredFeatures": sorted(features),
            "requiredLimits": required,
            "wgslLanguageFeatures": sorted(language),
            "bindGroupLayouts": layouts,
            "immediateSize": immediate_size,
            "attributes": {
                each.name: _attributes(each)
                for each in module.entry_points
                if each.model == ExecutionModel.Vertex
            },
            "constants": {
                str(each.decoration_value(Decoration.SpecId)): default_number(each)
                for each in module.globals
                if each.has(Decoration.SpecId)
            },
            "flipY": context.target.flips_y,
            "hostValues": _host_values(context.host, merged),
            "heapBuffers": _heap_buffers(context),
            "samplings": [_in_camel_case(_plain(each)) for each in context.samplings],
            "colorOutputs": {
                each.name: sorted(by_location(each, StorageClass.Output))
                for each in module.entry_points
                if each.model == ExecutionModel.Fragment
            },
            "sampleCount": context.options.sample_count,
            "subgroupSize": context.options.subgroup_size,
            "points": _points(module, context.points),
            "stages": None if context.stages is None else _stages(context.stages),
            "original": context.original,
        }
    return False


def _plain(sampling: Sampling) -> dict[str, Any]:
    return {
        name: list(each) if isinstance(each, tuple) else each for name, each in sampling._asdict().items()
    }


def _points(module: Module, plan: PointPlan | None) -> PointPlan | None:
    """Entry points may have been renamed since the plan was made."""
    if plan is not None:
        names = [each.name for each in module.entry_points if each.model == ExecutionModel.Vertex]
        plan["attributes"] = dict(zip(names, plan["attributes"].values(), strict=True))
    return plan


def _stages(plan: StagePlan) -> dict[str, Any]:
    def used_by(*entry_points: EntryPoint) -> list[list[int]]:
        return sorted(map(list, slots_used(list(entry_points))))

    return {
        "steps": [
            {"module": module, "entryPoint": entry_point.name, "bindings": used_by(entry_point)}
            | {"commandOffset": None if job is None else 4 * JOB_WORDS * job}
            for module, entry_point, job in plan.steps
        ],
        "bindings": used_by(*plan.drawn_with),
        "drawOffset": 4 * FIRST_DRAW,
        "drawStride": 4 * DRAW_WORDS,
        "primitive": plan.primitive,
        "topologies": plan.topologies,
        "vertices": plan.vertices,
        "hasQuads": plan.has_quads,
        "hasLayers": plan.has_layers,
        "hasViewports": plan.has_viewports,
    }


def _heap_buffers(context: Context) -> list[dict[str, Any]]:
    return [
        dict(zip(("set", "binding", "element"), each, strict=True))
        | {"offset": HEAP_ROW_SIZE * context.host.heap_rows[each]}
        for each in sorted(context.heap_buffers)
    ]


def _host_values(host: HostPlan, merged: list[Binding]) -> list[dict[str, Any]]:
    buffers = {each["source"]["kind"]: each for each in merged}
    return [
        {"name": value.name, "type": value.type, "offset": offset}
        | {"group": buffers[value.kind]["group"], "binding": buffers[value.kind]["binding"]}
        for value, offset in sorted(host.values.items())
        if value.kind in buffers
    ]


def language_features(module: Module, target: Target) -> list[str]:
    """Those of WGSL that the module uses."""
    uses: dict[str, Callable[[], bool]] = {
        "immediate_address_space": lambda: _immediate_size(module) > 0,
        "packed_4x8_integer_dot_product": lambda: len(find(module, frozenset([op.SDot, op.UDot]))) > 0,
        "uniform_buffer_standard_layout": lambda: _has_tight_uniforms(module, target),
    }
    chosen = [name for name, is_used in uses.items() if name in target.features and is_used()]
    return sorted({*chosen, *_unavoidable_language_features(module)})


def _unavoidable_language_features(module: Module) -> Iterator[str]:
    """No option asks for these: they come with what the shader declares."""
    for each in module.variables():
        held = each.type.pointee
        if each.decoration_value(Decoration.BuiltIn) in (BuiltIn.SubgroupId, BuiltIn.NumSubgroups):
            yield "subgroup_id"
        elif held.op == op.TypeImage and ImageType(held).is_storage:
            if not each.has(Decoration.NonReadable):
                yield _READ_STORAGE_TEXTURES
            if grammar.label("ImageFormat", ImageType(held).format) in TIER1_STORAGE_FORMATS:
                yield "texture_formats_tier1"
    for barrier in find(module, frozenset([op.ControlBarrier])):
        if barrier.operands[-1].bits & MemorySemantics.ImageMemory:  # which is a textureBarrier
            yield _READ_STORAGE_TEXTURES


def _has_tight_uniforms(module: Module, target: Target) -> bool:
    strict = Rules(module, target._replace(has_standard_uniforms=False))
    return any(each.is_uniform and strict.violation(each) for each in find_buffers(module))


def _immediate_size(module: Module) -> int:
    pushed = [each for each in module.variables() if each.storage_class == StorageClass.PushConstant]
    return max([Layouter().padded_size(each.type.pointee) for each in pushed], default=0)


def _device_features(module: Module) -> set[str]:
    features: set[str] = set()
    for each in module.globals:
        built_in = each.decoration_value(Decoration.BuiltIn)
        if built_in is not None and built_in in _OF_BUILT_INS:
            features.add(_OF_BUILT_INS[built_in])
        elif each.decoration_value(Decoration.Index):
            features.add("dual-source-blending")
        elif each.op == op.TypeFloat and each.width == 16:
            features.add("shader-f16")
    if any(
        Capability.GroupNonUniform <= each <= Capability.GroupNonUniformQuad for each in module.capabilities
    ):
        features.add("subgroups")
    return features


def _format_features(merged: list[Binding]) -> set[str]:
    stored = [each["layout"] for each in merged if each["kind"] == "storage_texture"]
    needed = [
        feature_for(storage_format_named(each["format"]), each["access"] == "read-write") for each in stored
    ]
    return {each for each in needed if each}


def _in_camel_case(entry: dict[str, Any]) -> dict[str, Any]:
    return {
        _camel(key): _in_camel_case(value) if isinstance(value, dict) else value
        for key, value in entry.items()
    }


def _camel(key: str) -> str:
    first, underscore, rest = key.partition("_")
    return first + rest.title().replace("_", "") if underscore else key


def _attributes(entry_point: EntryPoint) -> list[dict[str, Any]]:
    """Each has the format that fills it exactly; the host may use a narrower one, and adds the offset."""
    found: list[dict[str, Any]] = []
    for location, variable in sorted(by_location(entry_point, StorageClass.Input).items()):
        held = variable.type.pointee
        scalar, lanes = types.scalar_of(held), types.lanes(held)
        kind = "float" if scalar.op == op.TypeFloat else "sint" if scalar.signed else "uint"
        found.append(
            {"shaderLocation": location, "format": f"{kind}32x{lanes}" if lanes > 1 else f"{kind}32"}
        )
    return found
