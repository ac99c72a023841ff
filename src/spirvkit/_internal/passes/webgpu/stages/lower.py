"""Turn each pipeline that has a stage which WebGPU lacks into kernels and a draw."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.workgroup_size import size_constants
from spirvkit._internal.context import Context, Program, Stage
from spirvkit._internal.edit.materialize import store_initializers
from spirvkit._internal.edit.workgroup_size import move_size_to_modes
from spirvkit._internal.emit import built_in, prologue, when
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.passes.registry import run_passes
from spirvkit._internal.passes.webgpu.stages.assembly import assemble
from spirvkit._internal.passes.webgpu.stages.geometry import Geometry
from spirvkit._internal.passes.webgpu.stages.meshes import Meshes
from spirvkit._internal.passes.webgpu.stages.patches import Tessellation
from spirvkit._internal.passes.webgpu.stages.shaders import Pipeline, check_whole, emulated_in
from spirvkit._internal.spec.enums import BuiltIn, ExecutionModel, MemorySemantics, StorageClass

# With what tells their invocations apart.
_SHARING_OUTPUTS: Final[dict[int, int]] = {
    ExecutionModel.TessellationControl: BuiltIn.InvocationId,
    ExecutionModel.MeshEXT: BuiltIn.LocalInvocationIndex,
}


def emulate_stages(program: Program) -> bool:
    chosen = [stages for stages in program.pipelines() if emulated_in(stages)]
    for stages in chosen:
        check_whole(stages)
        for module, context in stages:
            _prepare(module, context)
        _emulate(stages)
        for module, context in stages:
            run_passes("complete-interfaces", module, context)
    return len(chosen) > 0


def _prepare(module: Module, context: Context) -> None:
    """Leave only loads and stores of inputs and outputs, and no workgroup size that new kernels would get."""
    run_passes("lower-variable-pointers webgpu-copies dead-globals", module, context)
    for size in size_constants(module):
        move_size_to_modes(module, size)
    module.resolve()
    outputs = [each for each in module.variables() if each.storage_class == StorageClass.Output]
    initialized = [each for each in outputs if each.initializer is not None]
    for each in module.entry_points:
        if each.model in _SHARING_OUTPUTS:
            _initialize_once(module, each, [one for one in initialized if one in each.interface])
    store_initializers(module, [each for each in initialized if each.initializer is not None])


def _initialize_once(module: Module, entry_point: EntryPoint, outputs: list[Instruction]) -> None:
    if outputs:
        with prologue(module, entry_point.function) as code:
            with when(built_in(code, entry_point, _SHARING_OUTPUTS[entry_point.model]) == 0):
                for each in outputs:
                    code.place(each).store(each.operands.pop())
            code.barrier(MemorySemantics.OutputMemory)


def _emulate(stages: list[Stage]) -> None:
    pipeline = Pipeline(stages)
    geometry = Geometry(pipeline) if ExecutionModel.Geometry in pipeline.shaders else None
    if ExecutionModel.TessellationControl in pipeline.shaders:
        Tessellation(pipeline, geometry).run()
    elif geometry is not None:
        assemble(pipeline, geometry)
    else:
        Meshes(pipeline).run()
    entry_points = [each for module, _ in stages for each in module.entry_points]
    pipeline.plan.drawn_with = [each for each in entry_points if each.model != ExecutionModel.GLCompute]
