"""Give each storage buffer one of WebGPU's two access modes: read-only, or read-write.

A buffer is read-only if it was declared so and no other module writes it, or if a vertex shader uses it,
since that stage may have no other. Write-only buffers become read-write. `BufferBlock` becomes the
StorageBuffer class.

    OpMemberDecorate %Out 0 NonReadable     =>     (nothing)
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.calls import globals_used
from spirvkit._internal.analysis.descriptors import resources
from spirvkit._internal.analysis.memory import has_throughout
from spirvkit._internal.analysis.pointers import trace
from spirvkit._internal.check.webgpu.refusal import refusal
from spirvkit._internal.context import Context, Stage, by_pipeline
from spirvkit._internal.edit.buffer_blocks import replace_buffer_blocks
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.resources.slots import origin_of
from spirvkit._internal.report.bindings import DESCRIPTOR, HEAP, Origin
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.spec.enums import Decoration, ExecutionModel, StorageClass

_ACCESS: Final = (Decoration.NonReadable, Decoration.NonWritable)


def set_buffer_access(module: Module, context: Context) -> bool:
    blocks = {each: types.without_arrays(each.type.pointee) for each in resources(module)}
    replace_buffer_blocks(module)
    buffers = [each for each in blocks if each.storage_class == StorageClass.StorageBuffer]
    if not buffers:
        return False

    module.version = max(module.version, grammar.V1_3)  # the first with that storage class
    writes = first_writes(module, buffers)
    read_only = {
        each
        for each in buffers
        if each not in writes
        and not _is_written_elsewhere(origin_of(each, context), context)
        and has_throughout(each, blocks[each], Decoration.NonWritable)
    }
    for variable in _used_by_vertex_shaders(module):
        if variable in writes:
            construct = "writable storage buffer in vertex shaders"
            raise refusal(
                "write-in-vertex-shader",
                writes[variable],
                construct,
                "write it in a compute or fragment shader",
            )
        read_only.add(variable)
    for each in buffers + [each for each in module.globals if each.op == op.TypeStruct]:
        each.decorations = tuple([kept for kept in each.decorations if kept.kind not in _ACCESS])
        if each in read_only:
            each.decorate(Decoration.NonWritable)
    return True


def _is_written_elsewhere(origin: Origin, context: Context) -> bool:
    return origin.kind == DESCRIPTOR and origin.slot() in context.host.written


def agree_access(stages: list[Stage]) -> None:
    """Give all the variables that one buffer feeds one mode, since no pass may use it in both.

    That cannot be if a vertex shader reads it, and need not be for emulated stages, whose kernels and draw
    are bound apart. There each user has the least access that it needs, so that readers can share a pass.
    """
    users: dict[Instruction, object] = {}
    origins: dict[Instruction, Origin] = {}
    written: set[Instruction] = set()
    in_vertex_shaders: set[Instruction] = set()
    emulated: set[Instruction] = set()
    for number, pipeline in enumerate(by_pipeline(stages)):
        for module, context in pipeline:
            buffers = [each for each in resources(module) if each.storage_class == StorageClass.StorageBuffer]
            origins.update({each: origin_of(each, context) for each in buffers})
            users.update(dict.fromkeys(buffers, number))
            written.update(first_writes(module, buffers))
            in_vertex_shaders.update(_used_by_vertex_shaders(module))
            if context.stages is not None:
                emulated.update([each for each in buffers if origins[each].kind in (DESCRIPTOR, HEAP)])
                drawn = {used for each in context.stages.drawn_with for used in globals_used(each.function)}
                users.update({each: module for each in buffers if each not in drawn})
    read_for_vertices = {origins[each].key() for each in origins if each in in_vertex_shaders}
    views: dict[tuple[object, object], list[Instruction]] = {}
    for variable, origin in origins.items():
        is_apart = variable in emulated or origin.key() in read_for_vertices
        views.setdefault((origin.key(), users[variable] if is_apart else None), []).append(variable)
    for (_, user), variables in views.items():
        if user is not None or any(each.has(Decoration.NonWritable) for each in variables):
            is_written = not written.isdisjoint(variables)
            for variable in variables:
                variable.undecorate(Decoration.NonWritable)
                if not is_written or variable in in_vertex_shaders:
                    variable.decorate(Decoration.NonWritable)


def _used_by_vertex_shaders(module: Module) -> list[Instruction]:
    vertices = [each.function for each in module.entry_points if each.model == ExecutionModel.Vertex]
    return [variable for function in vertices for variable in globals_used(function)]


def first_writes(module: Module, buffers: list[Instruction]) -> dict[Instruction, Instruction]:
    """An atomic load counts too, because WGSL has atomics only in writable buffers."""
    return {
        uses.variable: access
        for uses in trace(module, buffers)
        for access in reversed(uses.non_reads())
        if access.op != op.ArrayLength
    }
