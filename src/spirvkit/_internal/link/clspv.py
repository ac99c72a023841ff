"""Link modules of clspv, each of which numbers its constants and its printf formats from 0."""

import re
from typing import Final

from spirvkit._internal.analysis.descriptors import bind, resources, slot_of
from spirvkit._internal.analysis.pointers import trace
from spirvkit._internal.base.errors import LinkError
from spirvkit._internal.edit import clspv
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.link.unit import Unit
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import Decoration

_FORMAT: Final = "PrintfInfo"
_PRINTF_BUFFER: Final = "PrintfBufferStorageBuffer"
_OWN_KINDS: Final = ("ArgumentInfo", "WorkgroupVariableSize", _FORMAT, _PRINTF_BUFFER)
_REMEDY: Final = "compile them in one call of clspv, or use --split-entry-points"


def reconcile_reflection(units: list[Unit]) -> None:
    """Afterwards no id has two meanings, and the whole module is described once."""
    described = [each for each in units if clspv.records(each.module)]
    if len(described) < 2:
        return
    _check_shared_data(described)
    _renumber_constants(described)
    printing = [each for each in described if _of_kind(each, _FORMAT)]
    if printing:
        _share_printf_buffer(described, printing)
    next_id = 0
    for unit in printing:
        next_id = _renumber_formats(unit, next_id)
    seen: set[object] = set()
    for unit in described:
        about_module = {
            each: _content(each) for each in _module_records(unit) + _of_kind(unit, _PRINTF_BUFFER)
        }
        clspv.remove_records(unit.module, [each for each, said in about_module.items() if said in seen])
        seen.update(about_module.values())


def _of_kind(unit: Unit, kind: str) -> list[Instruction]:
    return [each for each in clspv.records(unit.module) if clspv.kind_of(each) == kind]


def _module_records(unit: Unit) -> list[Instruction]:
    found = clspv.records(unit.module)
    return [each for each in found if clspv.kernel_of(each) is None and clspv.kind_of(each) not in _OWN_KINDS]


def _content(record: Instruction) -> object:
    return record.literals, *[each.literals for each in record.arguments]


def _check_shared_data(units: list[Unit]) -> None:
    """The runtime gives the same constant data and push constants to every kernel of a module."""
    shared = [
        {
            _content(each): clspv.kind_of(each)
            for each in _module_records(unit)
            if not clspv.spec_id_positions(each)
        }
        for unit in units
    ]
    for unit, own in zip(units, shared, strict=True):
        for content, kind in (own | shared[0]).items():
            if content not in own or content not in shared[0]:
                raise LinkError(f"{units[0].name} and {unit.name} differ in clspv's {kind}; {_REMEDY}")


def _renumber_constants(units: list[Unit]) -> None:
    """An id keeps its number unless an earlier input gave it another meaning, or its meaning another id."""
    chosen: dict[object, int] = {}
    taken: set[int] = set()
    spare = 1 + max(
        [each.decoration_value(Decoration.SpecId) or 0 for unit in units for each in unit.module.globals]
    )
    for unit in units:
        module = unit.module
        new_ids: dict[int | None, int] = {}
        for record in clspv.records(module):
            for at in clspv.spec_id_positions(record):
                old = record.operands[at].bits
                is_own = clspv.kind_of(record) == clspv.WORKGROUP_ARGUMENT
                meaning = (unit, old) if is_own else (record.literals, at)
                if meaning not in chosen:
                    chosen[meaning], spare = (spare, spare + 1) if old in taken else (old, spare)
                    taken.add(chosen[meaning])
                new_ids[old] = chosen[meaning]
                record.operands[at] = module.uint(chosen[meaning])
        for each in module.globals:
            if each.decoration_value(Decoration.SpecId) in new_ids:
                each.decorate(Decoration.SpecId, new_ids[each.decoration_value(Decoration.SpecId)])


def _printf_variables(unit: Unit) -> list[Instruction]:
    slots = [clspv.slot_in(each) for each in _of_kind(unit, _PRINTF_BUFFER)]
    return [each for each in resources(unit.module) if slot_of(each) in slots]


def _share_printf_buffer(units: list[Unit], printing: list[Unit]) -> None:
    """It goes into a set that no argument is in."""
    sizes = {each.arguments[2].bits for unit in printing for each in _of_kind(unit, _PRINTF_BUFFER)}
    if len(sizes) != 1:
        raise LinkError(f"the inputs do not have one kind and size of printf buffer; {_REMEDY}")
    buffers = {unit: _printf_variables(unit) for unit in units}
    sets = [
        slot_of(each)[0] for unit in units for each in resources(unit.module) if each not in buffers[unit]
    ]
    slot = (max(sets, default=-1) + 1, 0)
    for unit in printing:
        for variable in buffers[unit]:
            bind(variable, slot)
        for record in _of_kind(unit, _PRINTF_BUFFER):
            clspv.move_slot(unit.module, record, slot)


def _renumber_formats(unit: Unit, first: int) -> int:
    """Gives the next free id."""
    module = unit.module
    formats = _of_kind(unit, _FORMAT)
    if first > 0:
        stores = [
            each
            for uses in trace(module, _printf_variables(unit))
            for each in uses.accesses
            if _stores_id(each)
        ]
        has_strings = any(re.search(r"%[-0-9.]*s", each.arguments[1].text) for each in formats)
        if has_strings or not stores or not all(constants.is_scalar(each.stored) for each in stores):
            raise LinkError(f"the printf formats of {unit.name} cannot be renumbered; {_REMEDY}")
        for each in stores + formats:
            each.operands[1] = module.uint(each.operands[1].bits + first)
    return 1 + max([each.arguments[0].bits for each in formats])


def _stores_id(access: Instruction) -> bool:
    """A message takes words with an atomic addition, and starts with its id, one past the counter."""
    if access.op != op.Store or not effects.is_access_chain(access.pointer.op):
        return False
    index = access.pointer.indices[-1]
    if index.op != op.IAdd:
        return False
    start, step = index.operands
    return start.op == op.AtomicIAdd and constants.splat_bits(step) == 1
