"""clspv's reflection: records from which its runtime learns of kernels, arguments and constants."""

from typing import Final

from spirvkit._internal.analysis import calls
from spirvkit._internal.analysis.descriptors import resources, slot_of
from spirvkit._internal.analysis.workgroup_size import default_size
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.spec.enums import Decoration, StorageClass

_SET: Final = "NonSemantic.ClspvReflection."
_KERNEL: Final = "Kernel"
_ARGUMENT_INFO: Final = "ArgumentInfo"
_WORKGROUP_VARIABLE: Final = "WorkgroupVariableSize"
REQUIRED_SIZE: Final = "PropertyRequiredWorkgroupSize"
WORKGROUP_SIZE: Final = "SpecConstantWorkgroupSize"
WORKGROUP_ARGUMENT: Final = "ArgumentWorkgroup"
_AS_UNIFORM: Final = {
    "ArgumentStorageBuffer": "ArgumentUniform",
    "ArgumentPodStorageBuffer": "ArgumentPodUniform",
    "ConstantDataStorageBuffer": "ConstantDataUniform",
}


def records(module: Module) -> list[Instruction]:
    if not module.imports_any(_SET):
        return []
    return [each for each in module.globals + module.epilogue if each.set_name.startswith(_SET)]


def kind_of(record: Instruction) -> str:
    form = grammar.extended_set(record.set_name).get(record.literals[0])
    return "" if form is None else form.name


def _number_of(kind: str) -> int:
    return next(number for number, form in grammar.extended_set(_SET).items() if form.name == kind)


def kernel_of(record: Instruction) -> Instruction | None:
    """The function that a record is about; None if it is about the whole module."""
    subject = record.arguments[0]
    subject = subject.arguments[0] if subject.op == op.ExtInst else subject
    return subject if subject.op == op.Function else None


def spec_id_positions(record: Instruction) -> list[int]:
    """Which of its `operands` are ids of specialization constants."""
    if kind_of(record).startswith("SpecConstant"):
        return list(range(1, len(record.operands)))
    return [3] if kind_of(record) == WORKGROUP_ARGUMENT else []


def slot_position(record: Instruction) -> int:
    """Which of its `operands` is a descriptor set, with the binding after it; 0 if none is."""
    kind = kind_of(record)
    if kind.endswith(("Buffer", "Uniform", "Image", "Sampler")):
        return 1 if kernel_of(record) is None else 3
    return 0


def slot_in(record: Instruction) -> tuple[int, int] | None:
    at = slot_position(record)
    return (record.operands[at].bits, record.operands[at + 1].bits) if at else None


def move_slot(module: Module, record: Instruction, slot: tuple[int, int]) -> None:
    at = slot_position(record)
    record.operands[at : at + 2] = [module.uint(each) for each in slot]


def rename_kernels(module: Module, names: dict[str, str]) -> None:
    for record in records(module):
        if kind_of(record) == _KERNEL and record.operands[2].text in names:
            record.operands[2] = module.string(names[record.operands[2].text])


def required_sizes(module: Module) -> dict[Instruction | None, list[int]]:
    """By the function of the kernel."""
    required = [each for each in records(module) if kind_of(each) == REQUIRED_SIZE]
    return {kernel_of(each): [side.bits for side in each.arguments[1:]] for each in required}


def remove_records(module: Module, unwanted: list[Instruction]) -> None:
    """Also those that only they refer to."""
    gone = set(unwanted)
    used = {operand for each in records(module) if each not in gone for operand in each.operands}
    gone.update([each for each in records(module) if kind_of(each) == _ARGUMENT_INFO and each not in used])
    module.epilogue = [each for each in module.epilogue if each not in gone]
    module.remove_globals([each for each in module.globals if each in gone])


def dependent_records(module: Module) -> dict[Instruction, Instruction | None]:
    """Each with the kernel or variable that it comes and goes with; None if it only serves other records."""
    found: dict[Instruction, Instruction | None] = {}
    for each in records(module):
        subject = each.arguments[0] if kind_of(each) == _WORKGROUP_VARIABLE else kernel_of(each)
        if subject is not None or kind_of(each) == _ARGUMENT_INFO:
            found[each] = subject
    return found


def forget_dropped_kernels(module: Module) -> None:
    found = records(module)
    kernels = [each.function for each in module.entry_points] if found else []
    kept: set[Instruction | None] = {None, *kernels}
    used = {variable for each in kernels for variable in calls.globals_used(each)}
    remove_records(
        module,
        [
            each
            for each in found
            if not kernels
            or kernel_of(each) not in kept
            or (kind_of(each) == _WORKGROUP_VARIABLE and each.arguments[0] not in used)
        ],
    )


def update_records(module: Module) -> bool:
    """An argument that is not used has no record, as in clspv's own output."""
    found = records(module)
    if not found:
        return False
    spec_ids = {each.decoration_value(Decoration.SpecId) for each in module.globals}
    bound: dict[Instruction | None, dict[tuple[int, int], Instruction]] = {
        None: {slot_of(each): each for each in resources(module)}
    }
    for entry_point in module.entry_points:
        used = [each for each in calls.globals_used(entry_point.function) if each.has(Decoration.Binding)]
        bound[entry_point.function] = bound[None] | {slot_of(each): each for each in used}
    stale: list[Instruction] = []
    changed = False
    for record in found:
        ids = [record.operands[at].bits for at in spec_id_positions(record)]
        slot = slot_in(record)
        variable = None if slot is None else bound.get(kernel_of(record), {}).get(slot)
        if (ids and spec_ids.isdisjoint(ids)) or (slot is not None and variable is None):
            stale.append(record)
        elif variable is not None and kind_of(record) in _AS_UNIFORM and _is_uniform_buffer(variable):
            record.literals = (_number_of(_AS_UNIFORM[kind_of(record)]),)
            changed = True
    remove_records(module, stale)
    if any(kind_of(each) == WORKGROUP_SIZE for each in stale):
        _require_frozen_size(module)
    return changed or len(stale) > 0


def _is_uniform_buffer(variable: Instruction) -> bool:
    block = types.without_arrays(variable.type.pointee)
    return variable.storage_class == StorageClass.Uniform and block.has(Decoration.Block)


def _require_frozen_size(module: Module) -> None:
    """The runtime can no longer choose the size, so it must be told."""
    remove_records(module, [each for each in records(module) if kind_of(each) == REQUIRED_SIZE])
    for kernel in [each for each in records(module) if kind_of(each) == _KERNEL]:
        function = kernel.arguments[0]
        assert isinstance(function, Function)
        sides = [module.uint(each) for each in default_size(module, function)]
        record = Instruction(
            op.ExtInst, kernel.type, [kernel.operands[0], kernel, *sides], (_number_of(REQUIRED_SIZE),)
        )
        (module.epilogue if kernel in module.epilogue else module.globals).append(record)
