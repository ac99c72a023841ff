"""The variables whose bytes the host lays out, and the instructions that reach into them."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import Decoration, StorageClass

_CLASSES: Final = (StorageClass.Uniform, StorageClass.StorageBuffer, StorageClass.PushConstant)


class Buffer:
    """A uniform buffer, storage buffer or push constant block, or an array of descriptors of one."""

    def __init__(self, variable: Instruction) -> None:
        self.variable = variable
        self.descriptor_set = variable.decoration_value(Decoration.DescriptorSet) or 0
        self.binding = variable.decoration_value(Decoration.Binding)
        self.name = variable.name or self.block.name or ""
        # From `trace`: the pointers derived from the variable, each after its base, and their other users.
        self.pointers: list[Instruction] = []
        self.accesses: list[Instruction] = []

    @property
    def block(self) -> Instruction:
        return types.without_arrays(self.variable.type.pointee)

    @property
    def is_uniform(self) -> bool:
        return self.variable.storage_class == StorageClass.Uniform and self.block.has(Decoration.Block)

    @property
    def is_push_constant(self) -> bool:
        return self.variable.storage_class == StorageClass.PushConstant

    def describe(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        if self.is_push_constant:
            return f"push constant block{name}"
        kind = "uniform" if self.is_uniform else "storage"
        return f"{kind} buffer{name} at {self.descriptor_set}:{self.binding}"

    def non_reads(self) -> list[Instruction]:
        """The accesses that do anything but load or copy out of the buffer."""
        pointers = {self.variable, *self.pointers}
        return [
            each
            for each in self.accesses
            if each.op != op.Load and (each.op != op.CopyMemory or each.pointer in pointers)
        ]


def find_buffers(module: Module) -> list[Buffer]:
    return [
        Buffer(each)
        for each in module.globals
        if each.op == op.Variable
        and each.storage_class in _CLASSES
        and types.without_arrays(each.type.pointee).op == op.TypeStruct
    ]


def is_pointer_chain(opcode: int) -> bool:
    """Whether the first index steps the base pointer itself, as if it pointed into an array."""
    return opcode == op.PtrAccessChain or opcode == op.InBoundsPtrAccessChain


def trace(module: Module, buffers: list[Buffer]) -> None:
    """Fill in `pointers` and `accesses`, in one sweep for all the buffers."""
    owners = {buffer.variable: buffer for buffer in buffers}
    for buffer in buffers:
        buffer.pointers = []
        buffer.accesses = []
    for function in module.functions:
        for instruction in function.instructions():
            opcode = instruction.op
            derives = effects.is_access_chain(opcode) or is_pointer_chain(opcode) or opcode == op.CopyObject
            for operand in instruction.operands:
                owner = owners.get(operand)
                if owner is None or effects.is_debug(opcode):
                    continue
                if derives:
                    owner.pointers.append(instruction)
                    owners[instruction] = owner
                else:
                    owner.accesses.append(instruction)
        for block in function.blocks:
            for phi, value in block.phi_inputs.items():
                if value in owners:
                    owners[value].accesses.append(phi)
    for declaration in module.variables():
        for initializer in declaration.operands:
            if initializer in owners:
                owners[initializer].accesses.append(declaration)
