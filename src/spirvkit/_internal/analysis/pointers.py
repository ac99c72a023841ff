"""Where a pointer or a handle leads, what is done through it, and what may alias it.

A handle is an image, a sampler or a pair of them. There are three questions, from cheap to thorough.

- Upwards, within a function: `root_of` and `locate` undo access chains and copies.
- Downwards: `trace` finds the pointers that are derived from a variable, and their users.
- Through choices, calls and variables too: `origins` gives all that a value may come from.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, families, op
from spirvkit._internal.spec.enums import Decoration, StorageClass

BUFFER_CLASSES: Final = (StorageClass.StorageBuffer, StorageClass.Uniform, StorageClass.PhysicalStorageBuffer)
_OWN: Final = (
    *(StorageClass.Function, StorageClass.Private, StorageClass.Input, StorageClass.Output),
    *(StorageClass.PushConstant, StorageClass.UniformConstant),
)


def is_local(value: Instruction) -> bool:
    return value.op == op.Variable and value.storage_class == StorageClass.Function


def is_handle(value_type: Instruction) -> bool:
    return value_type.op in families.HANDLE_TYPES


def handle_behind(value_type: Instruction) -> Instruction | None:
    """The type of handle that a type is, holds an array of, or points to."""
    held = types.without_arrays(value_type.pointee if value_type.op == op.TypePointer else value_type)
    return held if is_handle(held) else None


def derives(opcode: int) -> bool:
    """Whether the result points to what the first operand does, or into it."""
    return opcode == op.AccessChain or opcode == op.InBoundsAccessChain or opcode == op.CopyObject


def is_pointer_chain(opcode: int) -> bool:
    """Whether the first index steps the base pointer itself, as if it pointed into an array."""
    return opcode == op.PtrAccessChain or opcode == op.InBoundsPtrAccessChain


def forwards_handle(value: Instruction) -> bool:
    """Whether this only passes on the handle of its first operand, or the way to it."""
    opcode = value.op
    is_step = derives(opcode) or opcode in (op.Load, op.CompositeExtract, op.SampledImage, op.Image)
    return is_step and handle_behind(value.type) is not None


# Upwards.


def root_of(pointer: Instruction) -> Instruction:
    """The variable that a pointer is derived from or, failing that, the last value on the way there."""
    while derives(pointer.op):
        pointer = pointer.pointer
    return pointer


class Reference:
    """A root, and the indices that lead into it."""

    def __init__(self, variable: Instruction, indices: list[Instruction]) -> None:
        self.variable = variable
        self.indices = indices


def locate(module: Module, value: Instruction) -> Reference:
    """`root_of` with the path, also for a handle. A sampled image leads to its image."""
    backwards: list[Instruction] = []
    while derives(value.op) or forwards_handle(value):
        if value.op == op.CompositeExtract:
            backwards += [module.uint(index) for index in reversed(value.literals)]
        elif effects.is_access_chain(value.op):
            backwards += value.indices[::-1]
        value = value.operands[0]
    return Reference(value, backwards[::-1])


def locate_sampler(module: Module, sampled_image: Instruction) -> Reference | None:
    """None if the image came with its sampler."""
    pair = root_of(sampled_image)
    return locate(module, pair.operands[1]) if pair.op == op.SampledImage else None


def steps(start: Instruction, indices: list[Instruction]) -> list[tuple[Instruction, Instruction]]:
    """Each index of a path from the type `start`, after the type that it picks a part of."""
    found: list[tuple[Instruction, Instruction]] = []
    for index in indices:
        found.append((start, index))
        start = types.part_type(start, index.bits if start.op == op.TypeStruct else 0)
    return found


# Downwards.


class Trace:
    """The pointers derived from a variable, each after its base, and all their other users."""

    def __init__(self, variable: Instruction) -> None:
        self.variable = variable
        self.pointers: list[Instruction] = []
        self.accesses: list[Instruction] = []

    def non_reads(self) -> list[Instruction]:
        """The accesses that do anything but load or copy out of the variable."""
        own = {self.variable, *self.pointers}
        return [
            each
            for each in self.accesses
            if each.op != op.Load and (each.op != op.CopyMemory or each.pointer in own)
        ]

    def escapes(self) -> list[Instruction]:
        """The accesses that take a pointer where it is not followed: a call, a phi, a store of it..."""
        own = {self.variable, *self.pointers}
        return [each for each in self.accesses if not _stays(each, own)]


def _stays(access: Instruction, own: set[Instruction]) -> bool:
    opcode = access.op
    if opcode == op.Store:
        return access.stored not in own
    return opcode in (op.Load, op.CopyMemory, op.ArrayLength) or opcode in families.INTEGER_ATOMICS


def trace(module: Module, variables: list[Instruction], within: Function | None = None) -> list[Trace]:
    """One for each variable, from a single sweep. Locals need only the function that they are `within`."""
    traces = [Trace(each) for each in variables]
    owners = {each.variable: each for each in traces}
    if traces:
        for function in module.functions if within is None else [within]:
            for user in function.instructions():
                _note_user(user, owners)
            for block in function.blocks:
                for phi, value in block.phi_inputs.items():
                    if value in owners:
                        owners[value].accesses.append(phi)
    if traces and within is None:
        for user in module.globals + module.epilogue:
            _note_user(user, owners)
    return traces


def _note_user(user: Instruction, owners: dict[Instruction, Trace]) -> None:
    for operand in user.operands:
        owner = owners.get(operand) if operand.type.op == op.TypePointer else None
        if owner is None or effects.is_debug(user.op):
            continue
        if derives(user.op) or is_pointer_chain(user.op):
            owner.pointers.append(user)
            owners[user] = owner
        else:
            owner.accesses.append(user)


# Through choices, calls and variables.


def flows(functions: list[Function]) -> dict[Instruction, list[Instruction]]:
    """Where each pointer or handle goes next. A function stands for its result, a pointer for its memory."""
    edges: list[tuple[Instruction, Instruction]] = []
    for function in functions:
        for each in function.instructions():
            if each.op == op.FunctionCall:
                edges += [(each.callee, each), *zip(each.arguments, each.callee.parameters, strict=False)]
            elif each.op == op.ReturnValue:
                edges.append((each.operand, function))
            elif each.op == op.Store:
                edges.append((each.stored, root_of(each.pointer)))
            elif _leads_somewhere(each):
                edges += [(operand, each) for operand in each.operands]
        for block in function.blocks:
            edges += [(value, phi) for phi, value in block.phi_inputs.items()]
    found: dict[Instruction, list[Instruction]] = {}
    for source, target in edges:
        if _leads_somewhere(source):
            found.setdefault(source, []).append(target)
    return found


def _leads_somewhere(value: Instruction) -> bool:
    return value.type.op == op.TypePointer or is_handle(value.type)


def origins(functions: list[Function], variables: list[Instruction]) -> dict[Instruction, list[Instruction]]:
    """Which of these variables each pointer or handle may come from."""
    onwards = flows(functions)
    found: dict[Instruction, list[Instruction]] = {}
    for variable in variables:
        pending = [variable]
        while pending:
            value = pending.pop()
            sources = found.setdefault(value, [])
            if not sources or sources[-1] is not variable:
                sources.append(variable)
                pending += onwards.get(value, [])
    return found


# Aliases.


def may_be_aliased(root: Instruction) -> bool:
    """Whether another root may lead to the same memory, as any two buffers or workgroup blocks may."""
    if root.op != op.Variable:
        return True
    if root.storage_class == StorageClass.Workgroup:
        return root.type.pointee.has(Decoration.Block) or root.has(Decoration.Aliased)
    return root.storage_class not in _OWN
