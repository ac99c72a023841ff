"""Leave atomics only where they can be part of a type, as WGSL wants.

It has no atomic lane of a vector, cannot copy what holds an atomic, and takes the signedness of a minimum
from the type. Tint's reader of SPIR-V also takes each array element in a variable with atomics for an atomic.
A storage buffer or workgroup variable that is used in such a way becomes plain words.

    buffer B { uint count; vec2 items[]; };     =>     buffer B { uint words[]; };
    items[atomicAdd(count, 1)] = item;                 i = atomicAdd(words[0], 1);  words[2 + 2 * i] = ...
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.pointers import locate, root_of, steps
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.context import Context
from spirvkit._internal.emit import replace
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.layout.buffers import Buffer, trace_buffers
from spirvkit._internal.passes.legalize.layout.to_words import to_words
from spirvkit._internal.passes.webgpu.memory.float_atomics import by_exchange
from spirvkit._internal.passes.webgpu.memory.memory_model import relaxed
from spirvkit._internal.spec import op
from spirvkit._internal.spec.families import ATOMICS

_IS_SIGNED: Final = {op.AtomicSMin: True, op.AtomicSMax: True, op.AtomicUMin: False, op.AtomicUMax: False}
_ANY_ELEMENT: Final = -1
_LANE: Final = -2
_Path = tuple[int, ...]  # a member's number, _ANY_ELEMENT or _LANE for each step into a variable


def separate_atomics(module: Module, context: Context) -> bool:
    roots = dict.fromkeys([root_of(each.pointer) for each in find(module, ATOMICS)])
    variables = [Buffer(each) for each in roots if each.op == op.Variable]
    if not variables:
        return False
    trace_buffers(module, variables)
    untyped = [[each] for each in variables if _needs_flattening(module, each, context)]
    if untyped:
        to_words(module, context, untyped, "its atomics cannot be typed")
        trace_buffers(module, variables)
    for each in variables:
        atomics = _atomic_paths(module, each)
        for access in each.uses.accesses:
            if _path_of(module, access.pointer) in atomics:
                _make_atomic(module, access)
    replace(module, filter(_has_other_signedness, find(module, ATOMICS)), by_exchange)
    return True


def make_atomic_words(module: Module, context: Context, variables: list[Instruction]) -> None:
    """Each workgroup variable becomes an array of atomic words."""
    buffers = [Buffer(each) for each in variables]
    trace_buffers(module, buffers)
    to_words(module, context, [[each] for each in buffers], "it lends a word")
    trace_buffers(module, buffers)
    for each in buffers:
        for access in each.uses.accesses:
            _make_atomic(module, access)
    replace(module, filter(_has_other_signedness, find(module, ATOMICS)), by_exchange)


def _has_other_signedness(access: Instruction) -> bool:
    return access.op in _IS_SIGNED and access.type.signed != _IS_SIGNED[access.op]


def _atomic_paths(module: Module, buffer: Buffer) -> set[_Path]:
    return {_path_of(module, each.pointer) for each in buffer.uses.accesses if each.op in ATOMICS}


def _make_atomic(module: Module, access: Instruction) -> None:
    if access.op == op.Load:
        access.become(op.AtomicLoad, relaxed(module, access.pointer))
    elif access.op == op.Store:
        access.become(op.AtomicStore, [*relaxed(module, access.pointer), access.stored])


def _needs_flattening(module: Module, buffer: Buffer, context: Context) -> bool:
    accesses = [each for each in buffer.uses.accesses if each.op != op.ArrayLength]
    signs = {_IS_SIGNED[each.op] for each in accesses if each.op in _IS_SIGNED}
    if len(signs) == 1 and any(_has_other_signedness(each) for each in accesses):
        return True  # words of that signedness spare a loop
    atomics = _atomic_paths(module, buffer)
    holders = {path[:length] for path in atomics for length in range(len(path))}
    paths = {_path_of(module, each.pointer) for each in accesses}
    if not holders.isdisjoint(paths) or any(_LANE in path for path in atomics):
        return True
    misread = [path for path in paths - atomics if path[-1] < 0 or path[:-1] not in holders]
    return len(misread) > 0 and not context.target.is_text


def _path_of(module: Module, pointer: Instruction) -> _Path:
    place = locate(module, pointer)
    return tuple(
        index.bits if held.op == op.TypeStruct else _LANE if held.op == op.TypeVector else _ANY_ELEMENT
        for held, index in steps(place.variable.type.pointee, place.indices)
    )
