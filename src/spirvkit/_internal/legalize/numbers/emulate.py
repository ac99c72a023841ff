"""The two passes that emulate missing numbers, one on each side of `legalize-uniforms`.

The first deals with all that depends on how many bits a number takes: casts, stage variables and
specialization constants. `legalize-uniforms` does the same for buffers, which become words. What is left
are values and the shader's own variables, and the second pass gives those a type that the target has.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Context
from spirvkit._internal.contract import define
from spirvkit._internal.edit.removal import remove_unused_declarations
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.legalize.facts import LEGAL_LAYOUT, NUMBERS_AS_VALUES
from spirvkit._internal.legalize.numbers.casts import respell_casts
from spirvkit._internal.legalize.numbers.halves import emulate_halves
from spirvkit._internal.legalize.numbers.missing import WIDE_BITS, holders, missing_types, not_emulated
from spirvkit._internal.legalize.numbers.narrow import emulate_narrow
from spirvkit._internal.legalize.numbers.retyping import forget_offsets
from spirvkit._internal.legalize.numbers.spec_constants import convert_spec_constants
from spirvkit._internal.legalize.numbers.stage_variables import convert_stage_variables
from spirvkit._internal.legalize.numbers.wide import emulate_wide
from spirvkit._internal.optimize.cleanup.dce import remove_dead_code
from spirvkit._internal.optimize.cleanup.trim_capabilities import trim_capabilities
from spirvkit._internal.optimize.values.simplify import simplify
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.spec.enums import Decoration, StorageClass

_PLAIN_TYPES: Final = (*range(op.TypeInt, op.TypeMatrix + 1), *range(op.TypeArray, op.TypeStruct + 1))
# Their layout is fixed, and they are no variables that `legalize-uniforms` could rewrite.
_LAID_OUT: Final = (StorageClass.PhysicalStorageBuffer, StorageClass.ShaderRecordBufferKHR)


@define(
    "isolate-numbers",
    "Take the numbers that the target lacks out of casts and interfaces",
    provides=[NUMBERS_AS_VALUES],
)
def isolate_numbers(module: Module, context: Context) -> bool:
    missing = missing_types(module, context.options)
    if not missing:
        return False
    convert_spec_constants(module, missing, context)
    respell_casts(module, missing)
    convert_stage_variables(module, [each for each in missing if each.op == op.TypeInt], context)
    return True


@define(
    "emulate-numbers",
    "Compute with 32 bits where the target lacks a width",
    requires=[NUMBERS_AS_VALUES, LEGAL_LAYOUT],
)
def emulate_numbers(module: Module, context: Context) -> bool:
    if not missing_types(module, context.options):
        return False
    remove_unused_declarations(module)
    missing = missing_types(module, context.options)
    for each in missing:
        _check_holders(module, each)
    forget_offsets(module, holders(module, _changing_size(module, missing)))

    # In this order, since the code for each may convert to or from the next.
    wide = [each for each in missing if each.width == WIDE_BITS]
    if wide:
        emulate_wide(module, wide)
    for each in missing:
        if each.op == op.TypeFloat:
            emulate_halves(module, each, context)
    narrow = [each for each in missing_types(module, context.options) if each.op == op.TypeInt]
    if narrow:
        emulate_narrow(module, narrow)

    if context.options.level != "O0":
        simplify(module, context)
        remove_dead_code(module, context)
    remove_unused_declarations(module)
    trim_capabilities(module, context)
    return True


def _changing_size(module: Module, missing: list[Instruction]) -> list[Instruction]:
    """A pair of words fits exactly where a 64-bit integer was. No other stand-in does."""
    return [
        each
        for each in module.globals
        if types.scalar_of(each) in missing and not (each.op == op.TypeInt and each.width == WIDE_BITS)
    ]


def _check_holders(module: Module, scalar: Instruction) -> None:
    holding = holders(module, [scalar])
    resized = holders(module, _changing_size(module, [scalar]))
    for each in module.globals:
        if each in holding and each.op not in _PLAIN_TYPES and each.op != op.TypePointer:
            raise not_emulated(each, scalar, f"in {grammar.form(each.op).name}", "use 32 bits there")
        if each in resized and each.op == op.TypePointer and each.storage_class in _LAID_OUT:
            name = grammar.label("StorageClass", each.storage_class)
            raise not_emulated(each.pointee, scalar, f"in the storage class {name}", "declare words there")
        if each.type in resized and each.op == op.Variable and _has_fixed_offsets(each):
            raise not_emulated(each, scalar, "at the offsets of this variable", "declare words there")


def _has_fixed_offsets(variable: Instruction) -> bool:
    """Workgroup blocks overlap each other, and the host reads what transform feedback captures."""
    held = types.without_arrays(variable.type.pointee)
    if variable.storage_class == StorageClass.Workgroup:
        return held.has(Decoration.Block)
    return variable.has(Decoration.XfbBuffer)
