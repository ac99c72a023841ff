"""Describing a module's interface to the host. `records` has the objects that come back."""

from __future__ import annotations

import re
from typing import Final

from spirvkit._internal.analysis import layout
from spirvkit._internal.analysis.calls import GlobalUsage
from spirvkit._internal.analysis.descriptors import slot_of
from spirvkit._internal.analysis.memory import has_throughout
from spirvkit._internal.analysis.stage_variables import stage_parts
from spirvkit._internal.analysis.workgroup_size import default_sizes
from spirvkit._internal.check.ir import validate
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.images import ImageType
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.reflection.records import (
    DataType,
    Descriptor,
    EntryPointInfo,
    ImageInfo,
    Member,
    PushConstants,
    Reflection,
    SpecConstant,
    StageVariable,
)
from spirvkit._internal.spec import enums, grammar, op

_VIEWS: Final = {
    "1D": "1d",
    "2D": "2d",
    "3D": "3d",
    "Cube": "cube",
    "Buffer": "buffer",
    "SubpassData": "subpass",
}


def reflect(module: Module) -> Reflection:
    try:
        return _described(module)
    except (LookupError, ValueError, ArithmeticError):
        validate(module)  # it names the broken rule, if the fault is the input's
        raise


def _described(module: Module) -> Reflection:
    describer = _Describer()
    variables = module.variables()
    descriptors = {
        each: describer.descriptor(each) for each in variables if each.has(enums.Decoration.Binding)
    }
    descriptors = dict(sorted(descriptors.items(), key=lambda item: (item[1].set, item[1].binding)))
    pushed = {
        each: PushConstants(_name_of(each), describer.data_type(_data_type_of(each)))
        for each in variables
        if each.storage_class == enums.StorageClass.PushConstant
    }
    entry_points = []
    usage, sizes = GlobalUsage(), default_sizes(module)
    places = {each: place for place, each in enumerate([*descriptors, *pushed])}
    for entry_point in module.entry_points:
        used = sorted(places.keys() & usage.of(entry_point.function), key=places.__getitem__)
        entry_points.append(
            EntryPointInfo(
                entry_point.name,
                stage_name(entry_point.model),
                _three_sides(sizes.get(entry_point.function)),
                describer.stage_variables(entry_point, enums.StorageClass.Input),
                describer.stage_variables(entry_point, enums.StorageClass.Output),
                tuple([descriptors[each] for each in used if each in descriptors]),
                next(iter([pushed[each] for each in used if each in pushed]), None),
            )
        )
    settable = [describer.spec_constant(each) for each in module.globals if each.has(enums.Decoration.SpecId)]
    settable.sort(key=lambda constant: constant.id)
    return Reflection(
        tuple(entry_points),
        tuple(descriptors.values()),
        tuple(pushed.values()),
        tuple(settable),
        describer.pointees(),
    )


def describe_descriptor(variable: Instruction) -> Descriptor:
    return _Describer().descriptor(variable)


def block_layout(block: Instruction) -> dict[str, object]:
    """The `DataType` of a block as plain data, for a report."""
    return _as_dict(_Describer().data_type(block))


def _as_dict(record: DataType | Member) -> dict[str, object]:
    """`asdict` would also copy each number and name, which takes as long as rewriting the block."""
    fields = dict(vars(record))
    for name, value in fields.items():
        if isinstance(value, DataType):
            fields[name] = _as_dict(value)
    if isinstance(record, DataType):
        fields["members"] = tuple([_as_dict(each) for each in record.members])
    return fields


def _three_sides(size: list[int] | None) -> tuple[int, int, int] | None:
    if not size:
        return None
    x, y, z = size
    return x, y, z


def type_name(value_type: Instruction) -> str:
    return str(block_layout(value_type)["name"])


def stage_name(model: int) -> str:
    name = re.sub("^GL|(KHR|EXT|NV)$", "", grammar.label("ExecutionModel", model))
    return re.sub("(?<=.)([A-Z])", r"-\1", name).lower()


def _data_type_of(variable: Instruction) -> Instruction:
    """An untyped variable may name its type in its first operand; without one this is just its pointer."""
    if variable.op == op.Variable:
        return variable.type.pointee
    return variable.operand if variable.operands else variable.type


def _name_of(variable: Instruction) -> str:
    """A GLSL block without an instance name is known by the name of its type."""
    held = types.without_arrays(_data_type_of(variable))
    return variable.name or (held.name if held.op == op.TypeStruct else None) or ""


def _access(variable: Instruction, block: Instruction) -> str:
    if has_throughout(variable, block, enums.Decoration.NonWritable):
        return "read"
    return "write" if has_throughout(variable, block, enums.Decoration.NonReadable) else "read-write"


def _number_kind(scalar: Instruction) -> str:
    if scalar.op == op.TypeInt:
        return "int" if scalar.signed else "uint"
    return "float"


def _image_and_kind(image_type: Instruction) -> tuple[ImageInfo, str]:
    image = ImageType(image_type)
    dim_name = grammar.label("Dim", image.dim)
    view = _VIEWS.get(dim_name, dim_name.lower()) + ("-array" if image.is_arrayed else "")
    format_name = grammar.label("ImageFormat", image.format)
    info = ImageInfo(view, _number_kind(image_type.element), format_name, image.is_multisampled)
    if view == "subpass":
        return info, "input-attachment"
    if view == "buffer":
        return info, "storage-texel-buffer" if image.is_storage else "uniform-texel-buffer"
    return info, "storage-image" if image.is_storage else "sampled-image"


class _Describer:
    def __init__(self) -> None:
        self._layouter = layout.Layouter()
        self._structs: dict[Instruction, DataType] = {}
        self._pointees: list[Instruction] = []
        self._positions: dict[Instruction, int] = {}

    def pointees(self) -> tuple[DataType, ...]:
        """Of the pointers described so far, and of those within these."""
        described: list[DataType] = []
        while len(described) < len(self._pointees):
            described.append(self.data_type(self._pointees[len(described)]))
        return tuple(described)

    def descriptor(self, variable: Instruction) -> Descriptor:
        held = _data_type_of(variable)
        count: int | None = 1
        while types.is_array(held):
            length = layout.array_length(held)
            count = None if count is None or length is None else count * length
            held = held.element
        kind = "other"
        data: DataType | None = None
        image: ImageInfo | None = None
        if held.op == op.TypeStruct:
            is_uniform = variable.storage_class == enums.StorageClass.Uniform
            is_storage = not is_uniform or held.has(enums.Decoration.BufferBlock)
            kind, data = "storage-buffer" if is_storage else "uniform-buffer", self.data_type(held)
        elif held.op == op.TypeImage:
            image, kind = _image_and_kind(held)
        elif held.op == op.TypeSampledImage:
            image, kind = _image_and_kind(held.element)
            kind = kind if image.view == "buffer" else "combined-image-sampler"
        elif held.op == op.TypeSampler:
            kind = "sampler"
        elif held.op == op.TypeAccelerationStructureKHR:
            kind = "acceleration-structure"
        return Descriptor(
            *slot_of(variable),
            _name_of(variable),
            kind,
            count,
            _access(variable, held) if kind.startswith("storage") else "read",
            data,
            image,
            variable.decoration_value(enums.Decoration.InputAttachmentIndex),
        )

    def stage_variables(self, entry_point: EntryPoint, storage_class: int) -> tuple[StageVariable, ...]:
        described = []
        for part in stage_parts(entry_point, storage_class):
            builtin = part.value(enums.Decoration.BuiltIn)
            component = part.value(enums.Decoration.Component) or 0
            builtin_name = None if builtin is None else grammar.label("BuiltIn", builtin)
            index = part.value(enums.Decoration.Index) or 0
            described.append(
                StageVariable(
                    part.name, self.data_type(part.type), part.location, component, builtin_name, index
                )
            )
        described.sort(
            key=lambda each: (each.location is None, each.location or 0, each.blend_index, each.component)
        )
        return tuple(described)

    def spec_constant(self, constant: Instruction) -> SpecConstant:
        scalar = constant.type
        default: bool | int | float = constant.bits
        if scalar.op == op.TypeBool:
            default = bool(constant.bits)
        elif constants.is_ieee(scalar):
            default = constants.to_float(constant.bits, scalar.width)
        elif scalar.op == op.TypeInt and scalar.signed:
            default = constants.to_signed(constant.bits, scalar.width)
        spec_id = constant.decoration_value(enums.Decoration.SpecId) or 0
        return SpecConstant(spec_id, constant.name or "", self.data_type(scalar), default)

    def data_type(self, value_type: Instruction, matrix: layout.MatrixLayout = layout.NO_MATRIX) -> DataType:
        opcode = value_type.op
        size = self._layouter.size(value_type, matrix)
        if opcode == op.TypeStruct:
            if value_type not in self._structs:
                self._structs[value_type] = self._struct(value_type, size)
            return self._structs[value_type]
        if opcode == op.TypeBool:
            return DataType("bool", "bool")
        if opcode == op.TypeInt or constants.is_ieee(value_type):
            kind = _number_kind(value_type)
            return DataType(kind, f"{kind[0]}{value_type.width}", size, value_type.width)
        if types.is_pointer(value_type):
            return self._pointer(value_type, size)
        if not (types.is_array(value_type) or opcode == op.TypeVector or opcode == op.TypeMatrix):
            return DataType("other", grammar.form(opcode).name, size)
        element = self.data_type(value_type.element, matrix)
        if types.is_array(value_type):
            length = layout.array_length(value_type)
            name = f"array<{element.name}>" if length is None else f"array<{element.name}, {length}>"
            return DataType("array", name, size, None, element, length, layout.array_stride(value_type))
        count = types.part_count(value_type)
        if opcode == op.TypeVector:
            return DataType("vector", f"vec{count}<{element.name}>", size, None, element, count)
        name = f"mat{count}x{element.name.removeprefix('vec')}"
        return DataType("matrix", name, size, None, element, count, matrix.stride, matrix.row_major)

    def _pointer(self, pointer: Instruction, size: int | None) -> DataType:
        bits = layout.ADDRESS_SIZE * 8
        if pointer.op != op.TypePointer or not layout.is_address(pointer):
            return DataType("pointer", "ptr", size, bits)
        pointee = pointer.pointee
        if pointee not in self._positions:
            self._positions[pointee] = len(self._pointees)
            self._pointees.append(pointee)
        target = self.data_type(pointee).name if types.is_scalar(types.scalar_of(pointee)) else pointee.name
        name = f"ptr<{target}>" if target else "ptr"
        stride = layout.array_stride(pointer)
        return DataType("pointer", name, size, bits, stride=stride, pointee=self._positions[pointee])

    def _struct(self, struct: Instruction, size: int | None) -> DataType:
        names = struct.member_names or {}
        members = [
            Member(names.get(index, ""), member.offset, self.data_type(member.type, member.matrix))
            for index, member in enumerate(layout.member_layouts(struct))
        ]
        return DataType("struct", struct.name or "struct", size, members=tuple(members))
