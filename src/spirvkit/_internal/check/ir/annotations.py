"""Decorations, execution modes, entry points, and the enumerants that globals name."""

from __future__ import annotations

from spirvkit._internal.base.errors import InvalidModuleError
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import WHOLE, Decoration, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, families, grammar, op, strings

_SLOTS = (enums.Decoration.Location, enums.Decoration.Binding, enums.Decoration.DescriptorSet)
_MOST_SLOTS = 1 << 31  # passes count on from those that are taken
_ODD_INTEGERS = (enums.Capability.Int4TypeINTEL, enums.Capability.ArbitraryPrecisionIntegersALTERA)

_MEMBER = -1  # in the place of an opcode
_VARIABLES = (op.Variable, op.UntypedVariableKHR)
_TARGETS = {
    "SpecId": (op.SpecConstantTrue, op.SpecConstantFalse, op.SpecConstant, op.SpecConstantDataKHR),
    "Block BufferBlock": (op.TypeStruct,),
    "RowMajor ColMajor MatrixStride": (_MEMBER,),
    "Binding DescriptorSet InputAttachmentIndex Index": _VARIABLES,
    "Location Invariant BuiltIn": (*_VARIABLES, _MEMBER),
    "Component Flat NoPerspective Centroid Sample Patch": (*_VARIABLES, _MEMBER, op.FunctionParameter),
}
_TARGETS_BY_NAME = {name: targets for names, targets in _TARGETS.items() for name in names.split()}


def check_annotations(module: Module) -> None:
    for capability in module.capabilities:
        _expect_known("Capability", capability)
    for entry_point in module.entry_points:
        _expect_known("ExecutionModel", entry_point.model)
        function = entry_point.function
        if not function.blocks or function.type.op != op.TypeVoid:
            raise InvalidModuleError(
                f"entry point {entry_point.name!r} needs a body, and must return nothing"
            )
    has_odd_integers = any(each in module.capabilities for each in _ODD_INTEGERS)
    for instruction in module.globals:
        _check_global(instruction)
        if instruction.op == op.TypeInt and instruction.width not in (8, 16, 32, 64) and not has_odd_integers:
            raise InvalidModuleError(f"{instruction!r} cannot have {instruction.width} bits")
        if instruction.op == op.TypeImage and instruction.element.op == op.TypeVoid and module.is_shader:
            raise InvalidModuleError(f"{instruction!r} needs a type for its texels")
        _check_decorations(instruction)
    for function in module.functions:
        for mode in function.execution_modes:
            _check_parameters("ExecutionMode", mode, function)
            for each in mode.operands:
                if not _is_constant(each) and not effects.is_type(each.op):
                    raise InvalidModuleError(
                        f"an execution mode takes {each!r}, which is no constant or type"
                    )
        for instruction in [function, *function.parameters, *function.instructions()]:
            _check_decorations(instruction)
        for block in function.blocks:
            if any(each.operands for each in block.decorations):
                raise InvalidModuleError(f"{block!r} is a label, and no id can decorate it")
        for variable in function.variables:
            if variable.storage_class != enums.StorageClass.Function:
                raise InvalidModuleError(f"{variable!r} is in a function, but not in the Function class")


def _check_global(instruction: Instruction) -> None:
    opcode = instruction.op
    if effects.is_variable(opcode) and instruction.storage_class == enums.StorageClass.Function:
        raise InvalidModuleError(f"{instruction!r} is in the Function class, but not in a function")
    if types.is_pointer(instruction):
        _expect_known("StorageClass", instruction.storage_class)
    elif opcode == op.TypeImage:
        dimension, depth, arrayed, multisampled, sampled, image_format = instruction.literals[:6]
        _expect_known("Dim", dimension)
        _expect_known("ImageFormat", image_format)
        texel = instruction.operand.op
        if (
            max(depth, sampled) > 2
            or max(arrayed, multisampled) > 1
            or texel not in (op.TypeVoid, op.TypeInt, op.TypeFloat)
        ):
            raise InvalidModuleError(f"{instruction!r} has an operand that is out of range")
    elif opcode == op.TypeInt and instruction.literals[1] > 1:
        raise InvalidModuleError(f"{instruction!r} is neither signed nor unsigned")
    elif opcode == op.TypeFloat and len(instruction.literals) > 1:
        _expect_known("FPEncoding", instruction.literals[1])
    elif opcode == op.TypeFloat and instruction.width not in (16, 32, 64):
        raise InvalidModuleError(f"{instruction!r} cannot have {instruction.width} bits")
    elif opcode == op.TypeArray and types.part_count(instruction) == 0:
        raise InvalidModuleError(f"{instruction!r} has no elements")
    elif opcode == op.TypeMatrix and instruction.element.element.op != op.TypeFloat:
        raise InvalidModuleError(f"{instruction!r} is not made of floats")
    if opcode in families.AGGREGATE_TYPES:
        for part in instruction.operands:
            if part.op == op.TypeVoid or part.op == op.TypeFunction:
                raise InvalidModuleError(f"{instruction!r} cannot hold {part!r}")


def _check_decorations(target: Instruction) -> None:
    members = types.part_count(target) if target.op == op.TypeStruct else 0
    for decoration in target.decorations:
        _check_parameters("Decoration", decoration, target)
        if decoration.member != WHOLE and decoration.member >= members:
            raise InvalidModuleError(f"{target!r} has no member {decoration.member} to decorate")
        if not _may_decorate(decoration, target):
            place = repr(target) if decoration.member == WHOLE else f"a member of {target!r}"
            raise InvalidModuleError(
                f"{grammar.label('Decoration', decoration.kind)} cannot decorate {place}"
            )
        if decoration.kind in _SLOTS and decoration.value >= _MOST_SLOTS:
            raise InvalidModuleError(f"{decoration.value} is out of range as the place of {target!r}")
        if decoration.kind == enums.Decoration.BuiltIn:
            _expect_known("BuiltIn", decoration.value)
        elif (
            decoration.kind in (enums.Decoration.ArrayStride, enums.Decoration.MatrixStride)
            and decoration.value == 0
        ):
            raise InvalidModuleError(f"{target!r} has a stride of zero")


def _may_decorate(decoration: Decoration, target: Instruction) -> bool:
    opcode = target.op if decoration.member == WHOLE else _MEMBER
    name = grammar.label("Decoration", decoration.kind)
    if name == "BuiltIn" and decoration.value == enums.BuiltIn.WorkgroupSize and _is_constant(target):
        return True
    return name not in _TARGETS_BY_NAME or opcode in _TARGETS_BY_NAME[name]


def _is_constant(value: Instruction) -> bool:
    return effects.is_constant(value.op) or effects.is_spec_constant(value.op)


def _check_parameters(kind_name: str, decoration: Decoration, target: Instruction) -> None:
    (enumerant,) = grammar.operand_kind(kind_name).selected(decoration.kind)
    cursor = grammar.OperandCursor(grammar.parse_signature(enumerant.parameters))
    literals = decoration.literals
    position = 0
    ids = len(decoration.operands)
    complaint = f"{enumerant.name} of {target!r} has the wrong operands"
    while position < len(literals) or ids > 0:
        kind = cursor.next()
        if kind is None or (kind.encoding == grammar.ID) != (ids > 0):
            raise InvalidModuleError(complaint)
        if ids > 0:
            ids -= 1
        elif kind.encoding == grammar.STRING:
            position = strings.skip(literals, position, len(literals))
        else:
            position += 1
    if not cursor.may_end():
        raise InvalidModuleError(complaint)


def _expect_known(kind_name: str, value: int) -> None:
    grammar.operand_kind(kind_name).selected(value)
