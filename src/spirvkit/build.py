"""Making modules from nothing. docs/builder.md is the manual.

For example:

    module = ModuleBuilder()
    data = module.storage_buffer(array(u32), binding=0)
    main = module.compute("main")
    main.store(data[1], main.load(data[0]) * 2)
    spirv = spirvkit.optimize(module.to_bytes()).data
"""

from __future__ import annotations

from collections.abc import Sequence

from spirvkit._internal.analysis import cfg
from spirvkit._internal.analysis.descriptors import bind
from spirvkit._internal.binary.writer import write
from spirvkit._internal.building.declarations import STD140, STD430, Declarations, Literal, word
from spirvkit._internal.building.function import Callee, FunctionBuilder, Label
from spirvkit._internal.building.types import (
    Type,
    array,
    boolean,
    f32,
    f64,
    i32,
    i64,
    sized,
    struct,
    u32,
    u64,
    vector,
    void,
)
from spirvkit._internal.building.values import Place, Value
from spirvkit._internal.context import Context
from spirvkit._internal.edit.interfaces import complete_interfaces
from spirvkit._internal.errors import InvalidModuleError, UsageError
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import NO_TYPE, UNTERMINATED, Decoration, Function, Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.options import Options
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec import enums, grammar, op, strings
from spirvkit._internal.spec.enums import BuiltIn, ExecutionMode, ExecutionModel, LinkageType, StorageClass
from spirvkit._internal.validation.invariants import check_dominance

__all__ = [
    "Callee",
    "FunctionBuilder",
    "Label",
    "ModuleBuilder",
    "Place",
    "Type",
    "Value",
    "array",
    "boolean",
    "f32",
    "f64",
    "i32",
    "i64",
    "struct",
    "u32",
    "u64",
    "vector",
    "void",
]

_BUILT_INS = {
    "GlobalInvocationId": (StorageClass.Input, vector(u32, 3)),
    "LocalInvocationId": (StorageClass.Input, vector(u32, 3)),
    "LocalInvocationIndex": (StorageClass.Input, u32),
    "WorkgroupId": (StorageClass.Input, vector(u32, 3)),
    "NumWorkgroups": (StorageClass.Input, vector(u32, 3)),
    "VertexIndex": (StorageClass.Input, u32),
    "InstanceIndex": (StorageClass.Input, u32),
    "Position": (StorageClass.Output, vector(f32, 4)),
    "FragCoord": (StorageClass.Input, vector(f32, 4)),
    "FrontFacing": (StorageClass.Input, boolean),
}


class ModuleBuilder:
    """A SPIR-V 1.3 shader module in the making."""

    def __init__(self) -> None:
        self._module = Module(grammar.V1_3)
        self._module.require(enums.Capability.Shader)
        self._declarations = Declarations(self._module)
        self._built_ins: dict[str, Place] = {}

    def to_bytes(self) -> bytes:
        """The module as built. `optimize` or `link` adds its merge instructions and lowers its aborts."""
        for function in self._module.functions:
            if function.blocks:
                _finish(function)
        complete_interfaces(self._module, Context(Options(), Report()))
        for entry_point in self._module.entry_points:
            for variable in entry_point.interface if entry_point.model == ExecutionModel.Fragment else []:
                if _needs_flat(variable):
                    variable.decorate(enums.Decoration.Flat)
        return write(self._module)

    def require(self, capability: str, extension: str | None = None) -> None:
        """Declare what an `instruction` needs, such as "GroupNonUniform"."""
        if not isinstance(getattr(enums.Capability, capability, None), int):
            raise UsageError(f"unknown capability {capability!r}")
        self._module.require(getattr(enums.Capability, capability))
        if extension is not None:
            self._module.require_extension(extension)

    # Functions.

    def compute(self, name: str, workgroup_size: tuple[int, int, int] = (1, 1, 1)) -> FunctionBuilder:
        if isinstance(workgroup_size, int) or len(workgroup_size) != 3 or min(workgroup_size) < 1:
            raise UsageError(f"a workgroup size is three positive numbers, not {workgroup_size}")
        size = Decoration(
            ExecutionMode.LocalSize, tuple([word("a workgroup size", n) for n in workgroup_size])
        )
        return self._entry_point(ExecutionModel.GLCompute, name, size)

    def vertex(self, name: str) -> FunctionBuilder:
        return self._entry_point(ExecutionModel.Vertex, name)

    def fragment(self, name: str) -> FunctionBuilder:
        return self._entry_point(ExecutionModel.Fragment, name, Decoration(ExecutionMode.OriginUpperLeft))

    def function(
        self, name: str, parameters: Sequence[Type] = (), result: Type = void, *, export: bool = False
    ) -> FunctionBuilder:
        built = FunctionBuilder(self._declarations, name, parameters, result)
        if export:
            self._link(built.function, name, LinkageType.Export)
        return built

    def import_function(self, name: str, parameters: Sequence[Type] = (), result: Type = void) -> Callee:
        callee = Callee(self._declarations, name, parameters, result)
        self._link(callee.function, name, LinkageType.Import)
        return callee

    def _entry_point(self, model: int, name: str, *modes: Decoration) -> FunctionBuilder:
        if any((each.model, each.name) == (model, name) for each in self._module.entry_points):
            raise UsageError(f"this stage already has an entry point named {name!r}")
        built = self.function(name)
        built.function.execution_modes = modes
        self._module.entry_points.append(EntryPoint(model, built.function, name, []))
        return built

    def _link(self, symbol: Instruction, name: str, linkage: int) -> None:
        self._module.require(enums.Capability.Linkage)
        symbol.decorate(enums.Decoration.LinkageAttributes, *strings.encode(name), linkage)

    # Variables.

    def storage_buffer(
        self, contents: Type, *, binding: int, set: int = 0, writable: bool = True, name: str | None = None
    ) -> Place:
        """Laid out by std430's rules."""
        place = self._block(StorageClass.StorageBuffer, contents, STD430, writable, name)
        if not writable:
            place.variable.decorate(enums.Decoration.NonWritable)
        return _bound(place, set, binding)

    def uniform_buffer(self, contents: Type, *, binding: int, set: int = 0, name: str | None = None) -> Place:
        """Laid out by std140's rules."""
        return _bound(self._block(StorageClass.Uniform, sized(contents), STD140, False, name), set, binding)

    def push_constants(self, contents: Type, *, name: str | None = None) -> Place:
        """Laid out by std430's rules."""
        return self._block(StorageClass.PushConstant, sized(contents), STD430, False, name)

    def input(self, value_type: Type, *, location: int, flat: bool = False, name: str | None = None) -> Place:
        """A `flat` one is not interpolated. Nor are the integers that this module's fragment shaders read."""
        place = self._stage_variable(StorageClass.Input, value_type, location, name)
        if flat:
            place.variable.decorate(enums.Decoration.Flat)
        return place

    def output(self, value_type: Type, *, location: int, name: str | None = None) -> Place:
        return self._stage_variable(StorageClass.Output, value_type, location, name)

    def built_in(self, which: str, *, name: str | None = None) -> Place:
        """By SPIR-V's name for it, such as "GlobalInvocationId"."""
        if which not in _BUILT_INS:
            raise UsageError(f"unknown built-in {which!r}; choose from {', '.join(_BUILT_INS)}")
        if which not in self._built_ins:
            self._built_ins[which] = self._variable(*_BUILT_INS[which], name)
            self._built_ins[which].variable.decorate(enums.Decoration.BuiltIn, getattr(BuiltIn, which))
        return self._built_ins[which]

    def shared(self, value_type: Type, *, name: str | None = None) -> Place:
        """A variable of the workgroup."""
        return self._variable(StorageClass.Workgroup, value_type, name)

    def private(
        self, name: str, value_type: Type, value: Literal | None = None, *, export: bool = False
    ) -> Place:
        """A variable of the invocation, which all its functions see."""
        place = self._variable(StorageClass.Private, value_type, name)
        if value is not None:
            place.variable.operands = [self._declarations.constant(value_type, value)]
        if export:
            self._link(place.variable, name, LinkageType.Export)
        return place

    def import_private(self, name: str, value_type: Type) -> Place:
        place = self.private(name, value_type)
        self._link(place.variable, name, LinkageType.Import)
        return place

    def _variable(self, storage_class: int, value_type: Type, name: str | None) -> Place:
        variable = self._module.variable(storage_class, self._declarations.type(sized(value_type)), name)
        return Place(variable, value_type, self._declarations, writable=storage_class != StorageClass.Input)

    def _stage_variable(self, storage_class: int, value_type: Type, location: int, name: str | None) -> Place:
        place = self._variable(storage_class, value_type, name)
        if any(each.op == op.TypeBool for each in types.nested_types(place.variable.type.pointee)):
            raise UsageError("a stage's input or output cannot hold a boolean; use u32")
        place.variable.decorate(enums.Decoration.Location, word("a location", location))
        return place

    def _block(
        self, storage_class: int, contents: Type, layout: int, writable: bool, name: str | None
    ) -> Place:
        members = contents if contents.kind == "struct" else struct(contents=contents)
        block = self._declarations.new_type(members, layout)
        block.decorate(enums.Decoration.Block)
        variable = self._module.variable(storage_class, block, name)
        place = Place(variable, members, self._declarations, layout, writable)
        return place if members is contents else place[0]


def _bound(place: Place, descriptor_set: int, binding: int) -> Place:
    bind(place.variable, (word("a set", descriptor_set), word("a binding", binding)))
    return place


def _finish(function: Function) -> None:
    """Close the last block, and keep the reachable ones in an order that SPIR-V allows."""
    entered = set(function.blocks)
    reachable = cfg.reverse_postorder(function)
    for block in reachable:
        if block not in entered:
            raise UsageError(f"{function.name} branches to a label that it never enters")
        if block.terminator is UNTERMINATED:
            if function.type.op != op.TypeVoid:
                raise UsageError(f"{function.name} can reach its end without returning a value")
            block.terminator = Instruction(op.Return, NO_TYPE, [])
    live = set(reachable)
    function.blocks = reachable + [block for block in function.blocks if block not in live]
    try:
        check_dominance(function)
    except InvalidModuleError:
        raise UsageError(
            f"{function.name} uses a value on a path that does not compute it; keep it in a `local`"
        ) from None
    function.blocks = reachable


def _needs_flat(variable: Instruction) -> bool:
    if variable.storage_class != StorageClass.Input or not variable.has(enums.Decoration.Location):
        return False
    parts = types.nested_types(variable.type.pointee)
    return any(each.op == op.TypeInt or (each.op == op.TypeFloat and each.width == 64) for each in parts)
