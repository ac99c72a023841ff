"""Put the sizes that depend on specialization constants the way that WGSL's overrides can give them.

An override may size the workgroup, or the outermost array of a workgroup variable that is never copied whole.
So inner arrays of such a size are joined with the outer ones.

    shared float tile[ROWS][COLUMNS];     =>     shared float tile[ROWS * COLUMNS];
    tile[y][x] = 0;                              tile[y * COLUMNS + x] = 0;
"""

from __future__ import annotations

import math
from typing import Final

from spirvkit._internal.analysis.pointers import Trace, locate, trace
from spirvkit._internal.analysis.workgroup_size import default_size, side_constants
from spirvkit._internal.edit.convert import retype_variable
from spirvkit._internal.edit.removal import remove_instructions
from spirvkit._internal.edit.rewriting import redirect, rewrite
from spirvkit._internal.edit.workgroup_size import is_fixed
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import NO_TYPE, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, families, op
from spirvkit._internal.spec.enums import StorageClass

_OPERATIONS: Final = frozenset(
    [
        *(op.SNegate, op.Bitcast, op.IAdd, op.ISub, op.IMul, *effects.INTEGER_DIVISIONS),
        *(*families.LOGIC, *families.INTEGER_COMPARISONS, *families.BITWISE),
    ]
)


def simplify_expressions(module: Module) -> None:
    """Take out the detours through vectors, and the sum with zero that is glslang's cast."""
    for each in module.globals:
        if each.op != op.SpecConstantOp:
            continue
        if each.wrapped_op == op.CompositeExtract:
            part: Instruction | None = each.operand
            for index in each.literals[1:]:
                part = None if part is None else constants.part_of(module, part, index)
            if part is not None:
                each.replace_with(part)
        elif each.wrapped_op == op.IAdd and constants.splat_bits(each.operands[1]) == 0:
            if each.operand.type is each.type:
                each.replace_with(each.operand)
            else:
                each.become(op.SpecConstantOp, [each.operand], (op.Bitcast,))
    module.resolve()


def invocations(module: Module, kernel: Function) -> Instruction:
    """How many a workgroup has: a constant, or an expression of overrides."""
    word = module.uint_type()
    sides = side_constants(module, kernel)
    if is_fixed(sides):
        return module.uint(math.prod(default_size(module, kernel)))
    product, *factors = [
        each if each.type is word else derived(module, op.Bitcast, word, [each])
        for each in sides
        if constants.splat_bits(each) != 1
    ]
    for factor in factors:
        product = derived(module, op.IMul, word, [product, factor])
    return product


def terms_of(sizes: list[Instruction]) -> list[Instruction]:
    """The specialization constants and operations that these are made of, each once."""
    found = list(dict.fromkeys([each for each in sizes if effects.is_spec_constant(each.op)]))
    seen = set(found)
    for term in found:
        for operand in term.operands:
            if effects.is_spec_constant(operand.op) and operand not in seen:
                seen.add(operand)
                found.append(operand)
    return found


def is_expressible(term: Instruction) -> bool:
    """Whether an override can be this, given that its operands can."""
    is_word = term.type.op == op.TypeBool or (term.type.op == op.TypeInt and term.type.width == 32)
    return is_word and (term.op != op.SpecConstantOp or term.wrapped_op in _OPERATIONS)


def respell_divisions(module: Module, sizes: list[Instruction]) -> None:
    """WGSL has no floored remainder, and refuses to divide by zero even for the side that `select` drops."""
    choices = [each for each in terms_of(sizes) if each.operands and each.wrapped_op == op.Select]
    optional = set(terms_of([side for each in choices for side in each.operands[1:]]))
    for term in terms_of(sizes):
        if not term.operands or term.wrapped_op not in effects.INTEGER_DIVISIONS:
            continue
        dividend, divisor = term.operands
        if term in optional and not constants.is_scalar(divisor):
            zero, one = module.constant(divisor.type, 0), module.constant(divisor.type, 1)
            is_zero = derived(module, op.IEqual, module.bool_type(), [divisor, zero])
            divisor = derived(module, op.Select, divisor.type, [is_zero, one, divisor])
            term.operands = [dividend, divisor]
        if term.wrapped_op == op.SMod:
            remainder = derived(module, op.SRem, term.type, [dividend, divisor])
            moved = derived(module, op.IAdd, term.type, [remainder, divisor])
            term.become(op.SpecConstantOp, [moved, divisor], (op.SRem,))


def derived(
    module: Module, opcode: int, result_type: Instruction, operands: list[Instruction]
) -> Instruction:
    return module.intern(op.SpecConstantOp, result_type, operands, (opcode,))


def join_shared_arrays(module: Module) -> set[Instruction]:
    """Gives back the workgroup variables that an override may size."""
    shared = [each for each in module.variables() if each.storage_class == StorageClass.Workgroup]
    traces = trace(module, [each for each in shared if _dimensions(each.type.pointee)])
    fitting = [each for each in traces if _is_accessed_by_element(module, each)]
    for each in fitting:
        each.variable.operands = []  # WGSL starts it as zeros, and has no value to store to all of it
    nested = [each for each in fitting if len(_dimensions(each.variable.type.pointee)) > 1]
    if nested:
        _join(module, nested)
    return {each.variable for each in fitting}


def _dimensions(held: Instruction) -> list[Instruction]:
    """The array types from the outermost to the last whose length is not fixed."""
    arrays: list[Instruction] = []
    while held.op == op.TypeArray:
        arrays.append(held)
        held = held.element
    while arrays and types.part_count(arrays[-1]) != types.UNKNOWN:
        arrays.pop()
    return arrays


def _is_accessed_by_element(module: Module, uses: Trace) -> bool:
    depth = len(_dimensions(uses.variable.type.pointee))
    return not uses.escapes() and all(
        access.op != op.CopyMemory and len(locate(module, access.pointer).indices) >= depth
        for access in uses.accesses
    )


def _join(module: Module, traces: list[Trace]) -> None:
    uint = module.uint_type()
    lengths: dict[Instruction, list[Instruction]] = {}
    for each in traces:
        variable = each.variable
        arrays = _dimensions(variable.type.pointee)
        total, *inner = lengths[variable] = [array.length for array in arrays]
        for length in inner:
            total = derived(module, op.IMul, uint, [total, length])
        total.name = variable.name and f"{variable.name}_length"
        joined = module.intern(op.TypeArray, NO_TYPE, [arrays[-1].element, total])
        retype_variable(module, variable, joined)

    def through_one_index(builder: Builder, access: Instruction) -> Instruction:
        place = locate(module, access.pointer)
        _, *inner = lengths[place.variable]
        position, *rest = place.indices
        for length, index in zip(inner, rest, strict=False):
            position = builder.emit(op.IAdd, uint, [builder.emit(op.IMul, uint, [position, length]), index])
        return redirect(access, builder.access(place.variable, [position, *rest[len(inner) :]]))

    rewrite(module, {access for each in traces for access in each.accesses}, through_one_index)
    stale = {pointer for each in traces for pointer in each.pointers}
    for function in module.functions:
        remove_instructions(function, stale)
