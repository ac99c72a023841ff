"""The stages that WebGPU has, and what each of them may use."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from spirvkit._internal.analysis.calls import globals_used, reachable_functions
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.check.webgpu.refusal import first_use, lack
from spirvkit._internal.config.target import Target
from spirvkit._internal.config.webgpu import EMULATED_STAGES, STAGE_NAMES
from spirvkit._internal.ir import images, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.spec import families, grammar, op
from spirvkit._internal.spec.enums import BuiltIn, Decoration, ExecutionModel, StorageClass
from spirvkit._internal.spec.families import SUBGROUP_MASKS, SUBGROUP_OPCODES

_DERIVATIVES: Final = images.IMPLICIT_LEVELS | {*families.DERIVATIVES, op.ImageQueryLod}
_OF_SUBGROUPS: Final = (BuiltIn.SubgroupSize, BuiltIn.SubgroupLocalInvocationId)
_NEED_SUBGROUPS: Final = frozenset([*_OF_SUBGROUPS, *SUBGROUP_MASKS])
_BUILT_INS: Final[dict[tuple[int, int], tuple[int, ...]]] = {
    (ExecutionModel.Vertex, StorageClass.Input): (BuiltIn.VertexIndex, BuiltIn.InstanceIndex),
    (ExecutionModel.Vertex, StorageClass.Output): (BuiltIn.Position, BuiltIn.ClipDistance),
    (ExecutionModel.Fragment, StorageClass.Input): (
        *(BuiltIn.FragCoord, BuiltIn.FrontFacing, BuiltIn.SampleId, BuiltIn.SampleMask),
        *(BuiltIn.PrimitiveId, *_OF_SUBGROUPS),
    ),
    (ExecutionModel.Fragment, StorageClass.Output): (BuiltIn.FragDepth, BuiltIn.SampleMask),
    (ExecutionModel.GLCompute, StorageClass.Input): (
        *(BuiltIn.NumWorkgroups, BuiltIn.WorkgroupId, BuiltIn.GlobalInvocationId),
        *(BuiltIn.LocalInvocationId, BuiltIn.LocalInvocationIndex),
        *(BuiltIn.SubgroupId, BuiltIn.NumSubgroups, *_OF_SUBGROUPS),
    ),
}
_MOST_CLIP_DISTANCES: Final = 8


def lacking_stages(module: Module, target: Target) -> Iterator[Diagnostic]:
    if not module.entry_points:
        yield Diagnostic("no-entry-point", "WebGPU has no module without an entry point", "link it with one")
    for each in module.entry_points:
        if each.model not in STAGE_NAMES and each.model not in EMULATED_STAGES:
            stage = grammar.label("ExecutionModel", each.model)
            yield lack("stage", each.function, f"{stage} stage", "do its work in a compute or vertex shader")


def lacking_in_stages(module: Module, target: Target) -> Iterator[Diagnostic]:
    """What other stages have, and neither a rewrite nor a feature can give an entry point's."""
    for entry_point in module.entry_points:
        if entry_point.model == ExecutionModel.GLCompute:
            for each in _uses(entry_point, _DERIVATIVES)[:1]:
                remedy = "compute them, or give the level"
                yield lack("compute-derivative", each, "derivatives in compute shaders", remedy)
        elif target.subgroup_size == 1:
            continue
        elif entry_point.model == ExecutionModel.Vertex:
            for each in _subgroup_uses(module, entry_point)[:1]:
                yield lack("wrong-stage", each, "subgroups in vertex shaders", "pass --subgroup-size 1")
        elif target.emulates_subgroups:
            for each in _subgroup_uses(module, entry_point)[:1]:
                construct = f"subgroups of {target.subgroup_size} in fragment shaders by default"
                remedy = "pass --feature subgroups if the device has it, or --subgroup-size 1"
                yield lack("subgroups", each, construct, remedy)


def _subgroup_uses(module: Module, entry_point: EntryPoint) -> list[Instruction]:
    return _uses(entry_point, SUBGROUP_OPCODES) or [
        first_use(module, each)
        for each in globals_used(entry_point.function)
        if each.decoration_value(Decoration.BuiltIn) in _NEED_SUBGROUPS
    ]


def is_lacking_built_in(variable: Instruction, model: int) -> bool:
    built_in = variable.decoration_value(Decoration.BuiltIn)
    return built_in is not None and built_in not in _BUILT_INS.get((model, variable.storage_class), ())


def left_in_stages(module: Module, target: Target) -> Iterator[Diagnostic]:
    """What the stage lacks, and the rewrites were to remove."""
    for entry_point in module.entry_points:
        shaders = f"{STAGE_NAMES[entry_point.model]} shaders"
        if entry_point.model != ExecutionModel.GLCompute:
            for each in _uses(entry_point, families.BARRIERS)[:1]:
                yield lack("barrier", each, f"barriers in {shaders}", "do that work in a compute shader")
        for each in globals_used(entry_point.function):
            built_in = each.decoration_value(Decoration.BuiltIn)
            if built_in is None:
                continue
            if is_lacking_built_in(each, entry_point.model):
                construct = f"built-in {grammar.label('BuiltIn', built_in)} in {shaders}"
                yield lack(
                    "built-in", first_use(module, each), construct, "pass it in a variable of your own"
                )
            elif (
                built_in == BuiltIn.ClipDistance
                and types.part_count(each.type.pointee) > _MOST_CLIP_DISTANCES
            ):
                construct = f"more than {_MOST_CLIP_DISTANCES} clip distances"
                yield lack("built-in", first_use(module, each), construct, "discard for the others")


def _uses(entry_point: EntryPoint, opcodes: frozenset[int]) -> list[Instruction]:
    functions = reachable_functions([entry_point.function])
    return [each for one in functions for block in one.blocks for each in block.body if each.op in opcodes]
