"""What an entry point does with its resources, where their declarations do not say or cannot be trusted."""

from copy import copy
from dataclasses import dataclass, field

from spirvkit._internal.analysis.calls import reachable_functions
from spirvkit._internal.analysis.descriptors import resources, slot_of
from spirvkit._internal.analysis.layout import is_address
from spirvkit._internal.analysis.pointers import is_handle, origins
from spirvkit._internal.config.options import Binding as BindingSlot
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.images import image_type_of
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.spec import effects, enums, grammar, op
from spirvkit._internal.verify.instrument.dataflow import Dataflow, loop_bounds

GROUP_BUILTINS = (enums.BuiltIn.GlobalInvocationId, enums.BuiltIn.WorkgroupId)
BUFFER_CLASSES = (
    enums.StorageClass.StorageBuffer,
    enums.StorageClass.Uniform,
    enums.StorageClass.PhysicalStorageBuffer,
)
_DISCARDS = (op.Kill, op.TerminateInvocation, op.DemoteToHelperInvocation)
_ATOMICS = {
    *range(op.AtomicExchange, op.AtomicXor + 1),
    *(op.AtomicFAddEXT, op.AtomicFMinEXT, op.AtomicFMaxEXT),
}


@dataclass
class Usage:
    compared: set[BindingSlot] = field(default_factory=set)  # images and samplers in depth comparisons
    filtered: set[BindingSlot] = field(default_factory=set)  # those sampled without one
    unfilterable: set[BindingSlot] = field(default_factory=set)  # those sampled for integers
    dynamically_indexed: set[BindingSlot] = field(default_factory=set)  # arrays of descriptors
    last_element: dict[BindingSlot, int] = field(default_factory=dict)  # their largest constant index
    # The values on which the length of a loop, an index of descriptors or an address depends.
    steering: list[Instruction] = field(default_factory=list)
    pacing: list[Instruction] = field(default_factory=list)  # those behind a loop that counts in floats
    axes: set[int] = field(default_factory=set)  # along which workgroups can tell each other apart
    uses_atomic_results: bool = False
    reinterprets: bool = False  # floats as integers, or the reverse
    asks_for_lengths: bool = False  # of runtime arrays
    is_precise: bool = False  # somewhere
    discards: bool = False
    follows_addresses: bool = False


def find_usage(module: Module, entry_point: EntryPoint, earlier: Usage | None) -> Usage:
    """Together with that of an `earlier` stage."""
    functions = reachable_functions([entry_point.function])
    code = [instruction for function in functions for instruction in function.instructions()]
    sources = origins(functions, resources(module))
    usage = Usage(**{name: copy(value) for name, value in vars(earlier or Usage()).items()})
    bounds = [bound for function in functions for bound in loop_bounds(function)]
    dataflow = Dataflow(functions)
    usage.pacing += [*dataflow.behind(each for each in bounds if any(map(_is_float, each.operands)))]
    steered = bounds.copy()
    for instruction in code:
        usage.discards |= instruction.op in _DISCARDS
        usage.reinterprets |= instruction.op == op.Bitcast and _is_float(instruction) != _is_float(
            instruction.operand
        )
        usage.is_precise |= instruction.has(enums.Decoration.NoContraction)
        usage.asks_for_lengths |= instruction.op == op.ArrayLength
        usage.uses_atomic_results |= any(each.op in _ATOMICS for each in instruction.operands)
        usage.axes.update(_axes_read(instruction))
        if is_address(instruction.type):
            usage.follows_addresses = True
            steered += _offsets(instruction)
        if not instruction.operands or instruction.operand not in sources:
            continue
        slots = set(map(slot_of, sources[instruction.operand]))
        handle = instruction.operand.type
        name = grammar.form(instruction.op).name
        if handle.op == op.TypeSampledImage and ("Sample" in name or "Gather" in name):
            (usage.compared if "Dref" in name else usage.filtered).update(slots)
            if image_type_of(handle).scalar.op == op.TypeInt:
                usage.unfilterable |= slots
        elif (
            effects.is_access_chain(instruction.op)
            and _holds_descriptors(handle.pointee)
            and instruction.indices
        ):
            index = instruction.indices[0]
            if constants.is_scalar(index):
                usage.last_element |= {
                    slot: max(index.bits, usage.last_element.get(slot, 0)) for slot in slots
                }
            else:
                usage.dynamically_indexed |= slots
                steered.append(index)
    usage.steering += [*dataflow.behind(steered)]
    return usage


def _is_float(value: Instruction) -> bool:
    return types.scalar_of(value.type).op == op.TypeFloat


def _offsets(address: Instruction) -> list[Instruction]:
    """The numbers that go into an address."""
    return [each for each in address.operands if not types.is_pointer(each.type)]


def _holds_descriptors(pointee: Instruction) -> bool:
    held = types.without_arrays(pointee)
    is_block = held.has(enums.Decoration.Block) or held.has(enums.Decoration.BufferBlock)
    return held is not pointee and (is_block or is_handle(held) or types.is_pointer(held))


def spec_ids(roots: list[Instruction]) -> set[int]:
    """The ids of the specialization constants that these values are computed from."""
    seen, pending = set(), list(roots)
    while pending:
        constant = pending.pop()
        if constant not in seen and effects.is_spec_constant(constant.op):
            seen.add(constant)
            pending += constant.operands
    return {id for each in seen if (id := each.decoration_value(enums.Decoration.SpecId)) is not None}


def _axes_read(instruction: Instruction) -> list[int]:
    if not any(
        each.decoration_value(enums.Decoration.BuiltIn) in GROUP_BUILTINS for each in instruction.operands
    ):
        return []
    lanes = instruction.indices if effects.is_access_chain(instruction.op) else []
    return [lanes[0].bits] if lanes and constants.is_scalar(lanes[0]) else [0, 1, 2]
