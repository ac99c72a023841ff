"""Make a vertex shader's outputs match a fragment shader's inputs as closely as WebGPU demands.

Vulkan lets an output be wider than the input, or missing, and takes interpolation from the input alone.

    vertex:   layout(location = 0) out vec4 a;          =>     layout(location = 0) flat out vec3 a;
    fragment: layout(location = 0) flat in vec3 a;
"""

from __future__ import annotations

from spirvkit._internal.analysis.stage_variables import INTERPOLATION
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.edit.stage_copies import by_location, make_private
from spirvkit._internal.emit import epilogues
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Capability, Decoration, StorageClass


def match_varyings(module: Module, vertex: EntryPoint, fragment: EntryPoint, report: Report) -> None:
    """`module` and `report` are those of the vertex shader. Both stages are already lowered."""
    outputs = by_location(vertex, StorageClass.Output)
    for location, wanted in by_location(fragment, StorageClass.Input).items():
        scalar = types.scalar_of(wanted.type.pointee)
        own_scalar = module.intern(scalar.op, scalar.type, [], scalar.literals)
        held = module.vector_type(own_scalar, types.lanes(wanted.type.pointee))
        output = outputs.get(location)
        if output is None or output.type.pointee is not held:
            if not _supplies(output, held):
                report.warn(
                    Diagnostic(
                        "varying-missing",
                        f"no vertex output fits the fragment input at location {location}: "
                        "the missing components read as 0",
                    )
                )
            output = _replace_output(module, vertex, output, held)
        output.decorations = tuple([each for each in wanted.decorations if each.kind in INTERPOLATION])
        output.decorate(Decoration.Location, location)
        if output.has(Decoration.Sample):
            module.require(Capability.SampleRateShading)


def _converts(output: Instruction, held: Instruction) -> bool:
    given, wanted = types.scalar_of(output.type.pointee), types.scalar_of(held)
    return given is wanted or given.op == wanted.op == op.TypeInt


def _supplies(output: Instruction | None, held: Instruction) -> bool:
    return (
        output is not None
        and _converts(output, held)
        and types.lanes(output.type.pointee) >= types.lanes(held)
    )


def _replace_output(
    module: Module, vertex: EntryPoint, old: Instruction | None, held: Instruction
) -> Instruction:
    new = module.variable(StorageClass.Output, held, None if old is None else old.name)
    vertex.interface.append(new)
    if old is not None:
        make_private(module, [old])
    for code in epilogues(module, vertex.function):
        if old is not None and _converts(old, held):
            code.place(new).store(code.place(old).load().resized(types.lanes(held)).bitcast(held))
        else:
            code.place(new).store(module.null(held))
    return new
