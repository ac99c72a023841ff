"""Negate y in the position that each vertex shader leaves. Vulkan's y points down, and WebGPU's up."""

from __future__ import annotations

from spirvkit._internal.analysis.stage_variables import stage_parts
from spirvkit._internal.edit.stage_copies import epilogues
from spirvkit._internal.ir.core import WHOLE
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import BuiltIn, Decoration, ExecutionModel, StorageClass


def flip_y(module: Module) -> bool:
    vertex_shaders = {
        each.function: each for each in module.entry_points if each.model == ExecutionModel.Vertex
    }
    for function, entry_point in vertex_shaders.items():
        for part in stage_parts(entry_point, StorageClass.Output):
            if part.value(Decoration.BuiltIn) == BuiltIn.Position:
                path = [module.uint(each) for each in (part.member, 1) if each != WHOLE]
                for builder in epilogues(module, function):
                    y = builder.access(part.variable, path)
                    builder.store(y, builder.emit(op.FNegate, y.type.pointee, [builder.load(y)]))
    return len(vertex_shaders) > 0
