"""Leave atomics only where front ends can make them part of a type, as WGSL wants.

They have no atomic lane of a vector, and cannot copy what holds an atomic. Tint also takes each array
element in a variable with atomics for an atomic. A storage buffer that is used in such a way becomes plain
words, each at its old offset. Workgroup memory has no offsets, so there the first two are refused.

    buffer B { uint count; vec2 items[]; };     =>     buffer B { uint words[]; };
    items[atomicAdd(count, 1)] = item;                 i = atomicAdd(words[0], 1);  words[2 + 2 * i] = ...
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.layout import Layouter
from spirvkit._internal.analysis.pointers import locate, root_of, steps
from spirvkit._internal.context import Context
from spirvkit._internal.contract import define
from spirvkit._internal.edit.rewriting import find
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.legalize.facts import LEGAL_LAYOUT
from spirvkit._internal.legalize.layout import words
from spirvkit._internal.legalize.layout.buffers import Buffer, trace_buffers
from spirvkit._internal.legalize.layout.flatten import Flattening, flatten
from spirvkit._internal.legalize.layout.to_uniform import ends_in_runtime_array
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import StorageClass
from spirvkit._internal.webgpu.facts import PLAIN_MEMORY
from spirvkit._internal.webgpu.memory.memory_model import ATOMICS, relaxed
from spirvkit._internal.webgpu.refusal import refusal

_ANY_ELEMENT: Final = -1
_LANE: Final = -2
_Path = tuple[int, ...]  # a member's number, _ANY_ELEMENT or _LANE for each step into a variable


@define(
    "webgpu-atomics",
    "Flatten the storage buffers whose atomics cannot be typed",
    requires=[PLAIN_MEMORY, LEGAL_LAYOUT],
)
def separate_atomics(module: Module, context: Context) -> bool:
    roots = dict.fromkeys([root_of(each.pointer) for each in find(module, ATOMICS)])
    variables = [Buffer(each) for each in roots if each.op == op.Variable]
    if not variables:
        return False
    trace_buffers(module, variables)
    plans = [_plan(each) for each in variables if _needs_flattening(module, each)]
    if plans:
        flatten(module, plans, may_bitcast_halves=False)
        trace_buffers(module, variables)
    for each in variables:
        atomics = _atomic_paths(module, each)
        for access in each.uses.accesses:
            if _path_of(module, access.pointer) in atomics:
                _make_atomic(module, access)
    return True


def _atomic_paths(module: Module, buffer: Buffer) -> set[_Path]:
    return {_path_of(module, each.pointer) for each in buffer.uses.accesses if each.op in ATOMICS}


def _make_atomic(module: Module, access: Instruction) -> None:
    if access.op == op.Load:
        access.become(op.AtomicLoad, relaxed(module, access.pointer))
    elif access.op == op.Store:
        access.become(op.AtomicStore, [*relaxed(module, access.pointer), access.stored])


def _needs_flattening(module: Module, buffer: Buffer) -> bool:
    atomics = _atomic_paths(module, buffer)
    holders = {path[:length] for path in atomics for length in range(len(path))}
    opcodes = {each.op for each in buffer.uses.accesses}
    is_flattenable = buffer.variable.storage_class == StorageClass.StorageBuffer and (
        opcodes.isdisjoint([op.AtomicSMin, op.AtomicSMax])
        or opcodes.isdisjoint([op.AtomicUMin, op.AtomicUMax])
    )  # the words have one signedness
    is_needed = False
    for access in buffer.uses.accesses:
        path = _path_of(module, access.pointer)
        if access.op == op.ArrayLength:
            continue
        if path in holders or (access.op in ATOMICS and _LANE in path):
            if not is_flattenable:
                construct = "copy of what holds an atomic" if access.op not in ATOMICS else "atomic lanes"
                raise refusal(
                    "atomic-type", access, construct, "keep the counter in a scalar or an array of its own"
                )
            is_needed = True
        elif path not in atomics and (path[-1] < 0 or path[:-1] not in holders):
            is_needed = is_needed or is_flattenable
    return is_needed


def _path_of(module: Module, pointer: Instruction) -> _Path:
    place = locate(module, pointer)
    return tuple(
        index.bits if held.op == op.TypeStruct else _LANE if held.op == op.TypeVector else _ANY_ELEMENT
        for held, index in steps(place.variable.type.pointee, place.indices)
    )


def _plan(buffer: Buffer) -> Flattening:
    end = None if ends_in_runtime_array(buffer.block) else Layouter().size(buffer.block)
    block = words.FlatBlock(words.ARRAY, StorageClass.StorageBuffer, 0, end)
    return Flattening(buffer, block, False, "its atomics cannot be typed")
