"""Declaring a module's functions and variables."""

from __future__ import annotations

from collections.abc import Sequence

from spirvkit._internal.analysis.descriptors import bind
from spirvkit._internal.analysis.requirements import NARROW_STORAGE
from spirvkit._internal.analysis.stage_variables import location_count
from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.ir.core import NO_TYPE, Decoration, Function, Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.spec import enums, grammar, op, strings
from spirvkit._internal.spec.enums import BuiltIn, Capability, ExecutionMode, LinkageType, StorageClass
from spirvkit._internal.tools.building.arguments import chosen, optional_name, takes_numpy, text, word
from spirvkit._internal.tools.building.built_ins import BUILT_INS
from spirvkit._internal.tools.building.declarations import STD140, STD430, Declarations, Literal
from spirvkit._internal.tools.building.finishing import MODELS, finish
from spirvkit._internal.tools.building.function import Callee, FunctionBuilder
from spirvkit._internal.tools.building.images import Image, Sampler, new_storage_image, new_texture
from spirvkit._internal.tools.building.places import Place
from spirvkit._internal.tools.building.types import Type, array, boolean, f32, sized, struct, void
from spirvkit._internal.tools.building.values import Stages

_MOST_LOCATIONS = 1 << 16


@takes_numpy
class ModuleBuilder:
    """A SPIR-V 1.3 shader module in the making."""

    def __init__(self) -> None:
        self._module = Module(grammar.V1_3)
        self._module.require(enums.Capability.Shader)
        self._declarations = Declarations(self._module)
        self._built_ins: dict[tuple[str, bool], Place] = {}
        self._limits: dict[Function, dict[str, Stages]] = {}
        self._spans: dict[Instruction, range] = {}  # the locations of each input and output
        self._writable: list[Instruction] = []  # buffers and images
        self._exports: set[str] = set()

    def to_bytes(self) -> bytes:
        """The module as built. `optimize` or `link` adds its merge instructions and lowers its aborts."""
        self._store_workgroup_sizes()
        if self._declarations.needs_coherence:
            for variable in self._writable:
                variable.decorate(enums.Decoration.Coherent)
        finish(self._module, self._limits, self._spans)
        return write(self._module)

    def _store_workgroup_sizes(self) -> None:
        """SPIR-V's own built-in is one constant for all kernels, so a private variable stands in."""
        place = self._built_ins.pop(("WorkgroupSize", False), None)
        for entry_point in self._module.entry_points:
            function = entry_point.function
            if place is not None and entry_point.model == MODELS["compute"]:
                size = self._declarations.constant(place.type, function.execution_modes[0].literals)
                function.entry.body.insert(0, Instruction(op.Store, NO_TYPE, [place.variable, size]))

    def require(self, capability: str, extension: str | None = None) -> None:
        """Declare a capability, such as "GroupNonUniform", where the grammar does not ask for it."""
        if not isinstance(getattr(enums.Capability, text("a capability", capability), None), int):
            raise UsageError(f"unknown capability {capability!r}")
        self._module.require(getattr(enums.Capability, capability))
        if extension is not None:
            self._module.require_extension(text("an extension", extension))

    # Functions.

    def compute(self, name: str, workgroup_size: tuple[int, int, int] = (1, 1, 1)) -> FunctionBuilder:
        is_triple = isinstance(workgroup_size, Sequence) and len(workgroup_size) == 3
        if not is_triple or not all(word("a workgroup size", n) for n in workgroup_size):
            raise UsageError(f"a workgroup size is three positive numbers, not {workgroup_size}")
        return self._entry_point("compute", name, Decoration(ExecutionMode.LocalSize, tuple(workgroup_size)))

    def vertex(self, name: str) -> FunctionBuilder:
        return self._entry_point("vertex", name)

    def fragment(self, name: str) -> FunctionBuilder:
        return self._entry_point("fragment", name, Decoration(ExecutionMode.OriginUpperLeft))

    def function(
        self, name: str, parameters: Sequence[Type] = (), result: Type | None = void, *, export: bool = False
    ) -> FunctionBuilder:
        built = FunctionBuilder(
            self._declarations, name, parameters, void if result is None else result, None
        )
        self._limits[built.function] = built.limits
        if export:
            self._link(built.function, name, LinkageType.Export)
        return built

    def import_function(
        self, name: str, parameters: Sequence[Type] = (), result: Type | None = void
    ) -> Callee:
        callee = Callee(self._declarations, name, parameters, void if result is None else result)
        self._link(callee.function, name, LinkageType.Import)
        return callee

    def _entry_point(self, stage: str, name: str, *modes: Decoration) -> FunctionBuilder:
        model = MODELS[stage]
        if any((each.model, each.name) == (model, name) for each in self._module.entry_points):
            raise UsageError(f"this stage already has an entry point named {name!r}")
        built = FunctionBuilder(self._declarations, name, (), void, stage)
        built.function.execution_modes = modes
        self._module.entry_points.append(EntryPoint(model, built.function, name, []))
        return built

    def _link(self, symbol: Instruction, name: str, linkage: int) -> None:
        if linkage == LinkageType.Export:
            if text("a name", name) in self._exports:
                raise UsageError(f"the module already exports {name!r}")
            self._exports.add(name)
        self._module.require(enums.Capability.Linkage)
        symbol.decorate(enums.Decoration.LinkageAttributes, *strings.encode(text("a name", name)), linkage)

    # Variables.

    def storage_buffer(
        self, contents: Type, *, binding: int, set: int = 0, writable: bool = True, name: str | None = None
    ) -> Place:
        """Laid out by std430's rules."""
        place = self._block(StorageClass.StorageBuffer, contents, STD430, writable, name)
        if writable:
            self._writable.append(place.variable)
        else:
            place.variable.decorate(enums.Decoration.NonWritable)
        _bind(place.variable, set, binding)
        return place

    def uniform_buffer(self, contents: Type, *, binding: int, set: int = 0, name: str | None = None) -> Place:
        """Laid out by std140's rules."""
        place = self._block(StorageClass.Uniform, sized(contents), STD140, False, name)
        _bind(place.variable, set, binding)
        return place

    def push_constants(self, contents: Type, *, name: str | None = None) -> Place:
        """Laid out by std430's rules."""
        return self._block(StorageClass.PushConstant, sized(contents), STD430, False, name)

    def texture(
        self,
        view: str = "2d",
        scalar: Type = f32,
        *,
        binding: int,
        set: int = 0,
        depth: bool = False,
        name: str | None = None,
    ) -> Image:
        """Only a `depth` texture can be compared with."""
        texture = new_texture(self._declarations, view, scalar, depth, name)
        _bind(texture.variable, set, binding)
        return texture

    def sampler(self, *, binding: int, set: int = 0, name: str | None = None) -> Sampler:
        sampler = Sampler(self._declarations, name)
        _bind(sampler.variable, set, binding)
        return sampler

    def storage_image(
        self,
        format: str,
        view: str = "2d",
        *,
        binding: int,
        set: int = 0,
        access: str = "read-write",
        name: str | None = None,
    ) -> Image:
        """`format` is GLSL's name or WebGPU's, such as "rgba8"."""
        image = new_storage_image(self._declarations, format, view, access, name)
        _bind(image.variable, set, binding)
        if access != "read":
            self._writable.append(image.variable)
        return image

    def input(self, value_type: Type, *, location: int, flat: bool = False, name: str | None = None) -> Place:
        """A `flat` one is not interpolated. Nor are the integers that this module's fragment shaders read."""
        place = self._stage_variable(StorageClass.Input, value_type, location, name)
        if flat:
            place.variable.decorate(enums.Decoration.Flat)
        return place

    def output(self, value_type: Type, *, location: int, name: str | None = None) -> Place:
        return self._stage_variable(StorageClass.Output, value_type, location, name)

    def built_in(
        self, which: str, *, name: str | None = None, output: bool | None = None, length: int = 1
    ) -> Place:
        """By SPIR-V's name for it, such as "GlobalInvocationId". `length` is for those that are arrays.

        One that can be an input or an `output` is by default an output if a vertex shader writes it.
        """
        kind = chosen("built-in", which, BUILT_INS)
        is_output = "vertex" in kind.writers or not kind.readers if output is None else bool(output)
        stages, role = (kind.writers, "output") if is_output else (kind.readers, "input")
        if not stages:
            raise UsageError(f"{which} is no {role}")
        held = kind.type if kind.type.is_sized else array(kind.type.parts[0], length)
        place = self._built_ins.get((which, is_output))
        if place is None:
            place = self._built_ins[which, is_output] = self._new_built_in(which, is_output, held, name)
            if (capability := kind.capabilities[is_output]) is not None:
                self._module.require(capability)
        if place.type != held:
            raise UsageError(f"{which} is {place.type} already")
        return place.only_in(stages, f"the {role} {which}")

    def _new_built_in(self, which: str, is_output: bool, held: Type, name: str | None) -> Place:
        if which == "WorkgroupSize":
            place = self._variable(StorageClass.Private, held, name)
            place.writable = False
        else:
            place = self._variable(StorageClass.Output if is_output else StorageClass.Input, held, name)
            place.variable.decorate(enums.Decoration.BuiltIn, getattr(BuiltIn, which))
        return place

    def shared(self, value_type: Type, *, name: str | None = None) -> Place:
        """A variable of the workgroup."""
        return self._variable(StorageClass.Workgroup, value_type, name).only_in(("compute",), "shared memory")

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
        held = self._declarations.type(sized(value_type))
        variable = self._module.variable(storage_class, held, optional_name(name))
        return Place(variable, value_type, self._declarations, writable=storage_class != StorageClass.Input)

    def _stage_variable(self, storage_class: int, value_type: Type, location: int, name: str | None) -> Place:
        parts = sized(value_type).nested()
        if boolean in parts:
            raise UsageError("a stage's input or output cannot hold a boolean; use u32")
        if 8 in _widths(value_type) or any(each.spec_id is not None for each in parts):
            raise UsageError(
                "a stage's input or output cannot hold 8-bit numbers, or an array with a `spec_id`"
            )
        span = range(
            word("a location", location), location + location_count(self._declarations.type(value_type))
        )
        if span.stop > _MOST_LOCATIONS:
            raise UsageError(f"locations must stay below {_MOST_LOCATIONS}, but this ends at {span.stop}")
        if 16 in _widths(value_type):
            self._module.require(Capability.StorageInputOutput16)
        place = self._variable(storage_class, value_type, name)
        place.variable.decorate(enums.Decoration.Location, location)
        self._spans[place.variable] = span
        return place.only_in(("vertex", "fragment"), "an input or output with a location")

    def _block(
        self, storage_class: int, contents: Type, layout: int, writable: bool, name: str | None
    ) -> Place:
        is_struct = isinstance(contents, Type) and contents.kind == "struct"
        members = contents if is_struct else struct(contents=contents)
        *leading, last = members.parts
        if any(each.spec_id is not None for part in (*leading, *last.parts) for each in part.nested()):
            raise UsageError("in a buffer, only the last member can be an array with a `spec_id`")
        for width, capability in NARROW_STORAGE[storage_class].items():
            if width in _widths(members):
                self._module.require(capability)
        block = self._declarations.new_type(members, layout)
        block.decorate(enums.Decoration.Block)
        variable = self._module.variable(storage_class, block, optional_name(name))
        place = Place(variable, members, self._declarations, layout, writable)
        return place if members is contents else place[0]


def _bind(variable: Instruction, descriptor_set: int, binding: int) -> None:
    bind(variable, (word("a set", descriptor_set), word("a binding", binding)))


def _widths(of: Type) -> set[int]:
    return {each.size for each in of.nested() if not each.parts}
