"""What front ends emit that no shader may hold, and leave to legalization.

A reference is a logical pointer or a handle: an image, a sampler, a pair of them, or an acceleration
structure. A shader must name the variable behind each. So it may not choose one with a phi or a
select, return one, or keep one in a variable or a composite. Variable pointers lift most of that for
pointers into storage buffers and workgroup memory.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.pointers import forwards_handle, is_handle, is_pointer_chain, root_of
from spirvkit._internal.analysis.requirements import with_implied
from spirvkit._internal.ir import images, types
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, families, op
from spirvkit._internal.spec.enums import AddressingModel, Capability, Decoration, ImageOperands, StorageClass

_FREELY_PASSED: Final = (
    *(StorageClass.UniformConstant, StorageClass.Function, StorageClass.Private, StorageClass.Workgroup),
    *(StorageClass.AtomicCounter, StorageClass.TileImageEXT, StorageClass.TileAttachmentQCOM),
)
_FIXED_OFFSETS: Final = ImageOperands.ConstOffset | ImageOperands.ConstOffsets


def is_own_memory(pointer_type: Instruction) -> bool:
    """Whether this points to a local or a private, the only memory in which front ends keep references."""
    return pointer_type.op == op.TypePointer and (
        pointer_type.storage_class == StorageClass.Function
        or pointer_type.storage_class == StorageClass.Private
    )


def _is_opaque(value_type: Instruction) -> bool:
    return is_handle(value_type) or value_type.op == op.TypeAccelerationStructureKHR


def holds_handle(value_type: Instruction) -> bool:
    return any(_is_opaque(each) for each in types.nested_types(value_type))


class References:
    """Which types are references. It answers for types that are made later too."""

    def __init__(self, module: Module) -> None:
        self._module = module
        declared = module.capabilities
        is_physical = module.addressing_model in (AddressingModel.Physical32, AddressingModel.Physical64)
        self.apply = module.is_shader and not is_physical
        self._handles_are_values = Capability.BindlessTextureNV in declared
        self._variable_classes: list[int] = []
        if Capability.VariablePointers in declared:
            self._variable_classes = [StorageClass.StorageBuffer, StorageClass.Workgroup]
        elif Capability.VariablePointersStorageBuffer in declared:
            self._variable_classes = [StorageClass.StorageBuffer]
        self._leaves: dict[Instruction, list[Instruction]] = {}

    def is_reference(self, value_type: Instruction) -> bool:
        if types.is_pointer(value_type):
            return value_type.storage_class != StorageClass.PhysicalStorageBuffer
        return _is_opaque(value_type) and not self._handles_are_values

    def is_variable_pointer(self, value_type: Instruction) -> bool:
        return types.is_pointer(value_type) and value_type.storage_class in self._variable_classes

    def is_fixed(self, value_type: Instruction) -> bool:
        """Whether this is a reference that may not be chosen."""
        return self.is_reference(value_type) and not self.is_variable_pointer(value_type)

    def within(self, value_type: Instruction) -> list[Instruction]:
        """The types of reference that a type is or holds."""
        found = self._leaves.get(value_type)
        if found is None:
            found = [each for each in types.nested_types(value_type) if self.is_reference(each)]
            self._leaves[value_type] = found
        return found

    def holds_fixed(self, value_type: Instruction) -> bool:
        if value_type.op in families.WITHOUT_REFERENCES:
            return False
        for each in self.within(value_type):
            if not self.is_variable_pointer(each):
                return True
        return False

    def structs_of_handles(self) -> list[Instruction]:
        if (
            not self.apply
            or self._handles_are_values
            or Capability.DescriptorHeapEXT in self._module.capabilities
        ):
            return []
        structs = [each for each in self._module.globals if each.op == op.TypeStruct]
        return [each for each in structs if any(_is_opaque(types.without_arrays(m)) for m in each.operands)]

    def is_misplaced(self, instruction: Instruction) -> bool:
        """For any instruction but a call."""
        opcode = instruction.op
        result = instruction.type
        if opcode == op.Load or opcode == op.Store or opcode == op.CopyMemory:
            memory = instruction.pointer.type
            return is_own_memory(memory) and self.holds_fixed(memory.pointee)
        if opcode in families.POINTER_COMPARISONS:
            return self.is_fixed(instruction.pointer.type)
        if result.op in families.WITHOUT_REFERENCES:
            return False
        if opcode == op.Variable:
            return any(types.is_pointer(each) and self.is_fixed(each) for each in self.within(result.pointee))
        if opcode == op.ImageTexelPointer:
            return is_own_memory(instruction.pointer.type)
        if opcode == op.Undef:
            return self.holds_fixed(result)
        if opcode in (op.Phi, op.Select, op.ConstantNull, op.Function) or is_pointer_chain(opcode):
            return self.holds_fixed(result)
        if opcode == op.CompositeExtract and _is_opaque(types.without_arrays(result)):
            return instruction.operand.op != op.Load  # else the load is judged
        is_composite = opcode in families.CONSTRUCTS_AND_PARTS or opcode == op.ConstantComposite
        return is_composite and len(self.within(result)) > 0

    def is_illegal_call(self, call: Instruction) -> bool:
        if self.holds_fixed(call.type):
            return True
        for parameter, argument in zip(call.callee.parameters, call.arguments, strict=True):
            if argument.type is not parameter.type or not self._may_be_passed(argument):
                return True
        return False

    def _may_be_passed(self, argument: Instruction) -> bool:
        kind = argument.type
        if not self.is_fixed(kind):
            return not self.holds_fixed(kind)
        if kind.op == op.TypePointer and kind.storage_class not in _FREELY_PASSED:
            return False
        source = argument
        if not types.is_pointer(kind) or kind.storage_class == StorageClass.UniformConstant:
            while forwards_handle(source) or source.op == op.Load:
                source = source.operands[0]
            source = root_of(source)
            if source.op == op.ConvertUToAccelerationStructureKHR or kind.op == op.TypeUntypedPointerKHR:
                return True
        if is_own_memory(source.type) and self.holds_fixed(source.type.pointee):
            return False
        is_declaration = effects.is_variable(source.op) or source.op == op.FunctionParameter
        return is_declaration or source.type.op == op.TypeUntypedPointerKHR


class Survey:
    """The instructions that legalization has to replace, those in functions first."""

    def __init__(self, module: Module) -> None:
        self.references = References(module)
        self.misplaced: list[Instruction] = []
        self.variable_offsets: list[Instruction] = []
        if not self.references.apply:
            return
        for function in module.functions:
            for block in function.blocks:
                self._look_at(block.phis)
                self._look_at(block.body)
            self._look_at(function.variables)
            self._look_at([function])
        self._look_at(module.globals)

    def _look_at(self, instructions: list[Instruction]) -> None:
        references = self.references
        for each in instructions:
            is_call = each.op == op.FunctionCall
            if references.is_illegal_call(each) if is_call else references.is_misplaced(each):
                self.misplaced.append(each)
            elif variable_offset(each) is not None:
                self.variable_offsets.append(each)


def has_illegal_references(module: Module) -> bool:
    survey = Survey(module)
    return len(survey.misplaced) + len(survey.variable_offsets) > 0


def variable_offset(instruction: Instruction) -> Instruction | None:
    """The texel offset of an image instruction, if it has to become a constant."""
    opcode = instruction.op
    if not (opcode in families.TEXTURE_READS or opcode in families.SPARSE_TEXTURE_READS):
        return None
    is_gather = opcode in (op.ImageGather, op.ImageDrefGather, op.ImageSparseGather, op.ImageSparseDrefGather)
    bit = instruction.mask & (_FIXED_OFFSETS if is_gather else _FIXED_OFFSETS | ImageOperands.Offset)
    if bit == 0:
        return None
    offset = images.ImageAccess(instruction).options[bit & -bit][0]
    is_constant = effects.is_constant(offset.op) or effects.is_spec_constant(offset.op)
    return None if is_constant and bit != ImageOperands.Offset else offset


def needs_its_caller(module: Module, function: Function) -> bool:
    """Whether the code takes a reference, an input or a texel offset from where only a caller can tell."""
    references = References(module)
    for instruction in function.instructions():
        if instruction.op in families.INTERPOLATIONS:
            interpolant = instruction.pointer.type
            if not types.is_pointer(interpolant) or interpolant.storage_class != StorageClass.Input:
                return True
        elif references.is_misplaced(instruction) or variable_offset(instruction) is not None:
            return True
    return False


def is_illegal_call(module: Module, call: Instruction) -> bool:
    return References(module).is_illegal_call(call)


def is_nested_array(variable: Instruction) -> bool:
    """Whether this is an array of arrays of descriptors."""
    held = variable.type.pointee if variable.op == op.Variable else variable
    return types.is_array(held) and types.is_array(held.element) and variable.has(Decoration.Binding)


def is_located_twice(variable: Instruction) -> bool:
    """Whether both a block and one of its members state a location."""
    if variable.op != op.Variable or not variable.has(Decoration.Location):
        return False
    for decoration in types.without_arrays(variable.type.pointee).decorations:
        if decoration.kind == Decoration.Location:
            return True
    return False


def has_generic_pointers(module: Module) -> bool:
    """Only an OpenCL kernel may keep them."""
    for each in module.globals:
        if each.op == op.TypePointer and each.storage_class == StorageClass.Generic:
            return module.is_shader
    return False


def stray_non_uniform(module: Module) -> list[Instruction]:
    """What is marked `NonUniform`, in a module that lacks the capability for that."""
    if Capability.ShaderNonUniform in module.capabilities:
        return []
    groups = [module.globals]
    for function in module.functions:
        groups += [function.parameters, function.variables]
        for block in function.blocks:
            groups += [block.phis, block.body]
    marked = [
        each for group in groups for each in group if each.decorations and each.has(Decoration.NonUniform)
    ]
    return [] if not marked or Capability.ShaderNonUniform in with_implied(module.capabilities) else marked
