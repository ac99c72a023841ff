"""Have each vertex shader write the position that WebGPU needs. It demands one, and its y points up.

void main() { color = ...; }           =>     void main() { gl_Position = vec4(0); color = ...; }
void main() { gl_Position = p; }       =>     void main() { gl_Position = p; gl_Position.y *= -1; }
"""

from __future__ import annotations

from spirvkit._internal.analysis.calls import globals_used
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.context import Context
from spirvkit._internal.emit import epilogues, prologue
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.spec.enums import BuiltIn, Decoration, ExecutionModel, StorageClass


def add_missing_position(module: Module, context: Context) -> bool:
    changed = False
    for entry_point in module.entry_points:
        if entry_point.model != ExecutionModel.Vertex:
            continue
        listed = _positions(entry_point)
        if listed and listed[0] in globals_used(entry_point.function):
            continue
        if not listed:
            listed.append(
                module.variable(StorageClass.Output, module.vector_type(module.float_type(), 4), "position")
            )
            listed[0].decorate(Decoration.BuiltIn, BuiltIn.Position)
            entry_point.interface.append(listed[0])
        with prologue(module, entry_point.function) as code:
            code.place(listed[0]).store(module.null(listed[0].type.pointee))
        context.report.warn(
            Diagnostic(
                "position-added",
                f"the vertex shader {entry_point.name!r} writes no position, and now writes zeros",
            )
        )
        changed = True
    return changed


def flip_position(module: Module, context: Context) -> bool:
    shaders = {each.function: each for each in module.entry_points if each.model == ExecutionModel.Vertex}
    for function, entry_point in shaders.items():
        for position in _positions(entry_point):
            for code in epilogues(module, function):
                y = code.place(position)[1].pinned()
                y.store(-y.load())
    return len(shaders) > 0


def _positions(entry_point: EntryPoint) -> list[Instruction]:
    return [
        each
        for each in entry_point.interface
        if each.decoration_value(Decoration.BuiltIn) == BuiltIn.Position
    ]
