"""How large the types, variables and statements of a lowered module are, against WGSL's limits.

WGSL promises little, and lets an implementation take more. What is more than Chromium takes is refused.
Between the two there is a warning, since a browser that takes less says so itself.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from spirvkit._internal.analysis.calls import globals_used
from spirvkit._internal.analysis.layout import Layouter
from spirvkit._internal.analysis.pointers import is_local
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.check.webgpu.refusal import first_use, lack
from spirvkit._internal.config.target import Target
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import StorageClass


class _Limit:
    def __init__(self, what: str, promised: int | None, most: int | None, remedy: str) -> None:
        self.what = what  # with a place for the number
        self.promised = promised
        self.most = most
        self.remedy = remedy


_TO_BUFFER: Final = "keep the data in a storage buffer"
_MEMBERS: Final = _Limit("struct of more than {:,} members", 1023, 16383, "use an array")
_DEPTH: Final = _Limit("type nested more than {} deep", 15, 255, "flatten it")
_DIMENSIONS: Final = _Limit("array of more than {} dimensions", None, 100, "flatten it")
_PARAMETERS: Final = _Limit("function of more than {} parameters", None, 255, "pass a struct")
_CASES: Final = _Limit("switch of more than {:,} cases", 1023, 16384, "split it")
_CONSTRUCTED: Final = _Limit("array constructor of more than {:,} elements", 2047, 32767, _TO_BUFFER)
_ELEMENTS: Final = _Limit("array of more than {:,} elements outside storage buffers", None, 65535, _TO_BUFFER)
_VALUE: Final = _Limit("variable or value of more than {:,} bytes", None, 65536, _TO_BUFFER)
_LOCALS: Final = _Limit("function with more than {:,} bytes of variables", 8192, None, _TO_BUFFER)
_PRIVATES: Final = _Limit("shader with more than {:,} bytes of private variables", 8192, None, _TO_BUFFER)
_OWN_MEMORY: Final = (StorageClass.Function, StorageClass.Private)
_Measure = tuple[_Limit, int, Instruction]


def too_large(module: Module, target: Target) -> Iterator[Diagnostic]:
    for limit, (amount, place) in _largest(module).items():
        if limit.most is not None and amount > limit.most:
            yield lack("too-large", first_use(module, place), limit.what.format(limit.most), limit.remedy)


def larger_than_promised(module: Module, target: Target) -> Iterator[Diagnostic]:
    for limit, (amount, place) in _largest(module).items():
        if limit.promised is not None and amount > limit.promised:
            message = f"a browser may refuse this {limit.what.format(limit.promised)}"
            yield diagnose("above-limit", first_use(module, place), message, limit.remedy)


def _largest(module: Module) -> dict[_Limit, tuple[int, Instruction]]:
    largest: dict[_Limit, tuple[int, Instruction]] = {}
    for measures in (_of_types(module), _of_memory(module), _of_functions(module)):
        for limit, amount, place in measures:
            if limit not in largest or amount > largest[limit][0]:
                largest[limit] = amount, place
        if _DEPTH in largest and largest[_DEPTH][0] > (_DEPTH.most or 0):
            break  # to find a size takes a call for each level
    return largest


def _of_types(module: Module) -> Iterator[_Measure]:
    depths: dict[Instruction, int] = {}
    dimensions: dict[Instruction, int] = {}
    for each in module.globals:
        if each.op == op.TypeStruct:
            depths[each] = 1 + max([depths.get(member, 0) for member in each.operands], default=0)
            yield _MEMBERS, len(each.operands), each
        elif each.op == op.TypeVector or each.op == op.TypeMatrix:
            depths[each] = 1 + depths.get(each.element, 0)
        elif types.is_array(each):
            depths[each] = 1 + depths.get(each.element, 0)
            dimensions[each] = 1 + dimensions.get(each.element, 0)
            yield _DIMENSIONS, dimensions[each], each
        if depths.get(each, 0) > (_DEPTH.promised or 0):
            yield _DEPTH, depths[each], each


def _of_memory(module: Module) -> Iterator[_Measure]:
    layouter = Layouter()
    sizes = {
        each: layouter.padded_size(each)
        for each in module.globals
        if each.op == op.TypeArray or each.op == op.TypeStruct
    }
    if not sizes:
        return

    def total(variables: list[Instruction]) -> int:
        own = [each.type.pointee for each in variables if each.storage_class in _OWN_MEMORY]
        return sum([layouter.padded_size(each) for each in own])

    for each in module.variables():
        if each.storage_class == StorageClass.Private:
            yield _VALUE, sizes.get(each.type.pointee, 0), each
        elif each.storage_class != StorageClass.StorageBuffer and each.type.pointee in sizes:
            arrays = [held for held in types.nested_types(each.type.pointee) if held.op == op.TypeArray]
            yield _ELEMENTS, max(map(types.part_count, arrays), default=0), each
    for function in module.functions:
        yield _LOCALS, total(function.variables), function
    if total(module.variables()) > (_PRIVATES.promised or 0):
        for entry_point in module.entry_points:
            yield _PRIVATES, total(globals_used(entry_point.function)), entry_point.function
    if max(sizes.values()) > (_CONSTRUCTED.promised or 0):  # else the code need not be searched
        yield from _of_values(module, sizes)


def _of_values(module: Module, sizes: dict[Instruction, int]) -> Iterator[_Measure]:
    code = [each for function in module.functions for each in function.instructions()]
    for each in module.globals + code:
        held = each.type.pointee if is_local(each) else each.type
        if held in sizes:
            yield _VALUE, sizes[held], each
            if held.op == op.TypeArray and each.op in (op.ConstantComposite, op.CompositeConstruct):
                yield _CONSTRUCTED, len(each.operands), each


def _of_functions(module: Module) -> Iterator[_Measure]:
    for function in module.functions:
        yield _PARAMETERS, len(function.parameters), function
        for block in function.blocks:
            if block.terminator.op == op.Switch:
                yield _CASES, len(block.targets), block.terminator
